"""Likeness in the participant's results and in the console, against plain implementations."""

import re
from collections import Counter, defaultdict
from functools import partial
from random import Random

import pytest
from scipy.spatial.distance import jensenshannon

from listening_app.study.raters import Rater, store_raters
from listening_app.web import likeness
from tests.analysis import likeness_oracle as oracle
from tests.listening_app.web.client import extract_rows, extract_text
from tests.studies import EMOTIONS, add_simulated_listeners, query_database, update_settings


def misperceive(clip, is_retest=False):
    """Return an answer that is wrong for most stimuli, in a way that depends on the stimulus."""
    rng = Random(clip.id)
    return rng.choice(EMOTIONS) if rng.random() < 0.6 else clip.truth


def add_system(study, name, respond, get_probabilities=lambda clip: None):
    responses = [(clip.id, respond(clip)) for clip in study.test_clips]
    probabilities = list(map(get_probabilities, study.test_clips))
    store_raters(study, [Rater(name, "system", {}, responses, probabilities=probabilities)])


def count_votes(*listeners_responses):
    votes = defaultdict(Counter)
    for responses in listeners_responses:
        for clip_id, response in responses.items():
            votes[clip_id].update([response] if response else [])
    return votes


def compute_expected_interval(study, votes, respond):
    stimuli = [
        oracle.Stimulus(
            clip.name, clip.speaker, clip.truth, clip.condition, votes[clip.id], respond(clip), {}
        )
        for clip in study.test_clips
    ]
    return pytest.approx(
        oracle.compute_interval(partial(oracle.compute_shared_error, labels=EMOTIONS), stimuli)
    )


def get_interval(result):
    return result["shared_error"], result["ci_low"], result["ci_high"]


@pytest.fixture
def client(study, open_client):
    update_settings(study, show_results=True)
    return open_client(study)


def test_a_single_listener_gets_a_verdict_that_counts_of_shared_mistakes_would_not_give(client):
    add_system(client.study, "alike", misperceive)
    add_system(client.study, "constant", lambda clip: "happiness")
    add_system(client.study, "outside", lambda clip: "surprise" if clip.id % 3 else clip.truth)
    add_system(client.study, "perfect", lambda clip: clip.truth)
    listener = client.enrol_listener()
    responses = client.complete_test(listener, misperceive)
    results = client.read_results(listener)
    alike, constant, outside, perfect = (system["likeness"] for system in results["systems"])
    assert get_interval(alike) == compute_expected_interval(client.study, count_votes(responses), misperceive)
    assert (alike["verdict"], alike["above_guessing"], alike["dominant_response"]) == ("above", True, None)
    assert len(results["systems"][1]["shared_mistakes"]) > 20
    assert (constant["verdict"], constant["shared_error"]) == ("includes_zero", 0)
    assert (constant["above_guessing"], constant["dominant_response"]) == (False, "happiness")
    assert (outside["shared_error"], outside["dominant_response"]) == (0, "surprise")
    assert outside["error_count"] == 70 - results["systems"][2]["correct"]
    assert (perfect["verdict"], *get_interval(perfect)) == ("too_few_errors", None, None, None)
    assert results["listener_count"] == 1
    assert [system["pooled_likeness"] for system in results["systems"]] == [None] * 4


def test_a_listener_who_skipped_every_trial_gets_empty_results(client):
    add_system(client.study, "alike", misperceive)
    client.complete_test(listener := client.enrol_listener(), lambda clip, is_retest: None)
    results = client.read_results(listener)
    assert (results["n"], results["systems"], results["listener_count"]) == (0, [], 0)


def test_pooling_takes_the_first_hearings_of_included_listeners(design_study, open_client):
    client, rng = open_client(design_study), Random(0)

    def respond(clip, is_retest):
        return "boredom" if is_retest else rng.choice([*[misperceive(clip)] * 5, "fear", "undecided", None])

    add_system(client.study, "alike", misperceive)
    listeners = [client.enrol_listener(group) for group in [*client.group_keys] * 3]
    excluded, *included = [client.complete_test(listener, respond) for listener in listeners]
    query_database(design_study, "INSERT INTO decisions VALUES (1, 1, 1, 'Careless', '2027-01-01')")
    client.submit_answer(client.enrol_listener("implant"), 1, "anger")  # Unfinished.
    imported = {clip.id: respond(clip, False) or "fear" for clip in client.study.test_clips}
    repeats = [(clip_id, "anger") for clip_id in imported]
    new_raters = [
        Rater("imported", "listener", {}, [*imported.items(), *repeats], imported=True),
        Rater("flagged", "listener", {}, repeats, imported=True, included=False),
    ]
    store_raters(client.study, new_raters)
    results = client.read_results(listeners[0])
    assert (results["n"], results["listener_count"]) == (sum(map(bool, excluded.values())), 6)
    expected = compute_expected_interval(client.study, count_votes(*included, imported), misperceive)
    assert get_interval(results["systems"][0]["pooled_likeness"]) == expected


def test_a_large_study_is_pooled_again_only_for_a_new_system_or_after_the_lifetime(
    client, study, monkeypatch
):
    client.complete_test(listener := client.enrol_listener())
    add_simulated_listeners(study, 150)
    assert client.read_results(listener)["listener_count"] == 151
    client.complete_test(client.enrol_listener())
    assert client.read_results(listener)["listener_count"] == 151
    monkeypatch.setattr(likeness, "CACHE_LIFETIME_SECONDS", 0)
    add_system(client.study, "alike", misperceive)
    assert client.read_results(listener)["listener_count"] == 152
    client.complete_test(other := client.enrol_listener())
    assert client.read_results(other)["listener_count"] == 153


def test_the_console_ranks_disagreements_with_both_distributions(client):
    def get_probabilities(clip):
        share = 0.5 + clip.id / 200
        return {misperceive(clip): share, "surprise": 1 - share}

    assert "No system has labelled" in client.read_page("disagreements")
    add_system(client.study, "a <b> & c", misperceive, get_probabilities)
    add_system(client.study, "perfect", lambda clip: clip.truth)
    assert "No listener is included" in client.read_page("disagreements")
    responses = [client.complete_test(client.enrol_listener()) for _ in range(3)]
    assert "differ on no clip" in client.read_page("disagreements?system=perfect")
    for response in ("fear", "undecided"):
        responses.append(client.complete_test(client.enrol_listener(), lambda *_, label=response: label))
    votes, labels = count_votes(*responses), [*EMOTIONS, "surprise"]

    def compute_divergence(clip):
        system = [get_probabilities(clip).get(label, 0) for label in labels]
        return jensenshannon([votes[clip.id][label] for label in labels], system, base=2) ** 2

    expected = sorted(map(compute_divergence, client.study.test_clips), reverse=True)[:12]
    page = client.read_page("disagreements")
    assert "a &lt;b&gt; &amp; c</strong> differs most from the 5 included" in page
    for card, divergence in zip(page.split("<h2>")[1:], expected, strict=True):
        audio_url, clip_id = re.search(r'src="(/console/clips/(\d+)/audio)"', card).groups()
        clip = client.study.clips[int(clip_id)]
        assert compute_divergence(clip) == pytest.approx(divergence)
        assert client.http.get(audio_url).data == client.study.read_clip(clip)
        assert f"Divergence {divergence:.2f}, on 4 votes; 1 more could not decide" in extract_text(card)
        shown = {
            label.removesuffix(" ✓"): [int(cell[:-1]) for cell in cells]
            for label, *cells in extract_rows(card)
        }
        for label in labels:
            shares = [25 * votes[clip.id][label], 100 * get_probabilities(clip).get(label, 0)]
            assert shown.get(label, [0, 0]) == pytest.approx(shares, abs=0.501)
    assert client.http.get("/console/disagreements?system=unknown").status_code == 404
