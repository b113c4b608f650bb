"""Several sources give the result of one table, or an error that names two of them."""

import pandas as pd
import pytest

from analysis import Judgements, TableError, accuracy, read_judgements
from tests.analysis.tables import make_judgements

TRUTHS = "aaaabbbbffff"
LISTENERS = make_judgements(TRUTHS, ann="abfabafbfabf", bob="bfaafbbaabff").assign(speaker="03")
SYSTEM = make_judgements(TRUTHS, system="aaabbbbfffff")
VOTES = LISTENERS.groupby(["clip", "truth", "response"]).size().reset_index(name="count")


def test_sources_give_the_result_of_one_table():
    frames = [LISTENERS.assign(rt_ms=900, hidden=False, q_age="31"), SYSTEM.assign(protocol="kfold")]
    expected = Judgements.of(pd.concat(frames))
    for sources in (frames, [*map(Judgements.of, frames[::-1])]):
        data = Judgements.of(sources)
        pd.testing.assert_frame_equal(accuracy(data), accuracy(expected))
        pd.testing.assert_frame_equal(data.all_raters, expected.all_raters, check_like=True)
        pd.testing.assert_frame_equal(data.clips, expected.clips)


def test_columns_and_systems_apply_to_the_files_that_have_them(tmp_path):
    paths = [tmp_path / name for name in ("votes.csv", "model.xlsx")]
    VOTES.rename(columns={"response": "Choice"}).to_csv(paths[0], sep=";")
    SYSTEM.drop(columns="kind").to_excel(paths[1])
    data = read_judgements(*paths, columns={"response": "Choice"}, systems=["system"])
    assert (data.votes == Judgements.of(LISTENERS).votes).all()
    assert data.raters["kind"].to_dict() == {"system": "system"}
    with pytest.raises(TableError, match=r"votes\.csv and .*model\.xlsx have no rater 'other'"):
        read_judgements(*paths, columns={"response": "Choice"}, systems=["other"])
    with pytest.raises(TableError, match="no column 'Talker'"):
        read_judgements(*paths, columns={"response": "Choice", "speaker": "Talker"})


def test_each_source_keeps_its_own_design_and_exclusions():
    short_form = make_judgements(TRUTHS, cat="aaaa--------", dan="aaab--------")
    excluded = pd.DataFrame({"rater": ["bob"], "included": [False]})
    data = Judgements.of([Judgements.of(LISTENERS, raters=excluded), short_form])
    assert list(data.raters.index) == ["ann", "cat", "dan"]


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (LISTENERS, make_judgements("b", system="b"), "'c000' has the truth 'anger'"),
        (LISTENERS, SYSTEM.assign(speaker="3"), "has the speaker '03'"),
        (LISTENERS, SYSTEM.assign(clip=SYSTEM["clip"].str.upper()), "'c000' in .* and 'C000' in"),
        (LISTENERS, SYSTEM.assign(clip="x" + SYSTEM["clip"]).replace("anger", "angry"), "looks like"),
        (LISTENERS, SYSTEM.assign(rater="ann"), "each have a rater 'ann'"),
        (LISTENERS, make_judgements(TRUTHS, ann=TRUTHS), "each have a rater 'ann'"),
        (LISTENERS, make_judgements(TRUTHS, Ann=TRUTHS), "'ann' in .* and 'Ann' in"),
        (SYSTEM, SYSTEM.assign(response="anger"), "each have a system 'system'"),
        (SYSTEM, SYSTEM.assign(condition="reverse", training="mixed"), "each have a system 'system'"),
        (VOTES, VOTES[::-1], "counted twice"),
        (LISTENERS, VOTES, "counted twice"),
        (LISTENERS, VOTES[VOTES["clip"] > "c001"], "counted twice"),
        (LISTENERS, LISTENERS.query("rater == 'bob'").assign(rater="P2"), "counted twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_conflict_names_both_sources(first, second, message, tmp_path):
    first.to_csv(tmp_path / "first.csv")
    second.to_csv(tmp_path / "second.csv")
    with pytest.raises(TableError, match=message) as error:
        read_judgements(tmp_path / "first.csv", tmp_path / "second.csv")
    assert all(name in str(error.value) for name in ("first.csv", "second.csv"))


def test_listeners_without_errors_are_no_copies():
    data = Judgements.of([make_judgements(TRUTHS, ann=TRUTHS), make_judgements(TRUTHS, bob=TRUTHS)])
    assert data.votes.sum() == 2 * len(TRUTHS)


def test_votes_are_pooled_with_other_listeners_with_a_note(caplog):
    assert Judgements.of([VOTES, make_judgements(TRUTHS, cat=TRUTHS)]).votes.sum() == 3 * len(TRUTHS)
    assert "are pooled" in caplog.text


def test_system_in_two_sources_is_counted_once():
    data = Judgements.of([SYSTEM[:8], SYSTEM[4:]])
    pd.testing.assert_frame_equal(accuracy(data), accuracy(SYSTEM))
