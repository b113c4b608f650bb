"""Assignment to cells, groups, coverage and the target."""

import base64
import json
import random
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from listening_app.settings.model import Settings
from listening_app.storage import schema
from listening_app.storage.study_directory import Cell, open_study
from listening_app.study import (
    answers,
    assignment,
    coverage,
    enrolment,
    groups,
    headphones,
    screening,
    withdrawal,
)
from listening_app.study.errors import RequestError
from listening_app.study.versions import read_configuration
from tests.listening_app.study.helpers import add_listener, create_design, enrol_listeners, store_answers
from tests.studies import query_database, update_settings

GROUPS = ["implant", "control"]
RESPONSES = ["anger", "fear"]
CELL_IDS = range(1, 10)


@pytest.fixture(scope="module")
def template_design(tmp_path_factory):
    return create_design(tmp_path_factory.mktemp("design") / "study")


@pytest.fixture
def design(template_design, tmp_path):
    """Three lists of six clips in three conditions."""
    return shutil.copytree(template_design, tmp_path / "design")


@pytest.fixture
def advance_clock(monkeypatch):
    """Return a function that moves the timestamps of enrolments and answers forward by some seconds."""
    get_timestamp, steps = schema.get_timestamp, []
    for module in (schema, answers):
        monkeypatch.setattr(module, "get_timestamp", lambda offset=0: get_timestamp(offset + sum(steps)))
    return steps.append


def get_spread(counts, keys=CELL_IDS):
    return max(counts[key] for key in keys) - min(counts[key] for key in keys)


def get_cell_id(study, token):
    return enrolment.find_listener(study, token).row.cell_id


def answer_trials(study, token, positions, responses=RESPONSES):
    for position in positions:
        response = responses[position % len(responses)]
        answers.store_answer(study, token, position, answers.Answer(response=response, skipped=not response))


@given(st.integers(1, 6), st.integers(1, 5))
def test_cells_and_rotations_stay_balanced_while_they_fill(list_count, rotation_count):
    numbers = product(range(list_count), range(rotation_count))
    cells = [Cell(cell_id, *pair, [], []) for cell_id, pair in enumerate(numbers)]
    counts, rotation_counts = Counter(), Counter()
    for _ in range(2 * len(cells)):
        cell = assignment.select_cell(cells, counts)
        counts[cell.id] += 1
        rotation_counts[cell.rotation] += 1
        assert get_spread(counts, range(len(cells))) <= 1
        assert get_spread(rotation_counts, range(rotation_count)) <= 1


def test_200_enrol_at_once_a_third_go_idle_and_replacements_restore_the_balance(design, advance_clock):
    """Two connections stand for two processes. Those who go idle are concentrated in a few cells."""
    with open_study(design) as study, open_study(design) as other, ThreadPoolExecutor(200) as pool:
        version = read_configuration(study).versions["en"]

        def enrol_concurrently(count):
            tokens = pool.map(
                lambda index: enrolment.enrol_listener([study, other][index % 2], version), range(count)
            )
            return {token: get_cell_id(study, token) for token in list(tokens)}

        cell_ids, rng = enrol_concurrently(200), random.Random(0)
        assert get_spread(Counter(cell_ids.values())) == 1
        idle_tokens = sorted(cell_ids, key=lambda token: cell_ids[token] * rng.random())[:67]
        remaining = {token: cell_id for token, cell_id in cell_ids.items() if token not in idle_tokens}
        assert get_spread(Counter(remaining.values())) > 10
        advance_clock(1800)
        for index, token in enumerate(remaining):  # Half finish, and half stay active.
            answer_trials(study, token, range(1, 7 if index % 2 else 2))
        advance_clock(1801)
        remaining |= enrol_concurrently(67)
        assert len(remaining) == 200 and get_spread(Counter(remaining.values())) == 1

        answer_trials(study, idle_tokens[0], range(1, 7))
        [group_coverage] = coverage.compute_coverage(study, Settings())
        assert (group_coverage.included.total(), group_coverage.active.total()) == (67, 134)


ACTIONS = [
    "enrol",
    "enrol",
    "enrol",
    "finish",
    "answer",
    "withdraw",
    "exclude",
    "restore",
    "wait",
    "change rule",
]


def test_any_history_assigns_a_cell_with_the_fewest_included_or_active_in_the_group(
    template_design, tmp_path_factory, advance_clock
):
    """The oracle tracks each listener in Python."""

    @settings(max_examples=6)
    @given(st.integers())
    def check_history(seed):
        directory = shutil.copytree(template_design, tmp_path_factory.mktemp("history") / "study")
        update_settings(directory, groups=GROUPS)
        rng, people, rules, now = random.Random(seed), [], [], 0

        def is_counted(person):
            is_flagged = rules and person["one_button"] and person["done"] == 6
            is_excluded = is_flagged if person["by_hand"] is None else person["by_hand"]
            return not is_excluded and (person["done"] == 6 or now - person["time"] < 3600)

        with open_study(directory) as study:
            version = read_configuration(study).versions["en"]
            for action in rng.choices(ACTIONS, k=80):
                if action == "enrol" or not people:
                    group = rng.choice(GROUPS)
                    expected = Counter(
                        p["row"].cell_id for p in people if p["row"].group_name == group and is_counted(p)
                    )
                    row = enrolment.find_listener(
                        study, enrolment.enrol_listener(study, version, group=group)
                    ).row
                    assert expected[row.cell_id] == min(expected[cell_id] for cell_id in CELL_IDS)
                    people.append(
                        {
                            "row": row,
                            "done": 0,
                            "time": now,
                            "by_hand": None,
                            "one_button": rng.random() < 0.5,
                        }
                    )
                elif action == "wait":
                    advance_clock(2000)
                    now += 2000
                elif action == "change rule":
                    update_settings(directory, exclude=(rules := [] if rules else ["one_button"]))
                    version = read_configuration(study).versions["en"]
                elif action == "withdraw":
                    withdrawal.withdraw_listener(study, people.pop(rng.randrange(len(people)))["row"].id)
                elif action in ("exclude", "restore"):
                    (person := rng.choice(people))["by_hand"] = action == "exclude"
                    screening.record_decision(
                        study, person["row"].id, excluded=person["by_hand"], reason="Test"
                    )
                else:
                    person = rng.choice(people)
                    for position in range(person["done"] + 1, 7)[: 6 if action == "finish" else 1]:
                        answer_trials(
                            study, person["row"].token, [position], RESPONSES[person["one_button"] :]
                        )
                        person |= {"done": position, "time": now}
                actual = coverage.compute_coverage(study, Settings(exclude=rules, groups=GROUPS))
                assert {each.group: each.included + each.active for each in actual} == {
                    name: Counter(
                        p["row"].cell_id for p in people if p["row"].group_name == name and is_counted(p)
                    )
                    for name in GROUPS
                }

    check_history()


def test_late_checks_release_the_cell_of_a_finished_listener(design):
    update_settings(design, attention_trials=1)
    tokens = [add_listener(design, 6, RESPONSES) for _ in range(3)]
    update_settings(design, exclude=["attention_failed", "knows_language"])
    enrol_listeners(design, 6)
    with open_study(design) as study:
        version = read_configuration(study).versions["en"]
        first, second, _ = (enrolment.find_listener(study, token) for token in tokens)
        answers.store_attention(study, first, 1, "undecided")
        assert get_cell_id(study, enrolment.enrol_listener(study, version)) == first.row.cell_id
        answers.store_questionnaire(study, second, {"corpus_language": "good"})
        assert get_cell_id(study, enrolment.enrol_listener(study, version)) == second.row.cell_id


def test_a_failed_check_releases_the_cell_before_the_end_and_previews_take_none(design):
    update_settings(design, exclude=["headphones_failed"], headphone_check=True)
    enrol_listeners(design, 3, preview=True)
    token, *_ = enrol_listeners(design, 9)
    assert query_database(design, "SELECT count(DISTINCT cell_id) FROM listeners WHERE code NOT NULL") == [
        (9,)
    ]
    with open_study(design) as study:
        listener = enrolment.find_listener(study, token)
        for attempt in (1, 2):
            expected = headphones.get_target_intervals(listener.row.seed, attempt)
            headphones.store_attempt(study, listener, attempt, [interval % 3 + 1 for interval in expected])
        [group_coverage] = coverage.compute_coverage(study, read_configuration(study).settings)
    assert sorted(group_coverage.active) == sorted(set(CELL_IDS) - {listener.row.cell_id})


def test_a_pruned_enrolment_is_restored_with_its_stimuli_and_group(design, monkeypatch):
    update_settings(design, groups=GROUPS, retest=2)
    tokens = enrol_listeners(design, 5, group="control")
    sql = """SELECT code, cell_id, group_name, retest_count, position, clip_id, retest
             FROM trials JOIN listeners ON id = listener_id WHERE code <= 'L0005' ORDER BY code, position"""
    expected = query_database(design, sql)
    update_settings(design, groups=["new", *GROUPS], retest=0)
    with monkeypatch.context() as patch:
        patch.setattr(enrolment, "MAX_EMPTY_ENROLMENTS", 1)
        patch.setattr(enrolment, "PRUNE_INTERVAL", 1)
        enrol_listeners(design, group="new")
    assert query_database(design, sql) == []
    for token in tokens:
        store_answers(design, token, [1], RESPONSES)
    assert query_database(design, sql) == expected and len(expected) == 5 * 8


def test_a_token_reveals_neither_group_nor_cell(design):
    update_settings(design, groups=GROUPS)
    tokens = [token for group in GROUPS for token in enrol_listeners(design, 27, group=group)]
    payloads = [json.loads(base64.urlsafe_b64decode(token.partition(".")[0] + "==")) for token in tokens]
    assert len(set(map(len, tokens))) == 1
    # Three listeners share each group and cell, so a field that depended on those alone would repeat.
    for _nonce, _code, version_id, _time, adult, recruiter, _assignment in payloads:
        assert [version_id, adult, recruiter] == [payloads[0][2], False, None]
    assert len({payload[-1] for payload in payloads}) == len(tokens)


def test_group_keys_are_stable_secret_and_required(design, study):
    update_settings(design, groups=GROUPS)
    with open_study(design) as opened, open_study(study) as other:
        keys = groups.compute_group_keys(opened, GROUPS)
        assert [groups.find_group(opened, ["new", *GROUPS[::-1]], keys[name]) for name in GROUPS] == GROUPS
        assert groups.find_group(opened, [], "any") is None
        for key in (None, "", "implant", "ü", groups.compute_group_keys(other, GROUPS)["implant"]):
            with pytest.raises(RequestError, match="link is incomplete"):
                groups.find_group(opened, GROUPS, key)
    for group in (None, "other"):
        with pytest.raises(RequestError, match="no group"):
            enrol_listeners(design, group=group)
    enrol_listeners(design, preview=True)
    assert query_database(design, "SELECT code, group_name FROM listeners") == [(None, None)]


def list_open_groups(directory):
    with open_study(directory) as study:
        study_settings = read_configuration(study).settings
        return [name for name in (*GROUPS, None) if enrolment.is_enrolment_open(study, study_settings, name)]


def test_a_target_of_listeners_applies_to_each_group(design):
    add_listener(design, 6, RESPONSES)  # Belongs to no group.
    update_settings(design, groups=GROUPS, target=1)
    assert list_open_groups(design) == [*GROUPS, None]
    for _ in range(2):
        add_listener(design, 6, RESPONSES, group="implant")
    assert list_open_groups(design) == ["control", None]
    add_listener(design, 6, RESPONSES, group="control")
    assert list_open_groups(design) == []


def test_a_target_of_answers_counts_included_first_hearings_of_each_stimulus(design):
    update_settings(design, groups=GROUPS, target=1, target_unit="answers_per_stimulus", retest=3)
    for _ in range(8):
        add_listener(design, 9, RESPONSES, group="implant")
    [token] = enrol_listeners(design, group="implant")
    [(retest_position,)] = query_database(
        design, "SELECT max(position) FROM trials WHERE listener_id = 9 AND retest"
    )
    store_answers(design, token, sorted(set(range(2, 10)) - {retest_position}), RESPONSES)
    assert list_open_groups(design) == [*GROUPS, None]
    store_answers(design, token, [1, retest_position], [None])
    assert list_open_groups(design) == [*GROUPS, None]  # All cells are filled, but one stimulus was skipped.
    store_answers(design, token, [1], RESPONSES)
    assert list_open_groups(design) == ["control", None]


def test_coverage_equals_a_count_of_the_trials(design):
    update_settings(design, retest=2)
    for index in range(11):
        add_listener(design, 8, [*RESPONSES, "fear", None if index % 2 else "anger"])
    add_listener(design, 3, RESPONSES)
    with open_study(design) as study:
        [group_coverage] = coverage.compute_coverage(study, Settings())
        included_ids = study.db.fetch_rows(screening.select_included_ids(Settings()))
    assert sorted(included_ids) == [(number,) for number in range(1, 12)]
    sql = """SELECT {}, count(*) FROM trials JOIN clips ON clips.id = clip_id
             JOIN listeners ON listeners.id = listener_id JOIN cells ON cells.id = cell_id
             WHERE listener_id <= 11 AND response NOT NULL AND NOT retest GROUP BY 1"""
    assert Counter(group_coverage.answers) == Counter(dict(query_database(design, sql.format("clip_id"))))
    lists, conditions = group_coverage.summarise_lists(), group_coverage.summarise_conditions()
    for column, summaries in (("list_number", lists), ("condition", conditions)):
        actual = {key: summary.answer_count for key, summary in summaries.items()}
        assert actual == dict(query_database(design, sql.format(column)))
        assert {summary.stimulus_count for summary in summaries.values()} == {18}
    assert [sum(s.included for s in lists.values()), sum(s.active for s in lists.values())] == [11, 1]
    assert {(summary.included, summary.active) for summary in conditions.values()} == {(11, 1)}
