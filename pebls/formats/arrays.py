"""Python's own data as records: strings, rows, numpy arrays and data frames."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pebls.engine.records import (
    MISSING,
    Column,
    Feature,
    Floats,
    Nominal,
    Records,
    Schema,
    Shape,
    code_type,
)
from pebls.errors import InputError, SettingError
from pebls.formats import sequences as letters
from pebls.formats.cells import as_numbers, as_text, numbers_of, optional_text, respelled
from pebls.formats.checks import check_limits
from pebls.formats.layout import Layout, contents_of
from pebls.formats.table import (
    ID_NAMES,
    SEQUENCE_NAMES,
    default_name,
    first_named,
    folded,
    listed,
    position_of,
    quoted,
)
from pebls.wording import counted

_Array = NDArray[Any]


def from_python(
    data: Any,
    labels: Any = None,
    *,
    schema: Schema | None = None,
    ids: Any = None,
    groups: Any = None,
    nominal: Iterable[str | int] | str | None = None,
) -> Records:
    """Records from sequences, rows (lists or dicts), a 2-D array or a data frame.

    Numbers are numeric, and text, booleans and categories nominal, unless `nominal` gives names,
    positions from 0 or "all". None and NaN are missing. Labels, ids and nominal values become
    text, with 1.0 written as 1. `labels`, `ids` and `groups` may each name a column instead, and
    a column named id gives the ids. A column that one of them was taken from, as in `df.cheat`,
    is no feature. With `schema`, the records conform to it.
    """
    names, columns = _columns_of(_accepted(data))
    n_rows, named = len(columns[0]), dict(zip(names or (), columns, strict=False))
    wanted = [feature.name for feature in schema.features] if schema else []
    id_name = next((n for n in named if folded(n) in ID_NAMES and n not in wanted), None)
    ids = id_name if ids is None else ids
    records = Records(
        schema or Schema(Shape.TABLE),
        _beside(range(1, n_rows + 1) if ids is None else ids, named, n_rows, "ids").tolist(),
        [None] * n_rows
        if labels is None
        else optional_text(_beside(labels, named, n_rows, "labels")),
        None if groups is None else optional_text(_beside(groups, named, n_rows, "groups")),
        numbered=ids is None,
    )
    taken = {id_name, *(name for name in (labels, ids, groups) if isinstance(name, str))}
    kept = [at for at in range(len(columns)) if not names or names[at] not in taken]
    copied = _copied(names, columns, (labels, ids, groups), wanted)
    kept = [at for at in kept if at not in copied]
    records = _with_features(records, names, columns, kept, schema, nominal)
    if schema is None:
        check_limits(records, "data")
        contents = contents_of(records, Layout.of(records.schema).columns)
        described = replace(records.schema, layout=records.schema.layout | contents)
        records = replace(records, schema=described)
    return records


def _copied(
    names: list[str] | None, columns: list[_Array], series: Iterable[Any], features: list[str]
) -> set[int]:
    """Columns with the name of one of `series`, and its values or a recoding of them."""
    headings = names or list(map(str, range(len(columns))))
    found = set()
    for cells in series:
        name = str(next(iter(getattr(cells, "columns", ())), getattr(cells, "name", None)))
        if name not in headings:
            continue
        at = headings.index(name)
        ours, theirs = (_nominal(c.ravel()).tolist() for c in (columns[at], _array_of(cells)))
        same = len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))
        if same and (name if names else default_name(at)) not in features:
            found.add(at)
    return found


def _with_features(
    records: Records,
    names: list[str] | None,
    columns: list[_Array],
    kept: list[int],
    schema: Schema | None,
    nominal: Iterable[str | int] | str | None,
) -> Records:
    if not kept:
        raise InputError("data: no column is left as a feature; add one")
    if (at := _sequence_column(names, kept, schema)) is not None:
        return _with_sequences(records, _strings(columns[at]), schema)
    if schema is None:
        return _with_table(records, names, columns, kept, nominal)
    names = names and [names[at] for at in kept]
    return replace(records, columns=_conforming(names, [columns[at] for at in kept], schema))


def _accepted(data: Any) -> Any:
    """A frame, a dict of columns, an array or a list. Bare strings become a sequence column."""
    if isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise InputError(f"data: is one {type(data).__name__}; give a list of sequences or of rows")
    if hasattr(data, "toarray"):
        raise InputError("data: is a sparse matrix; make it dense with toarray()")
    if not hasattr(data, "columns") and not isinstance(data, Mapping):
        data = np.asarray(data) if hasattr(data, "__array__") else list(data)
    if isinstance(data, np.ndarray) and data.ndim not in (1, 2):
        raise InputError(f"data: has {data.ndim} dimensions; give a 2-D array")
    if not len(data):
        raise InputError("data: has no records; give at least one")
    listing = isinstance(data, list | np.ndarray)
    return {"sequence": data} if listing and isinstance(data[0], str) else data


def _place(row: int) -> str:
    return f"record {row + 1}"


def _sequence_column(names: list[str] | None, kept: list[int], schema: Schema | None) -> int | None:
    own = [Layout.of(schema).sequence or "sequence"] if schema else []
    named = first_named([*own, *SEQUENCE_NAMES], names, kept) if names else None
    if schema is None:
        return named if len(kept) == 1 else None
    if schema.shape is Shape.TABLE:
        if names == ["sequence"] and "sequence" not in Layout.of(schema).columns:
            raise InputError("data: holds strings, but the model takes rows; give a list of rows")
        return None
    if named is None and len(kept) > 1:
        raise InputError("data: has several columns, but the model takes sequences; give strings")
    return kept[0] if named is None else named


def _strings(column: _Array) -> list[str]:
    cells = column.tolist()
    for row, cell in enumerate(cells):
        if not isinstance(cell, str):
            raise InputError(f"{_place(row)}: {cell!r:.40} is no sequence; give a string")
    return list(map(str, cells))


def _columns_of(data: Any) -> tuple[list[str] | None, list[_Array]]:
    names: list[Any] | None = None
    if hasattr(data, "columns") or isinstance(data, Mapping):
        names = list(data.keys() if isinstance(data, Mapping) else data.columns)
        if len(set(map(str, names))) < len(names):
            raise InputError("data: two columns have the same name; rename one")
        columns = [_array_of(data[name]) for name in names]
        names = None if names == list(range(len(names))) else names
    elif isinstance(data, np.ndarray) and data.dtype.names:
        names, columns = list(data.dtype.names), [data[name] for name in data.dtype.names]
    elif isinstance(data, np.ndarray) and data.ndim == 2:
        columns = list(np.ascontiguousarray(data.T))
    elif all(isinstance(row, Mapping) for row in data):
        names = list(dict.fromkeys(name for row in data for name in row))
        columns = [_array_of([row.get(name) for row in data]) for name in names]
    else:
        columns = list(map(_array_of, zip(*_even_rows(data), strict=True)))
    if not columns or len(set(map(len, columns))) > 1 or not len(columns[0]):
        raise InputError("data: needs one or more columns of equal length")
    return None if names is None else list(map(str, names)), columns


def _even_rows(rows: Any) -> Any:
    for index, row in enumerate(rows):
        if isinstance(row, str | Mapping) or not hasattr(row, "__len__"):
            raise InputError(f"{_place(index)}: is no row of values; give a 2-D array or rows")
        if len(row) != len(rows[0]):
            found = counted(len(row), "value")
            raise InputError(f"{_place(index)}: {found}, expected {len(rows[0])}; mend the row")
    return rows


def _array_of(cells: Any) -> _Array:
    if str(getattr(cells, "dtype", "")) == "category":
        return np.array(_nominal(np.asarray(cells)).tolist(), dtype=object)
    if hasattr(cells, "__array__"):
        return np.asarray(cells)
    if isinstance(cells, str) or not isinstance(cells, Iterable):
        raise InputError(f"data: {cells!r:.40} is one value; give a list of them")
    return np.fromiter(cells, dtype=object)


def _beside(cells: Any, columns: dict[str, _Array], n_rows: int, name: str) -> Nominal:
    if isinstance(cells, range) and len(cells) == n_rows:
        return Nominal(list(map(str, cells)), np.arange(n_rows))
    if isinstance(cells, str):
        if cells not in columns:
            raise InputError(f"{name}: {quoted(cells)} names no column; give one value a record")
        cells = columns[cells]
    column = _array_of(cells)
    if column.size != n_rows or len(column) != n_rows:
        raise InputError(f"{name}: {column.size:,} for {counted(n_rows, 'record')}; give one each")
    return _nominal(column.reshape(n_rows))


def _is_missing(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, float | np.floating) and bool(np.isnan(value))


def _text(value: Any) -> str:
    if isinstance(value, str):
        return str(value)
    if _is_missing(value):
        return MISSING
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return (
        str(value + 0).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)
    )


def _nominal(column: _Array) -> Nominal:
    if column.dtype.kind == "U" and column.dtype.itemsize == 4:
        points = _nominal(np.ascontiguousarray(column, dtype="=U1").view(np.uint32))
        return as_text(points.renamed([chr(int(point)).strip("\0") for point in points.values]))
    if column.dtype.kind in "iu" and column.min() >= 0 and column.max() < 2**16:
        small = column.astype(np.intp, copy=False)
        present = np.bincount(small) > 0
        codes = (np.cumsum(present) - 1).astype(code_type(int(present.sum()))).take(small)
        return Nominal(list(map(str, np.flatnonzero(present).tolist())), codes)
    if column.dtype.kind in "iufb":
        values, inverse = np.unique(column, return_inverse=True)
        distinct = Nominal.of(list(map(_text, values)))
        return Nominal(distinct.values, distinct.codes[inverse])
    cells = column.tolist()
    return as_text(cells if set(map(type, cells)) == {str} else list(map(_text, cells)))


def _holds_numbers(column: _Array) -> bool:
    if column.dtype.kind != "O":
        return column.dtype.kind in "iufc"
    cells = column.tolist()
    present = (c for c in cells if not _is_missing(c) and not (isinstance(c, str) and c in "?"))
    kinds = set(map(type, cells))
    if kinds == {str}:
        return False
    kinds = kinds if kinds <= {int, float} else set(map(type, present))
    return bool(kinds) and bool not in kinds and all(issubclass(kind, Number) for kind in kinds)


def _numbers(column: _Array, name: str) -> Floats:
    if column.dtype.kind == "c":
        raise InputError(f"data: column {quoted(name)} holds complex numbers; give real ones")
    if column.dtype.kind in "iufb" or set(map(type, column.tolist())) <= {int, float, bool}:
        numbers = column.astype(np.float64)
    else:
        return as_numbers(list(map(_text, column.tolist())), name, _place)
    if np.isinf(numbers).any():
        place = _place(int(np.isinf(numbers).argmax()))
        raise InputError(f"{place}: infinity in column {quoted(name)}; give a number or NaN")
    return numbers


def _chosen(nominal: Iterable[str | int] | str | None, names: list[str]) -> set[int]:
    if isinstance(nominal, str):
        nominal = range(len(names)) if nominal == "all" else [nominal]
    chosen = set()
    for column in () if nominal is None else nominal:
        position = position_of(column, names) if isinstance(column, str) else int(column)
        if (
            position is None
            or not 0 <= position < len(names)
            or isinstance(column, bool | np.bool_)
        ):
            raise SettingError(
                f"nominal: there is no column {column!r}; give one of {listed(names)}, "
                "or a position from 0"
            )
        chosen.add(position)
    return chosen


def _with_table(
    records: Records,
    names: list[str] | None,
    arrays: list[_Array],
    kept: list[int],
    nominal: Iterable[str | int] | str | None,
) -> Records:
    layout = {} if names else {"named": False}
    names = names or list(map(default_name, range(len(arrays))))
    chosen = _chosen(nominal, names)
    features = [Feature(names[at], at not in chosen and _holds_numbers(arrays[at])) for at in kept]
    schema = Schema(Shape.TABLE, tuple(features), layout=layout)
    columns = _conforming(None, [arrays[at] for at in kept], schema)
    return replace(records, schema=schema, columns=columns)


def _conforming(
    names: Sequence[str] | None, arrays: list[_Array], schema: Schema
) -> tuple[Column, ...]:
    layout, wanted = Layout.of(schema), [feature.name for feature in schema.features]
    by_name = dict(zip(names or (), arrays, strict=False))
    absent = [name for name in wanted if name not in by_name]
    if not absent:
        arrays = [by_name[name] for name in wanted]
    elif names is not None and layout.named:
        raise InputError(f"data: has no column {listed(absent)}, which the model needs")
    elif len(arrays) != len(wanted):
        found = counted(len(arrays), "column")
        raise InputError(f"data: {found}, expected {len(wanted)}: {listed(wanted)}")
    columns: list[Column] = []
    for feature, array in zip(schema.features, arrays, strict=True):
        if feature.numeric:
            numbers = _numbers(array, feature.name)
            if layout.missing:
                numbers[np.isin(numbers, numbers_of(layout.missing))] = np.nan
            columns.append(numbers)
        else:
            text, ending = as_text(_nominal(array), layout.missing), layout.codes.get(feature.name)
            columns.append(text if ending is None else respelled(text, ending))
    return tuple(columns)


def _with_sequences(records: Records, texts: list[str], schema: Schema | None) -> Records:
    if schema is None:
        texts = letters.unspaced(texts)
        alphabet = letters.alphabet_of(texts)
        texts = letters.clean_sequences(texts, alphabet, _place)
        uracil = {"uracil": letters.uracil_of(texts, alphabet)}
        if letters.label_each_position(texts, records.labels):
            schema = Schema(Shape.PER_POSITION, alphabet=alphabet, layout=uracil)
        else:
            length = letters.common_length(texts, _place)
            schema = Schema(Shape.SEQUENCE, length=length, alphabet=alphabet, layout=uracil)
    layout, labels = Layout.of(schema), records.labels
    sequences = letters.conforming(texts, schema, _place, layout.uracil)
    if schema.shape is Shape.PER_POSITION:
        labels = letters.position_labels(
            sequences, labels, _place, layout.missing, layout.three_states
        )
    return replace(records, schema=schema, labels=labels, sequences=sequences)
