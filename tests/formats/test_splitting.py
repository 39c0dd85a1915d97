"""The quick ways with text, against the slow and obvious ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pebls.engine.records import Nominal
from pebls.errors import InputError
from pebls.formats.cells import number_of, numbers_of, values_of
from pebls.formats.packed import Packed
from pebls.formats.repeats import distinct_rows
from pebls.formats.splitting import Dialect, split_regular, split_rows


def rows_of(batch):
    columns = [c.tolist() if isinstance(c, Nominal) else c for c in batch.columns]
    return list(zip(batch.lines.tolist(), map(list, zip(*columns, strict=True)), strict=True))


def tables(cell):
    return st.integers(1, 4).flatmap(lambda n: st.lists(st.tuples(*[cell] * n), min_size=1))


@given(tables(st.text("ab é€1", max_size=10)))
def test_plain_rows_split_as_str_split_does(rows):
    lines = [",".join(row) for row in rows]
    batch = split_regular("t", "\n".join(lines) + "\n", 1, ",", len(rows[0]))
    kept = [(line, text.split(",")) for line, text in enumerate(lines, 1) if text]
    if kept and all("".join(cells).strip() for _, cells in kept):
        assert rows_of(batch) == kept
    else:
        assert batch is None


BARE = st.text("aé1", max_size=3)
ODD = st.text('a ,"\t\n', max_size=4)


@given(tables(BARE | BARE.map('"{}"'.format) | ODD.map('"{}"'.format) | ODD), st.sampled_from(", "))
def test_a_block_is_split_as_csv_would_split_it_or_not_at_all(rows, delimiter):
    block = "".join(delimiter.join(row) + "\n" for row in rows)
    if batch := split_regular("t", block, 1, delimiter, len(rows[0]), '"'):
        assert (rows_of(batch), None) == split_rows(block, 1, Dialect(delimiter))


@pytest.mark.parametrize(
    ("block", "delimiter", "cells"),
    [
        ('"1","a, b",2\n\n"",c,3\n', ",", [["1", "a, b", "2"], ["", "c", "3"]]),
        ("  1\ta  b \n\n2 c d\n", " ", [["1", "a", "b"], ["2", "c", "d"]]),
        ("AC GT\n\nTT,A\n", "\0", [["AC GT"], ["TT,A"]]),
    ],
)
def test_quotes_padding_and_empty_lines_take_the_quick_way(block, delimiter, cells):
    batch = split_regular("t", block, 5, delimiter, len(cells[0]), '"')
    assert rows_of(batch) == [(5, cells[0]), (7, cells[1])]


@pytest.mark.parametrize("longest", [1, 8, 9, 40, 41])
@pytest.mark.parametrize("n_values", [3, 2000])
def test_cells_of_every_length(longest, n_values):
    random = np.random.default_rng(0)
    sizes = [longest, *random.integers(longest + 1, size=n_values)]
    values = ["".join(random.choice(list("ab~ 1"), size)) for size in sizes]
    cells = [values[0], *random.choice(values, 3000).tolist()]
    batch = split_regular("t", "".join(f"x,{cell}\n" for cell in cells), 1, ",", 2)
    assert [row[1] for _, row in rows_of(batch)] == cells
    if isinstance(column := batch.columns[1], Nominal):
        assert sorted(column.values) == sorted(set(cells))


@pytest.mark.parametrize("shift", [0, 56, 62])
def test_distinct_rows_even_where_hashes_collide(shift):
    words = np.random.default_rng(0).integers(4, size=(3000, 5), dtype=np.uint64) << shift
    firsts, codes = distinct_rows(words)
    assert firsts.tolist() == sorted(np.unique(words, axis=0, return_index=True)[1].tolist())
    assert (words[firsts][codes] == words).all()


ODDITIES = ["", "?", " NA", "-0", "-0.0", "+3", ".5", "5.", "007", "1e999", "1_0", "1,2", "1 2"]
ODDITIES += ["true", "null", "-", "-inf", "1]", "1\x01", "9007199254740993", "1" * 30, "1e-400"]


@pytest.mark.parametrize("oddity", ODDITIES)
def test_packed_numbers_are_those_of_float(oddity):
    random = np.random.default_rng(0)
    numbers = (random.normal(size=200) * 10.0 ** random.integers(-30, 30, 200)).tolist()
    cells = [*map(repr, numbers), oddity, *map(" {:.22e} ".format, numbers), oddity]
    packed = values_of(split_regular("t", "".join(f"x;{c}\n" for c in cells), 1, ";", 2).columns[1])
    assert isinstance(packed, Packed)
    assert repr(numbers_of(packed).tolist()) == repr(list(map(number_of, cells)))


def test_a_repeated_header_and_a_late_fault_among_many_quoted_rows(files):
    rows = '"x","class"\n' + "".join(f'{n}.123456789,"c{n % 2}"\n\n' for n in range(500))
    assert files.columns(files.read(rows * 2))["x"] == [n + 0.123456789 for n in range(500)] * 2
    with pytest.raises(InputError, match=":1002: 'big' in column 'x'"):
        files.read(rows + 'big,"c0"\n')


@pytest.mark.parametrize("gap", ["", " \n"])
def test_a_single_column_of_quoted_sequences(files, gap):
    schema = files.read("sequence,class\nACGTAA,x\nTTGTAC,y\n").schema
    records = files.query(f'"sequence"\n"ACGTAC"\n{gap}"TTGTAA"\n', schema)
    assert records.sequences == ["ACGTAC", "TTGTAA"]
