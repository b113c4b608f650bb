"""The worked example, whose expected values come from statsmodels, scikit-learn, SciPy and krippendorff."""

import pandas as pd
import pytest

import analysis
from tests.support import get_shared_path


@pytest.fixture(scope="module")
def frame():
    return pd.read_csv(get_shared_path("statistics/judgements.csv"), dtype=str, keep_default_na=False)


def read_results(path):
    return pd.read_csv(path, keep_default_na=False, na_values=[""], dtype={"rater": str, "rater_a": str})


def read_expected(name):
    return read_results(get_shared_path(f"statistics/expected_{name}.csv"))


def assert_contains_expected(table, name, keys):
    expected = read_expected(name).set_index(keys)
    actual = table.astype(dict.fromkeys(keys, str)).set_index(keys).loc[expected.index, expected.columns]
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ("statistic", "name", "keys"),
    [
        (analysis.accuracy, "accuracy", ["rater"]),
        (analysis.per_emotion, "emotions", ["rater", "emotion"]),
        (analysis.pairs, "pairs", ["rater_a", "rater_b"]),
        (analysis.reliability, "group", ["statistic"]),
    ],
)
def test_statistics_match_expected_values(frame, statistic, name, keys):
    table = statistic(frame.assign(included=True))
    assert len(table) == len(read_expected(name))
    assert_contains_expected(table, name, keys)


def test_report_tables_match_expected_values(frame, tmp_path):
    analysis.write_report(frame.assign(included=True), tmp_path)
    tables = {path.stem: read_results(path) for path in tmp_path.glob("tables/*.csv")}
    assert_contains_expected(tables["accuracy"], "accuracy", ["rater"])
    assert_contains_expected(tables["emotions"], "emotions", ["rater", "emotion"])
    assert_contains_expected(tables["pairs"], "pairs", ["rater_a", "rater_b"])
    assert_contains_expected(
        tables["listener-agreement"].rename(columns={"estimate": "value"}), "group", ["statistic"]
    )


def test_accuracy_table_of_the_unmodified_file_includes_the_unfinished_listener(tmp_path):
    analysis.write_report(analysis.read_judgements(get_shared_path("statistics/judgements.csv")), tmp_path)
    table = read_results(tmp_path / "tables/accuracy.csv")
    assert_contains_expected(table, "accuracy", ["rater"])
    assert table.loc[table["unfinished"], "n"].tolist() == [23]
