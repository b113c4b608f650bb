"""Conditions, lists, groups, ratings, retest trials and probabilities in import, export and report."""

import json
import shutil

import pandas as pd
import pytest

from analysis import read_judgements
from listening_app.errors import StudyError
from listening_app.storage.study_directory import open_study
from listening_app.study import answers
from listening_app.workflows.errors import USER_ERRORS
from listening_app.workflows.export import export_study, wide
from listening_app.workflows.importing import import_judgements
from listening_app.workflows.report import load_judgements
from tests.listening_app.study.helpers import KINDS, add_listener, create_design, enrol_listeners
from tests.studies import query_database, read_csv, read_export, update_settings

GROUPS = ["implant", "control"]
SYSTEM_TEXT = """clip;condition;response;training;p_angry;p_fear;p_Surprised
c0;;angry;mixed;0,75;0,25;0
c0;Noise: SNR=−5;surprised;mixed;0,2;9e-05;0,79991
c1;noise:snr=0.0;fear;mixed;0;1;
"""


@pytest.fixture(scope="module")
def answered_design(tmp_path_factory):
    """A system, and five listeners per group with six trials and one retest, each rated by position."""
    directory = create_design(tmp_path_factory.mktemp("design") / "study")
    update_settings(directory, "\n[scales.intensity]\nsteps = 7\n", groups=GROUPS, retest=1)
    tokens = [token for group in GROUPS for token in enrol_listeners(directory, 5, group=group)]
    with open_study(directory) as study:
        for token in tokens:
            for position in range(1, 8):
                response = ["anger", "fear"][position % 2]
                answer = answers.Answer(response=response, ratings={"intensity": position})
                answers.store_answer(study, token, position, answer)
    import_text(directory, SYSTEM_TEXT)
    return directory


@pytest.fixture
def design(tmp_path):
    return create_design(tmp_path / "study")


def import_text(study, text, kind="system", name="model", **options):
    (path := study.parent / "imported.csv").write_text(text, encoding="utf-8")
    return import_judgements(study, path, kind=kind, name=name, **options)


def test_export_holds_each_trial_with_its_design(answered_design):
    sql = """SELECT code, name, condition, response, CAST(list_number AS TEXT), group_name,
                    iif(retest, 'true', 'false'), CAST(position AS TEXT)
             FROM trials JOIN clips ON clips.id = clip_id JOIN listeners ON listeners.id = listener_id
             JOIN cells ON cells.id = cell_id ORDER BY code, position"""
    names = ["rater", "clip", "condition", "response", "list", "group", "retest", "rating_intensity"]
    files = read_export(answered_design)
    rows = [tuple(row[name] for name in names) for row in files["judgements"] if row["kind"] == "listener"]
    assert rows == query_database(answered_design, sql)
    assert {(row["rater"], row["list"], row["group"]) for row in files["wide"]} == {
        (row[0], *row[4:6]) for row in rows
    }
    for prefix, index in [("response_", 3), ("rating_intensity_", 7)]:
        assert {
            (row["rater"], name.removeprefix(prefix), value)
            for row in files["wide"]
            for name, value in row.items()
            if name.startswith(prefix) and value
        } == {(row[0], f"{row[1]}@{row[2]}", row[index]) for row in rows if row[6] == "false"}
    assert (len(files["clips"]), len(files["stimuli"])) == (18, 18 * 3)
    assert {row[4] for row in rows if row[1] == "c6"} == {files["stimuli"][6 * 3]["lists"]} == {"2"}
    codebook = files.pop("codebook")
    assert [(row["file"], row["column"]) for row in sorted(codebook, key=lambda row: row["file"])] == [
        (f"{name}.csv", column) for name in sorted(files) for column in files[name][0]
    ]
    assert "From 1" in next(row["meaning"] for row in codebook if row["column"] == "rating_intensity")


def test_study_and_its_export_give_the_same_judgements(answered_design, tmp_path):
    export_study(answered_design, tmp_path)
    typed = load_judgements(answered_design)
    assert typed.categories == ["anger", "fear", "surprise", "undecided"]
    assert (typed.votes.sum(), len(typed.retests), typed.raters["training"].iloc[-1]) == (60, 10, "mixed")
    for path in (tmp_path, tmp_path / "study.xlsx"):
        table = read_judgements(path).table.reset_index(drop=True)
        pd.testing.assert_frame_equal(table, typed.table.fillna({"answered_at": ""}), check_like=True)
    pd.testing.assert_frame_equal(read_judgements(tmp_path).all_raters, typed.all_raters)
    assert pd.read_excel(tmp_path / "study.xlsx", dtype=object)["p_fear"].iloc[-2] == 9e-05
    assert json.loads((tmp_path / "study.json").read_bytes())["design"] == {
        "conditions": list(KINDS),
        "between_conditions": False,
        "lists": 3,
        "clips_per_list": 6,
        "rotations": 3,
        "has_practice_clips": True,
        "mean_clip_seconds": pytest.approx(pd.read_csv(tmp_path / "stimuli.csv")["seconds"].mean(), abs=1e-3),
        "gain": 1,
        "gain_db": 0,
        "groups": GROUPS,
        "retest": 1,
    }


def test_imported_probabilities_and_other_labels_are_exported(answered_design):
    names = ["condition", "response", "p_anger", "p_fear", "p_surprise"]
    assert [[row[name] for name in names] for row in read_export(answered_design)["judgements"][-3:]] == [
        ["clean", "anger", "0.75", "0.25", "0.0"],
        ["noise:snr=-5", "surprise", "0.2", "9e-05", "0.79991"],
        ["noise:snr=0", "fear", "0.0", "1.0", "0.0"],
    ]
    data = load_judgements(answered_design)
    assert data.correct[~data.by_listener].tolist() == [True, False, True]


def test_public_export_reveals_groups_only_on_request(answered_design, tmp_path):
    export_study(answered_design, tmp_path, public=True)
    assert not any(group in path.read_text("utf-8") for path in tmp_path.glob("*.csv") for group in GROUPS)
    seeds = [int(row["seed"]) for row in read_csv(tmp_path / "wide.csv")]
    assert seeds == sorted(seed for (seed,) in query_database(answered_design, "SELECT seed FROM listeners"))
    public = read_judgements(tmp_path)
    assert public.table["rater"].is_monotonic_increasing
    assert (public.votes == load_judgements(answered_design).votes).all()

    files = read_export(answered_design, public=True, keep_groups=True)
    assert [row["group"] for row in files["wide"]] == ["implant"] * 5 + ["control"] * 5
    assert files["judgements"][0]["group"] == "implant"


def test_small_group_is_never_published(answered_design, tmp_path):
    study = shutil.copytree(answered_design, tmp_path / "study")
    query_database(study, "UPDATE listeners SET group_name = 'control' WHERE id = 1")
    with pytest.raises(StudyError, match="'implant' has fewer than 5"):
        read_export(study, public=True, keep_groups=True)


def test_wide_table_is_omitted_beyond_a_spreadsheets_columns(answered_design, monkeypatch, caplog):
    monkeypatch.setattr(wide, "MAX_COLUMNS", 100)
    assert "wide" not in read_export(answered_design)
    assert "wide.csv is not written" in caplog.text


def test_study_is_not_combined_with_itself_or_its_export(answered_design, tmp_path):
    export_study(answered_design, tmp_path / "private")
    export_study(answered_design, tmp_path / "public", public=True)
    for other, message in [
        (answered_design, "the same source"),
        (tmp_path / "private", "from one study"),
        (tmp_path / "public", "from one study"),
    ]:
        with pytest.raises(USER_ERRORS, match=message):
            load_judgements([answered_design, other])


def test_listeners_of_different_studies_are_different_listeners(tmp_path):
    for name, response in [("ankara", "anger"), ("berlin", "fear")]:
        add_listener(create_design(tmp_path / name), 6, [response, response, "undecided"])
    export_study(tmp_path / "berlin", tmp_path / "export")
    data = load_judgements([tmp_path / "ankara", tmp_path / "export"])
    assert list(data.all_raters.index) == ["ankara:L0001", "export:L0001"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("clip,response\nc0,anger\n", {}, "several conditions"),
        ("clip,response\nc0,anger\n", {"condition": "noise"}, "condition must be one of"),
        ("clip,condition,response\nc0,clean,anger\n", {"condition": "clean"}, "must not be set"),
        ("clip,condition,response\nc0,clean,anger\nc0,noise:snr=5,fear\n", {}, r"'noise:snr=5' \(line 3\)"),
        ("clip,condition,response\nc0,clean,anger\nc1,clean,angre\n", {}, r"'angre' \(line 3\)"),
        ("clip,condition,response\nc0,clean,anger\nc1,clean,W\n", {}, r"'W' \(line 3\)"),
        ("clip,condition,response\nc0,clean,LABEL_0\n", {}, r"'LABEL_0' \(line 2\)"),
        ("clip,condition,response\nc0,clean,anger\nc1,clean,pride\n", {"kind": "listener"}, "'pride'"),
        ("clip,condition,response,p_anger,p_fear\nc0,clean,anger,0.9,0.9\n", {}, "line 2: the sum"),
        ("clip,condition,response,count\nc0,clean,anger,3\n", {}, "has a count of 3"),
        ("clip,condition,response,count\nc0,clean,anger,3\n", {"kind": "listener"}, "holds vote counts"),
        ("clip,condition,response,count\nc0,clean,fear,1\n", {"kind": "listener", "name": ""}, "vote counts"),
    ],
)
def test_invalid_import_stores_nothing(design, text, options, message):
    with pytest.raises(USER_ERRORS, match=message):
        import_text(design, text, **options)
    assert query_database(design, "SELECT * FROM judgements") == []


def test_label_that_resembles_a_choice_can_be_confirmed(design):
    text = "clip,response\nc0,anger\nc1,fearless\n"
    result = import_text(design, text, condition="Noise:SNR=0", labels={"fearless": "fearless"})
    assert result.other_labels == ["fearless"]
    assert load_judgements(design).conditions == ["noise:snr=0"]


def test_other_labels_count_towards_the_limit(design):
    text = "clip,response\nc0,anger\n" + "".join(f"c1,{{0}}{index}\n" for index in range(60))
    import_text(design, text.format("pride"), condition="clean")
    with pytest.raises(USER_ERRORS, match="123 labels"):
        import_text(design, text.format("relief"), name="second", condition="clean")


def test_other_conditions_and_retest_rows_are_omitted_and_reported(design):
    text = (
        "clip,condition,response,retest,group\nc0,clean,anger,,a\nc0,clean,fear,true,a\nc0,reverse,fear,,a\n"
    )
    result = import_text(design, text, kind="listener", skip_other_clips=True)
    assert (result.skipped_conditions, result.retest_count) == (["reverse"], 1)
    assert [(row["response"], row["group"]) for row in read_export(design)["judgements"]] == [("anger", "a")]


def test_imported_listener_who_finished_one_list_is_no_drop_out(design):
    lengths = {"ann": range(6), "bob": range(6, 12), "cat": range(12, 18), "dan": range(2)}
    rows = [f"{rater},c{clip},anger\n" for rater, clips in lengths.items() for clip in clips]
    result = import_text(design, "rater,clip,response\n" + "".join(rows), "listener", None, condition="clean")
    assert result.partial_names == result.unfinished_names == ["dan"]
