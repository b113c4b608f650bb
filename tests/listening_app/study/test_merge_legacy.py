"""Merging copies in format 0001, where a withdrawal left only a code and a date."""

import itertools
import random
import shutil

import pytest

from listening_app.errors import StudyError
from listening_app.study.merging import merge_studies
from tests.listening_app.study.helpers import dump_database, load_stored_study
from tests.studies import query_database
from tests.support import run_earbench

DAY = "2027-01-06"
clock = itertools.count()


@pytest.fixture
def study(tmp_path):
    """A study of format 0001 in which nobody has enrolled."""
    directory = load_stored_study("0001", tmp_path / "study")
    for table in ("trials", "attention_trials", "headphone_checks", "decisions", "listeners", "withdrawals"):
        query_database(directory, f"DELETE FROM {table}")
    query_database(directory, "UPDATE study SET enrolled = 0")
    return directory


def copy_study(study, name):
    return shutil.copytree(study, study.with_name(name))


def enrol_listeners(study, *tokens):
    """Write what release 0.1.0 writes for a listener who answers every clip."""
    for token in tokens:
        [(number,)] = query_database(study, "UPDATE study SET enrolled = enrolled + 1 RETURNING enrolled")
        time = f"{DAY}T10:00:{next(clock) / 1000:06.3f}Z"
        [(listener_id,)] = query_database(
            study,
            "INSERT INTO listeners (code, token, version_id, consented_at, adult, seed, choices) "
            "SELECT ?, ?, id, ?, 1, 0, '[]' FROM versions RETURNING id",
            *(f"L{number:04d}", token, time),
        )
        query_database(
            study,
            "INSERT INTO trials (listener_id, position, clip_id, response, skipped, answered_at) "
            "SELECT ?, id, id, 'fear', 0, ? FROM clips WHERE role = 'test'",
            *(listener_id, time),
        )


def withdraw_listener(study, token):
    sql = "DELETE FROM listeners WHERE token = ? RETURNING id, code"
    [(listener_id, code)] = query_database(study, sql, token)
    query_database(study, "DELETE FROM trials WHERE listener_id = ?", listener_id)
    query_database(study, "INSERT INTO withdrawals VALUES (?, ?, 1)", code, DAY)


def read_state(study):
    """Return the sorted tokens and the number of withdrawals."""
    tokens = sorted(token for (token,) in query_database(study, "SELECT token FROM listeners"))
    return tokens, len(query_database(study, "SELECT * FROM withdrawals"))


def assert_merges_to(study, others, expected):
    for _ in range(2):
        merge_studies(study, others)
        assert read_state(study) == expected


def test_equal_codes_in_copies_made_before_enrolment_are_different_people(study):
    room = copy_study(study, "room")
    enrol_listeners(study, "a1")
    enrol_listeners(room, "b1", "b2")
    enrol_listeners(study, "a2", "a3")
    enrol_listeners(room, "b3")
    withdraw_listener(study, "a2")
    withdraw_listener(room, "b3")
    before = dump_database(room)
    assert_merges_to(study, [room], (["a1", "a3", "b1", "b2"], 2))
    assert dump_database(room) == before


def test_withdrawals_of_listeners_in_both_copies_apply_in_both_directions(study):
    enrol_listeners(study, "s1", "s2", "s3", "s4")
    withdraw_listener(study, "s1")
    room = copy_study(study, "room")
    withdraw_listener(study, "s2")
    withdraw_listener(room, "s3")
    assert_merges_to(study, [room], (["s4"], 3))


def test_withdrawal_after_a_merge_erases_the_listener_of_that_copy(study):
    room2, room3 = copy_study(study, "room2"), copy_study(study, "room3")
    for directory, prefix in ((study, "a"), (room2, "b"), (room3, "c")):
        enrol_listeners(directory, f"{prefix}1", f"{prefix}2")
    merge_studies(study, [room2, room3])
    withdraw_listener(room2, "b2")
    enrol_listeners(room2, "b3")
    assert_merges_to(study, [room2], (["a1", "a2", "b1", "b3", "c1", "c2"], 1))


def test_withdrawal_applies_to_an_older_snapshot_through_a_chain(study):
    hub, room = copy_study(study, "hub"), copy_study(study, "room")
    enrol_listeners(room, "b1", "b2")
    stale_room = copy_study(room, "stale")
    withdraw_listener(room, "b1")
    merge_studies(hub, [room])
    assert_merges_to(study, [hub, stale_room], (["b2"], 1))


@pytest.mark.parametrize(("option", "expected"), [("--erase", []), ("--keep", ["unknown"])])
def test_undecidable_withdrawal_is_refused_until_resolved(study, option, expected):
    room = copy_study(study, "room")
    enrol_listeners(study, "withdrawn")
    enrol_listeners(room, "unknown")
    withdraw_listener(study, "withdrawn")
    assert f"{option} {room}:L0001" in run_earbench("merge", study, room, status=2).stderr
    assert read_state(study) == ([], 1)
    run_earbench("merge", study, room, option, f"{room}:L0001")
    assert_merges_to(study, [room], (expected, 1))


@pytest.mark.parametrize("seed", range(15))
def test_random_history_ends_with_exactly_the_people_who_did_not_withdraw(study, seed):
    rng, copies, present, withdrawn = random.Random(seed), [study], set(), set()
    for step in range(14):
        directory = rng.choice(copies)
        tokens = read_state(directory)[0]
        if len(copies) < 3 and rng.random() < 0.3:
            copies.append(copy_study(directory, f"room{step}"))
        elif tokens and rng.random() < 0.35:
            withdrawn.add(token := rng.choice(tokens))
            withdraw_listener(directory, token)
        else:
            present.add(token := f"token{step}")
            enrol_listeners(directory, token)
    for other in copies[1:]:
        options = {"erase": [], "keep": []}
        while True:
            try:
                merge_studies(study, [other], **options)
                break
            except StudyError as error:  # Answer as an experimenter who knows who withdrew.
                directory, _, code = (label := error.parameters["erase"]).rpartition(":")
                sql = "SELECT token FROM listeners WHERE code = ?"
                [(token,)] = query_database(study.parent / directory, sql, code)
                options["erase" if token in withdrawn else "keep"].append(label)
    assert read_state(study)[0] == sorted(present - withdrawn)
