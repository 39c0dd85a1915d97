"""FASTA, and the residue-a-line files of Qian and Sejnowski, as tables of sequences."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from urllib.parse import unquote

import numpy as np

from pebls.errors import InputError, SettingError
from pebls.formats.table import Batch, Cells, Table, quoted

Entry = tuple[int, str, str]
"""A line number, a header without its `>`, and the letters under it."""

_FIELD = re.compile(r"(?<=\s)(label|labels|group|alphabet)=(\S*)")
_BATCH_LETTERS = 1_000_000


def entries(source: str, blocks: Iterable[str]) -> Iterator[Entry]:
    header: str | None = None
    pieces: list[str] = []
    line = start = 0
    for block in blocks:
        if " >" in block or "\t>" in block:
            block = re.sub(r"(?m)^[ \t]+>", ">", block)
        for index, part in enumerate(f"\n{block[:-1]}".split("\n>")):
            if index:
                if header is not None:
                    yield start, header, "".join(pieces)
                line = start = line + 1
                header, pieces = part.partition("\n")[0], []
                part = part[len(header) :]
            line += part.count("\n")
            if ";" in part or "#" in part or "`" in part:
                part = re.sub(r"\n[ \t]*(?:[;#]|```).*", "", part)
            if header is not None:
                pieces.append(part)
            elif stray := re.search(r"\n[A-Za-z]{20,}$", part, re.MULTILINE):
                at = line - part.count("\n", stray.end())
                raise InputError(f"{source}:{at}: a sequence before the first > line; add a header")
    if header is None:
        raise InputError(f"{source}: has no line that starts with >; check that it is FASTA")
    yield start, header, "".join(pieces)


def read_fasta(
    source: str,
    blocks: Iterator[str],
    stem: str | None,
    pattern: str | None,
    remembered: str | None = None,
) -> Table:
    """Labels come from `pattern`, else from `label=` fields in the headers, else are `stem`.

    A model's `remembered` pattern stands in for `pattern`, except in an export that it misses.
    """
    found = entries(source, blocks)
    first = next(found)
    fields = dict(_FIELD.findall(first[1]))
    described = "label" in fields or "labels" in fields
    if pattern is None and remembered and (not described or re.search(remembered, first[1])):
        pattern = remembered
    names = ["id", "sequence", "label", *["group"] * ("group" in fields)]
    if pattern is not None:
        describe, origin = _by_pattern(pattern), "a pattern on the header"
    elif described:
        describe, origin = _by_fields, "the headers"
    else:
        describe = _by_stem(stem or "")
        origin = "the name of each file" if stem else "nowhere, since the input has no name"
    names = names if describe is _by_fields else names[:3]
    batches = _batches(source, chain([first], found), describe, len(names))
    table = Table(source, len(names), batches, names, sequences_only=True)
    table.marks = {position: {name} for position, name in enumerate(names)}
    table.marks[1].add(fields.get("alphabet", "sequence"))
    if "labels" in fields:
        table.marks[2].add("per-position")
    table.stem_labels = bool(stem) and pattern is None and not described
    table.decisions += [("format", "FASTA"), ("labels from", origin)]
    return table


_Describe = Callable[[str], tuple[str, str, str]]
"""From a header to an id, a label and a group."""


def first_word(header: str) -> str:
    words = header.split(None, 1)
    return words[0] if words else ""


def _by_stem(stem: str) -> _Describe:
    return lambda header: (first_word(header), stem, "")


def _by_fields(header: str) -> tuple[str, str, str]:
    fields = dict(_FIELD.findall(header))
    label = fields.get("label") or fields.get("labels", "")
    name, group = first_word(header), fields.get("group", "")
    return (
        (unquote(name), unquote(label), unquote(group)) if "%" in header else (name, label, group)
    )


def _by_pattern(pattern: str) -> _Describe:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise SettingError(f"--label-pattern {pattern}: {error}; mend the expression") from None

    def describe(header: str) -> tuple[str, str, str]:
        match = compiled.search(header.strip())
        return first_word(header), (match[min(1, compiled.groups)] or "") if match else "", ""

    return describe


def _batches(
    source: str, found: Iterable[Entry], describe: _Describe, width: int
) -> Iterator[Batch]:
    for group in _gathered(found):
        ids, labels, groups = zip(*(describe(header) for _, header, _ in group), strict=True)
        sequences = [letters.replace("\n", "") for _, _, letters in group]
        columns: list[Cells] = [ids, sequences, labels, groups]
        yield Batch(source, np.array([entry[0] for entry in group]), columns[:width])


def _gathered(found: Iterable[Entry]) -> Iterator[list[Entry]]:
    group: list[Entry] = []
    letters = 0
    for entry in found:
        group.append(entry)
        letters += len(entry[2]) + 20
        if letters >= _BATCH_LETTERS:
            yield group
            group, letters = [], 0
    if group:
        yield group


def read_residues(source: str, blocks: Iterator[str]) -> Table:
    """`<>` opens a chain, and each line gives a residue and its state."""
    chains = _chains(source, blocks)
    batches = (
        Batch(source, np.array(lines), [sequences, labels])
        for lines, labels, sequences in (zip(*group, strict=True) for group in _gathered(chains))
    )
    table = Table(source, 2, batches, ["sequence", "label"], sequences_only=True)
    table.marks = {0: {"sequence", "protein"}, 1: {"label", "per-position"}}
    table.decisions.append(("format", "a residue and its state on each line, chains between <>"))
    return table


def _chains(source: str, blocks: Iterable[str]) -> Iterator[Entry]:
    letters: list[str] = []
    states: list[str] = []
    start = 0
    lines = (text for block in blocks for text in block.split("\n")[:-1])
    for line, text in enumerate(chain(lines, ["end"]), 1):
        words = text.split()
        if words in (["<>"], ["end"], ["<end>"]):
            if letters:
                yield start, "".join(states), "".join(letters)
            letters, states = [], []
        elif words and not words[0].startswith(("#", "```")):
            if len(words) > 2 or len("".join(words)) != len(words):
                raise InputError(
                    f"{source}:{line}: cannot read {quoted(text)}; expected a residue and its state"
                )
            start = start if letters else line
            letters.append(words[0])
            states += words[1:]
