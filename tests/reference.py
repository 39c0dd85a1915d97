"""The method in plain Python, written for reading. It shares no code with the engine.

A row is a tuple of text (nominal) and floats (numeric; NaN is missing).
"""

import math
import statistics
from collections import Counter


def tied(a, b):
    return abs(a - b) <= 1e-9 * max(a, b) or max(a, b) < 1e-12


def windows(sequence, width, kmer=1):
    half = width // 2
    padded = "·" * half + sequence + "·" * (half + kmer)
    return [tuple(padded[i + f : i + f + kmer] for f in range(width)) for i in range(len(sequence))]


def entropy(items):
    return -sum(n / len(items) * math.log2(n / len(items)) for n in Counter(items).values())


def measure(name, values, labels):
    n = len(labels)
    if name in ("info-gain", "gain-ratio"):
        parts = [
            [c for v, c in zip(values, labels, strict=True) if v == value] for value in set(values)
        ]
        gain = entropy(labels) - sum(len(part) / n * entropy(part) for part in parts)
        if gain < 1e-13:
            return 0.0
        return gain if name == "info-gain" else gain / entropy(values)
    joint, chi = Counter(zip(values, labels, strict=True)), 0.0
    for value in set(values):
        for label in set(labels):
            expected = values.count(value) * labels.count(label) / n
            chi += (joint[value, label] - expected) ** 2 / expected
    smaller = min(len(set(values)), len(set(labels)))
    return chi if name == "chi-square" else chi / (n * (smaller - 1)) if smaller > 1 else 0.0


class Reference:
    """Counts over `rows`, with exemplars stored in the order given."""

    def __init__(self, rows, labels, settings, counts=()):
        self.settings, self.labels = settings, list(labels)
        self.rows = [self.prepared(row) for row in rows]
        self.class_counts = Counter(labels)
        self.columns = [list(column) for column in zip(*self.rows, strict=True)]
        self.joint = [Counter(zip(column, labels, strict=True)) for column in self.columns]
        self.scales = [self.scale_of(column) for column in self.columns]
        self.weights = [
            1.0
            if settings.feature_weights == "none"
            else measure(settings.feature_weights, column, self.labels)
            for column in self.columns
        ]
        self.counts = [list(pair) for pair in counts]
        for row, label in list(zip(self.rows, labels, strict=True))[len(self.counts) :]:
            self.store(row, label)

    def prepared(self, row):
        if self.settings.scale != "unit":
            return row
        length = math.hypot(*(x for x in row if isinstance(x, float) and not math.isnan(x))) or 1
        return tuple(x / length if isinstance(x, float) else x for x in row)

    def scale_of(self, column):
        known = [x for x in column if isinstance(x, float) and not math.isnan(x)]
        if len(set(known)) < 2:
            return 0.0, 0.0
        span = max(known) - min(known)
        unit = {"minmax": span, "zscore": statistics.stdev(known)}.get(self.settings.scale, 1.0)
        return 1 / unit, span / unit

    def shares(self, f, value):
        total = sum(self.joint[f][value, label] for label in self.class_counts)
        m = self.settings.smoothing
        for label, count in sorted(self.class_counts.items()):
            prior = count / len(self.labels)
            yield (self.joint[f][value, label] + m * prior) / (total + m) if total else prior

    def difference(self, f, a, b):
        if isinstance(a, float):
            factor, spread = self.scales[f]
            return spread if math.isnan(a) or math.isnan(b) else abs(a - b) * factor
        if self.settings.metric == "overlap":
            return float(a != b)
        pairs = list(zip(self.shares(f, a), self.shares(f, b), strict=True))
        if self.settings.metric == "mvdm":
            return sum(abs(p - q) for p, q in pairs)
        if self.settings.metric == "jeffrey":
            return sum((p - q) * math.log2(p / q) if p and q else p + q for p, q in pairs)
        terms = (x * math.log2(2 * x / (p + q)) for p, q in pairs for x in (p, q) if x)
        return max(sum(terms) / 2, 0.0)

    def distances(self, row):
        r = self.settings.power
        found = []
        for exemplar, (predictions, correct) in zip(self.rows, self.counts, strict=False):
            pairs = enumerate(zip(row, exemplar, strict=True))
            total = sum(self.weights[f] * self.difference(f, a, b) ** r for f, (a, b) in pairs)
            found.append((predictions / correct * total) ** (1 / r))
        return found

    def store(self, row, label):
        if not self.counts or self.settings.exemplar_weights == "off":
            self.counts.append([1, 1])
            return
        distances = self.distances(row)
        least = min(distances)
        nearest = next(i for i, d in enumerate(distances) if tied(d, least))
        self.counts[nearest][0] += 1
        self.counts[nearest][1] += self.labels[nearest] == label
        inherit = self.settings.exemplar_weights == "inherit"
        self.counts.append(list(self.counts[nearest]) if inherit else [1, 1])

    def neighbours(self, row):
        """{exemplar: distance} for the k nearest and all tied with the k-th."""
        distances = self.distances(self.prepared(row))
        kth = sorted(distances)[self.settings.k - 1]
        return {i: d for i, d in enumerate(distances) if d <= kth or tied(d, kth)}

    def vote_of(self, d, near, far):
        match self.settings.vote:
            case "majority":
                return 1.0
            case "linear":
                return 1.0 if tied(near, far) else 0.0 if tied(d, far) else (far - d) / (far - near)
            case "exponential":
                return math.exp(-self.settings.decay * d)
        return 1.0 if near < 1e-12 else d ** (-1 if self.settings.vote == "inverse" else -2)

    def classify(self, row):
        """The class, its share of the votes, and the nearest distance."""
        voters = self.neighbours(row)
        near, far = min(voters.values()), max(voters.values())
        if self.settings.vote.startswith("inverse") and near < 1e-12:
            voters = {i: d for i, d in voters.items() if d < 1e-12}
        tally = Counter()
        for i, d in voters.items():
            tally[self.labels[i]] += self.vote_of(d, near, far)
        leading = [c for c in tally if tally[c] * (1 + 1e-9) >= max(tally.values())]
        mean = {
            c: statistics.mean(d for i, d in voters.items() if self.labels[i] == c) for c in leading
        }
        nearer = [c for c in leading if tied(mean[c], min(mean.values()))]
        winner = min(nearer, key=lambda c: (-self.class_counts[c], c))
        return winner, tally[winner] / sum(tally.values()), near
