"""Flags, exclusions, the headphone check and recruiter ids, through the HTTP interface."""

import io

import numpy as np
import pytest
import requests
import soundfile

from listening_app.storage.study_directory import open_study
from listening_app.study import screening
from tests.listening_app.study.helpers import add_listener, enrol_listeners, store_answers
from tests.studies import query_database, read_export, update_settings

SONA_URL = "https://example.org/webstudy_credit.aspx?experiment_id=12&credit_token=abc&survey_code="


def put_json(server, listener, path, body):
    status, response = server.send_request("PUT", f"api/listeners/{listener['token']}/{path}", body)
    assert status == 200, response
    return response


def find_inverted_bands(server, trial):
    """Yield the frequencies in Hz at which the channels are in antiphase, for each of a trial's noises."""
    frames, rate = soundfile.read(io.BytesIO(requests.get(server.url + trial["audio"][1:]).content))
    for start in (0, 2 * rate, 4 * rate):
        left, right = np.fft.rfft(frames[start : start + rate].T)
        yield np.flatnonzero((left * right.conj()).real < 0)


def take_headphone_check(server, listener, *, error_count):
    check = server.send_request("GET", f"api/listeners/{listener['token']}")[1]["headphones"]
    targets = [int(np.argmax([*map(len, find_inverted_bands(server, trial))])) for trial in check["trials"]]
    answers = [(noise + (number < error_count)) % 3 + 1 for number, noise in enumerate(targets)]
    return put_json(server, listener, f"headphones/{check['attempt']}", {"answers": answers})["passed"]


def test_one_noise_in_three_has_the_huggins_band_in_antiphase(study, serve):
    update_settings(study, headphone_check=True)
    server = serve(study)
    trials = server.enrol_listener()["headphones"]["trials"]
    assert len(trials) == 6
    for trial in trials:
        *distractors, target = sorted(find_inverted_bands(server, trial), key=len)
        assert [len(band) for band in distractors] == [0, 0]
        assert np.isin(np.arange(564, 637), target).mean() > 0.9  # The fades blur the weakest bins.
        assert np.isin(target, np.arange(564, 637)).mean() > 0.9


def test_headphone_check_needs_six_correct_in_two_attempts_and_never_blocks(study, serve):
    update_settings(study, headphone_check=True)
    server = serve(study)
    for error_counts in ([0], [1, 0], [1, 1]):
        listener = server.enrol_listener()
        assert [take_headphone_check(server, listener, error_count=n) for n in error_counts] == [
            n == 0 for n in error_counts
        ]
        assert server.complete_test(listener)["headphones"] is None
    assert [
        (row["headphones_passed"], row["flags"], row["included"]) for row in read_export(study)["raters"]
    ] == [
        ("true", "", "true"),
        ("true", "", "true"),
        ("false", "headphones_failed", "true"),
    ]


def test_flags_exclude_only_if_listed_in_exclude(study, serve):
    update_settings(study, attention_trials=1)
    server = serve(study)
    attentive, speaker, one_button, inattentive, seven_skips, eight_skips = (
        server.enrol_listener() for _ in range(6)
    )
    put_json(server, attentive, "attention/1", {"response": attentive["attention"][0]["press"]})
    put_json(server, attentive, "questionnaire", {"answers": {"corpus_language": "none"}})
    put_json(server, speaker, "questionnaire", {"answers": {"corpus_language": "little"}})
    put_json(server, inattentive, "attention/1", {"response": "undecided"})
    put_json(server, inattentive, "attention/1", {"response": inattentive["attention"][0]["press"]})
    for listener, skips in ((seven_skips, 7), (eight_skips, 8)):
        for _ in range(skips):
            put_json(server, listener, f"trials/{listener['trials'].pop()['position']}", {"skipped": True})
    server.complete_test(one_button, ["fear"])
    for listener in (attentive, speaker, inattentive, seven_skips, eight_skips):
        server.complete_test(listener)
    server.submit_answer(server.enrol_listener(), 1, "fear")

    def read_column(name):
        return [row[name] for row in read_export(study)["raters"]]

    assert read_column("flags") == [
        "",
        "knows_language",
        "one_button",
        "attention_failed",
        "",
        "many_skipped",
        "",
    ]
    assert read_column("exclusion") == [""] * 6 + ["unfinished"]
    update_settings(
        study, exclude=["knows_language", "one_button", "many_skipped"], knows_language_from="good"
    )
    assert read_column("exclusion") == ["", "", "rule", "", "", "rule", "unfinished"]
    assert len(read_export(study)["judgements"]) == 6 * 70 - 15 + 1


def is_open(server):
    return server.send_request("GET", "api/study")[1]["open"]


def test_listeners_who_skip_most_clips_are_excluded_and_do_not_fill_the_target(study, serve):
    update_settings(study, target=1)
    server = serve(study)
    for skip_count in (70, 36, 35):
        assert is_open(server)
        store_answers(study, add_listener(study, 70 - skip_count), range(71 - skip_count, 71), [None])
    assert not is_open(server)

    def read_exclusions():
        return [row["exclusion"] for row in read_export(study)["raters"]]

    assert read_exclusions() == ["too few answers", "too few answers", ""]
    update_settings(study, max_skipped=1.0)
    assert read_exclusions() == ["too few answers", "", ""]
    update_settings(study, max_skipped=0.1)
    with open_study(study) as opened:
        for listener_id in (1, 2):
            screening.record_decision(opened, listener_id, excluded=False, reason="Restored")
    assert read_exclusions() == ["too few answers", "", ""]


def test_question_that_a_rule_needs_is_required_of_later_listeners_only(study, serve):
    add_listener(study)
    update_settings(study, exclude=["knows_language"], target=2)
    server = serve(study)
    listener = server.enrol_listener()
    path = f"api/listeners/{listener['token']}/questionnaire"
    for answers in ({"age": "30"}, {"corpus_language": " "}):
        assert server.send_request("PUT", path, {"answers": answers})[0] == 400
    assert server.complete_test(listener)["questionnaire_done"] is False

    def read_screening():
        return [(row["answered"], row["flags"], row["exclusion"]) for row in read_export(study)["raters"]]

    assert read_screening() == [("70", "", ""), ("70", "language_unanswered", "rule")]
    assert is_open(server)
    put_json(server, listener, "questionnaire", {"answers": {"corpus_language": "none"}})
    assert read_screening() == [("70", "", "")] * 2
    assert not is_open(server)


@pytest.mark.parametrize("seed", range(3))
def test_progress_equals_an_aggregate_of_the_trials(study, seed):
    rng = np.random.default_rng(seed)
    for token in enrol_listeners(study, 3):
        positions = rng.permutation(70)[: rng.integers(1, 30)] + 1
        store_answers(study, token, rng.choice(positions, 20).tolist(), [None])
        store_answers(study, token, positions[::2].tolist(), rng.choice(["anger", "fear"], 3).tolist())
    assert query_database(study, "SELECT * FROM progress") == query_database(
        study,
        "SELECT listener_id, count(response), count(answered_at), max(answered_at), min(response), "
        "max(response) FROM trials GROUP BY listener_id",
    )


def test_limited_token_resumes_but_cannot_read_answers_or_withdraw(study, serve):
    update_settings(study, show_results=True, completion_url="https://example.org/complete?cc=C0DE")
    server = serve(study)
    recruiter = {"PROLIFIC_PID": "5f00", "STUDY_ID": "6a", "SESSION_ID": "7b"}
    owner = server.enrol_listener(recruiter=recruiter)
    assert server.submit_answer(owner, 1, "fear") == 200
    limited = server.enrol_listener(recruiter=recruiter)
    assert limited["code"] == owner["code"] and owner["token"] not in str(limited)
    assert [server.submit_answer(limited, 1, guess) for guess in ("fear", "anger")] == [409, 409]
    del limited["trials"][0]
    assert server.complete_test(limited)["completion"]["url"] == "https://example.org/complete?cc=C0DE"
    assert server.send_request("GET", f"api/listeners/{limited['token']}/results")[0] == 403
    assert server.send_request("DELETE", f"api/listeners/{limited['token']}")[0] == 403
    assert server.send_request("GET", f"api/listeners/{owner['token']}/results")[1]["n"] == 70


def test_sona_credit_url_contains_the_survey_code(study, serve):
    update_settings(study, sona_url=SONA_URL + "XXXX")
    server = serve(study)
    assert server.complete_test(server.enrol_listener(recruiter={"survey_code": "007&x"}))["completion"][
        "url"
    ] == (SONA_URL + "007%26x")


def test_unsubstituted_placeholders_are_not_recruiter_ids(study, serve):
    server = serve(study)
    for _ in range(2):
        server.enrol_listener(
            recruiter={"PROLIFIC_PID": "{{%PROLIFIC_PID%}}", "survey_code": "%SURVEY_CODE%"}
        )
    assert query_database(study, "SELECT code, recruiter_id FROM listeners") == [
        ("L0001", None),
        ("L0002", None),
    ]
