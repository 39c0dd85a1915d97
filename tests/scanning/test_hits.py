"""What a scan finds, against `classify` and slow, obvious versions of the rest."""

import random
from statistics import mean

import pytest

import pebls
from pebls.engine import scanning

WIDTH = 20


def every_window(dna, records, step=1):
    """The letters of each window that is at least half known, by place, in a scan's order."""
    return {
        (name, start, strand): window if strand == "+" else dna.other_strand(window)
        for name, text in records.items()
        for start in range(0, len(text) - WIDTH + 1, step)
        if sum(map((window := text[start : start + WIDTH]).count, "ACGT")) >= WIDTH / 2
        for strand in "+-"
    }


def places(hits):
    return [(hit.record, hit.start, hit.strand) for hit in hits]


def test_planted_sites_come_back_at_their_places(model, planted):
    hits = pebls.scan(model, planted.path, min_score=1).hits
    assert places(hits) == planted.places
    assert hits[0] == ("chr1", 0, 20, "chr1:1-20:+", 1.0, "+", 1.0)


@pytest.mark.parametrize(
    ("settings", "least", "step"),
    [
        ({}, 0, 1),
        ({"k": 5}, 0.7, 1),
        ({"k": 4, "vote": "inverse", "power": 2}, 0.55, 3),
        ({"kmer": 3, "smoothing": 1}, 0, 1),
        ({"metric": "overlap", "exemplar_weights": "off"}, 0, 2),
        ({"drop_redundant": True}, 0, 23),
        ({"k": 7, "calibrate": True, "pool": 1}, 0.6, 1),
        ({"balance": True}, 0, 1),
    ],
)
def test_hits_are_what_classify_gives(store, dna, planted, settings, least, step):
    model = pebls.train(store, "sites", name="other", replace=True, **settings)
    windows = every_window(dna, planted.records, step)
    said = pebls.classify(model, pebls.records(model, list(windows.values())), min_confidence=least)
    verdicts = zip(windows, said.predicted, said.confidence, strict=True)
    expected = {place: confidence for place, label, confidence in verdicts if label == "site"}
    summary = pebls.scan(model, planted.path, merge=False, min_confidence=least, step=step)
    assert len(expected) > 5
    assert places(summary.hits) == list(expected)
    assert [hit.confidence for hit in summary.hits] == list(expected.values())
    assert (summary.scored, summary.flagged) == (len(windows), len(expected))


@pytest.mark.parametrize(
    "settings",
    [{}, {"k": 5, "power": 2}, {"balance": True}, {"metric": "overlap", "exemplar_weights": "off"}],
)
def test_scores_follow_from_the_distance_to_each_exemplar(store, dna, planted, tmp_path, settings):
    model = pebls.train(store, "sites", name="other", replace=True, **settings)
    engine, k = model.engine, model.settings.k

    def score(window):
        query = engine.encode(pebls.records(model, [window]))[[0] * len(engine.labels)]
        sums = engine.metric.costs(query, engine.metric.instances).sum(axis=1)
        distances = (sums * engine.exemplars.weight) ** (1 / model.settings.power)
        inside = engine.labels == model.classes.index("site")
        own, rival = (mean(sorted(distances[side])[:k]) for side in (inside, ~inside))
        return (rival - own) / max(rival, own)

    windows = every_window(dna, {"chr1": planted.records["chr1"][:120]})
    scores = {place: score(window) for place, window in windows.items()}
    hits = pebls.scan(model, planted.path, regions="chr1:1-120", merge=False).hits
    assert hits
    assert [hit.score for hit in hits] == pytest.approx([scores[p] for p in places(hits)], abs=1e-6)
    pebls.scan(model, planted.path, tmp_path / "all.bedgraph", regions="chr1:1-120")
    track = [float(line.split()[3]) for line in (tmp_path / "all.bedgraph").open()]
    better = [max(scores["chr1", start, strand] for strand in "+-") for start in range(101)]
    assert track == pytest.approx(better, abs=1e-6)


def test_scores_rank_finely_where_confidence_is_always_one(model, planted):
    hits = pebls.scan(model, planted.path, merge=False).hits
    assert {hit.confidence for hit in hits} == {1}
    assert len({hit.score for hit in hits}) > 0.9 * len(hits) > 100


@pytest.mark.parametrize("step", [1, 3, 19, 20])
def test_merging_keeps_the_hits_that_no_overlapping_one_beats(model, planted, step):
    hits = pebls.scan(model, planted.path, merge=False, step=step).hits

    def beats(other, hit):
        overlap = (other.record, other.strand) == (hit.record, hit.strand)
        overlap &= other.start < hit.end and hit.start < other.end
        return overlap and (other.score, -other.start) > (hit.score, -hit.start)

    expected = [hit for hit in hits if not any(beats(other, hit) for other in hits)]
    assert expected
    assert pebls.scan(model, planted.path, step=step).hits == expected


@pytest.mark.parametrize("step", [1, 7])
def test_chunks_batches_and_threads_change_nothing(model, planted, chunk_size, monkeypatch, step):
    chunk_size(10**6)
    with pebls.threads(1):
        whole = pebls.scan(model, planted.path, step=step)
    monkeypatch.setattr(scanning, "BATCH_CELLS", 50 * WIDTH)
    for letters in 61, 699:
        chunk_size(letters)
        with pebls.threads(3):
            assert pebls.scan(model, planted.path, step=step) == whole


def test_no_window_or_merge_spans_two_records(model, sites, dna, tmp_path):
    records = {"a": "ACGTACGTAC" + sites[0][:10], "b": sites[0][10:] + "ACGTACGTAC"}
    records |= {"c": sites[1], "d": sites[2]}
    summary = pebls.scan(model, dna.write(tmp_path / "g.fa", records), min_score=1)
    assert (summary.scored, places(summary.hits)) == (8, [("c", 0, "+"), ("d", 0, "+")])


def test_a_mostly_unknown_window_is_no_hit(model, sites, dna, tmp_path):
    records = {"half": sites[0][:10] + "N" * 10, "more": sites[0][:9] + "NR-" * 3 + "nn"}
    genome = dna.write(tmp_path / "g.fa", records | {"gap": "N" * 2000})
    summaries = [
        pebls.scan(model, genome, label=label, merge=False) for label in ("site", "background")
    ]
    assert [hit.record for summary in summaries for hit in summary.hits] == ["half"] * 2
    assert (summaries[0].scored, summaries[0].skipped) == (2, 2 + 2 * 1981)


def test_narrowing_picks_from_the_whole(model, planted):
    summary = pebls.scan(model, planted.path)
    hits = summary.hits

    def narrowed(**options):
        return pebls.scan(model, planted.path, **options).hits

    best = sorted(hits, key=lambda hit: -hit.score)
    for top in 3, 12, 10**6:
        assert narrowed(top=top) == [hit for hit in hits if hit in best[:top]]
    assert narrowed(min_score=best[20].score) == [hit for hit in hits if hit in best[:21]]
    assert narrowed(strand="-") == [hit for hit in hits if hit.strand == "-"]
    assert narrowed(regions="chr2") == [hit for hit in hits if hit.record == "chr2"]
    assert summary.cutoffs
    for score, count in summary.cutoffs.items():
        assert len(narrowed(min_score=score)) == count


def test_regions_count_from_one_and_join_where_they_overlap(model, planted):
    def found(*regions):
        summary = pebls.scan(model, planted.path, regions=regions, min_score=1)
        return summary.scored // 2, places(summary.hits)

    assert found("chr1:700-719") == (1, [("chr1", 699, "+")])
    assert found("chr1:701-720") == (1, [])
    assert found("chr1:2,981-9,999") == (1, [("chr1", 2980, "-")])
    assert found("chr2:1-20", "chr1:11-40", "chr1:1-30") == (
        22,
        [("chr1", 0, "+"), ("chr2", 0, "-")],
    )


def test_a_hits_name_opens_its_window(model, planted, dna):
    windows = every_window(dna, planted.records)
    hits = pebls.scan(model, planted.path, top=15).hits
    for hit, place in zip(hits, places(hits), strict=True):
        opened = pebls.scan_window(model, planted.path, hit.name)
        assert (opened.ids, opened.sequences) == ([hit.name], [windows[place]])
    from_bedtools = pebls.scan_window(model, planted.path, "chr2:0-20(-)")
    assert from_bedtools.ids == ["chr2:1-20:-"]


def test_a_model_of_rna_scans_dna(store, model, planted):
    records = model.engine.records
    rna = [sequence.replace("T", "U") for sequence in records.sequences]
    pebls.import_records(store, rna, records.labels, name="rna")
    hits = pebls.scan(pebls.train(store, "rna"), planted.path).hits
    assert hits == pebls.scan(model, planted.path).hits


def test_a_protein_has_no_strands(store, dna, planted, tmp_path):
    rng, letters = random.Random(4), "ACDEFGHIKLMNPQRSTVWY"
    peptides = [dna.random(rng, 9, letters) for _ in range(60)]
    pebls.import_records(store, peptides, ["cut"] * 20 + ["whole"] * 40, name="peptides")
    model = pebls.train(store, "peptides")
    genome = dna.write(tmp_path / "p.fa", {"p1": "MKV" + peptides[0] + "X" * 9})
    summary = pebls.scan(model, genome, min_score=1)
    assert summary.hits == [("p1", 3, 12, "p1:4-12", 1.0, ".", 1.0)]
    assert (summary.scored, summary.skipped) == (8, 5)
    assert pebls.scan_window(model, genome, "p1:4-12").sequences == peptides[:1]
    with pytest.raises(pebls.SettingError, match="no reverse strand"):
        pebls.scan(model, genome, strand="both")
    with pytest.raises(pebls.InputError, match="holds DNA"):
        pebls.scan(model, planted.path)


def test_threads_share_a_model_large_enough_for_the_compiled_search(
    store, dna, tmp_path, chunk_size
):
    rng = random.Random(6)
    sequences = [dna.random(rng, 81) for _ in range(4000)]
    pebls.import_records(store, sequences, list("abbb" * 1000), name="large")
    model, text = pebls.train(store, "large"), dna.random(rng, 40_080)
    chunk_size(10_000)
    with pebls.threads(4):
        genome = dna.write(tmp_path / "g.fa", {"chr": text})
        hits = pebls.scan(model, genome, strand="+", merge=False).hits
    windows = pebls.records(model, [text[at : at + 81] for at in range(40_000)])
    predicted = pebls.classify(model, windows).predicted
    assert [hit.start for hit in hits] == [at for at, c in enumerate(predicted) if c == "a"] != []
