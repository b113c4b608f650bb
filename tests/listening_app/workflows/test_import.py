import pandas as pd
import pytest

from analysis.io.clip_names import ClipFinder
from analysis.io.validation import MAX_SYSTEMS
from listening_app.workflows.errors import USER_ERRORS
from listening_app.workflows.export import export_study
from listening_app.workflows.importing import import_judgements
from tests.studies import query_database, read_export
from tests.support import run_earbench


@pytest.fixture
def clips(study):
    """Three of the study's clips: anger, happiness and sadness."""
    sql = "SELECT min(name) FROM clips WHERE role = 'test' AND truth = ?"
    return [query_database(study, sql, truth)[0][0] for truth in ("anger", "happiness", "sadness")]


@pytest.fixture
def import_text(study, clips, tmp_path):
    """Import text in which {0}, {1} and {2} are the clips."""

    def run_import(text, *, kind="system", name="external", **options):
        (tmp_path / "external.csv").write_bytes(text.format(*clips).encode())
        return import_judgements(study, tmp_path / "external.csv", kind=kind, name=name, **options)

    return run_import


def read_judgements(study):
    return [(row["rater"], row["clip"], row["response"]) for row in read_export(study)["judgements"]]


@pytest.mark.parametrize(
    "text",
    [
        "clip,response\n{0},anger\n{1},happiness\n{2},sadness\n",
        "\ufeffClip;Response;Score\r\n{0}.WAV;angry;0,9\r\n;;\r\n{1}.wav; Happy ;0,8\r\n{2};SAD;0,7\r\n",
        "Our model\n\nclip\tresponse\nD:\\data\\{0}.wav\tanger\ndata/{1}.wav\thappy\n{2}\tsad\n",
        '"","clip","response"\n"1","{0}","anger"\n"2","{1}","happy"\n"3","{2}","sad"\n',
        "rater,clip,truth,response\nx,{0},Angry,anger\nx,{1},happy,happy\nx,{2},sad,sad\n",
    ],
)
def test_common_file_dialects_are_imported(study, clips, import_text, text):
    assert import_text(text).partial_names == ["external"]
    assert read_judgements(study) == [("external", clip, clip.split("_")[1]) for clip in clips]


def test_a_workbook_with_mapped_labels_is_marked_as_imported(study, clips, tmp_path):
    pd.DataFrame({"clip": clips, "response": [1, 2, "Can't decide"]}).to_excel(tmp_path / "a.xlsx")
    options = ["--kind", "system", "--name", "external", "--map", "1=fear", "--map", "2=sad"]
    hint = run_earbench("import", study, tmp_path / "a.xlsx", *options[:4], status=2).stderr
    assert '--map "1=EMOTION"' in hint
    summary = run_earbench("import", study, tmp_path / "a.xlsx", *options).stdout
    assert (
        summary == "Imported 3 judgements by external.\nJudged fewer than the study's 70 clips: external.\n"
    )
    assert [response for *_, response in read_judgements(study)] == ["fear", "sadness", "undecided"]
    assert {row["imported"] for row in read_export(study)["judgements"]} == {"true"}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("clip,response\n{0},anger\nx1,anger\nx2,fear\n", {}, r"'x1' \(line 3\), 'x2' \(line 4\)"),
        ("clip,response\n{0},anger\n{1},angre\nx1,fear\n", {}, r"(?s)'x1'.*'angre' \(line 3\).*Map each"),
        ("clip,truth,response\n{0},fear,anger\n", {}, "truth is not the study's"),
        ("clip,response\na/{0}.wav,anger\nb/{0}.wav,fear\n", {}, "different names that match one clip"),
        ("clip,label\n{0},anger\n", {}, "no column 'response'"),
        ("clip,response\n{0},anger\n", {"kind": "robot"}, "kind must be"),
        ("clip,response\n{0},anger\n", {"name": "x" * 101}, "1 to 100 characters"),
        ("clip,response\n{0},NA\n", {}, "holds no response"),
        ("clip,response\n{0},anger\n", {"labels": {"x": "smug"}}, "LABEL=EMOTION"),
        ("clip,kind,response\n{0},listener,anger\n", {}, "kind is system"),
        ("rater,clip,response\nA,{0},anger\nL0001,{0},fear\n", {"name": None}, "own listeners"),
    ],
)
def test_an_invalid_file_stores_nothing(study, import_text, text, options, message):
    with pytest.raises(USER_ERRORS, match=message):
        import_text(text, **options)
    assert (
        query_database(study, "SELECT * FROM raters")
        == query_database(study, "SELECT * FROM judgements")
        == []
    )


def test_other_clips_are_skipped_on_request_and_listed(study, clips, import_text):
    assert import_text("clip,response\n{0},fear\nx1,fear\n", skip_other_clips=True).skipped_clips == ["x1"]
    assert read_judgements(study) == [("external", clips[0], "fear")]


@pytest.mark.parametrize("stored_kind", ["listener", "system"])
def test_imported_raters_are_replaced_only_on_request(study, clips, import_text, stored_kind):
    import_text("clip,response\n{0},fear\n", kind=stored_kind)
    for kind in ("listener", "system"):
        with pytest.raises(USER_ERRORS, match="nothing was stored"):
            import_text("clip,response\n{0},anger\n", kind=kind)
    assert read_judgements(study) == [("external", clips[0], "fear")]
    import_text("clip,response\n{0},anger\n", kind=stored_kind, replace=True)
    assert read_judgements(study) == [("external", clips[0], "anger")]


def test_an_imported_export_keeps_each_listeners_inclusion(study, serve, tmp_path):
    server = serve(study)
    server.complete_test(server.enrol_listener())
    server.submit_answer(server.enrol_listener(), 1, "fear")
    export_study(study, tmp_path / "out")
    import_judgements(study, tmp_path / "out" / "judgements.csv", kind="listener", name="room2")
    assert [(row["rater"], row["answered"], row["included"]) for row in read_export(study)["raters"]] == [
        ("L0001", "70", "true"),
        ("L0002", "1", "false"),
        ("room2:L0001", "70", "true"),
        ("room2:L0002", "1", "false"),
    ]


def test_an_ambiguous_or_unpadded_clip_name_is_never_guessed():
    finder = ClipFinder(["DC/a01", "JE/a01", "003", "Çığ"])
    assert finder.find_id("C:\\savee\\je\\A01.WAV") == "JE/a01"
    assert finder.find_id("C\u0327ıg\u0306.wav") == "Çığ"  # As macOS spells it.
    assert finder.find_id("a01") is finder.find_id("3") is None
    assert "DC/a01 or JE/a01" in finder.describe_mismatch("a01")
    assert "may be 003" in finder.describe_mismatch("3")


def test_a_name_that_the_report_would_confuse_with_a_stored_one_is_refused(study, clips, import_text):
    import_text("clip,response\n{0},fear\n", name="7")
    with pytest.raises(USER_ERRORS, match="differ only in zeros"):
        import_text("clip,response\n{0},fear\n", name="07")
    assert read_judgements(study) == [("7", clips[0], "fear")]


def test_the_reports_limits_apply_to_the_study_as_a_whole(study, import_text):
    import_text("rater,clip,response\n" + "".join(f"s{index},{{0}},fear\n" for index in range(MAX_SYSTEMS)))
    with pytest.raises(USER_ERRORS, match=f"has {MAX_SYSTEMS + 1} systems"):
        import_text("clip,response\n{0},fear\n")
    assert query_database(study, "SELECT count(*) FROM raters") == [(MAX_SYSTEMS,)]
