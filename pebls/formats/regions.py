"""Places as people write them: `chr1:101-181` counts from 1 and includes both ends."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple

from pebls.engine.windows import Span
from pebls.errors import NotFoundError, SettingError

_RANGE = r"(.+):(\d[\d,]{0,20})(?:-|\.\.)(\d[\d,]{0,20})"


class Window(NamedTuple):
    """`start` counts from 0, and `end` is one past the last letter."""

    record: str
    start: int
    end: int
    reverse: bool


def place_name(record: str, start: int, end: int, strand: str) -> str:
    """The name of a hit, from BED's columns.

    >>> place_name("chr1", 100, 181, "-")
    'chr1:101-181:-'
    """
    return f"{record}:{start + 1}-{end}" + ("" if strand == "." else f":{strand}")


def _number(digits: str) -> int:
    return int(digits.replace(",", ""))


def parse_window(text: str, width: int) -> Window:
    """A hit's name, or the `chr1:100-181(-)` of `bedtools getfasta -s`, which counts from 0."""
    match = re.fullmatch(_RANGE + r"(?::([-+.])|\(([-+.])\))?", text.strip())
    if match is None:
        raise SettingError(
            f"--at {text}: is no place; give a hit's name, such as chr1:101-{100 + width}:+"
        )
    record, first, end = match[1], _number(match[2]) + bool(match[5]), _number(match[3])
    strand = match[4] or match[5] or "."
    if end - first == width:
        raise SettingError(
            f"--at {text}: is one letter too long, as if from BED, whose starts count from 0; "
            f"places count from 1, so give {place_name(record, first, end, strand)}"
        )
    if first < 1 or end - first + 1 != width:
        start = max(first, 1) - 1
        raise SettingError(
            f"--at {text}: is no window of {width:,} letters, counted from 1; "
            f"give one such as {place_name(record, start, start + width, strand)}"
        )
    return Window(record, first - 1, end, strand == "-")


def length_of(record: str, lengths: dict[str, int], genome: str) -> int:
    if record not in lengths:
        near = get_close_matches(record, list(islice(lengths, 10_000))) or islice(lengths, 3)
        raise NotFoundError(
            f"{genome}: has no record named {record!r}; use one such as {', '.join(near)}"
        )
    return lengths[record]


def spans_of(regions: Sequence[str], lengths: dict[str, int], genome: str) -> list[Span]:
    """The regions in the genome's order, joined where they overlap. None means all of it."""
    numbers = {name: number for number, name in enumerate(lengths)}
    spans: list[Span] = []
    for text in regions or lengths:
        record, start, end = _region(text.strip(), lengths, genome)
        spans.append(Span(numbers[record], start, end))
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and joined[-1].record == span.record and span.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return joined


def _region(text: str, lengths: dict[str, int], genome: str) -> tuple[str, int, int]:
    # A name may itself look like a range, as those that bedtools and samtools write do.
    if text in lengths:
        return text, 0, lengths[text]
    match = re.fullmatch(_RANGE, text)
    if match is None and text.partition(":")[0] in lengths:
        raise SettingError(f"--region {text}: is no range; write NAME or NAME:FIRST-LAST")
    length = length_of(match[1] if match else text, lengths, genome)
    assert match is not None
    first, last = _number(match[2]), _number(match[3])
    if not 1 <= first <= min(last, length):
        raise SettingError(
            f"--region {text}: {match[1]} runs from 1 to {length:,}; "
            "give a first and a last position in it, in that order"
        )
    return match[1], first - 1, min(last, length)
