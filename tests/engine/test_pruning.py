from dataclasses import replace

import numpy as np
from hypothesis import given
from reference import Reference, tied
from samples import cases, random_rows, table

from pebls.engine import pruning
from pebls.engine.training import learn, prune, train
from pebls.settings import Settings


@given(cases(k=1))
def test_ib2_keeps_just_what_the_earlier_exemplars_get_wrong(monkeypatch, case):
    monkeypatch.setattr(pruning, "BATCH", 7)
    rows, labels, _, settings = case
    reference, kept = Reference(rows, labels, settings), [0]
    for i in range(1, len(rows)):
        distances = reference.distances(reference.rows[i])
        nearest = next(j for j in kept if tied(distances[j], min(distances[j] for j in kept)))
        kept += [i] * (labels[nearest] != labels[i])
    assert train(table(rows, labels), replace(settings, drop_redundant=True)).kept.tolist() == kept


def test_a_pruned_exemplar_still_counts_in_the_tables_but_is_nobodys_neighbour():
    rows, labels = random_rows(1, 300, [4] * 8)
    whole = train(table(rows[:200], labels[:200]), Settings())
    smaller = prune(whole, Settings(max_weight=1.2))
    dropped = np.flatnonzero(whole.exemplars.weight > 1.2)
    assert len(dropped) == 200 - len(smaller.kept) > 10
    assert all(np.array_equal(smaller.metric.counts[f], n) for f, n in whole.metric.counts.items())
    grown = learn(smaller, table(rows[200:], labels[200:]))
    assert not np.isin(grown.exemplars.neighbour[200:], dropped + 1).any()
    assert (grown.exemplars.neighbour[200:] > 0).all()
