"""An evaluation's figures, in words."""

from textual.content import Content

from pebls import workbench as wb
from pebls.tui.words import MUTED, figure, line, percent, plain


def method_of(run: wb.Run) -> str:
    if run.method == "test":
        return f"test on {run.source}"
    repeats = f", {run.repeats} times" if (run.repeats or 1) > 1 else ""
    return f"{run.folds} folds{repeats}" if run.folds else run.method


def score_facts(run: wb.Run, model: wb.Model) -> list[tuple[str, Content]]:
    scores = run.scores
    pairs = [
        ("accuracy", plain(percent(scores.accuracy), "bold $accent")),
        ("95% range", line(f"{percent(scores.accuracy_low)} to {percent(scores.accuracy_high)}")),
        ("right", line(f"{scores.correct:,} of {scores.total:,}")),
        ("baseline", line(percent(scores.baseline), (f" always {scores.baseline_label}", MUTED))),
        ("balanced", line(percent(scores.balanced_accuracy))),
        ("MCC", line(figure(scores.mcc), ("  AUC ", MUTED), figure(scores.auc))),
    ]
    notes = []
    if run.model_revision != model.stamp.revision:
        notes.append("The model has changed since.")
    if scores.exact_copies:
        notes.append(f"{scores.exact_copies:,} had an exact copy in training.")
    return [*pairs, *(("note", plain(note, "$warning")) for note in notes)]
