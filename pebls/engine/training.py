"""Making and changing models: train, learn, forget and prune. Each returns a new model."""

from dataclasses import fields, replace

import numpy as np

from pebls.engine.calibration import MOST_WEIGHTS, weight_count
from pebls.engine.folds import units_of
from pebls.engine.instances import instance_counts, labelled_places
from pebls.engine.model import Exemplars, Model
from pebls.engine.pruning import pruned_under
from pebls.engine.records import MISSING, Bools, Ints, Records, Schema, Shape
from pebls.engine.rules import Ledger, count_prediction
from pebls.engine.search.searcher import store_in_order
from pebls.engine.threads import Progress, part_of, silent
from pebls.errors import InputError, SettingError
from pebls.settings import DEFAULT_WINDOW, Settings


def suited(settings: Settings, schema: Schema) -> Settings:
    """The settings with the window filled in; an error if one has no meaning for this data."""
    if schema.shape is Shape.PER_POSITION:
        settings = replace(settings, window=settings.window or DEFAULT_WINDOW)
    elif settings.window is not None:
        raise SettingError(
            "--window needs a label for each position, and this data has one a record; leave it out"
        )
    if schema.shape is Shape.TABLE and settings.kmer > 1:
        raise SettingError("--kmer needs sequences, and this data is a table; leave it out")
    if schema.shape is Shape.TABLE and settings.pool:
        raise SettingError("--pool needs sequences, and this data is a table; leave it out")
    if schema.shape is not Shape.PER_POSITION and settings.context:
        raise SettingError(
            "--context needs a label for each position, and this data has one a record; "
            "leave it out"
        )
    if settings.bins and not any(feature.numeric for feature in schema.features):
        raise SettingError("--bins needs a numeric feature, and this data has none; leave it out")
    return settings


def train(records: Records, settings: Settings, progress: Progress = silent) -> Model:
    """Count values and classes over all labelled records, then store them one by one."""
    settings = suited(settings, records.schema)
    records, exemplars = _new_exemplars(records, settings, first_record=1, first_position=1)
    model = Model(settings, records, np.arange(1, len(records) + 1), exemplars)
    _check_size(model)
    _check_calibration(model)
    _run_pass(model, 0, progress)
    return (
        prune(model, settings, progress)
        if settings.max_weight or settings.drop_redundant
        else calibrated(model, progress)
    )


def learn(model: Model, records: Records, progress: Progress = silent) -> Model:
    """Add records to the counts, and carry the pass on from the stored exemplars."""
    first_record = int(model.record_numbers[-1]) + 1
    first_position = int(model.exemplars.position[-1]) + 1
    records, added = _new_exemplars(records, model.settings, first_record, first_position)
    numbers = first_record + np.arange(len(records))
    if records.numbered:  # row numbers go on from the model's, rather than clash with them
        records = replace(records, ids=[str(number) for number in numbers.tolist()])
    grown = Model(
        model.settings,
        Records.concatenate([model.records, records]),
        np.concatenate([model.record_numbers, numbers]),
        Exemplars(
            *(
                np.concatenate([getattr(model.exemplars, f.name), getattr(added, f.name)])
                for f in fields(added)
            )
        ),
    )
    _run_pass(grown, len(model.kept), progress)
    return calibrated(grown, progress)


def prune(model: Model, settings: Settings, progress: Progress = silent) -> Model:
    """Apply the pruning rules of `settings`, which differ from the model's in nothing else."""
    pruned = pruned_under(model, settings, progress).astype(np.int32)
    smaller = replace(model, settings=settings, exemplars=replace(model.exemplars, pruned=pruned))
    _check_size(smaller)
    return calibrated(smaller, progress)


def forget(model: Model, indices: Ints, progress: Progress = silent) -> Model:
    """Remove exemplars, their value counts, and the predictions that others made of them."""
    exemplars = Exemplars.of(model.exemplars.matrix())
    gone = np.zeros(len(exemplars), bool)
    gone[indices] = True
    judges, right = _judgements(model, np.flatnonzero(gone))
    np.subtract.at(exemplars.predictions, judges, 1)
    np.subtract.at(exemplars.correct, judges[right], 1)
    # Counts that were lowered by hand may have less to give back.
    np.maximum(exemplars.predictions, 1, out=exemplars.predictions)
    np.clip(exemplars.correct, 1, exemplars.predictions, out=exemplars.correct)
    exemplars.neighbour[np.isin(exemplars.neighbour, exemplars.position[gone])] = 0
    smaller = without_spare_labels(replace(model, exemplars=exemplars).only(~gone))
    _check_size(smaller)
    return calibrated(smaller, progress)


def calibrated(model: Model, progress: Progress = silent) -> Model:
    """The model with any calibration that its settings ask for learned afresh from its records."""
    if not model.settings.calibrate:
        return model
    from pebls.engine.held_out import InnerFolds

    _check_calibration(model)
    folds = InnerFolds(model.records, model.settings.seed, train)
    step = part_of(progress, "Calibrating", 0, 1000, 1000)
    [poll] = folds.poll([model.settings], range(len(folds.sample)), step)
    return replace(model, calibration=folds.calibration(poll, model.settings))


def _check_calibration(model: Model) -> None:
    if not model.settings.calibrate:
        return
    if units_of(model.records).max() == 0:
        raise SettingError(
            "calibration holds out whole records or groups, and there would be only one; "
            "train without --calibrate, --balance and --context"
        )
    if (count := weight_count(model.settings.context, model.classes.values)) > MOST_WEIGHTS:
        advice = "lower --context" if model.settings.context else "train without it"
        raise SettingError(
            f"calibration of {len(model.classes):,} classes would need {count:,} weights, "
            f"and the limit is {MOST_WEIGHTS:,}; {advice}"
        )


def recounted(model: Model) -> Model:
    """The model with its counts replayed from who classified whom, and no spare labels."""
    exemplars, size = Exemplars.of(model.exemplars.matrix()), len(model.exemplars)
    if model.settings.exemplar_weights != "inherit":
        judges, right = _judgements(model, np.arange(size))
        exemplars.predictions[:] = 1 + np.bincount(judges, minlength=size)
        exemplars.correct[:] = 1 + np.bincount(judges[right], minlength=size)
    # What was inherited from a forgotten exemplar cannot be replayed.
    elif exemplars.position[-1] == size:
        exemplars.predictions[:] = exemplars.correct[:] = 1
        neighbours = np.searchsorted(exemplars.position, exemplars.neighbour)
        counts = exemplars.predictions, exemplars.correct
        ledger = Ledger(model.labels, *counts, np.ones(size), neighbours, inherit=True)
        for record in np.flatnonzero(exemplars.neighbour).tolist():
            count_prediction(ledger, record, neighbours[record])
    return without_spare_labels(replace(model, exemplars=exemplars))


def _judgements(model: Model, indices: Ints) -> tuple[Ints, Bools]:
    """The exemplars that classified these ones in training, and whether each was right."""
    exemplars = model.exemplars
    judged = indices[np.isin(exemplars.neighbour[indices], exemplars.position)]
    judges = np.searchsorted(exemplars.position, exemplars.neighbour[judged])
    return judges, model.labels[judges] == model.labels[judged]


def without_spare_labels(model: Model) -> Model:
    """Drop each record that has no exemplar. Such a position of a sequence stays, as context."""
    records, places = model.records, model.places
    used = np.bincount(places.rows, minlength=len(records))
    if records.schema.shape is Shape.PER_POSITION:
        labels, lengths = list(records.labels), instance_counts(records)
        starts, held = np.cumsum(lengths) - lengths, np.zeros(lengths.sum(), bool)
        held[starts[places.rows] + places.offsets] = True
        for row in np.flatnonzero(used).tolist():
            text = labels[row] or ""
            if len(text) - text.count(MISSING) > used[row]:
                pairs = zip(text, held[starts[row] : starts[row] + len(text)], strict=True)
                labels[row] = "".join(label if kept else MISSING for label, kept in pairs)
        records = replace(records, labels=labels)
    rows = np.flatnonzero(used)
    return Model(model.settings, records.take(rows), model.record_numbers[rows], model.exemplars)


def _check_size(model: Model) -> None:
    size, k = len(model.kept), model.settings.k
    if size == 0:
        raise SettingError("that would leave the model with no exemplars; keep at least one")
    if k > size:
        raise SettingError(
            f"k is {k:,} but there would be only {size:,} exemplars; train with -k {size} or less"
        )


def _new_exemplars(
    records: Records, settings: Settings, first_record: int, first_position: int
) -> tuple[Records, Exemplars]:
    """The records that have labels, and their instances in training order with counts of 1."""
    places = labelled_places(records)
    if not len(places):
        raise InputError("no record has a label to learn from; name the label column with --label")
    used = np.bincount(places.rows, minlength=len(records)) > 0
    if not used.all():
        records = records.take(np.flatnonzero(used))
    if settings.shuffle:
        # RandomState's stream is frozen, so a seed gives the same model under any numpy.
        places = places[np.random.RandomState(settings.seed).permutation(len(places))]
    size = len(places)
    return records, Exemplars(
        position=np.arange(first_position, first_position + size, dtype=np.int32),
        record=(np.cumsum(used, dtype=np.int32) + np.int32(first_record - 1))[places.rows],
        offset=places.offsets,
        predictions=np.ones(size, np.int32),
        correct=np.ones(size, np.int32),
        neighbour=np.zeros(size, np.int32),
        pruned=np.zeros(size, np.int32),
    )


def _run_pass(model: Model, start: int, progress: Progress) -> None:
    """Fill in the counts of a model that nobody else holds yet, from kept exemplar `start` on."""
    space = model.space  # settings that do not suit the features fail here, weights or not
    if model.settings.exemplar_weights == "off":
        return
    exemplars, kept = model.exemplars, model.kept
    predictions, correct = exemplars.predictions[kept], exemplars.correct[kept]
    ledger = Ledger(
        labels=model.labels[kept].astype(np.int32),
        predictions=predictions,
        correct=correct,
        weights=predictions / correct,
        neighbours=np.full(len(kept), -1, np.int64),
        inherit=model.settings.exemplar_weights == "inherit",
    )
    points = space.points(model.metric.instances)
    points = points.take(kept) if len(kept) < len(exemplars) else points
    for stored in store_in_order(space, points, ledger, start):
        # The pairs searched so far, not the records, are what the time goes by.
        progress("Training", stored**2 - start**2, len(kept) ** 2 - start**2)
    exemplars.predictions[kept], exemplars.correct[kept] = predictions, correct
    judged = ledger.neighbours >= 0
    exemplars.neighbour[kept[judged]] = exemplars.position[kept[ledger.neighbours[judged]]]
