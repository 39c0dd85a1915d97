import gzip

import pytest

from pebls.engine.records import Alphabet, Shape
from pebls.errors import InputError, SettingError
from pebls.formats.reading import labels_are_stems, read_dataset
from pebls.read_options import ReadOptions

FASTA = ">s1 kind=pos\nACGTACGTAC-N\n>s2 kind=neg\nTTGACAGGCTAR\n>s1 kind=pos\nACGTACGTACGT\n"
SEQUENCES = ["ACGTACGTAC-N", "TTGACAGGCTAR", "ACGTACGTACGT"]
CHAINS = ">p1\nMKVLE\n>p2\nGSW\n"


@pytest.mark.parametrize(
    "content",
    [
        FASTA,
        FASTA.lower(),
        FASTA.replace("ACGTAC", "ACGTAC\n").replace("\n", "\r\n"),
        "A title\n; a comment\n" + FASTA.replace("\n>", "\n\n;note\n> "),
        FASTA.replace("TTGACA", "TTG ACA "),
        FASTA.replace("TTGACA", "UUGACA"),
        FASTA.encode("utf-16"),
        gzip.compress(FASTA.encode()),
    ],
)
def test_fasta_as_people_save_it(files, content):
    records = files.read(content, "boxes.fa.gz")
    assert (records.ids, records.sequences) == (["s1", "s2", "s1"], SEQUENCES)
    assert records.labels == ["boxes"] * 3
    assert (records.schema.shape, records.schema.length) == (Shape.SEQUENCE, 12)
    assert records.schema.alphabet is Alphabet.DNA


def test_one_file_a_class(files):
    for one, two in ((">a\nACGT\n", ">b\nTTTT\n"), ("ACGTAC\nACGTAA\n", "TTTTAC\nTTTTAA\n")):
        paths = [files.write(one, "yes.txt"), files.write(two, "no.txt")]
        labels = read_dataset(paths, ReadOptions()).records.labels
        assert labels == ["yes"] * (len(labels) // 2) + ["no"] * (len(labels) // 2)


def test_labels_from_a_pattern(files):
    assert files.read(FASTA, label_pattern=r"kind=(\w+)").labels == ["pos", "neg", "pos"]
    assert files.read(FASTA, label_pattern="pos").labels == ["pos", None, "pos"]
    with pytest.raises(InputError, match="no header matches"):
        files.read(FASTA, label_pattern="class=(.)")


@pytest.mark.parametrize("table", ["s2\tno\ns1\tyes\n", "label,id\nyes,s1\nno,s2\nno,s9\n"])
def test_labels_from_a_table_of_ids(files, table):
    labels = str(files.write(table, "labels.txt"))
    records = files.read(FASTA, labels=labels)
    assert records.labels == ["yes", "no", "yes"]
    assert files.query(FASTA, records.schema, labels=labels).labels == records.labels


@pytest.mark.parametrize(
    ("table", "message"), [("x,a\ny,b\n", "none of the ids"), ("s1,a\ns1,b\n", "different labels")]
)
def test_a_label_file_that_does_not_fit(files, table, message):
    with pytest.raises(InputError, match=message):
        files.read(FASTA, labels=str(files.write(table, "labels.txt")))


def test_labels_for_each_position_from_fasta(files):
    states = str(files.write(">p2\nBT \n>p1\nGH\nIXe\n", "states.fa"))
    assert files.read(CHAINS, labels=states).labels == ["GHIXe", "BT "]
    reduced = files.read(CHAINS, labels=states, three_states=True, missing="X")
    assert (reduced.schema.shape, reduced.labels) == (Shape.PER_POSITION, ["HHH?E", "ECC"])
    assert files.query("MKV,GXS\n", reduced.schema).labels == ["H?C"]
    with pytest.raises(InputError, match="'X' is no DSSP state"):
        files.read(CHAINS, labels=states, three_states=True)


def test_stem_labels_can_be_told_from_real_ones(files):
    fasta = files.write(FASTA, "a.fa")
    assert labels_are_stems(fasta, ReadOptions())
    assert not labels_are_stems(fasta, ReadOptions(label_pattern="pos"))
    assert not labels_are_stems(files.write(">a label=x\nACGT\n", "b.fa"), ReadOptions())
    assert not labels_are_stems(files.write("ACGT,+\n"), ReadOptions())
    assert not labels_are_stems("-", ReadOptions())


def test_the_uci_layout_of_class_id_and_sequence(files):
    records = files.read("+,S10,\t\ttactagcaat\n+,AMPC,\t\ttgctatcctg\n-, 867,\t\tatatgaacgt\n")
    assert (records.ids, records.labels) == (["S10", "AMPC", "867"], ["+", "+", "-"])
    assert records.sequences == ["TACTAGCAAT", "TGCTATCCTG", "ATATGAACGT"]


def test_a_residue_a_line(files):
    records = files.read("# Chains\n\n<>\nG _\nV h\nend\n<>\nA e\n<>\nK _\n<end>\n")
    assert (records.sequences, records.labels) == (["GV", "A", "K"], ["_h", "e", "_"])
    with pytest.raises(InputError, match=r":3: cannot read 'Val h'"):
        files.read("<>\nG _\nVal h\n")


def test_spaced_letters_and_the_case_of_labels(files):
    records = files.read("sequence,label\nm k v l,h H e C\ng s w,C C c\n")
    assert (records.sequences, records.labels) == (["MKVL", "GSW"], ["hHeC", "CCc"])


@pytest.mark.parametrize("header", ["sequence,label\n", "word,phonemes\n", ""])
def test_words_keep_their_case_and_null_is_a_word(files, header):
    rows = "null,n^l-\nBob,bab\nabout,xbW-t\njuniors,Jun-yRz\nof,xv\n"
    records = files.read(header + rows)
    assert records.sequences == ["null", "Bob", "about", "juniors", "of"]
    assert (records.schema.shape, records.schema.alphabet) == (Shape.PER_POSITION, Alphabet.TEXT)


def test_dot_bracket_labels_keep_their_last_dot(files):
    records = files.read("GGGAAACCCA,(((...))).\nGGAAAACCAGA,((....))(-.\n")
    assert records.labels == ["(((...))).", "((....))(-."]


def test_a_class_name_as_long_as_the_sequence_is_one_label(files):
    text = "sequence,label\nACGTACGT,promoter\nTTTTACGT,enhancer\nGGGGACGT,promoter\n"
    assert files.read(text).schema.shape is Shape.SEQUENCE
    assert files.read(text, shape="per-position").schema.shape is Shape.PER_POSITION
    assert files.read(text, shape="table").schema.shape is Shape.TABLE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FASTA + ">s4\nACGT\n", r":7: a sequence of 4 letters, expected 12"),
        (FASTA + ">s4\n", r":7: the sequence is empty"),
        (FASTA + ">s4\nACGTAC3TACGT\n", r":7: '3' at position 7 is no letter of DNA"),
        ("ACGT" * 6 + "\n" + FASTA, r":1: a sequence before the first > line"),
        ("sequence,label\nMKV,CCH\nMKVL,CCHH\nGS,C\n", r":4: 1 label for 2 letters"),
        ("sequence,label\nbo·b,x\njobs,y\n", r":2: '·' at position 3"),
    ],
)
def test_bad_sequences(files, text, message):
    with pytest.raises(InputError, match=message):
        files.read(text)


def test_queries_are_labelled_by_the_pattern_of_their_dataset(files):
    schema = files.read(">a x=1\nACGT\n>b x=2\nTTGA\n", label_pattern=r"x=(\d)").schema
    text = ">c\nACGT\n>d x=2 y=3\nTTGA\n"
    assert files.query(text, schema).labels == [None, "2"]
    assert files.query(text, schema, label_pattern=r"y=(\d)").labels == [None, "3"]
    assert files.query(">e label=1\nACGT\n", schema).labels == ["1"]
    assert not labels_are_stems(files.write(text), ReadOptions(), schema)


def test_short_labels_as_long_as_their_sequences(files):
    runs = "seq,ss\nMKVLA,hhh__\nACDEF,eee__\n"
    assert files.read(runs, three_states=True).labels == ["HHHCC", "EEECC"]
    assert files.read(runs).schema.shape == "per-position"
    doubtful = "seq,ss\nMKVLA,hh_ee\nACDEF,ee_hh\n"
    assert "--shape per-position" in files.reading(doubtful).notes[0]
    with pytest.raises(SettingError, match="--shape per-position"):
        files.read(doubtful, three_states=True)
