"""Whether a model and some options make a scan, settled before the genome is opened."""

from dataclasses import dataclass

import numpy as np

from pebls.engine.records import Alphabet, Shape
from pebls.engine.scanning import SCORE_UNIT, Sieve
from pebls.errors import NotFoundError, SettingError
from pebls.formats.layout import Layout
from pebls.workbench.handles import Model

_REVERSALS = {"both": (False, True), "+": (False,), "-": (True,)}
_REVERSALS |= {"forward": (False,), "plus": (False,), "reverse": (True,), "minus": (True,)}
MAX_STEP = 10**12


def window_width(model: Model) -> int:
    schema = model.schema
    if schema.shape is Shape.PER_POSITION:
        raise SettingError(
            f"model {model.name!r} labels every position already; run `pebls classify` on the file"
        )
    if schema.shape is not Shape.SEQUENCE or schema.length is None:
        raise SettingError(
            f"model {model.name!r} is for a table; to scan, train on sequences of one length"
        )
    return schema.length


def reversals_of(model: Model, strand: str | None) -> tuple[bool, ...]:
    stranded = model.schema.alphabet is Alphabet.DNA
    if strand is None:
        return (False, True) if stranded else (False,)
    if strand not in _REVERSALS:
        raise SettingError(f"--strand {strand}: give both, + or -")
    if not stranded and _REVERSALS[strand] != (False,):
        raise SettingError(
            f"model {model.name!r} is not for DNA, so there is no reverse strand; leave it out"
        )
    return _REVERSALS[strand]


def _target(model: Model, label: str | None) -> int:
    classes, counts = model.classes, model.engine.class_counts
    listed = ", ".join(map(repr, classes[:8])) + (" and more" if len(classes) > 8 else "")
    if len(classes) == 1:
        raise SettingError(
            f"model {model.name!r} knows only {listed}, so every window would be a hit; "
            "train it with background sequences too"
        )
    if label is None:
        if len(classes) == 2 and counts[0] != counts[1]:
            return int(counts.argmin())
        raise SettingError(f"say which class to look for, with --class: one of {listed}")
    if label in classes:
        return classes.index(label)
    alike = [n for n, name in enumerate(classes) if name.casefold() == label.strip().casefold()]
    if len(alike) != 1:
        raise NotFoundError(f"model {model.name!r} has no class {label!r}; use one of {listed}")
    return alike[0]


def target_of(model: Model, label: str | None) -> int:
    """The class to look for. Without a label it is the rarer of two."""
    target = _target(model, label)
    inside = np.count_nonzero(model.engine.labels[model.engine.kept] == target)
    if inside in (0, model.exemplar_count):
        raise SettingError(
            f"pruning left model {model.name!r} no exemplar {'outside' if inside else 'in'} "
            f"class {model.classes[target]!r}; train it again and keep more"
        )
    return target


@dataclass(frozen=True)
class Narrowing:
    """The options that decide which windows are kept."""

    min_confidence: float
    min_score: float | None
    top: int | None
    step: int
    strand: str | None
    merge: bool

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= 1:
            raise SettingError(
                f"--min-confidence is {self.min_confidence:g}; use a share from 0 to 1"
            )
        if self.min_score is not None and not -1 <= self.min_score <= 1:
            raise SettingError(
                f"--min-score is {self.min_score:g}; use a number from -1 to 1 "
                "(BED shows scores times 1000)"
            )
        if self.top is not None and self.top < 1:
            raise SettingError(f"--top is {self.top}; use 1 or more")
        if not 1 <= self.step <= MAX_STEP:
            raise SettingError(f"--step is {self.step}; use a number from 1 to {MAX_STEP:,}")

    def sieve(self, model: Model, label: str | None, format: str) -> Sieve:
        window_width(model)
        narrowed = self.min_confidence > 0 or self.min_score is not None or self.top is not None
        every_window = format == "bedgraph" and not narrowed
        return Sieve(
            target=target_of(model, label),
            step=self.step,
            reversals=reversals_of(model, self.strand),
            uracil=bool(Layout.of(model.schema).uracil),
            min_confidence=float(self.min_confidence),
            min_score=round((-1 if self.min_score is None else self.min_score) * SCORE_UNIT),
            merge=self.merge and not every_window,
            every_window=every_window,
            one_a_place=format == "bedgraph",
        )
