"""Decimal commas and grouped thousands, rewritten as plain numbers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from pebls.errors import InputError, SettingError
from pebls.formats.cells import NO_NUMBER, characters_of, stripped, values_of, with_values
from pebls.formats.table import Batch, Table, quoted

_GAPS = " \xa0\u202f'\N{RIGHT SINGLE QUOTATION MARK}"
_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}
_UNGROUPED = r"(?:-?[0-9]++(?:,[0-9]++)?+(?:[eE][-+]?[0-9]++)?+|[A-Za-z?]*+)"
_SAMPLE = 500
_REMEDY = "pass --decimal comma or --decimal point"


@cache
def _number_pattern(mark: str) -> re.Pattern[str]:
    gaps = _GAPS + ("," if mark == "." else ".")
    return re.compile(
        rf"([-+]?(?:[1-9]\d{{0,2}}(?:[{gaps}]\d{{3}})+|\d*))(?:[{mark}](\d+))?([eE][-+]?\d+)?"
    )


def _plain(text: str, mark: str) -> str | None:
    """The number that `text` is under this decimal mark, if it is one."""
    match = _number_pattern(mark).fullmatch(text.strip())
    if not match or not (match[1].lstrip("+-") or match[2]):
        return None
    whole = match[1] if match[1].lstrip("-").isdecimal() else re.sub(r"[^-+\d]", "", match[1])
    return whole + (f".{match[2]}" if match[2] else "") + (match[3] or "")


def _all_plain(values: Sequence[str], mark: str) -> list[str]:
    """Each value as a plain number, if it is one. Mostly only the comma has to change."""
    if mark == ",":
        text = "\n".join(values)
        if re.fullmatch(rf"(?:{_UNGROUPED}\n)*+", text + "\n") and text.count("\n") < len(values):
            return text.replace(",", ".").split("\n")
    return [_plain(value, mark) or value for value in values]


def _sample(values: Sequence[str]) -> list[str]:
    """Some of a column's values if most are numbers under either mark, else none."""
    present = [value for value in values[:_SAMPLE] if value.strip().lower() not in NO_NUMBER]
    numbers = [value for value in present if _plain(value, ",") or _plain(value, ".")]
    return numbers if len(numbers) > 0.7 * len(present) else []


def with_plain_numbers(
    table: Table, positions: Iterable[int], given: str | None, remedy: str = _REMEDY
) -> Iterator[Batch]:
    """The table's batches. One decimal mark holds for the whole file."""
    if given is not None and given not in _MARKS:
        raise SettingError(f"--decimal {given}: give point or comma")
    mark, positions = _MARKS.get(given or ""), list(positions)
    for batch in table.batches:
        texts = {index: characters_of(batch.columns[index]) for index in positions}
        signs = "," + _GAPS
        dressed = [index for index, text in texts.items() if any(s in text for s in signs)]
        dressed = [index for index in dressed if _sample(values_of(batch.columns[index]))]
        if mark is None and any("," in texts[index] for index in dressed):
            mark = _decimal_mark(batch, positions, table.delimiter, remedy)
            if mark == ",":
                table.decisions.append(("numbers", "a comma is the decimal mark"))
        if mark == ",":
            dotted = [index for index, text in texts.items() if "." in text]
            dressed += [index for index in dotted if _sample(values_of(batch.columns[index]))]
        for index in set(dressed):
            plain = _all_plain(values_of(batch.columns[index]), mark or ".")
            batch.columns[index] = with_values(batch.columns[index], plain)
        yield batch


def _decimal_mark(
    batch: Batch, positions: list[int], delimiter: str | None, remedy: str
) -> str | None:
    samples = {index: _sample(values_of(batch.columns[index])) for index in positions}
    numbers = [value for sample in samples.values() for value in sample]
    commas = sum(_plain(value, ".") is None for value in numbers)
    points = sum(_plain(value, ",") is None for value in numbers)
    dotted = sum("." in value and "," not in value for value in numbers)
    both = any("." in value and "," in value for value in numbers)
    if not points and (commas > dotted or both or delimiter == ";"):
        return ","
    if points and not commas:
        return "."
    for index in (index for index in positions if samples[index]):
        for row, value in enumerate(stripped(batch.columns[index])):
            if "," in value:
                raise InputError(
                    f"{batch.place(row)}: the comma in {quoted(value)} may mark decimals or "
                    f"thousands; {remedy}"
                )
    return None
