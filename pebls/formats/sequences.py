"""Sequences and their labels: alphabets, case, lengths and DSSP states."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from string import ascii_uppercase

from pebls.engine.records import MISSING, PADDING, Alphabet, Schema, Shape
from pebls.errors import InputError
from pebls.formats import limits
from pebls.formats.table import Place, quoted
from pebls.wording import counted

_SPACES = " \t\n\r"
_GAPS = "-.*~?"
_LETTERS = {Alphabet.DNA: "ACGTUNRYSWKMBDHVX" + _GAPS, Alphabet.PROTEIN: ascii_uppercase + _GAPS}
_THREE_STATES = dict.fromkeys("HGI", "H") | dict.fromkeys("EB", "E")
_THREE_STATES |= dict.fromkeys("CTSLP-_.~ ", "C")


def unspaced(texts: Sequence[str]) -> list[str]:
    """Letters may be set apart by spaces, or wrapped."""
    joined = "".join(texts)
    if not joined.isascii():
        return ["".join(text.split()) for text in texts]
    if any(space in joined for space in _SPACES):
        deletion = str.maketrans("", "", _SPACES)
        return [text.translate(deletion) for text in texts]
    return list(texts)


def alphabet_of(sequences: Sequence[str]) -> Alphabet:
    """DNA is nearly all ACGTUN. Words give themselves away by B, J, O, U and Z."""
    sample = "".join(text[:1000] for text in sequences[:: len(sequences) // 1000 + 1]).upper()
    share = {letter: sample.count(letter) for letter in ascii_uppercase}
    total = len(sample) - sum(map(sample.count, _GAPS))
    bases = sum(share[letter] for letter in "ACGTUN")
    amino_acids_only = sum(share[letter] for letter in "EFILPQ")
    if total and bases >= 0.9 * total and amino_acids_only <= 0.01 * total:
        return Alphabet.DNA
    if total and sum(share[letter] for letter in _LETTERS[Alphabet.DNA][:16]) == total:
        return Alphabet.DNA if bases >= 0.75 * total else Alphabet.PROTEIN
    usual = sum(share.values()) - sum(share[letter] for letter in "BJOUZ")
    wordlike = all(len(text) < 25 and not text.isupper() for text in sequences[:1000])
    needed = 0.99 if wordlike else 0.93
    return Alphabet.PROTEIN if total and usual >= needed * total else Alphabet.TEXT


def uracil_of(sequences: Sequence[str], alphabet: Alphabet) -> bool | None:
    """Whether nucleotides are written with U. None if they are not nucleotides."""
    joined = "".join(sequences)
    return joined.count("U") > joined.count("T") if alphabet is Alphabet.DNA else None


def clean_sequences(
    sequences: list[str], alphabet: Alphabet | None, place: Place, uracil: bool | None = None
) -> list[str]:
    """Fold the case of unspaced sequences, write T and U one way, and refuse foreign letters."""
    if "" in sequences or MISSING in sequences:
        row = next(row for row, text in enumerate(sequences) if text in ("", MISSING))
        raise InputError(f"{place(row)}: the sequence is empty; fill it in or remove the record")
    joined = original = "\n".join(sequences)
    if alphabet in _LETTERS:
        joined = joined.upper() if joined.isascii() else joined
        foreign = joined.encode().translate(None, f"{_LETTERS[alphabet]}\n".encode()).decode()
        if not joined.isascii():
            foreign = next(letter for letter in joined if not letter.isascii())
    else:
        foreign = PADDING if PADDING in joined else ""
    if foreign:
        at = joined.index(foreign[0])
        kind = {Alphabet.DNA: "DNA", Alphabet.PROTEIN: "a protein"}.get(alphabet or Alphabet.TEXT)
        row, position = joined.count("\n", 0, at), at - joined.rfind("\n", 0, at)
        raise InputError(
            f"{place(row)}: {original[at]!r} at position {position:,} is no letter of "
            f"{kind or 'a sequence'}; mend it, or import with another --alphabet"
        )
    if uracil is not None:
        joined = joined.replace("T", "U") if uracil else joined.replace("U", "T")
    return sequences if joined == original else joined.split("\n")


def common_length(sequences: Sequence[str], place: Place) -> int:
    length = Counter(map(len, sequences)).most_common(1)[0][0]
    remedy = "sequences with one label each need one length, so trim or align them"
    check_lengths(sequences, length, place, remedy)
    if length > limits.MAX_FEATURES:
        raise InputError(
            f"{place(0)}: {length:,} letters under one label, past the limit of "
            f"{limits.MAX_FEATURES:,}; cut it into pieces, or search it with pebls scan"
        )
    return length


def check_lengths(sequences: Sequence[str], length: int, place: Place, remedy: str) -> None:
    if set(map(len, sequences)) - {length}:
        row = next(row for row, sequence in enumerate(sequences) if len(sequence) != length)
        found = counted(len(sequences[row]), "letter")
        raise InputError(f"{place(row)}: a sequence of {found}, expected {length:,}; {remedy}")


def conforming(
    texts: Sequence[str], schema: Schema, place: Place, uracil: bool | None = None
) -> list[str]:
    """Sequences as a model with this schema takes them."""
    sequences = clean_sequences(unspaced(texts), schema.alphabet, place, uracil)
    if schema.shape is Shape.SEQUENCE and schema.length is not None:
        remedy = "trim it to the model's length, or search it with pebls scan"
        check_lengths(sequences, schema.length, place, remedy)
    return sequences


def label_each_position(sequences: Sequence[str], labels: Sequence[str | None]) -> bool:
    """Whether labels run along their sequences, rather than being as long by chance."""
    pairs = [(text, label) for text, label in zip(sequences, labels, strict=True) if label]
    fitting = [
        label for text, label in pairs[:2000] if len(text) in (len(label), len(label.split()))
    ]
    lengths = set(map(len, fitting))
    if not fitting or 2 * len(fitting) < len(pairs[:2000]) or max(lengths) == 1:
        return False
    # States come in runs, as in hhh__, and no word has a letter three times over.
    runs = sum(len(set(label)) > 1 and bool(re.search(r"(\D)\1\1", label)) for label in fitting)
    if len(lengths) > 1 or 2 * runs > len(fitting):
        return True
    varied = max(lengths) >= 6 and len(set(fitting)) > max(
        min(4, len(fitting) - 1), len(fitting) / 2, 2
    )
    return varied or max(lengths) >= max(8, 3 * len(set("".join(fitting))))


def position_labels(
    sequences: Sequence[str],
    labels: Sequence[str | None],
    place: Place,
    missing: Collection[str] = (),
    three_states: bool = False,
) -> list[str | None]:
    """Labels as long as their sequences, with letters that mark no class turned into `?`."""
    states = {state.lower(): kept for state, kept in _THREE_STATES.items()} | _THREE_STATES
    changes = (states if three_states else {}) | {m: MISSING for m in missing if len(m) == 1}
    translation = str.maketrans(changes)
    cleaned: list[str | None] = []
    for row, (sequence, label) in enumerate(zip(sequences, labels, strict=True)):
        if label is not None and len(label) != len(sequence):
            label = "".join(label.split())
            if len(label) != len(sequence):
                raise InputError(
                    f"{place(row)}: {counted(len(label), 'label')} for "
                    f"{counted(len(sequence), 'letter')}; give one label for each position"
                )
        label = label.translate(translation) if label and changes else label
        if three_states and label and (other := label.strip("HEC?")):
            raise InputError(
                f"{place(row)}: {quoted(other[0])} is no DSSP state; "
                "name it with --missing, or leave out --three-states"
            )
        cleaned.append(label)
    return cleaned
