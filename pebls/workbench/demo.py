"""Setting up the example data, without touching anything of the user's."""

from dataclasses import dataclass
from itertools import count

from pebls.engine.text import checksum
from pebls.engine.threads import Progress, silent
from pebls.store.database import Store
from pebls.workbench.evaluating import Run, evaluate, runs
from pebls.workbench.handles import Model, load_model, models
from pebls.workbench.importing import datasets, example_path, import_example, preview_import
from pebls.workbench.teaching import train

FEW_RECORDS = 20


@dataclass(frozen=True)
class Demonstration:
    model: Model
    run: Run
    reused: bool


def demonstrate(store: Store, example: str, *, progress: Progress = silent) -> Demonstration:
    """Import, train and evaluate an example, reusing what an earlier call left.

    If the example's name is taken by other data, a number is added to it.
    """
    records = preview_import(example_path(example)).records
    ours = checksum(records)
    data = {each.name: each.checksum for each in datasets(store)}
    trained = {each.name: each.dataset_checksum for each in models(store)}
    names = (example if n == 1 else f"{example}-{n}" for n in count(1))
    name = next(n for n in names if data.get(n, ours) == ours == trained.get(n, ours))
    if name not in data:
        import_example(store, example, name=name)
    model = load_model(store, name) if name in trained else train(store, name, progress=progress)
    earlier = [run for run in runs(store, name) if run.model_revision == model.stamp.revision]
    run = (
        earlier[0]
        if earlier
        else evaluate(model, leave_one_out=len(records) < FEW_RECORDS, progress=progress)
    )
    return Demonstration(model, run, reused=name in trained)
