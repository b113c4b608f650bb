import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from listening_app.errors import StudyError
from listening_app.workflows.corpora import open_corpus
from listening_app.workflows.reproduce import OUTPUT_NAMES, reproduce_papers
from listening_app.workflows.reproduce.experiments import Score
from ser_engine.corpora import Corpus
from ser_engine.features import FEATURE_SETS, extract
from tests.ser_engine.small_corpora import evaluate_system
from tests.studies import make_corpus
from tests.support import run_earbench


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    """A quarter of the labels are wrong, so that accuracies differ from one experiment to the next."""
    path = make_corpus(tmp_path_factory.mktemp("noisy"), emotions=["anger", "fear", "neutral"], takes=3)
    clips = pd.read_csv(path)
    clips.loc[::4, "emotion"] = np.roll(clips["emotion"][::4], 1)
    clips.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def output_directory(manifest, tmp_path_factory):
    """The output for a corpus patched to count as the Berlin one, so that published results are shown."""
    out = tmp_path_factory.mktemp("reproduced")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Corpus, "is_berlin", True)
        reproduce_papers((str(manifest),), out, jobs=1)
    return out


def read_table(output_directory, name):
    return pd.read_csv(output_directory / "tables" / f"{name}.csv")


def read_accuracies(output_directory):
    rows = pd.read_csv(output_directory / "judgements.csv", low_memory=False)
    return (rows["truth"] == rows["response"]).groupby(rows["rater"]).mean()


def test_overview_matches_evaluate_and_lists_published_results(output_directory, manifest):
    corpus = open_corpus(str(manifest))
    overview = read_table(output_directory, "overview").set_index(["experiment", "protocol"])
    for system, protocol in [("auditory-bdt", "sample-out"), ("mfcc-ova", "holdout"), ("hmm", "speaker-out")]:
        expected = evaluate_system(corpus, system, protocol=protocol).accuracy
        assert overview.loc[(system, protocol), "accuracy"] == pytest.approx(expected)
    normalised = evaluate_system(corpus, "hmm", protocol="kfold", normalise_speakers=True)
    assert overview.loc[("hmm", "kfold, normalised per speaker"), "accuracy"] == pytest.approx(
        normalised.accuracy
    )
    assert overview["published"].dropna().tolist() == [0.829, 0.723, 0.7626, 0.6, 0.6]


def test_hmm_grid_matches_the_judgements(output_directory):
    grid, expected = read_table(output_directory, "hmm-sizes"), read_accuracies(output_directory)
    assert len(grid) == 16
    for cell in grid.itertuples():
        rater = f"{cell.system}:states={cell.states}:mixtures={cell.mixtures}"
        assert cell.accuracy == pytest.approx(expected[re.sub(":states=1|:mixtures=64", "", rater)])


def test_k_sweep_matches_scikit_learn(output_directory, manifest):
    clips = open_corpus(str(manifest)).clips
    X, y = np.array(extract(clips, FEATURE_SETS["mfcc"], jobs=1)), clips["emotion"].to_numpy(dtype=str)
    scores = np.array(
        [
            [
                make_pipeline(MinMaxScaler((-1, 1)), KNeighborsClassifier(k))
                .fit(X[train], y[train])
                .score(X[test], y[test])
                for k in (1, 3, 5, 7, 11, 13)
            ]
            for train, test in StratifiedShuffleSplit(10, test_size=0.3, random_state=0).split(X, y)
        ]
    )
    np.testing.assert_allclose(read_table(output_directory, "mfcc-sweeps")["scaled"][:6], scores.mean(axis=0))
    steps = read_table(output_directory, "mfcc-steps").set_index(["step", "classifier"])
    chosen_on_test = steps.loc[("2. All 117, scaled", "k-NN"), "accuracy_chosen_on_test"]
    assert chosen_on_test == pytest.approx(scores.max(axis=1).mean())


def test_every_rater_has_provenance_and_every_figure_has_files(output_directory):
    records = json.loads((output_directory / "judgements.provenance.json").read_text(encoding="utf-8"))
    assert sorted(records) == sorted(read_accuracies(output_directory).index)
    figure_names = re.findall(
        r"figures/([\w-]+)<", (output_directory / "report.html").read_text(encoding="utf-8")
    )
    assert len(figure_names) == 9
    assert sorted(figure_names) == sorted(path.stem for path in output_directory.glob("figures/*.pdf"))


def test_output_names_are_exactly_the_written_files(output_directory):
    paths = [path for path in output_directory.rglob("[!.]*") if path.is_file()]
    assert sorted(path.relative_to(output_directory).as_posix() for path in paths) == sorted(OUTPUT_NAMES)


def test_output_conflict_is_rejected_before_the_corpus_is_opened(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/hmm-sizes.pdf").write_text("user content", encoding="utf-8")
    with pytest.raises(StudyError, match=r"hmm-sizes\.pdf"):
        reproduce_papers(["missing-corpus"], tmp_path)


def test_other_corpus_runs_supported_protocols_without_published_results(tmp_path):
    manifest = make_corpus(tmp_path / "corpus", emotions=["joy", "awe"], speakers=1, takes=3)
    pd.read_csv(manifest).drop(columns="speaker").assign(synthetic="true").to_csv(manifest, index=False)
    run_earbench("reproduce", manifest, "--out", tmp_path, "--jobs", 1)
    overview = read_table(tmp_path, "overview")
    assert overview[["experiment", "protocol"]].to_numpy().tolist() == [["auditory-bdt", "sample-out"]]
    assert overview["published"].isna().all()
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Not run under speaker-out: speaker-out needs each clip" in page
    assert "The main results (SYNTHETIC VOICES)" in page


@pytest.mark.parametrize(
    ("score", "comparison"),
    [
        (Score("", "", 0.70, 0.66, 0.74, published=0.723), "2.3 points below .* inside our interval"),
        (Score("", "", 0.87, 0.84, 0.90, published=0.829), "4.1 points above .* outside our interval"),
        (Score("", "", 0.70, 0.66, 0.74), ""),
    ],
)
def test_comparison_describes_the_difference_from_the_paper(score, comparison):
    assert re.fullmatch(comparison, score.comparison)
