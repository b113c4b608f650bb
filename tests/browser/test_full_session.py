"""All 70 trials with the default settings: the exported data, and blinding."""

import io
import json
import random
import re
import shutil
import wave
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from tests.browser.blinding import copy_study, find_leaks, relabel_clips, replay_requests
from tests.browser.participant_page import TIMEOUT_MS, ParticipantPage
from tests.browser.proxy import Proxy, Request, send_request
from tests.studies import EMOTIONS, Server, list_trial_clips, query_database, read_export, update_settings

TEXT_ANSWER = '007, "NA", Türkçe é'


@pytest.fixture(scope="module")
def session(browser, template_study, tmp_path_factory):
    directory = tmp_path_factory.mktemp("whole")
    study = shutil.copytree(template_study, directory / "study")
    responses = random.Random(1).choices([*EMOTIONS, "undecided"], k=70)
    server = Server(study)
    proxy = Proxy(server.port)
    with browser.new_context(locale="en-GB") as context:
        try:
            requested_urls = []
            context.on("request", lambda request: requested_urls.append(request.url))
            tab = ParticipantPage(context.new_page()).open_url(proxy.url).advance_to("questionnaire")
            study_after_enrolment = copy_study(study, directory / "study_after_enrolment")
            tab.page.fill("[name=first_language]", TEXT_ANSWER)
            button_order = tab.advance_to("practice").choices
            tab.answer_trials(*responses[:35]).wait_for_screen("break").answer_trials(*responses[35:69])
            assert tab.position == 70 and tab.choices == button_order
            tab.answer_trials(responses[69]).wait_for_screen("finish")
            yield SimpleNamespace(**locals(), cookies=context.cookies(), final_text=tab.text)
        finally:
            proxy.close()
            server.kill()


def test_the_export_holds_exactly_the_submitted_answers(session):
    export = read_export(session.study)
    rows = sorted(export["judgements"], key=lambda row: int(row["position"]))
    assert [row["response"] for row in rows] == session.responses
    assert [row["clip"] for row in rows] == list_trial_clips(session.study, "L0001")
    assert {(row["plays"], row["hidden"], row["included"]) for row in rows} == {("1", "false", "true")}
    assert all(0 <= int(row["rt_ms"]) < TIMEOUT_MS for row in rows)
    times = [datetime.fromisoformat(row["answered_at"]) for row in rows]
    assert times == sorted(times) and abs(datetime.now(UTC) - times[-1]) < timedelta(minutes=10)
    assert [rater["q_first_language"] for rater in export["raters"]] == [TEXT_ANSWER]


def test_each_position_played_the_clip_that_it_is_stored_with(session, tone_corpus):
    body_by_path = {request.path: response.body for request, response in session.proxy.exchanges}
    for position, clip in enumerate(list_trial_clips(session.study, "L0001"), 1):
        (body,) = [body for path, body in body_by_path.items() if path.endswith(f"/trials/{position}/audio")]
        assert read_frames(body) == read_frames(next(tone_corpus.parent.glob(f"{clip}*")).read_bytes())


def read_frames(wav):
    with wave.open(io.BytesIO(wav)) as file:
        assert file.getsampwidth() == 2
        return file.readframes(file.getnframes())


def test_the_stored_button_order_is_the_one_shown(session):
    ((choices, seed),) = query_database(session.study, "SELECT choices, seed FROM listeners")
    assert json.loads(choices) == session.button_order and session.button_order[-1] == "undecided" and seed


def test_there_is_no_feedback_no_cookie_and_no_third_party(session):
    assert "All your answers are saved." in session.final_text and "%" not in session.final_text
    assert not session.cookies
    assert all(url.startswith(session.proxy.url) for url in session.requested_urls)


def test_practice_clips_are_not_test_clips(session):
    practice, test = (
        {
            response.body
            for request, response in session.proxy.exchanges
            if re.search(rf"/{role}/\d+/audio", request.path)
        }
        for role in ("practice", "trials")
    )
    assert (len(practice), len(test)) == (3, 70) and not practice & test


def test_no_response_reveals_a_file_name_or_a_clips_emotion(session, tone_corpus):
    assert find_leaks(session.proxy.exchanges, tone_corpus.parent) == []
    clips = [response for request, response in session.proxy.exchanges if request.path.endswith("/audio")]
    assert all(len(clip.body) == 44 + len(read_frames(clip.body)) for clip in clips), (
        "a WAV file has chunks beyond fmt and data"
    )
    assert len({str(clip.headers | {"date": "", "content-length": ""}) for clip in clips}) == 1


def test_find_leaks_detects_a_leak_in_the_path_headers_or_body(session, tone_corpus):
    request, clip = next(pair for pair in session.proxy.exchanges if "/trials/1/audio" in pair[0].path)
    leaky_exchanges = [
        (replace(request, path=f"{request.path}?is=fear"), clip),
        (request, replace(clip, headers={"Content-Disposition": "inline; filename=s1_fear_1.wav"})),
        (request, replace(clip, body=clip.body + b"LIST INFO INAM Fear")),
        (Request("GET", "/api/study"), replace(clip, body=b'{"clip": "s2_anger_3"}')),
    ]
    assert len(find_leaks(leaky_exchanges, tone_corpus.parent)) == len(leaky_exchanges)


def test_responses_are_independent_of_the_clips_emotions_and_names(session, serve, tmp_path):
    requests = [request for request, _ in session.proxy.exchanges]
    listener_path = next(request.path for request in requests if "/trials/" in request.path).partition(
        "/trials/"
    )[0]
    responses_by_study, scores = [], []
    for study_copy in (tmp_path / "same", tmp_path / "other"):
        shutil.copytree(session.study_after_enrolment, study_copy)
        if study_copy.name == "other":
            relabel_clips(study_copy)
        update_settings(study_copy, show_results=True)
        server = serve(study_copy)
        responses_by_study.append(replay_requests(server, requests))
        scores.append(send_request(server.port, Request("GET", f"{listener_path}/results")).body)
    assert len(requests) > 140 and {status for status, _, _ in responses_by_study[0]} == {200, 201}
    assert responses_by_study[0] == responses_by_study[1]
    assert scores[0] != scores[1], "the comparison must notice a response that does depend on the truths"


def test_the_position_does_not_reveal_the_emotion(served):
    for _ in range(60):
        served.server.enrol_listener()
    sql = "SELECT count(DISTINCT truth) FROM trials JOIN clips ON clips.id = clip_id GROUP BY position"
    assert min(query_database(served.directory, sql)) >= (5,)
