"""Groups, conditions, lists, ratings and retest through the participant's API."""

import base64
import json
import re

import pytest

from tests.listening_app.web.conftest import CONDITIONS
from tests.studies import query_database, update_settings


@pytest.fixture
def client(design_study, open_client):
    return open_client(design_study)


@pytest.mark.parametrize("key", [None, "", "implant", "0" * 16, "schlüssel"])
def test_a_missing_or_unknown_group_key_is_refused(client, design_study, key):
    assert client.http.get("/api/study", query_string={"group": key}).json["group_link_valid"] is False
    response = client.http.post("/api/listeners", json={"consent": True, "group": key})
    assert (response.status_code, response.json["error"]) == (403, "unknown_group")
    assert query_database(design_study, "SELECT count(*) FROM listeners") == [(0,)]


def test_a_study_without_groups_ignores_the_key(study, open_client):
    client = open_client(study)
    assert client.http.get("/api/study?group=x").json["group_link_valid"] is True
    assert client.http.post("/api/listeners", json={"consent": True, "group": "x"}).status_code == 201
    assert query_database(study, "SELECT group_name FROM listeners") == [(None,)]


def test_the_links_that_serve_prints_enrol_into_their_groups(design_study, serve):
    server = serve(design_study)
    lines = [server.process.stdout.readline() for _ in range(3)]
    links = re.findall(rf"  (\w.*?) +{re.escape(server.url)}\?group=(\w+)", "".join(lines))
    for _, key in links:
        assert server.send_request("GET", f"api/study?group={key}")[1]["group_link_valid"] is True
        server.enrol_listener(group=key)
    stored = query_database(design_study, "SELECT group_name FROM listeners ORDER BY id")
    assert stored == [(name,) for name, _ in links] == [("implant",), ("typical hearing",)]


def test_a_recruited_listener_returns_without_the_group_key(client):
    first = client.enrol_listener("implant", recruiter={"PROLIFIC_PID": "5f00"})
    assert client.enrol_listener(recruiter={"PROLIFIC_PID": "5f00"})["code"] == first["code"]


def test_a_group_closes_at_its_own_target(client, design_study):
    update_settings(design_study, target=1)
    client.complete_test(client.enrol_listener("implant"))
    is_open = [client.http.get(f"/api/study?group={key}").json["open"] for key in client.group_keys.values()]
    assert is_open == [False, True]
    body = {"consent": True, "group": client.group_keys["implant"]}
    assert client.http.post("/api/listeners", json=body).json["error"] == "closed"
    client.enrol_listener("typical hearing")


def test_ratings_are_validated_and_stored_with_the_answer(client, design_study):
    listener = client.enrol_listener("implant")
    for ratings in [{"intensity": 8}, {"intensity": 0}, {"intensity": "3"}, {"arousal": 1}, [3]]:
        assert client.submit_answer(listener, 1, "fear", ratings=ratings).status_code == 400
    client.submit_answer(listener, 1, "anger", ratings={"intensity": 7, "naturalness": 0})
    client.submit_answer(listener, 2, "fear")
    rows = query_database(design_study, "SELECT response, ratings FROM trials WHERE response NOTNULL")
    assert [(response, json.loads(ratings or "{}")) for response, ratings in rows] == [
        ("anger", {"intensity": 7, "naturalness": 0}),
        ("fear", {}),
    ]


def test_practice_has_each_condition_and_no_clip_of_the_own_list(client, design_study):
    clips_by_audio = {client.study.read_clip(clip): clip for clip in client.study.clips.values()}
    for _ in range(3):
        listener = client.enrol_listener("implant")
        practice = [clips_by_audio[client.http.get(trial["audio"]).data] for trial in listener["practice"]]
        assert {clip.condition for clip in practice} == set(CONDITIONS)
        assert {clip.name for clip in practice}.isdisjoint(
            clip.name for _, clip, _ in client.list_trials(listener)
        )
        path = f"/api/listeners/{listener['token']}/practice/{len(practice) + 1}/audio"
        assert client.http.get(path).status_code == 404


def test_nothing_sent_betrays_a_condition_list_group_or_retest(client):
    """Listeners of all cells and both groups get the same data, apart from what is random or audible."""
    states, trial_replies, token_lengths = set(), set(), set()
    for group in ["implant"] * 9 + ["typical hearing"]:
        query = f"?group={client.group_keys[group]}"
        listener = client.enrol_listener(group)
        token = listener["token"]
        payload = base64.urlsafe_b64decode(token.partition(".")[0] + "==").decode()
        pages = [client.http.get(path + query).text for path in ("/", "/api/study")]
        sent = json.dumps([listener, payload, *pages]).replace(token, "TOKEN")
        names = [*client.group_keys, *CONDITIONS[1:], *(clip.name for clip in client.study.clips.values())]
        assert [name for name in names if name in sent] == []
        assert not re.search(r'"(clean|retest|cell_id|rotation|condition|list|groups?)\\?"', sent)
        token_lengths.add(len(token))
        for trial in listener["trials"] + listener["practice"]:
            del trial["seconds"]
        for name in ("code", "consented_at", "choices"):
            del listener[name]
        states.add(json.dumps([listener, *pages]).replace(token, "TOKEN"))
    assert len(states) == len(token_lengths) == 1
    trials = client.list_trials(listener)
    assert sum(is_retest for _, _, is_retest in trials) == 3
    for (position, clip, _), trial in zip(trials, listener["trials"], strict=True):
        audio, reply = client.http.get(trial["audio"]), client.submit_answer(listener, position, "fear")
        assert audio.data == client.study.read_clip(clip) and audio.data[36:40] == b"data"  # No other chunk.
        del audio.headers["Content-Length"]
        trial_replies.add((str(audio.headers), str(reply.headers), reply.text))
    assert len(trial_replies) == 1
