"""No acknowledged answer is lost, whatever happens to the server."""

import http.client
import random
import shutil
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

from tests.studies import EMOTIONS, query_database, read_csv, read_export, update_settings
from tests.support import fill_disk, run_earbench

SELECT_ANSWERS = (
    "SELECT code, position, response FROM trials JOIN listeners ON id = listener_id WHERE response NOTNULL"
)


class ListenerSimulator:
    """Simulated listeners who, like the page, retry each request until it is acknowledged."""

    def __init__(self, server, listener_count):
        self.server, self.acknowledged, self.retry_count = server, [], 0
        self.answer_permits = threading.Semaphore(0)
        self._pool = ThreadPoolExecutor(listener_count)
        self._futures = [self._pool.submit(self._run_listener, index) for index in range(listener_count)]

    def _run_listener(self, index):
        rng = random.Random(index)
        listener = self._retry_request("POST", "api/listeners", {"consent": True, "key": f"{index:024}"})
        for position in range(1, 71):
            assert self.answer_permits.acquire(timeout=300)
            response = rng.choice(EMOTIONS)
            self._retry_request(
                "PUT", f"api/listeners/{listener['token']}/trials/{position}", {"response": response}
            )
            self.acknowledged.append((listener["code"], position, response))

    def _retry_request(self, *request):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            try:
                status, reply = self.server.send_request(*request)
            except OSError, http.client.HTTPException, ValueError:
                self.retry_count += 1
                time.sleep(0.2)
                continue
            assert status in (200, 201), reply
            return reply
        raise TimeoutError

    def wait_for_answers(self, count):
        while len(self.acknowledged) < count:
            for future in self._futures:
                if future.done():
                    future.result()
            time.sleep(0.002)

    def complete_tests(self):
        self.answer_permits.release(70 * len(self._futures))
        for future in self._futures:
            future.result()
        self._pool.shutdown()


def test_no_answer_is_lost_in_20_kills_under_50_listeners(study, serve):
    server = serve(study)
    simulator = ListenerSimulator(server, 50)
    for kill_index in range(20):
        simulator.answer_permits.release(170)
        simulator.wait_for_answers(170 * kill_index + 60)  # Kill while answers are in flight.
        server.kill()
        assert set(simulator.acknowledged) <= set(
            query_database(shutil.copytree(study, study / f"../{kill_index}"), SELECT_ANSWERS)
        )
        server.start()
    simulator.complete_tests()
    assert simulator.retry_count >= 20
    assert len(simulator.acknowledged) == 50 * 70
    assert sorted(query_database(study, SELECT_ANSWERS)) == sorted(simulator.acknowledged)
    assert query_database(study, "PRAGMA integrity_check") == [("ok",)]


def test_a_full_disk_refuses_answers_until_space_is_freed(study, serve, small_disk, tmp_path):
    study = shutil.copytree(study, small_disk / "study")
    update_settings(study, completion_code="C0DE")
    server = serve(study)
    listener = server.enrol_listener()
    filler_file = fill_disk(small_disk)
    statuses = [server.submit_answer(listener, position, "fear") for position in range(1, 71)]
    assert 503 in statuses and set(statuses) <= {200, 503}
    assert server.send_request("POST", "api/listeners", {"consent": True})[0] == 503
    assert server.send_request("GET", f"api/listeners/{listener['token']}")[1]["completion"] is None
    assert server.log.count("Is its disk full?") == 1 and listener["token"] not in server.log
    assert "Is its disk full?" in server.open_console().get(f"{server.url}console/").text

    run_earbench("export", study, "--out", tmp_path / "export")
    exported_positions = [int(row["position"]) for row in read_csv(tmp_path / "export" / "judgements.csv")]
    assert exported_positions == [position for position, status in enumerate(statuses, 1) if status == 200]

    filler_file.unlink()
    assert server.complete_test(listener, ["fear"])["completion"]["code"] == "C0DE"
    assert "Is its disk full?" not in server.open_console().get(f"{server.url}console/").text
    server.kill()
    assert query_database(study, SELECT_ANSWERS) == [("L0001", position, "fear") for position in range(1, 71)]
    assert query_database(study, "PRAGMA integrity_check") == [("ok",)]


def test_backup_export_and_label_run_concurrently_with_answers(study, serve, tmp_path):
    simulator = ListenerSimulator(serve(study), 10)
    simulator.answer_permits.release(50)
    simulator.wait_for_answers(50)
    answers_before_backup = list(simulator.acknowledged)
    for command in (
        ["backup", study, "--out", tmp_path / "backup.zip"],
        ["export", study, "--out", tmp_path / "export"],
        ["label", study, "--system", "mfcc-knn", "--jobs", 1],
    ):
        with ThreadPoolExecutor(1) as executor:
            future = executor.submit(run_earbench, *command)
            for _ in range(200):
                if not future.done():
                    simulator.answer_permits.release()
                    time.sleep(0.02)
        future.result()
    simulator.complete_tests()

    assert sorted(query_database(study, SELECT_ANSWERS)) == sorted(simulator.acknowledged)
    assert len(read_export(study)["judgements"]) == 11 * 70
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        backup.extractall(restored := tmp_path / "restored")
    assert query_database(restored, "PRAGMA integrity_check") == [("ok",)]
    assert (
        set(answers_before_backup)
        <= set(query_database(restored, SELECT_ANSWERS))
        <= set(simulator.acknowledged)
    )
    restored_server = serve(restored)
    assert restored_server.complete_test(restored_server.enrol_listener())["complete"]
