"""Accuracy and confusions, against SciPy and scikit-learn or against values computed manually."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, precision_recall_fscore_support

import analysis
from tests.analysis.tables import approx, judgement_tables, make_judgements

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")  # The oracle warns where a value is undefined.


@given(judgement_tables())
def test_accuracy_matches_scipy_and_sklearn(frame):
    for row in analysis.accuracy(frame).itertuples():
        rows = frame[frame["rater"] == row.rater]
        correct = rows["truth"] == rows["response"]
        assert (row.n, row.correct, row.errors) == (len(rows), correct.sum(), (~correct).sum())
        wilson = binomtest(correct.sum(), len(rows)).proportion_ci(method="wilson")
        assert [row.accuracy, row.ci_low, row.ci_high] == approx([correct.mean(), *wilson])
        assert row.uar == approx(balanced_accuracy_score(rows["truth"], rows["response"]))
        assert row.accuracy_decided == approx(correct[rows["response"] != "undecided"].mean())


@given(judgement_tables(listeners=(1, 2), systems=(0, 1)))
def test_confusions_and_rates_match_sklearn(frame):
    data = analysis.Judgements.of(frame)
    counts, rates = analysis.confusion(data), analysis.per_emotion(data)
    for rater, rows in frame.groupby("rater"):
        expected = confusion_matrix(rows["truth"], rows["response"], labels=data.categories)[
            : len(data.emotions)
        ]
        assert counts.loc[counts["rater"] == rater, "count"].tolist() == [*expected.flat]
        precision, recall, _, support = precision_recall_fscore_support(
            rows["truth"], rows["response"], labels=data.emotions, zero_division=np.nan
        )
        actual = rates[rates["rater"] == rater]
        assert actual["n"].tolist() == list(support)
        assert actual["recall"].to_numpy() == approx(recall)
        assert actual["precision"].to_numpy() == approx(precision)
        assert actual["unbiased_hit_rate"].to_numpy() == approx(recall * np.nan_to_num(precision))


def test_repeats_count_in_accuracy_but_not_in_pairs():
    frame = pd.concat([make_judgements("abab", ann="abab", bob="abab"), make_judgements("abab", ann="ba--")])
    assert analysis.accuracy(frame)[["n", "correct"]].to_numpy().tolist() == [[6, 4], [4, 4]]
    assert analysis.confusion_matrix(frame, ["ann"]).to_numpy().tolist() == [[2, 1, 0], [1, 2, 0]]
    assert analysis.pairs(frame)[["n", "kappa"]].to_numpy().tolist() == [[4, 1]]


def test_identical_repeats_do_not_narrow_the_interval():
    frame = analysis.simulate(1, systems=0)
    single, repeated = (analysis.accuracy(pd.concat([frame] * count)).iloc[0] for count in (1, 10))
    assert repeated.ci_high - repeated.ci_low == pytest.approx(single.ci_high - single.ci_low, rel=0.1)


def test_breakdowns_by_speaker_and_by_clip():
    frame = make_judgements("aabb", ann="aaba", bob="abba", system="bbbb")
    frame["speaker"] = frame["truth"].map({"anger": "03", "boredom": "08"})
    assert analysis.per_speaker(frame)["accuracy"].tolist() == [0.75, 0, 0.5, 1]
    clips = analysis.per_clip(frame)
    assert clips["clip"].tolist() == ["c000", "c003", "c001", "c002"]
    assert clips["difference"].tolist() == [-1, 1, -0.5, 0]
