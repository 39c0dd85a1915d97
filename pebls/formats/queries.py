"""Stream files of queries as records that conform to a model's schema."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pebls.engine.records import Records, Schema, Shape
from pebls.errors import InputError
from pebls.formats.decimals import with_plain_numbers
from pebls.formats.label_file import LabelFile
from pebls.formats.layout import Layout
from pebls.formats.matching import Match
from pebls.formats.opening import open_table
from pebls.formats.table import Table, listed
from pebls.formats.totals import refuse_totals
from pebls.read_options import ReadOptions
from pebls.wording import counted

BATCH_RECORDS = 50_000
BATCH_LETTERS = 2_000_000
"""Also the cells in a batch of a table, four times over."""


def stream_queries(
    paths: Sequence[str | Path], schema: Schema, options: ReadOptions, note: Callable[[str], None]
) -> Iterator[Records]:
    layout = Layout.of(schema)
    layout = replace(
        layout,
        missing=[*layout.missing, *options.missing_marks],
        three_states=layout.three_states or options.three_states,
    )
    label_file = LabelFile.read(options.labels) if options.labels else None
    count = 0
    for path in paths:
        with open_table(path, options, layout) as table:
            refuse_totals(table, set(layout.classes).union(*layout.values.values()))
            match = _matched(table, Match(schema, layout), options, note)
            for records in _evened(_converted(table, match, options, label_file, count)):
                count += len(records)
                yield records


def _converted(
    table: Table, match: Match, options: ReadOptions, label_file: LabelFile | None, count: int
) -> Iterator[Records]:
    features = enumerate(match.schema.features)
    amounts = [match.features[index] for index, feature in features if feature.numeric]
    for batch in with_plain_numbers(table, amounts, options.decimal):
        ids = match.ids(batch, len(batch.lines), count)
        count += len(ids)
        yield match.records(batch, ids, label_file.look_up(ids) if label_file else None)


def _matched(
    table: Table, match: Match, options: ReadOptions, note: Callable[[str], None]
) -> Match:
    first = table.peek()
    if first is None:
        raise InputError(f"{table.source}: has no records; give a file with rows of data")
    ignored = table.find_all(options.ignore, "--ignore")
    for role in ("label", "id", "sequence", "group"):
        if (column := getattr(options, role)) is not None:
            match.roles[role] = table.find(column, f"--{role}")
        elif marked := table.marked(role):
            match.roles[role] = marked[0]
    free = match.unused([position for position in range(table.width) if position not in ignored])
    match.find(table, first, free)
    names = table.all_names()
    extra = [names[position] for position in match.unused(free)]
    if table.names and (unknown := [name for name in extra if name not in match.layout.columns]):
        note(f"{table.source}: the model does not use {listed(unknown)}")
    if table.titles and table.names is None:
        note(f"{table.source}: skipped {counted(table.titles, 'line')} of title")
    if table.names and not match.layout.named and table.delimiter and options.header is None:
        note(f"{table.source}: the first row is taken as column names (--no-header keeps it)")
    if match.schema.shape is Shape.PER_POSITION and table.stem_labels:
        del match.roles["label"]
    return match


def _size(records: Records) -> float:
    """How full a batch these records make."""
    letters = sum(map(len, records.sequences or ())) + len(records) * len(records.columns) / 4
    return max(len(records) / BATCH_RECORDS, letters / BATCH_LETTERS)


def _evened(parts: Iterable[Records]) -> Iterator[Records]:
    """Join small parts and cut large ones, so that each batch is about full."""
    pending: list[Records] = []
    size = 0.0
    for part in parts:
        n_pieces = min(len(part), max(1, round(_size(part))))
        step = -(-len(part) // n_pieces)
        for start in range(0, len(part), step):
            piece = part if n_pieces == 1 else _rows(part, slice(start, start + step))
            pending.append(piece)
            size += _size(piece)
            if size >= 0.75:
                yield Records.concatenate(pending)
                pending, size = [], 0.0
    if pending:
        yield Records.concatenate(pending)


def _rows(records: Records, rows: slice) -> Records:
    return Records(
        records.schema,
        records.ids[rows],
        records.labels[rows],
        records.groups and records.groups[rows],
        tuple(column[rows] for column in records.columns),
        records.sequences and records.sequences[rows],
        records.numbered,
    )
