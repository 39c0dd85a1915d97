"""One classifier searched from several threads at once, as in a scan or on a cluster's worker."""

from threading import Lock

from pebls.engine.classifier import Classifier
from pebls.engine.encoding import Encoded
from pebls.engine.search.searcher import Plan, Searcher

# Classifiers are pickled for workers, so the lock cannot be theirs.
_planning = Lock()


class _TakingTurns(Searcher):
    def plan(self, instances: Encoded, k: int) -> Plan:
        with _planning:
            return super().plan(instances, k)


def make_shareable(classifier: Classifier) -> None:
    """A plan is safe on any thread, but making one may build and drop a tree."""
    searcher = classifier.searcher
    classifier.searcher = _TakingTurns(searcher.space, searcher.exemplars, searcher.weights)
