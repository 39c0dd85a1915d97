"""Which exemplars a smaller model can do without."""

import math

import numpy as np

from pebls.engine.classifier import Classifier
from pebls.engine.model import Model
from pebls.engine.records import Bools, Floats, Ints
from pebls.engine.rules import reach
from pebls.engine.search.all_pairs import cost_sums
from pebls.engine.search.space import Candidates
from pebls.engine.threads import Progress
from pebls.settings import Settings

BATCH = 1024


def pruned_under(model: Model, settings: Settings, progress: Progress) -> Bools:
    """For each exemplar, whether `max_weight` or `drop_redundant` leaves it out."""
    pruned = model.exemplars.weight > (settings.max_weight or np.inf)
    if settings.drop_redundant and not pruned.all():
        kept = _ib2(model, np.flatnonzero(~pruned), progress)
        pruned = np.ones_like(pruned)
        pruned[kept] = False
    return pruned


def _ib2(model: Model, order: Ints, progress: Progress) -> Ints:
    """Keep an exemplar only if the nearest one kept before it has another class.

    Aha, Kibler and Albert (1991). Distances use the final weights; a tie goes to the earliest.
    """
    space, labels, weights = model.space, model.labels, model.exemplars.weight
    points = space.points(model.metric.instances)
    kept, start = order[:1], 1
    while start < len(order):
        # This size balances preparing the search against scoring the batch's own pairs.
        batch = order[start : start + max(BATCH, 5 * math.isqrt(len(kept)))]
        nearest, best = _nearest_kept(
            model, Classifier(space, points.take(kept), weights[kept], labels[kept]), batch
        )
        guesses, members, added = labels[kept[nearest]], points.take(batch), []
        # Each exemplar kept is the only change that the rest of the batch has to reckon with.
        at, block = 0, slice(0, 0)
        while len(wrong := np.flatnonzero(guesses[at:] != labels[batch[at:]])):
            new = at + int(wrong[0])
            added.append(new)
            at = new + 1
            if new >= block.stop:
                block = slice(new, new + 128)
                sums = cost_sums(space, members.take(block), members.take(slice(new, None)))
            scores = sums[new - block.start, at - block.start :] * weights[batch[new]]
            nearer = at + np.flatnonzero(reach(scores, space.ties) < best[at:])
            best[nearer], guesses[nearer] = scores[nearer - at], labels[batch[new]]
        kept, start = np.concatenate([kept, batch[added]]), start + len(batch)
        progress("Pruning", start, len(order))
    return kept


def _nearest_kept(model: Model, classifier: Classifier, batch: Ints) -> tuple[Ints, Floats]:
    nearest, best = np.empty(len(batch), np.int64), np.empty(len(batch))
    leaders = np.unique(classifier.kind_of, return_index=True)[1]

    def receive(found: Candidates) -> None:
        first = classifier.neighbours(found).first
        tied = found.scores <= reach(found.scores[first], model.space.ties)[found.queries]
        earliest = np.minimum.reduceat(np.where(tied, found.exemplars, len(leaders)), first)
        nearest[found.rows], best[found.rows] = leaders[earliest], found.scores[first]

    classifier.search(model.metric.instances[batch], 1, receive)
    return nearest, best
