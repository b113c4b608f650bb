"""Judgements from any source give the clean table's result, or a message that names the cause."""

import pandas as pd
import pytest

import analysis
from analysis import Judgements, TableError, read_judgements
from analysis.io import validation
from tests.analysis.tables import make_judgements

CLEAN = make_judgements("aabbff", ann="abb?fa", bob="aab-ff", system="bbbbff")


def count_responses(judgements):
    return analysis.confusion(judgements).merge(analysis.accuracy(judgements)).to_dict("list")


def replace_cell(column, line, value):
    frame = CLEAN.copy()
    frame.loc[line, column] = value
    return frame


def make_design(*clip_ranges):
    """Return a table in which listener `rN` answers the clips of the Nth range, out of 70."""
    rows = [(f"r{index}", f"c{clip}") for index, clips in enumerate(clip_ranges) for clip in clips]
    return pd.DataFrame(rows, columns=["rater", "clip"]).assign(truth="anger", response="anger")


@pytest.mark.parametrize(
    "frame",
    [
        CLEAN.rename(columns=lambda name: f" {name.upper()}"),
        CLEAN.astype("category"),
        CLEAN.set_axis([0] * len(CLEAN)),
        CLEAN.assign(response=CLEAN["response"].str.title() + " ", kind=CLEAN["kind"].str.upper()),
        CLEAN.replace({"response": {"undecided": "Can’t decide"}, "kind": {"listener": "human"}}),
        CLEAN.replace("undecided", "I don't know"),
        CLEAN.assign(included="WAHR", synthetic=""),
        CLEAN.assign(included=1.0, synthetic="NA"),
        pd.concat([CLEAN, make_judgements("aabbff", bob="---a--").assign(response=None)]),
        pd.concat([CLEAN, make_judgements("aabbff", bob="---a--").assign(response="NA")]),
        pd.concat([CLEAN, pd.DataFrame({"rater": "ann", "clip": ["", "NA"], "screen": "instructions"})]),
        pd.concat(
            [CLEAN.assign(included=True), make_judgements("aabbffs", cat="sssssss").assign(included=False)]
        ),
    ],
)
def test_other_spellings_give_the_same_counts(frame):
    assert count_responses(frame) == count_responses(CLEAN)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (CLEAN.drop(columns="truth"), "no column 'truth'"),
        (CLEAN.head(0), "holds no judgements"),
        (CLEAN.assign(included=False), "no judgement that counts"),
        (CLEAN.assign(included="maybe"), "included is 'maybe'. Write true or false"),
        (CLEAN.assign(included=""), "included is ''"),
        (replace_cell("truth", 6, "fear"), "'c000' has two truths, 'anger' on line 0 and 'fear' on line 6"),
        (replace_cell("truth", 2, ""), "line 2: no truth"),
        (replace_cell("rater", 2, None), "line 2: no rater"),
        (replace_cell("kind", 2, "system"), "'ann' has two kinds"),
        (replace_cell("kind", 2, "robot"), "line 2: kind is 'robot'. Write listener or system"),
        (replace_cell("rater", 2, "Ann"), "differ only in letter case"),
        (replace_cell("clip", 2, "c00\u200b2"), "or invisible characters"),
        (CLEAN.replace({"rater": {"ann": "03", "bob": "3"}}), "'03' and '3' differ only in zeros"),
        (replace_cell("rater", 2, "1,23E+17"), "a spreadsheet has rounded"),
        (replace_cell("response", 2, "angry"), "line 2: the response 'angry' is never the truth"),
        (replace_cell("response", 2, "\uff46\uff45\uff41\uff52"), "looks like 'fear'"),
        (CLEAN.assign(response=CLEAN["response"].str[:1]), "none of the responses of 'ann'"),
        (make_judgements("aabb", ann="aabb").assign(response=[1, 1, 0, 1]), "none of the responses of 'ann'"),
        (CLEAN.assign(q_age=range(len(CLEAN))), "age varies within a rater"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_names_the_cause_and_no_option(frame, message):
    with pytest.raises(TableError, match=message) as error:
        Judgements.of(frame)
    assert "--" not in str(error.value)


def test_columns_and_labels_are_mapped(tmp_path):
    frame = CLEAN[["rater", "clip", "truth", "response"]].set_axis(
        ["Subject", "Stimulus", "Target", "Choice"], axis=1
    )
    frame = frame.replace({"Choice": {"anger": "Angry", "undecided": "no idea"}}).assign(response="unrelated")
    frame.to_excel(tmp_path / "answers.xlsx", startrow=2)
    data = read_judgements(
        tmp_path / "answers.xlsx",
        columns={"rater": "Subject", "clip": "Stimulus", "truth": "Target", "response": "Choice"},
        labels={"angry": "anger", "No idea": "undecided"},
        systems=["system"],
    )
    assert count_responses(data) == count_responses(CLEAN)


def test_further_columns_are_typed():
    frame = make_judgements("abf", ann="abf").assign(
        rt_ms=["900", "812,5", "NA"], position=[1, 2, 3], hidden=["TRUE", "no", ""], note="007"
    )
    table = Judgements.of(frame).table
    assert table["rt_ms"].fillna(-1).tolist() == [900, 812.5, -1]
    assert table["position"].dtype == float
    assert table["hidden"].tolist() == [True, False, pd.NA]
    assert table["note"].tolist() == ["007"] * 3


def test_ambiguous_number_is_missing_with_a_warning(caplog):
    table = Judgements.of(make_judgements("abf", ann="abf").assign(rt_ms=["1,200", "900", "1.200"])).table
    assert table["rt_ms"].isna().tolist() == [True, False, True]
    assert "'1,200'" in caplog.text


def test_from_table_encodes_without_parsing():
    table = pd.DataFrame({"rater": ["07", "7"], "clip": "c", "truth": "NA", "response": ["NA", "na"]})
    data = Judgements.from_table(table)
    assert list(data.raters.index) == ["07", "7"]
    assert data.correct.tolist() == [True, False]


def test_missing_marker_is_no_protocol():
    assert set(Judgements.of(CLEAN.assign(protocol="NA")).raters["protocol"]) == {""}


@pytest.mark.parametrize(
    ("listener_speakers", "system_speakers", "expected"),
    [
        (["NA", "KA"], ["NA", "KA"], ["NA", "KA"]),
        (["NA", "KA"], ["", ""], ["NA", "KA"]),
        (["NA", "KA"], ["NA", "NA"], ["NA", "KA"]),  # R's bind_rows, with a table that has no speakers.
        (["NA", "NA"], ["NA", "NA"], ["", ""]),  # R's write.csv, with every speaker unknown.
        (["#N/A", "KA"], ["", "KA"], ["", "KA"]),
    ],
)
def test_na_is_a_speaker_among_other_speakers(listener_speakers, system_speakers, expected):
    frame = make_judgements("ab", ann="ab", system="ab").assign(speaker=listener_speakers + system_speakers)
    assert Judgements.of(frame).clips["speaker"].tolist() == expected


@pytest.mark.parametrize(
    ("clip_ranges", "expected"),
    [
        ([range(70), range(70), range(3)], ["r2"]),
        ([range(70), range(3)], ["r1"]),
        ([range(70), range(68), range(40), range(3), range(5)], ["r2", "r3", "r4"]),
        ([range(70), range(70), range(60)], []),
        ([range(start, 70, 7) for start in range(7)], []),
        ([range(35), range(35, 70), range(3)], []),
        ([range(70), *(range(start, start + 5) for start in range(10))], []),  # One expert and a crowd.
    ],
)
def test_drop_outs_are_excluded_only_from_complete_designs(clip_ranges, expected):
    data = Judgements.of(make_design(*clip_ranges))
    assert list(data.inferred_unfinished) == expected
    assert list(data.all_raters.query("exclusion == 'unfinished' and not counted").index) == expected
    assert len(data.raters) == len(clip_ranges) - len(expected)


def test_included_column_overrides_the_drop_out_rule():
    frame = make_design(range(70), range(70), range(3))
    assert len(Judgements.of(frame.assign(Included="yes")).raters) == 3
    assert len(Judgements.of(frame, raters=pd.DataFrame({"rater": ["r2"], "included": True})).raters) == 3


def test_systems_neither_drop_out_nor_define_the_design():
    data = Judgements.of(make_design(range(70), range(10), range(10), range(2)), systems=["r0", "r3"])
    assert len(data.raters) == 4


def test_numeric_labels_sort_by_value():
    frame = pd.DataFrame(
        {"rater": 1, "clip": [1, 2, 3], "truth": [10, 2, 1], "response": ["10,0", "2.0", None]}
    )
    assert analysis.accuracy(frame)[["n", "correct"]].to_numpy().tolist() == [[2, 2]]
    assert Judgements.of(frame).categories == ["2", "10", "undecided"]


def test_response_that_is_never_true_has_a_column():
    matrix = analysis.confusion_matrix(make_judgements("aab", system="asb"))
    assert matrix.to_dict("list") == {"anger": [1, 0], "boredom": [0, 1], "sadness": [1, 0]}


def test_rater_table_excludes_and_describes_raters(tmp_path):
    CLEAN.to_csv(tmp_path / "judgements.csv", index=False)
    text = "rater;included;synthetic;q_age\nann;FALSE;;NA\nbob;TRUE;TRUE;31\n"
    (tmp_path / "raters.csv").write_text(text, encoding="utf-8")
    data = read_judgements(tmp_path)
    assert (list(data.raters.index), data.synthetic) == (["bob", "system"], True)
    assert data.all_raters["q_age"].tolist() == ["", "31", ""]


def test_damaged_export_metadata_is_refused(tmp_path):
    CLEAN.to_csv(tmp_path / "judgements.csv", index=False)
    (tmp_path / "study.json").write_text('{"listeners_withdrawn": ', encoding="utf-8")
    with pytest.raises(TableError, match=r"study\.json is damaged"):
        read_judgements(tmp_path)


def test_id_that_differs_between_the_two_tables_is_refused():
    with pytest.raises(TableError, match="'7' is '007' in the judgements"):
        Judgements.of(CLEAN.replace("ann", "007"), raters=pd.DataFrame({"rater": [7], "included": False}))


@pytest.mark.parametrize(
    ("emotions", "message"),
    [
        (["2", "2.0"], "are one label"),
        (["anger", "don't know"], "no answer"),
        ([*map(str, range(100))], "limit"),
    ],
)
def test_emotions_that_the_analysis_would_refuse_are_refused_early(emotions, message):
    with pytest.raises(TableError, match=message):
        validation.check_emotions(emotions, "The corpus")


@pytest.mark.parametrize(
    ("quantity", "limit", "column"),
    [
        ("raters", validation.MAX_RATERS, "rater"),
        ("systems", validation.MAX_SYSTEMS, "rater"),
        ("clips", validation.MAX_CLIPS, "clip"),
        ("labels", validation.MAX_CATEGORIES, "response"),
    ],
)
def test_count_above_a_limit_is_refused(quantity, limit, column):
    frame = pd.DataFrame({"rater": "ann", "clip": "c", "truth": "0", "response": "0"}, index=range(limit + 1))
    frame = frame.assign(kind="system" if quantity == "systems" else "listener")
    with pytest.raises(TableError, match=f"{limit + 1:,} {quantity}; the limit is {limit:,}"):
        Judgements.of(frame.assign(**{column: frame.index}))
