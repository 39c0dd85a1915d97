"""How fast `pebls scan` is beside the bare search, and how much memory it takes.

    PEBLS_DATA=folder python benchmarks/genome.py [rate] [memory] [cluster]

The folder holds dna/ecoli_promoter.fa, dna/ecoli_background.fa and dna/ecoli_k12.fna.gz.
"""

import argparse
import gzip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import pebls
from pebls.engine.threads import thread_count
from pebls.engine.windows import EncodedText, reverse_complement

HUMAN_WINDOWS = 6.2e9


def letters_of(genome: Path) -> str:
    with gzip.open(genome, "rt") as lines:
        return "".join(line.strip() for line in lines if not line.startswith(">"))


def search_rate(model: pebls.Model, genome: Path) -> float:
    """Windows a second through the search alone: encoded beforehand, no vote, nothing kept."""
    engine, forward, seconds = model.engine, letters_of(genome), 0.0
    offsets = np.arange(len(forward) - len(model.features) + 1)
    for text in forward, reverse_complement(forward):
        queries = EncodedText(engine, text).at(offsets)
        engine.classifier.search(queries[:50_000], model.settings.k, lambda _: None)
        start = time.perf_counter()
        engine.classifier.search(queries, model.settings.k, lambda _: None)
        seconds += time.perf_counter() - start
    return 2 * len(offsets) / seconds


def scan_rate(model: pebls.Model, genome: Path, output: Path) -> float:
    """Windows a second, from the gzipped file to the finished output."""
    start = time.perf_counter()
    summary = pebls.scan(model, genome, output, replace=True)
    return summary.scored / (time.perf_counter() - start)


def rate(model: pebls.Model, genome: Path, folder: Path) -> None:
    raw = search_rate(model, genome)
    print(f"bare search, {thread_count()} threads: {raw:,.0f} windows/s")
    scanned = scan_rate(model, genome, folder / "hits.bed")
    print(f"scan to BED: {scanned:,.0f} windows/s, {scanned / raw:.0%} of the bare search")


def peak_megabytes(*words: str | Path) -> float:
    # A child's peak starts at its parent's size, so a small process has to stand between.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, sys.executable, "-m", "pebls", *words]
    peak = int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def memory(model: pebls.Model, genome: Path, folder: Path) -> None:
    """The longer genome is the hardest kind: one record on one line."""
    longer = folder / "longer.fna.gz"
    longer.write_bytes(gzip.compress(f">longer\n{letters_of(genome) * 10}\n".encode(), 1))
    options = "--db", model.store.path, "-o", folder / "hits.bed", "--replace", "--quiet"
    for name, path in ("E. coli", genome), ("ten times as long", longer):
        print(f"peak memory, {name}: {peak_megabytes('scan', model.name, path, *options):.0f} MB")


def cluster(model: pebls.Model, genome: Path, folder: Path) -> None:
    from distributed import LocalCluster

    n_windows = pebls.scan(model, genome, folder / "local.bed").scored
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address=None,
            local_directory=folder,
        ) as workers,
        pebls.cluster(workers.scheduler_address),
    ):
        before = time.process_time()
        each = scan_rate(model, genome, folder / "cluster.bed") / 2
        serial = (time.process_time() - before) / n_windows
    same = (folder / "local.bed").read_bytes() == (folder / "cluster.bed").read_bytes()
    print(f"2 workers of 1 thread: {each:,.0f} windows/s each; same bytes as local: {same}")
    print(f"client and scheduler, in one process: {1 / serial:,.0f} windows a CPU second")
    for count in 1, 10, 100:
        minutes = HUMAN_WINDOWS * (1 / (each * count) + serial) / 60
        print(f"estimate, human genome, {count} workers: {minutes:,.0f} minutes")


PARTS = {"rate": rate, "memory": memory, "cluster": cluster}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"{', '.join(PARTS)}; all if none is named")
    parts = parser.parse_args().parts or list(PARTS)
    data = Path(os.environ.get("PEBLS_DATA", "")) / "dna"
    if not set(parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    if not (data / "ecoli_k12.fna.gz").is_file():
        parser.error("point PEBLS_DATA at the folder that holds dna/ecoli_k12.fna.gz")
    with tempfile.TemporaryDirectory() as name:
        store = pebls.open_store(Path(name) / "pebls.db")
        files = [data / "ecoli_promoter.fa", data / "ecoli_background.fa"]
        pebls.import_files(store, files, name="ecoli")
        model = pebls.train(store, "ecoli")
        for part in parts:
            PARTS[part](model, data / "ecoli_k12.fna.gz", Path(name))


if __name__ == "__main__":
    main()
