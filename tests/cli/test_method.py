"""Learning, pruning, explaining and comparing runs, as a user types them."""

from pathlib import Path

import pytest
from samples import random_rows

import pebls


def write_table(name, rows, labels):
    lines = [",".join([*(f"f{f}" for f in range(len(rows[0]))), "class"])]
    lines += [",".join([*map(str, row), label]) for row, label in zip(rows, labels, strict=True)]
    Path(name).write_text("\n".join(lines).replace("nan", "?") + "\n")


def view(cli, name, model):
    rows = cli("sql --format json", f"SELECT * FROM {name} WHERE model = '{model}'").json()
    return sorted(tuple(row.values())[1:] for row in rows)


@pytest.fixture
def mixed(cli):
    rows, labels = random_rows(2, 120, [4, 30, "fine", 3, "fine"])
    labels[-1] = "brand new"
    for name, part in {"all": slice(120), "first": slice(80), "rest": slice(80, 120)}.items():
        write_table(f"{name}.csv", rows[part], labels[part])
    cli("import first.csv")
    return cli


@pytest.mark.parametrize("options", ["--smoothing 2", "--bins 4 --metric jeffrey"])
def test_learning_gives_the_tables_of_training_at_once(mixed, options):
    mixed("import all.csv")
    mixed(f"train all {options}")
    mixed(f"train first {options}")
    right = mixed("evaluate first --test rest.csv --format json").json()["correct"]
    learned = mixed("learn first - --format json", stdin=Path("rest.csv").read_text()).json()
    assert (learned["learned"], learned["correct_before"], learned["exemplars"]) == (40, right, 120)
    assert learned["new_classes"] == ["brand new"]
    for name in ("value_counts", "value_differences"):
        assert view(mixed, name, "first") == view(mixed, name, "all")
    mixed("check")


def test_forgetting_undoes_learning(mixed):
    mixed("train first")
    views = ("value_counts", "value_differences", "exemplar_weights")
    before = [view(mixed, name, "first") for name in views]
    mixed("learn first --record v1,unheard,0.5,v2,9 --as odd")
    assert before[0] != view(mixed, "value_counts", "first")
    mixed("forget first 81 --yes")
    assert [view(mixed, name, "first") for name in views] == before
    mixed("check")


def test_learned_records_without_ids_are_numbered_on(mixed):
    mixed("train first")
    mixed("learn first rest.csv")
    assert len({row["id"] for row in mixed("exemplars first").rows()}) == 120
    assert mixed("forget first --id 1 --yes --format json").json()["forgotten"] == 1


def test_a_model_is_unaffected_by_other_models_and_its_dataset(mixed):
    mixed("train first --name kept")
    mixed("train first --name other")
    answers = [mixed(line).out for line in ("classify kept rest.csv", "evaluate kept --errors")]
    mixed("learn other rest.csv")
    mixed("import rest.csv --name first --replace")
    mixed("delete first --yes")
    mixed("delete other --yes")
    assert [
        mixed(line).out for line in ("classify kept rest.csv", "evaluate kept --errors")
    ] == answers
    mixed("delete kept --yes")
    for table in ("record", "exemplar", "value_count", "prediction", "packed_record"):
        assert mixed(f"sql 'SELECT * FROM {table}'").rows() == []


def test_pruning(mixed):
    mixed("train first")
    light = mixed("exemplars first --max-weight 1.4").rows()
    assert (
        mixed("prune first --name light --max-weight 1.4 --format json").json()["kept"]
        == len(light)
        < 80
    )
    assert mixed("exemplars light").rows() == light
    assert len(view(mixed, "exemplar_weights", "light")) == len(light)
    assert len(mixed("export light").out.splitlines()) == len(light) + 1
    assert 1 < mixed("prune first --name few --redundant --format json").json()["kept"] < 60
    mixed("check")


@pytest.mark.parametrize(
    "options", ["-k 5 --vote inverse-square --power 2", "-k 4 --feature-weights gain-ratio"]
)
def test_an_explanation_adds_up_to_the_prediction(mixed, options):
    mixed(f"train first {options}")
    power = 2 if "power" in options else 1
    explanations = mixed("explain first rest.csv --limit 40 --format json").json()
    for row, why in zip(
        mixed("classify first rest.csv --format json").json(), explanations, strict=True
    ):
        assert {key: why[key] for key in row} == pytest.approx(row)
        votes = [(n["exemplar"]["label"], n["vote"]) for n in why["neighbours"]]
        share = sum(v for label, v in votes if label == row["predicted"]) / sum(v for _, v in votes)
        assert share == pytest.approx(row["confidence"])
        for near in why["neighbours"]:
            assert (near["exemplar"]["weight"] * sum(near["costs"])) ** (
                1 / power
            ) == pytest.approx(near["distance"])
            assert sum(near["shares"]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("rows", "rule", "winner"),
    [
        ("0.5,B\n1.5,B\n9.5,A", "most votes", "B"),
        ("0.5,B\n2.5,A\n9.5,A", "smaller mean distance", "B"),
        ("0.5,B\n1.5,A\n9.5,B", "commoner class", "B"),
        ("0.5,B\n1.5,A\n9.5,C", "first label in sort order", "A"),
    ],
)
def test_explain_names_the_rule_that_settled_a_tie(cli, rows, rule, winner):
    cli("import - --name d", stdin=f"x,class\n{rows}\n")
    cli("train d -k 2 --exemplar-weights off")
    why = cli("explain d --record 1 --format json").json()
    assert (why["settled_by"], why["predicted"]) == (rule, winner)


def test_distance_takes_both_weights_of_exemplars_and_none_of_records(cli):
    cli("import --example tax")
    cli("train tax --no-shuffle")
    weights = [float(row["weight"]) for row in cli("exemplars tax").rows()]
    raw = cli("distance tax No,Single Yes,Married --format json").json()
    assert (raw["costs"], raw["distance"]) == (pytest.approx([6 / 7, 1]), pytest.approx(13 / 7))
    weighed = cli("distance tax 3 id:4 --format json").json()
    assert weighed["distance"] == pytest.approx(weights[2] * weights[3] * 13 / 7)
    assert weights[2] > 1


def test_own_feature_weights_are_kept_with_the_model(cli):
    cli("import --example tax")
    Path("u.csv").write_text("feature;weight\nrefund;0,5\n")
    cli("train tax --feature-weights u.csv")
    Path("u.csv").unlink()
    assert cli("distance tax No,Single Yes,Married --format json").json()["costs"] == pytest.approx(
        [3 / 7, 1]
    )


def test_exemplars_sort_and_filter_as_sql_does(store):
    pebls.import_example(store, "proteins")
    chains = pebls.load_dataset(store, "proteins").take(range(12))
    pebls.import_records(store, chains.sequences, chains.labels, ids=chains.ids, name="few")
    model = pebls.train(store, "few", window=7)
    ours = pebls.exemplars(
        model,
        label="H",
        motif="a.l",
        min_weight=1.2,
        max_uses=5,
        id="1a",
        sort="weight",
        descending=True,
    )
    theirs = pebls.sql(
        store,
        """SELECT position, record_id, residue, label, predictions, correct, weight, features
        FROM exemplar_weights WHERE label = 'H' AND features GLOB '*A?L*' AND weight >= 1.2
        AND predictions <= 5 AND record_id LIKE '%1a%' ORDER BY weight DESC, position""",
    )
    assert len(ours) > 2
    assert list(ours.rows()) == list(theirs)


def test_runs_are_stored_listed_and_compared(mixed):
    mixed("train first --name a")
    mixed("train first --name b -k 9")
    a, b = (
        mixed(f"evaluate {m} --folds 4 --repeats 2 --seed 3 --format json").json() for m in "ab"
    )
    assert (a["total"], a["seed"], b["settings"]["k"]) == (160, 3, 9)
    assert mixed("runs 2 --format json").json() == b
    assert [row["model"] for row in mixed("runs").rows()] == ["a", "b"]
    errors = mixed("runs 1 --errors").rows()
    assert len(errors) == a["total"] - a["correct"]
    assert all(row["actual"] != row["predicted"] for row in errors)
    paired = mixed("runs 1 2 --format json").json()
    assert paired["a_better"] + paired["b_better"] + paired["same"] == 80
    assert mixed("runs 1 1 --format json").json()["p_value"] == 1
    mixed("evaluate a --test rest.csv")
    assert "different records" in mixed("runs 1 3", code=1).err


def test_a_files_own_ids_are_kept_when_learned(cli):
    cli("import --example tax")
    cli("train tax")
    cli("learn tax -", stdin="id,refund,status,cheat\n1,No,Widowed,Yes\n2,Yes,Widowed,No\n")
    assert sorted(row["id"] for row in cli("exemplars tax --motif Widowed").rows()) == ["1", "2"]


def test_testing_on_groups_that_training_saw_is_pointed_out(cli):
    cli("import - --name d --group pat", stdin="pat,x,class\np1,1.5,A\np2,2.5,A\np3,8.5,B\n")
    cli("train d")
    notes = cli("evaluate d --test -", stdin="pat,x,class\np1,1.6,A\np9,8.4,B\n").err
    assert "1 of 2 test records belong to a group" in notes


def test_data_in_memory_is_not_mistaken_for_paths(store):
    pebls.import_example(store, "tax")
    with pytest.raises(pebls.InputError, match=r"pebls\.records"):
        pebls.classify(pebls.train(store, "tax"), [("No", "Single")])


def test_tune_says_when_its_scores_mean_little(cli):
    rows = "".join(f"v{row % 4},{'sick' if row % 20 == 7 else 'well'}\n" for row in range(200))
    cli("import - --name rare", stdin=f"x,class\n{rows}")
    notes = cli("tune rare").err
    assert "always answering 'well' (95.0%)" in notes
    assert "196 of 200 rows repeat" in notes
    cli("import - --name one --label class", stdin="x,class\n" + "a,P\nb,P\n" * 5)
    assert "one class" in cli("tune one", code=1).err


def test_counts_past_the_limit_are_refused_before_they_are_made(store):
    size = 45_000
    rows = [(f"v{row}",) for row in range(size)]
    pebls.import_records(store, rows, [f"c{row % 4500}" for row in range(size)], name="d")
    with pytest.raises(pebls.InputError, match="45,000 values by 4,500 classes"):
        pebls.train(store, "d")
