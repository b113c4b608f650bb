"""Merging copies of a study in the current format."""

import re
import shlex
import shutil

import pytest

from listening_app.errors import StudyError
from listening_app.storage.study_directory import open_study
from listening_app.study import answers, enrolment, headphones, screening, withdrawal
from listening_app.study.errors import RequestError
from listening_app.study.merging import merge_studies
from listening_app.study.recruiters import Recruiter
from listening_app.workflows.export import export_study
from listening_app.workflows.importing import import_judgements
from tests.listening_app.study.helpers import (
    add_listener,
    dump_database,
    enrol_listeners,
    store_answers,
    withdraw_listener,
)
from tests.studies import query_database, read_csv, read_export, update_settings
from tests.support import ROOT, run_earbench


def copy_study(study, name):
    return shutil.copytree(study, study.with_name(name))


def merge_copies(study, *others, **options):
    """Merge, and return (code in the copy, code in the study, outcome) for each listener."""
    return [
        (row.source_code, row.code, row.outcome) for row in merge_studies(study, others, **options).listeners
    ]


def list_tokens(study):
    return [token for (token,) in query_database(study, "SELECT token FROM listeners ORDER BY id")]


def list_rater_names(study):
    return [name for (name,) in query_database(study, "SELECT name FROM raters ORDER BY name")]


def count_withdrawals(study):
    return len(query_database(study, "SELECT * FROM withdrawals"))


def read_listener_export(study, code):
    """Return the rows of listener `code` in each exported file, without the columns that a merge changes."""
    export = read_export(study, recruiter_ids=True)
    return [
        [row | {"rater": "", "merged_from": ""} for row in export[name] if row["rater"] == code]
        for name in ("judgements", "raters", "recruiter_ids")
    ]


def store_other_inputs(study, token, reason):
    """Store a questionnaire, a headphone check, an attention trial and an exclusion."""
    with open_study(study) as opened:
        listener = enrolment.find_listener(opened, token)
        answers.store_questionnaire(opened, listener, {"age": "30", "first_language": "Zzyzxian"})
        headphones.store_attempt(opened, listener, 1, headphones.get_target_intervals(listener.row.seed, 1))
        answers.store_attention(opened, listener, 1, "undecided")
        screening.record_decision(opened, listener.row.id, excluded=True, reason=reason)


def import_export(study, room, name):
    """Combine two copies by export and import, as the manual of release 0.1.0 describes."""
    export_study(room, room.with_name(f"{room.name}-export"))
    import_judgements(
        study, room.with_name(f"{room.name}-export") / "judgements.csv", kind="listener", name=name
    )


def test_listener_arrives_whole_and_the_copy_is_unchanged(study):
    room = copy_study(study, "room")
    update_settings(room, headphone_check=True, attention_trials=1, title="Another consent version")
    add_listener(study)
    enrol_listeners(room, preview=True)
    token = add_listener(room, responses=["fear", None, "anger"], recruiter=Recruiter(PROLIFIC_PID="5f00"))
    store_other_inputs(room, token, "Pilot")
    room_before, own_before = dump_database(room), read_listener_export(study, "L0001")[0]

    assert merge_copies(study, room) == [("L0001", "L0002", "added")]
    assert dump_database(room) == room_before
    expected = read_listener_export(room, "L0001")
    assert [len(rows) for rows in expected] == [47, 1, 1]
    assert read_listener_export(study, "L0002") == expected
    assert read_listener_export(study, "L0001")[0] == own_before
    assert query_database(study, "SELECT merged_from FROM listeners") == [(None,), ("room:L0001",)]

    merged = dump_database(study)
    assert merge_copies(study, room, room) == [("L0001", "L0002", "unchanged")] * 2
    assert dump_database(study) == merged


def test_repeated_merge_adds_later_answers(study):
    update_settings(study, headphone_check=True, attention_trials=1)
    room = copy_study(study, "room")
    token = add_listener(room, 3, ["fear", None])
    merge_copies(study, room)
    store_answers(room, token, [2, *range(4, 70)])
    store_answers(room, token, [70], [None])
    store_other_inputs(room, token, "Pilot")
    assert merge_copies(study, room) == [("L0001", "L0001", "updated")]
    assert read_listener_export(study, "L0001") == read_listener_export(room, "L0001")
    assert merge_copies(study, room) == [("L0001", "L0001", "unchanged")]


def test_listener_in_both_copies_counts_once_with_the_latest_decision(study):
    token = add_listener(study, 2)
    room = copy_study(study, "room")
    store_answers(room, token, range(3, 71), ["anger"])
    store_answers(study, token, [3], ["fear"])
    for directory, excluded in ((room, True), (study, False)):
        with open_study(directory) as opened:
            screening.record_decision(opened, 1, excluded=excluded, reason=directory.name)
    [note] = merge_studies(study, [room]).notes
    assert "L0001 answered 1 trials differently" in note
    responses = query_database(study, "SELECT response FROM trials WHERE position IN (3, 4)")
    assert responses == [("fear",), ("anger",)]
    assert query_database(study, "SELECT reason FROM decisions ORDER BY id") == [("room",), ("study",)]
    assert [(row["answered"], row["included"]) for row in read_export(study)["raters"]] == [("70", "true")]


def test_listener_erased_in_the_study_does_not_return(study):
    room = copy_study(study, "room")
    token = add_listener(room, 5)
    merge_copies(study, room)
    withdraw_listener(study, token)
    assert merge_copies(study, room) == [("L0001", "L0001", "withdrawn")]
    assert (list_tokens(study), list_tokens(room), count_withdrawals(study)) == ([], [token], 1)


def test_withdrawal_travels_through_a_chain_and_leaves_no_trace(study, tmp_path):
    hub, room, newcomer = (copy_study(study, name) for name in ("hub", "room", "newcomer"))
    remaining = add_listener(hub, 5)
    token = add_listener(room, 5, recruiter=Recruiter(PROLIFIC_PID="5f00dead5f00beef"))
    stale_room = copy_study(room, "stale")
    merge_copies(hub, room)
    merge_copies(study, hub)
    export_study(study, tmp_path / "export")
    withdraw_listener(room, token)

    assert merge_copies(hub, room) == [("L0001", "L0002", "erased")]
    for directory in (study, newcomer):
        merge_copies(directory, hub, stale_room, room)
        assert (list_tokens(directory), count_withdrawals(directory)) == ([remaining], 1)
        with pytest.raises(RequestError, match="no listener"):
            store_answers(directory, token, [6])
    content = b"".join(path.read_bytes() for path in study.glob("study.sqlite*"))
    assert b"5f00dead5f00beef" not in content and token.encode() not in content
    assert query_database(study, "SELECT outdated FROM copies") == [(1,)]


def test_same_recruiter_id_on_two_computers_keeps_both_listeners(study):
    room = copy_study(study, "room")
    for directory in (study, room):
        add_listener(directory, 1, recruiter=Recruiter(survey_code="007"))
    assert merge_studies(study, [room]).notes[0].startswith("L0002 and L0001 have the same recruiter_id")
    assert [row["survey_code"] for row in read_export(study, recruiter_ids=True)["recruiter_ids"]] == [
        "007"
    ] * 2


@pytest.mark.parametrize(
    ("corrupt_copy", "message"),
    [
        (lambda room: query_database(room, "UPDATE study SET id = 'other'"), "is a different study"),
        (
            lambda room: query_database(room, "UPDATE alembic_version SET version_num = '9000'"),
            "newer earbench",
        ),
        (lambda room: (room / "study.sqlite").unlink(), "is not a study"),
        (lambda room: (room / "study.sqlite").write_bytes(b"not a database" * 100), "bad failed"),
        (
            lambda room: (update_settings(room, cant_decide=False), add_listener(room, 1)),
            "different cant_decide",
        ),
    ],
)
def test_one_invalid_copy_refuses_the_whole_merge(study, corrupt_copy, message):
    good, bad = copy_study(study, "good"), copy_study(study, "bad")
    add_listener(good, 1)
    corrupt_copy(bad)
    before = dump_database(study)
    with pytest.raises(StudyError, match=message):
        merge_copies(study, good, bad)
    assert dump_database(study) == before


def test_study_is_not_merged_into_itself(study):
    assert "is the study itself" in run_earbench("merge", study, study, status=2).stderr


def test_imported_listeners_are_replaced_and_their_withdrawals_apply(study):
    room, unrelated = copy_study(study, "b"), copy_study(study, "c")
    first = add_listener(room, 2)
    import_export(study, room, "room2")
    store_answers(room, first, range(3, 71))
    add_listener(room, 3)
    leaver = add_listener(room)
    import_export(study, room, "room2")
    for _ in range(3):
        add_listener(unrelated, 10)
    import_export(study, unrelated, "room3")
    unrelated_names = ["room3:L0001", "room3:L0002", "room3:L0003"]
    assert list_rater_names(study) == ["room2", "room2:L0001", "room2:L0002", "room2:L0003", *unrelated_names]
    withdraw_listener(room, leaver)
    merge_copies(study, room)
    assert list_rater_names(study) == unrelated_names
    assert (list_tokens(study), count_withdrawals(study)) == (list_tokens(room), 1)


def test_listener_inherits_the_exclusion_of_the_imported_rater(study):
    room = copy_study(study, "room")
    add_listener(room)
    import_export(study, room, "room2")
    run_earbench("raters", "exclude", study, "room2", "--reason", "Phone rang")
    merge_copies(study, room)
    [row] = read_export(study)["raters"]
    assert (row["rater"], row["exclusion"]) == ("L0001", "by hand")
    assert "Phone rang" in row["exclusion_notes"]


def test_erased_import_does_not_return_but_an_erased_duplicate_is_no_withdrawal(study):
    room = copy_study(study, "room")
    first = add_listener(room, 10)
    import_export(study, room, "room2")
    add_listener(room, 10)
    import_export(study, room, "room2")
    with open_study(study) as opened, opened.db.begin_write() as connection:
        for name in ("room2", "room2:L0002"):
            withdrawal.erase_imported_rater(connection, name)
    for _ in range(2):
        merge_copies(study, room)
        assert (list_tokens(study), list_rater_names(study)) == ([first], [])


@pytest.mark.parametrize(("option", "expected"), [("erase", []), ("keep", ["east"])])
def test_import_of_unknown_origin_needs_a_resolution(study, option, expected):
    room = copy_study(study, "room")
    token = add_listener(room, 10)
    import_export(study, room, "east")
    withdraw_listener(room, token)
    with pytest.raises(StudyError, match="east may be the same person as L0001"):
        merge_copies(study, room)
    merge_copies(study, room, **{option: [f"{study}:east"]})
    merge_copies(study, room)
    assert list_rater_names(study) == expected


def test_commands_in_the_manual(tone_corpus, tmp_path, serve):
    manual = (ROOT / "docs" / "lab-computer.md").read_text(encoding="utf-8")
    substitutions = {"emodb": [tone_corpus], "label": ["label", "--system", "mfcc-knn"]}
    outputs = []
    for line in re.findall(r"^earbench (.*)$", manual, re.MULTILINE):
        arguments = [new for word in shlex.split(line) for new in substitutions.get(word, [word])]
        if arguments[0] == "serve":
            rooms = [copy_study(tmp_path / "study", f"room{number}-study") for number in (2, 3)]
            server = serve(tmp_path / arguments[1])
            server.complete_test(server.enrol_listener())
            for room in rooms:
                add_listener(room)
        else:
            outputs.append(run_earbench(*arguments, cwd=tmp_path).stdout)
    assert re.search(r"^```\n(room2.*?)```", manual, re.MULTILINE | re.DOTALL)[1] in outputs
    rows = read_csv(tmp_path / "data" / "raters.csv")
    assert [(row["rater"], row["answered"]) for row in rows] == [
        (name, "70") for name in ("L0001", "L0002", "L0003", "mfcc-knn")
    ]
