"""Instances back as text, for people and for the store."""

import json
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from pebls.engine.instances import Places, columns_at
from pebls.engine.records import MISSING, PADDING, Column, Ints, Nominal, Records, Shape
from pebls.settings import Settings


def number_text(number: float) -> str:
    """The shortest text that reads back as the same number."""
    return MISSING if number != number else repr(number).removesuffix(".0")


def numerals(numbers: NDArray[Any], spell: Callable[[float], str] = repr) -> list[str]:
    """The `repr` of each of one or more numbers. `spell` writes the tiny, huge and not finite."""
    numbers = np.ascontiguousarray(numbers)
    texts = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].decode().split(",")
    if numbers.dtype.kind == "f":
        # orjson has Python's digits, but its own way with exponents.
        sizes = np.abs(numbers)
        odd = np.flatnonzero(~((sizes >= 1e-4) & (sizes < 1e16) | (sizes == 0)))
        for row, text in zip(odd.tolist(), map(spell, numbers[odd].tolist()), strict=True):
            texts[row] = text
    return texts


def words_of_letters(letters: Sequence[str], codes: Ints, lengths: Ints) -> list[str]:
    """Spell the codes, and cut them into one or more words.

    >>> words_of_letters(["H", "é"], np.array([0, 1, 1]), np.array([1, 2]))
    ['H', 'éé']
    """
    points = np.array([ord(letter) for letter in letters], "<u4")
    gap = min(set(range(len(letters) + 1)).difference(points.tolist()))
    spelt = np.insert(points.take(codes), np.cumsum(lengths)[:-1], gap)
    return spelt.tobytes().decode("utf-32-le").split(chr(gap))


def cells_at(records: Records, places: Places, settings: Settings) -> list[tuple[str, ...]]:
    """The value of each feature, for a few places."""
    rows, within = np.unique(places.rows, return_inverse=True)
    columns = columns_at(records.take(rows), Places(within, places.offsets), settings)
    cells = [
        c.tolist() if isinstance(c, Nominal) else map(number_text, c.tolist()) for c in columns
    ]
    return list(zip(*cells, strict=True))


def _json_cells(column: Column) -> Sequence[str]:
    if not isinstance(column, Nominal):
        return numerals(column, lambda number: "null" if number != number else repr(number))
    if len(column.values) > len(column):
        column = Nominal.of([column.values[code] for code in column.codes.tolist()])
    return Nominal(
        [json.dumps(v, ensure_ascii=False) for v in column.values], column.codes
    ).tolist()


def record_texts(records: Records) -> list[str]:
    """Each record's sequence, or its values as a JSON array."""
    if records.sequences is not None or not len(records):
        return records.sequences or []
    rows = map(",".join, zip(*map(_json_cells, records.columns), strict=True))
    return [f"[{row}]" for row in rows]


def instance_texts(records: Records, places: Places, settings: Settings) -> list[str]:
    """As `record_texts`, but a position shows as its window."""
    if records.schema.shape is not Shape.PER_POSITION:
        return record_texts(records.take(places.rows))
    window, sequences = settings.window or 1, records.sequences or []
    gap = PADDING * (window // 2)
    padded = {row: gap + sequences[row] + gap for row in np.unique(places.rows).tolist()}
    pairs = zip(places.rows.tolist(), places.offsets.tolist(), strict=True)
    return [padded[row][offset : offset + window] for row, offset in pairs]


def checksum(records: Records) -> str:
    """A CRC-32 of the ids, labels and values in order, however they happen to be coded."""
    total = zlib.crc32(json.dumps([records.ids, records.labels, records.sequences]).encode())
    for column in records.columns:
        if isinstance(column, Nominal):
            sums = np.array([zlib.crc32(value.encode()) for value in column.values], "<u4")
            total = zlib.crc32(sums.take(column.codes).tobytes(), total)
        else:
            total = zlib.crc32(np.nan_to_num(column, nan=np.inf).astype("<f8").tobytes(), total)
    return f"{total:08x}"
