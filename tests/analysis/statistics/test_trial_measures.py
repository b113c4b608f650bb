"""Response times, ratings, confidence, calibration and the corpus validation table, and their sections."""

import numpy as np
import pytest
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss

import analysis
from analysis.report.context import ReportContext
from analysis.report.rendering.tables import Table
from analysis.report.sections import conditions, contrasts, details, measures, recognition, validation
from analysis.simulation import EMOTIONS
from tests.analysis.tables import approx, count_votes, make_judgements, simulate_conditions

PROBABILITIES = [f"p_{emotion}" for emotion in EMOTIONS]


@pytest.fixture(scope="module")
def frame():
    frame = simulate_conditions({"clean": 0.8, "noise:snr=0": 0.5}, listeners=12, systems=1, clips=28)
    rng, is_listener = np.random.default_rng(0), frame["kind"] == "listener"
    frame["group"] = frame["rater"].map({f"listener{i}": ["a", "b", "tiny"][i // 5] for i in range(12)})
    for column, high in {"rt_ms": 3_000, "confidence": 6, "rating_arousal": 8}.items():
        frame[column] = np.where(is_listener, rng.integers(1, high, len(frame)), np.nan)
    top = rng.uniform(0.2, 1, (len(frame), 1))
    frame[PROBABILITIES] = np.where(frame[["response"]].to_numpy() == EMOTIONS, top, (1 - top) / 6)
    frame.loc[is_listener, PROBABILITIES] = np.nan
    return frame.assign(hit=frame["response"] == frame["truth"])


@pytest.fixture(scope="module")
def data(frame):
    return analysis.Judgements.of(frame)


def test_response_times_are_quartiles_of_right_answers(frame, data):
    table = analysis.response_times(data).set_index(["level", "emotion"])
    for key, times in frame[frame["hit"]].dropna(subset="rt_ms").groupby(["condition", "truth"])["rt_ms"]:
        assert table.loc[key, ["q1_ms", "median_ms", "q3_ms"]].tolist() == approx(
            [*times.quantile([0.25, 0.5, 0.75])]
        )
    assert table["ci_low"]["", ""] < table["median_ms"]["", ""] < table["ci_high"]["", ""]


def test_ratings_are_means_of_the_listeners_means(frame, data):
    table = analysis.mean_ratings(data).set_index(["scale", "level", "emotion"])
    means = (
        frame.groupby(["condition", "truth", "rater"])["rating_arousal"].mean().groupby(level=[0, 1]).mean()
    )
    assert table["mean"]["arousal"][means.index].tolist() == approx(means.tolist())


def test_accuracy_at_each_confidence(frame, data):
    table = analysis.accuracy_by_confidence(data)
    assert table["confidence"].tolist() == [*"12345"]
    assert table["accuracy"].tolist() == approx(frame.groupby("confidence")["hit"].mean().tolist())


def test_calibration_matches_sklearn(frame, data):
    rows, table = frame[frame["kind"] == "system"], analysis.calibration(data)
    accuracy, confidence = calibration_curve(
        rows["hit"], rows[PROBABILITIES].max(axis=1), n_bins=10, strategy="uniform"
    )
    assert approx(np.array([accuracy, confidence])) == table[["accuracy", "confidence"]].to_numpy()[1:].T
    assert table["ece"][0] == approx(np.average(abs(accuracy - confidence), weights=table["n"][1:]))
    assert table["brier"][0] == approx(brier_score_loss(rows["truth"], rows[PROBABILITIES]))


def test_validation_has_votes_rates_entropy_and_ratings(frame, data):
    table = analysis.corpus_validation(data).set_index(["clip", "condition"])
    for key, rows in frame[frame["kind"] == "listener"].groupby(["clip", "condition"]):
        columns = ["votes", "recognition_rate", "entropy", "votes_anger", "rating_arousal_mean"]
        entropy, anger = (
            stats.entropy(rows["response"].value_counts(), base=2),
            (rows["response"] == "anger").sum(),
        )
        expected = [len(rows), rows["hit"].mean(), entropy, anger, rows["rating_arousal"].mean()]
        assert table.loc[key, columns].tolist() == approx(expected)
    assert "response_system0" in table


def test_validation_needs_no_system_and_no_listener_ids():
    table = analysis.corpus_validation(count_votes(make_judgements("ab", ann="ab", bob="aa")))
    assert table[["recognition_rate", "majority"]].to_numpy().tolist() == [[1, "anger"], [0.5, "undecided"]]


def test_absent_measures_give_no_rows():
    data = analysis.Judgements.of(make_judgements("ab", ann="ab", system="aa"))
    functions = analysis.response_times, analysis.mean_ratings, analysis.accuracy_by_confidence
    assert all(function(data).empty for function in (*functions, analysis.calibration, analysis.contrasts))


def test_sections_have_every_table_and_omit_a_small_group_with_a_note(data):
    context = ReportContext(data, 0, by=["truth"], margin=10)
    sections = conditions, contrasts, recognition, measures, validation, details
    blocks = [block for section in sections for block in section.build_blocks(context)]
    tables = {block.name: block for block in blocks if isinstance(block, Table)}
    assert {"equivalence", "guessing", "recognition", "confidence", "calibration", "validation"} < {*tables}
    assert not any("tiny" in table.data.to_csv() + table.cells.to_csv() for table in tables.values())
    for name in [
        "contrasts",
        "contrasts-groups",
        "contrasts-systems",
        "conditions-groups",
        "likeness-groups",
        "response-times",
        "ratings",
        "groups",
    ]:
        assert "fewer than 5 listeners are not shown" in tables[name].note
    assert "pooled over the 2 conditions" in tables["contrasts"].note
