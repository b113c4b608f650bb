"""When a study's files change under a server, it replies 503 and reports that in the console and the log."""

import shutil

import requests

from tests.studies import list_trial_clips, query_database, read_form_key, wait_until

ALERT = "Listeners are being held up."
MOVED = "was moved, replaced or deleted"


def list_answered_positions(study):
    return [row[0] for row in query_database(study, "SELECT position FROM trials WHERE response NOTNULL")]


def test_a_moved_study_refuses_answers_until_it_is_moved_back(server, study):
    listener = server.enrol_listener()
    assert server.submit_answer(listener, 1, "fear") == 200
    moved_study = study.rename(study.with_name("old"))
    wait_until(lambda: MOVED in server.log)  # Without any request.
    for position in (1, 2, 3):
        path = f"api/listeners/{listener['token']}/trials/{position}"
        status, reply = server.send_request("PUT", path, {"response": "fear"})
        assert (status, reply["error"]) == (503, "storage") and str(study) not in reply["message"]
    session = server.open_console()
    page = session.get(f"{server.url}console/")
    backup = session.post(f"{server.url}console/download/backup", {"form_key": read_form_key(page.text)})
    for response in (page, backup):
        assert response.status_code == 503 and ALERT in response.text and MOVED in response.text
    assert MOVED not in requests.get(f"{server.url}console/").text
    assert server.log.count(MOVED) == 1 and listener["token"] not in server.log

    moved_study.rename(study)
    assert server.submit_answer(listener, 2, "fear") == 200
    page = session.get(f"{server.url}console/")
    assert page.ok and 'role="alert"' not in page.text
    assert list_answered_positions(study) == [1, 2]


def test_a_study_replaced_by_its_copy_acknowledges_nothing_until_a_restart(server, study):
    listener = server.enrol_listener()
    assert server.submit_answer(listener, 1, "fear") == 200
    shutil.copytree(original := study.rename(study.with_name("old")), study)
    shutil.rmtree(original)
    assert {server.submit_answer(listener, position, "fear") for position in range(2, 71)} == {503}
    assert MOVED in server.open_console().get(f"{server.url}console/").text
    server.process.terminate()
    assert server.process.wait(60) == 0
    server.kill()
    server.start()
    assert server.submit_answer(listener, 2, "fear") == 200
    assert list_answered_positions(study) == [1, 2]


def test_a_replaced_clip_is_not_played_until_it_is_restored(server, study):
    listener, session = server.enrol_listener(), server.open_console()
    clip_name = list_trial_clips(study, listener["code"])[0]
    ((clip_id,),) = query_database(study, "SELECT id FROM clips WHERE name = ?", clip_name)
    clip_path = study / "clips" / f"{clip_id:04}.wav"
    original_audio = clip_path.read_bytes()
    clip_path.write_bytes(original_audio[:-2] + bytes(byte ^ 1 for byte in original_audio[-2:]))
    first_url, second_url = (server.url + trial["audio"][1:] for trial in listener["trials"][:2])
    for _ in range(2):
        response = requests.get(first_url)
        assert (response.status_code, response.json()["error"]) == (503, "clip_changed")
        assert clip_name not in response.text
    assert requests.get(second_url).ok
    assert session.get(f"{server.url}console/clips/{clip_id}/audio").status_code == 503
    page = session.get(f"{server.url}console/")
    assert page.ok and ALERT in page.text and clip_name in page.text
    assert server.log.count(clip_name) == 1

    clip_path.write_bytes(original_audio)
    assert ALERT not in session.get(f"{server.url}console/").text
    assert requests.get(first_url).content == original_audio
