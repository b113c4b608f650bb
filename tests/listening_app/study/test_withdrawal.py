import sqlite3
import zipfile
from contextlib import closing

from tests.studies import query_database, read_export, wait_until
from tests.support import run_earbench

FREE_TEXT, RECRUITER_ID = "Zzyzxian", "5f00dead5f00beef5f00cafe"


def enrol_traceable_listener(server):
    """Return a finished listener, and strings that occur only in their data."""
    listener = server.enrol_listener(recruiter={"PROLIFIC_PID": RECRUITER_ID})
    path = f"api/listeners/{listener['token']}/questionnaire"
    assert server.send_request("PUT", path, {"answers": {"first_language": FREE_TEXT}})[0] == 200
    server.complete_test(listener, ["undecided"])
    return listener, [listener["token"], FREE_TEXT, RECRUITER_ID, listener["consented_at"]]


def find_traces(traces, contents):
    return [trace for trace in traces if any(trace.encode() in content for content in contents)]


def read_database_files(study):
    return [path.read_bytes() for path in study.glob("study.sqlite*")]


def test_withdrawal_leaves_no_trace_in_the_database_or_later_copies(study, serve, tmp_path):
    server = serve(study)
    server.complete_test(server.enrol_listener())
    listener, traces = enrol_traceable_listener(server)
    times = {
        time for (time,) in query_database(study, "SELECT answered_at FROM trials WHERE listener_id = 2")
    }
    server.complete_test(server.enrol_listener())
    times -= {
        time for (time,) in query_database(study, "SELECT answered_at FROM trials WHERE listener_id != 2")
    }
    traces += times
    run_earbench("export", study, "--out", study / "earlier", "--recruiter-ids")
    run_earbench("backup", study, "--out", study / "earlier.zip")
    assert find_traces(traces, read_database_files(study)) == traces

    assert server.send_request("DELETE", f"api/listeners/{listener['token']}")[0] == 200
    assert server.submit_answer(listener, 1, "fear") == 404
    run_earbench("backup", study, "--out", tmp_path / "later.zip")
    with zipfile.ZipFile(tmp_path / "later.zip") as backup:
        assert not [name for name in backup.namelist() if "earlier" in name]
        assert find_traces(traces, [backup.read(name) for name in backup.namelist()]) == []
    export = read_export(study, recruiter_ids=True)
    assert find_traces([*traces, "L0002"], [str(export).encode()]) == []
    assert len(export["judgements"]) == 140
    wait_until(
        lambda: (
            query_database(study, "SELECT code, length(day), scrubbed FROM withdrawals") == [("L0002", 10, 1)]
        )
    )
    assert find_traces(traces, read_database_files(study)) == []

    overview = server.open_console().get(f"{server.url}console/").text
    assert f"{study / 'earlier'}<" in overview and "earlier.zip" in overview and "later.zip" not in overview
    assert server.enrol_listener()["code"] == "L0004"


def test_scrubbing_completes_after_a_long_read_and_a_restart(study, serve):
    server = serve(study)
    listener, traces = enrol_traceable_listener(server)
    with closing(sqlite3.connect(study / "study.sqlite")) as reader:
        reader.execute("BEGIN").execute("SELECT count(*) FROM trials").fetchall()
        assert server.send_request("DELETE", f"api/listeners/{listener['token']}")[0] == 200
        server.kill()
        server.start()
        assert server.submit_answer(server.enrol_listener(), 1, "fear") == 200
        assert query_database(study, "SELECT scrubbed FROM withdrawals") == [(0,)]
    wait_until(lambda: query_database(study, "SELECT scrubbed FROM withdrawals") == [(1,)])
    assert find_traces(traces, read_database_files(study)) == []
