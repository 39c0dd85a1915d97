"""Raw cells to text and numbers. Work is done once for each distinct value where it can be."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence

import numpy as np

from pebls.engine.records import MISSING, Floats, Nominal
from pebls.errors import InputError
from pebls.formats.packed import Packed
from pebls.formats.table import Cells, Place, quoted

NO_NUMBER = frozenset({"", MISSING, "na", "nan", "n/a", "#n/a", "<na>", "null", "none"})
"""In lower case, what stands for a missing number. Among text, most of these are values."""


def values_of(cells: Cells) -> Sequence[str]:
    return cells.values if isinstance(cells, Nominal) else cells


def with_values(cells: Cells, values: Sequence[str]) -> Cells:
    """The column with a replacement for each of `values_of(cells)`."""
    return cells.renamed(values) if isinstance(cells, Nominal) else values


def stripped(cells: Cells) -> list[str]:
    if isinstance(cells, Nominal) and 10 * len(cells) < len(cells.values):
        return [cells.values[code].strip() for code in cells.codes.tolist()]
    values = list(map(str.strip, values_of(cells)))
    return Nominal(values, cells.codes).tolist() if isinstance(cells, Nominal) else values


def characters_of(cells: Cells) -> str:
    """A text that holds every character of the cells, less the spaces around them."""
    values = values_of(cells)
    if isinstance(values, Packed):
        return values.letters.tobytes().decode()
    return "".join(map(str.strip, values))


def is_blank(cells: Cells) -> bool:
    return not any(map(str.strip, values_of(cells)))


def as_text(cells: Cells, missing: Collection[str] = ()) -> Nominal:
    column = cells if isinstance(cells, Nominal) else Nominal.of(cells)
    values = list(map(str.strip, column.values))
    absent = {"", *missing}
    if not absent.isdisjoint(values):
        values = [MISSING if value in absent else value for value in values]
    return column if values == column.values else column.renamed(values)


def optional_text(column: Nominal) -> list[str | None]:
    values = [None if value == MISSING else value for value in column.values]
    cells: list[str | None] = np.array(values, dtype=object).take(column.codes).tolist()
    return cells


def number_of(text: str) -> float:
    """NaN for a missing number, and infinity for anything that is no finite number."""
    try:
        return math.inf if "_" in text else float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan if text.strip().lower() in NO_NUMBER else math.inf


def _parsed(values: Sequence[str]) -> Floats:
    if isinstance(values, Packed) and (numbers := values.plain_numbers()) is not None:
        others = np.flatnonzero(np.isnan(numbers))
        numbers[others] = _parsed(values[others])
        return numbers
    try:
        parse = number_of if "_" in "".join(values) else float
        return np.fromiter(map(parse, values), np.float64, len(values))
    except ValueError:
        return np.fromiter(map(number_of, values), np.float64, len(values))


def numbers_of(values: Sequence[str], missing: Collection[str] = ()) -> Floats:
    """`number_of` each value."""
    numbers = _parsed(values)
    if missing:
        coded = [number for number in map(number_of, missing) if math.isfinite(number)]
        numbers[np.isin(numbers, coded)] = np.nan
        for index in np.flatnonzero(np.isinf(numbers)).tolist():
            if values[index].strip() in missing:
                numbers[index] = np.nan
    return numbers


def as_numbers(
    cells: Cells, name: str, place: Place, missing: Collection[str] = (), remedy: str = ""
) -> Floats:
    numbers = numbers_of(values_of(cells), missing)
    if isinstance(cells, Nominal):
        numbers = numbers.take(cells.codes)
    if np.isinf(numbers).any():
        row = int(np.isinf(numbers).argmax())
        text = cells.values[cells.codes[row]] if isinstance(cells, Nominal) else cells[row]
        raise InputError(
            f"{place(row)}: {quoted(text.strip())} in column {quoted(name)}, which holds numbers; "
            f"mend it, or name it with --missing{remedy}"
        )
    return numbers


def code_ending(values: Sequence[str]) -> str | None:
    """How a column of whole-number codes ends them: with nothing or `.0`. None if it is not one."""
    present = [value for value in values if value != MISSING]
    for ending in ("", ".0"):
        pattern = r"-?\d+" + re.escape(ending)
        if present and all(re.fullmatch(pattern, value) for value in present):
            return ending
    return None


def without_missing_numbers(column: Nominal) -> Nominal:
    """Among codes, "none" and "null" may well be values of their own."""
    absent = NO_NUMBER - {"none", "null"}
    return column.renamed([MISSING if v.lower() in absent else v for v in column.values])


def respelled(column: Nominal, ending: str) -> Nominal:
    """Codes as the dataset spells them: a data frame with a gap writes 1 as 1.0."""
    matches = [re.fullmatch(r"(-?\d+)(\.0+)?", value) for value in column.values]
    pairs = zip(matches, column.values, strict=True)
    return without_missing_numbers(column.renamed([m[1] + ending if m else v for m, v in pairs]))
