"""Pruning and restoring empty enrolments, and the reasons for closing enrolment."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from listening_app.settings.model import Settings
from listening_app.storage.study_directory import open_study
from listening_app.study import answers, enrolment, headphones, screening, tokens
from listening_app.study.errors import RequestError
from listening_app.study.recruiters import Recruiter
from listening_app.study.versions import read_configuration
from tests.listening_app.study.helpers import (
    add_listener,
    enrol_listeners,
    load_stored_study,
    store_answers,
    withdraw_listener,
)
from tests.studies import list_trial_clips, query_database, read_export, update_settings

RECRUITER = Recruiter(PROLIFIC_PID="5f00", STUDY_ID="6a", SESSION_ID="7ü")


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(enrolment, "MAX_LISTENERS", 5)
    monkeypatch.setattr(enrolment, "MAX_EMPTY_ENROLMENTS", 2)
    monkeypatch.setattr(enrolment, "PRUNE_INTERVAL", 1)


def list_codes(study):
    return [code for (code,) in query_database(study, "SELECT code FROM listeners ORDER BY code")]


def get_closure_reason(study, **settings):
    with open_study(study) as opened:
        return enrolment.get_closure_reason(opened, Settings(**settings))


def test_empty_enrolments_neither_close_the_study_nor_grow_the_file(study):
    enrol_listeners(study, 20)
    initial_size = (study / "study.sqlite").stat().st_size
    enrol_listeners(study, 200)
    assert get_closure_reason(study) is None
    assert list_codes(study) == ["L0219", "L0220"]
    assert (study / "study.sqlite").stat().st_size < initial_size + 20_000  # Unpruned, they take 400 kB.
    assert query_database(study, "SELECT enrolled, pruned FROM study") == [(220, 218)]


def test_pruned_token_stores_offline_answers_for_the_clips_that_were_played(study, serve):
    update_settings(study, attention_trials=2, headphone_check=True)
    server = serve(study)
    listener = server.enrol_listener(recruiter=RECRUITER.model_dump(), adult=True)
    path = f"api/listeners/{listener['token']}"
    played_clips, before = list_trial_clips(study, "L0001"), read_export(study, recruiter_ids=True)
    update_settings(study, attention_trials=0, title="Edited meanwhile")
    enrol_listeners(study, 2)
    assert "L0001" not in list_codes(study)

    assert server.submit_answer(listener, 3, "fear") == 200
    after = read_export(study, recruiter_ids=True)
    assert [(row["rater"], row["clip"]) for row in after["judgements"]] == [("L0001", played_clips[2])]
    assert after["raters"][-1] == before["raters"][0] | {"answered": "1"}
    assert after["recruiter_ids"] == before["recruiter_ids"] != []
    listener["trials"][2]["answered"] = True
    assert server.send_request("GET", path) == (200, listener)
    assert query_database(study, "SELECT enrolled, pruned FROM study") == [(3, 0)]


def test_concurrent_answers_survive_pruning(study):
    pruned_tokens = enrol_listeners(study, 12)
    with open_study(study) as opened, ThreadPoolExecutor(8) as pool:
        answer = answers.Answer(response="fear")
        futures = [
            pool.submit(answers.store_answer, opened, token, position, answer)
            for position in (1, 2, 3)
            for token in pruned_tokens
        ]
        assert [future.exception() for future in futures] == [None] * 36
    assert query_database(study, "SELECT count(*) FROM trials WHERE response = 'fear'") == [(36,)]
    assert list_codes(study) == [f"L{number:04d}" for number in range(1, 13)]


def test_any_stored_input_prevents_pruning_even_if_pruned_after_the_lookup(study):
    update_settings(study, attention_trials=1, headphone_check=True)
    with open_study(study) as opened:
        version = read_configuration(opened).versions["en"]

        def enrol_listener():
            return enrolment.find_listener(opened, enrolment.enrol_listener(opened, version))

        first, second, *_ = (enrol_listener() for _ in range(4))
        assert list_codes(study) == ["L0003", "L0004"]
        answers.store_questionnaire(opened, first, {"age": "30"})
        answers.store_attention(opened, second, 1, "fear")
        headphones.store_attempt(opened, enrol_listener(), 1, [1] * 6)
        screening.record_decision(opened, enrol_listener().row.id, excluded=True, reason="Pilot")
        answers.store_answer(opened, enrol_listener().token, 1, answers.Answer(skipped=True))
        answers.store_questionnaire(opened, enrol_listener(), {})
    enrol_listeners(study, 2)
    assert list_codes(study) == ["L0001", "L0002", "L0005", "L0006", "L0007", "L0009", "L0010"]


def test_withdrawn_forged_and_preview_tokens_are_not_restored(study):
    [withdrawn] = enrol_listeners(study, recruiter=RECRUITER)
    [limited] = enrol_listeners(study, recruiter=RECRUITER)
    pruned, *_ = enrol_listeners(study, 3)
    withdraw_listener(study, withdrawn)
    [preview] = enrol_listeners(study, preview=True)
    withdraw_listener(study, preview)
    foreign = tokens.issue_credentials(
        tokens.Claims("L0002", "version", "2027", True, None), "other key"
    ).token
    altered = pruned.partition(".")[0] + "." + withdrawn.partition(".")[2]
    for token in (withdrawn, limited, preview, foreign, altered, "ü.ü", ""):
        with pytest.raises(RequestError, match="no listener"):
            store_answers(study, token, [1])
    store_answers(study, pruned, [1])


def test_limited_token_restores_the_enrolment_and_stays_limited(study):
    [token] = enrol_listeners(study, recruiter=RECRUITER)
    [limited_token] = enrol_listeners(study, recruiter=RECRUITER)
    enrol_listeners(study, 2)
    with open_study(study) as opened:
        listener = enrolment.find_listener(opened, limited_token)
    assert (listener.limited, listener.row.token, listener.row.recruiter_id) == (True, token, "prolific:5f00")


def test_recruiter_id_that_enrolled_again_after_pruning_keeps_both_tokens(study):
    [first] = enrol_listeners(study, recruiter=RECRUITER)
    enrol_listeners(study, 2)
    add_listener(study, 1, recruiter=RECRUITER)
    store_answers(study, first, [1])
    rows = read_export(study, recruiter_ids=True)["recruiter_ids"]
    assert [(row["rater"], row["prolific_pid"]) for row in rows] == [("L0004", "5f00"), ("L0001", "5f00")]


def test_token_issued_after_a_restored_backup_gets_an_unused_code(study, tmp_path):
    add_listener(study, 1)
    restored = shutil.copytree(study, tmp_path / "restored")
    [token] = enrol_listeners(study)
    add_listener(restored, 1)
    store_answers(restored, token, [1])
    assert list_trial_clips(restored, "L0003") == list_trial_clips(study, "L0002")


def test_unsigned_token_of_format_0001_is_never_pruned(tmp_path):
    study = load_stored_study("0001", tmp_path / "study")
    query_database(study, "UPDATE trials SET response = NULL, answered_at = NULL WHERE listener_id = 2")
    enrol_listeners(study, 4)
    assert list_codes(study) == ["L0001", "L0002", "L0006", "L0007"]


def test_issued_token_keeps_its_meaning(tmp_path):
    """Tokens outlive upgrades of earbench and Python, so these literals must never change."""
    study = load_stored_study("0001", tmp_path / "study")
    read_export(study)
    query_database(study, "UPDATE study SET token_key = 'key'")
    payload = "WyI4SmUtT1Z5dkRVNHJhS2g2IiwiTDAwMDQiLCIzNDhkMjZlN2JjMT"
    payload += "EiLCIyMDI3LTAxLTA4VDA2OjAwOjAwLjAwMFoiLHRydWUsbnVsbF0"
    store_answers(study, f"{payload}.Z7UTPDmcUybZ3UZtVs7NvMLt", [1], ["fear"])
    assert query_database(study, "SELECT seed, choices FROM listeners WHERE id = 4") == [
        (212934167339966, '["anger", "fear", "undecided"]')
    ]
    assert list_trial_clips(study, "L0004") == ["s2_anger_1", "s1_fear_1", "s3_anger_1", "s2_fear_1"]
    assert query_database(study, "SELECT after, press FROM attention_trials WHERE listener_id = 4") == [
        (1, "anger")
    ]


def test_limit_counts_listeners_with_data_and_issued_tokens_can_finish(study):
    [late_token] = enrol_listeners(study)
    started_tokens = [add_listener(study, 1) for _ in range(4)]
    assert get_closure_reason(study) is None
    add_listener(study, 1)
    assert get_closure_reason(study) == "limit_reached"
    withdraw_listener(study, started_tokens[0])
    assert get_closure_reason(study) is None
    add_listener(study, 1)
    store_answers(study, late_token, range(1, 71))
    assert get_closure_reason(study, target=1) == "target_reached"
    query_database(study, "UPDATE study SET enrolment_open = 0")
    assert get_closure_reason(study, target=1) == "switched_off"


def test_target_check_reads_no_trial_and_an_answer_is_one_statement(study):
    add_listener(study)
    [token] = enrol_listeners(study)
    statements = []

    def record_statement(_connection, _cursor, statement, *_):
        statements.append(statement)

    with open_study(study) as opened:
        sa.event.listen(sa.Engine, "before_cursor_execute", record_statement)
        try:
            answers.store_answer(opened, token, 1, answers.Answer(response="fear"))
            assert len([sql for sql in statements if sql.startswith(("SELECT", "UPDATE", "INSERT"))]) == 1
            statements.clear()
            assert enrolment.get_closure_reason(opened, Settings(target=1)) == "target_reached"
        finally:
            sa.event.remove(sa.Engine, "before_cursor_execute", record_statement)
    assert statements and not [sql for sql in statements if " trials" in sql]
