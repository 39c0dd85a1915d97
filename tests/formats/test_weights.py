"""Files of feature weights."""

import pytest

from pebls.errors import InputError
from pebls.formats.weights import read_feature_weights

FEATURES = ["refund", "status", "weight"]
WINDOW = ["-1", "0", "1"]
TIMBL = "# DB Entropy: 1.6\n# Classes: 2\n# Lines of data: 9\n" + "".join(
    f"# {kind}\n# Fea.\tWeight\n1\t{weight}\n2\tIgnore\n3\t2\n#\n"
    for kind, weight in (("nw", 1), ("gr", 0.25), ("ig", 0.75))
)


@pytest.mark.parametrize(
    "text",
    [
        "weight,2\nstatus,0.5\n",
        "feature,weight\nstatus,0.5\nweight,2\n",
        "column,importance\n STATUS ,0.5\nWeight,2\n",
        "2,0.5\n3,2\n",
        "feature;weight\nstatus;0,5\nweight;2\n",
        "feature,weight,\nstatus,0.5,\nweight,2,\n",
        "weight,feature\n0.5,2\n2,3\n",
        "0.5,status\n2,weight\n",
        "rank,feature,weight\n2,status,0.5\n1,weight,2\n",
        "2,0.5,unsure\n3,2,measured\n",
    ],
)
def test_weights_come_under_the_names_of_the_model(files, text):
    assert read_feature_weights(files.write(text), FEATURES) == {"status": 0.5, "weight": 2}


def test_a_name_wins_unless_the_file_counts_every_feature(files):
    assert read_feature_weights(files.write("1,5\n2,6\n"), WINDOW) == {"1": 5, "0": 6}
    counting = files.write("1,5\n2,6\n3,7\n")
    assert read_feature_weights(counting, WINDOW) == {"-1": 5, "0": 6, "1": 7}


def test_timbl_weights_are_its_gain_ratios(files):
    path = files.write(TIMBL, "data.wgt")
    assert read_feature_weights(path, FEATURES) == {"refund": 0.25, "status": 0, "weight": 2}
    with pytest.raises(InputError, match="weights of 3 features, expected 2"):
        read_feature_weights(path, FEATURES[:2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("status,1O\nrefund,2\n", ":1: the weight '1O'"),
        ("status,high\nrefund,2\n", ":1: the weight 'high'"),
        ("status 2\nrefund,1\nweight,3\n", ":1: 'status 2' is unlike the rows below"),
        ("status,\nrefund,2\n", ":1: the weight ''"),
        ('status,"1,000"\nrefund,2\n', ":1: the comma in '1,000'.*without a comma"),
        ("status,1\n2,3\n", ":2: feature 'status' has a weight already"),
        ("status,1\n4,3\n", ":2: there is no feature '4'"),
        ("status,0,5\nrefund,1,5\n", "2 columns may hold the weights"),
        ("status\nrefund\n", "expected 2 columns"),
    ],
)
def test_faulty_weights(files, text, message):
    with pytest.raises(InputError, match=message):
        read_feature_weights(files.write(text), FEATURES)
