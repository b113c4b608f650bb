"""A study of three lists, three conditions, two groups and two scales, on a phone: export and blinding."""

import hashlib
import random
import re
import shutil
from types import SimpleNamespace

import pytest

from listening_app.workflows.init import init_study
from tests.browser.blinding import copy_study, find_leaks, relabel_clips, replay_requests
from tests.browser.participant_page import PHONE, UNLOCKED_CHOICE, ParticipantPage
from tests.browser.served_study import ServedStudy
from tests.studies import EMOTIONS, Server, query_database, read_export

CONDITIONS = ["clean", "noise:snr=0", "lowpass:hz=500"]
GROUPS = ["implanted", "typical"]
SCALES = "[scales.intensity]\nsteps = 7\n[scales.naturalness]\nslider = true\n"
LIST_SIZE, RETEST_COUNT = 7, 1
TRIAL_COUNT = LIST_SIZE + RETEST_COUNT


@pytest.fixture(scope="module")
def session(browser, tone_corpus, tmp_path_factory):
    """One listener of each group. The first reloads between two ratings; the second loses the network."""
    directory = tmp_path_factory.mktemp("design")
    study = directory / "study"
    init_study(study, str(tone_corpus), clips=str(LIST_SIZE), lists=3, conditions=CONDITIONS)
    served = ServedStudy(study, Server, SCALES, groups=GROUPS, retest=RETEST_COUNT)
    rng, inputs = random.Random(1), {}
    try:
        with browser.new_context(locale="en-GB", **PHONE) as context:
            tab = ParticipantPage(context.new_page()).open_url(served.get_group_url(GROUPS[0]))
            consent_text = tab.wait_for_screen("consent").text
            tab.advance_to("volume")
            study_after_enrolment = copy_study(study, directory / "study_after_enrolment")
            inputs["L0001"] = [tap_trial(tab, rng, reload=index == 2) for index in range(TRIAL_COUNT)]
            tab.wait_for_screen("finish")
            first_exchanges = list(served.proxy.exchanges)

            tab.open_url(served.get_group_url(GROUPS[1]))
            inputs["L0002"] = [tap_trial(tab, rng) for _ in range(3)]
            served.assert_responses([response for response, _, _ in inputs["L0002"]], "L0002")
            context.set_offline(True)
            inputs["L0002"] += [tap_trial(tab, rng) for _ in range(3, TRIAL_COUNT)]
            tab.wait_for_screen("saving").wait_for("#connection:not(:empty)")
            assert len(served.read_answers(code="L0002")) == 3
            context.set_offline(False)
            tab.wait_for_screen("finish")
        yield SimpleNamespace(**locals())
    finally:
        served.proxy.close()
        served.server.kill()


def tap_trial(tab, rng, *, reload=False):
    """Answer the next trial by touch, and return the random response, intensity and naturalness."""
    response, intensity, naturalness = rng.choice(EMOTIONS), rng.randint(1, 7), rng.randint(0, 100)
    tab.advance_to("trial").play_clip().wait_for(UNLOCKED_CHOICE)
    tab.page.tap(f"[data-choice={response}]")
    tab.wait_for_scale("intensity").page.tap(f"[data-choice='{intensity}']")
    if reload:
        tab.wait_for_scale("naturalness").reload().advance_to("rating")
    tab.tap_slider(naturalness / 100).page.tap("[data-action=continue]")
    return response, intensity, naturalness


@pytest.fixture(scope="module")
def rows_by_listener(session):
    rows = sorted(read_export(session.study)["judgements"], key=lambda row: int(row["position"]))
    return {code: [row for row in rows if row["rater"] == code] for code in session.inputs}


def test_the_export_holds_exactly_what_was_pressed(session, rows_by_listener):
    for (code, rows), group in zip(rows_by_listener.items(), GROUPS, strict=True):
        assert [
            (row["response"], int(row["rating_intensity"]), int(row["rating_naturalness"])) for row in rows
        ] == session.inputs[code]
        assert {(row["group"], row["included"], row["plays"]) for row in rows} == {(group, "true", "1")}
        sql = "SELECT list_number FROM cells JOIN listeners ON cells.id = cell_id WHERE code = ?"
        assert {(int(row["list"]),) for row in rows} == set(query_database(session.study, sql, code))
        assert {row["condition"] for row in rows} == set(CONDITIONS)
        first_hearings = {(row["clip"], row["condition"]) for row in rows if row["retest"] == "false"}
        (retest,) = [(row["clip"], row["condition"]) for row in rows if row["retest"] == "true"]
        assert len(first_hearings) == LIST_SIZE and retest in first_hearings


def test_each_row_names_the_stimulus_that_the_browser_received(session, rows_by_listener):
    sql = "SELECT sha256, name, condition FROM clips WHERE role = 'test'"
    stimuli = {
        checksum: (name, condition) for checksum, name, condition in query_database(session.study, sql)
    }
    assert len(stimuli) == 3 * LIST_SIZE * len(CONDITIONS)
    bodies = {request.path: response.body for request, response in session.served.proxy.exchanges}
    for rows, token in zip(rows_by_listener.values(), session.served.read_listeners("token"), strict=True):
        for row in rows:
            body = bodies[f"/api/listeners/{token}/trials/{row['position']}/audio"]
            assert stimuli[hashlib.sha256(body).hexdigest()] == (row["clip"], row["condition"])


def test_consent_counts_one_listeners_trials_and_mentions_ratings_and_altered_sound(session):
    assert f"hear {TRIAL_COUNT} short recordings" in session.consent_text
    assert "about 5 minutes" in session.consent_text  # 8 x (0.12 + 4 + 2 x 3) s, and 3 minutes.
    assert re.search("asked for a rating.*altered on purpose", session.consent_text)


def test_no_response_names_a_file_a_condition_a_group_or_a_retest(session, tone_corpus):
    names = [*CONDITIONS[1:], '"clean"', "lowpass", "snr=", '"condition"', '"retest"', *GROUPS]
    exchanges = session.served.proxy.exchanges
    assert find_leaks(exchanges, tone_corpus.parent, names) == []
    assert find_leaks(exchanges, tone_corpus.parent, ["naturalness"]), "find_leaks must search for `names`"


def test_responses_are_independent_of_conditions_and_retest(session, serve, tmp_path):
    same, other = (shutil.copytree(session.study_after_enrolment, tmp_path / name) for name in "ab")
    relabel_clips(other)
    sql = "SELECT condition FROM trials JOIN clips ON clips.id = clip_id ORDER BY position"
    assert query_database(same, sql) != query_database(other, sql)
    requests = [request for request, _ in session.first_exchanges if request.matches(" /api/")]
    expected, actual = (replay_requests(serve(study), requests) for study in (same, other))
    assert {status for status, _, _ in expected} == {200, 201}
    assert actual == expected
