"""Jobs, with real child processes."""

import io
import zipfile

import psutil
import pytest

from listening_app.study.digests import compute_data_digest
from listening_app.study.raters import Rater, store_raters
from listening_app.web.console import labelling
from listening_app.web.jobs import JobRunner
from ser_engine.systems import PAPER_SYSTEMS, SYSTEMS
from tests.listening_app.web.client import extract_rows
from tests.studies import query_database, update_settings, wait_until


@pytest.fixture
def client(study, open_client):
    return open_client(study)


def wait_for_job(client, name):
    wait_until(lambda: client.context.jobs.get_jobs()[name].state != "running")
    return client.context.jobs.get_jobs()[name]


def test_presses_join_one_job_whose_output_is_kept_until_a_withdrawal(client, study):
    listener = client.enrol_listener()
    for _ in range(3):
        assert 'data-job="running"' in client.submit_form("download/backup")
    job = wait_for_job(client, "backup")
    assert job.progress[0] == "Verifying the backup"
    assert job.archive_path.name in client.submit_form("download/backup")
    assert query_database(study, "SELECT count(*) FROM copies") == [(1,)]
    response = client.http.get("/console/download/backup", buffered=True)
    assert "study.sqlite" in zipfile.ZipFile(io.BytesIO(response.data)).namelist()

    client.http.delete(f"/api/listeners/{listener['token']}")
    assert client.http.get("/console/download/backup").status_code == 303
    assert not job.archive_path.parent.exists()
    assert extract_rows(client.read_page())[-1][::2] == ["backup", f"the console, as {job.archive_path.name}"]


def test_a_withdrawal_during_a_job_makes_it_start_again(client, monkeypatch):
    listener, run_command = client.enrol_listener(), JobRunner.run_command

    def run_and_withdraw(*arguments):
        run_command(*arguments)
        client.http.delete(f"/api/listeners/{listener['token']}")

    monkeypatch.setattr(JobRunner, "run_command", run_and_withdraw)
    client.context.jobs.start_download("backup")
    with zipfile.ZipFile(wait_for_job(client, "backup").archive_path) as archive:
        assert listener["token"].encode() not in archive.read("study.sqlite")


def test_outputs_of_a_killed_server_are_removed(client):
    client.submit_form("download/backup")
    job = wait_for_job(client, "backup")
    JobRunner(client.study).remove_abandoned_outputs()
    assert not job.archive_path.parent.exists() and client.context.jobs.get_jobs() == {}


def test_every_change_to_the_data_changes_its_digest(client, study):
    def store_system(response):
        store_raters(client.study, [Rater("mine", "system", {}, [(client.study.test_clips[0].id, response)])])

    listener, digests = client.enrol_listener(), []
    path = f"/api/listeners/{listener['token']}"
    for change in [
        lambda: client.submit_answer(listener, 1, None),
        lambda: client.submit_answer(listener, 1, "fear"),
        lambda: client.http.put(f"{path}/questionnaire", json={"answers": {"first_language": "Urdu"}}),
        lambda: client.submit_form("listeners/L0001/decision", decision="exclude", reason="Asleep"),
        lambda: store_system("fear"),
        lambda: store_system("anger"),
        lambda: update_settings(study, title="Voices"),
        lambda: client.http.delete(path),
    ]:
        change()
        digests.append(compute_data_digest(client.study))
    client.submit_form("enrolment", enrolment="close")
    assert len(set(digests)) == len(digests) and compute_data_digest(client.study) == digests[-1]


def test_the_form_offers_every_built_in_system_and_no_other(client):
    assert (
        list(labelling.BUILT_IN_SYSTEMS) == list(SYSTEMS) and tuple(labelling.PAPER_SYSTEMS) == PAPER_SYSTEMS
    )
    assert "only built-in systems" in client.submit_form("label", system=["hmm", "mine:system"])
    assert "Choose at least one" in client.submit_form("label")
    assert client.context.jobs.get_jobs() == {}


def test_labelling_runs_the_chosen_systems_and_can_be_stopped(client, study, monkeypatch):
    monkeypatch.setattr("listening_app.web.jobs.TERMINATION_TIMEOUT_SECONDS", 0.1)

    def find_labelling_processes():
        return [
            child for child in psutil.Process().children() if "--system=listener-model" in child.cmdline()
        ]

    client.submit_form("label", system=["hmm", "listener-model"], votes="study")
    [child] = wait_until(find_labelling_processes)
    assert child.cmdline()[-5:] == [
        "label",
        str(study),
        "--system=hmm",
        "--system=listener-model",
        f"--votes={study}",
    ]
    child.suspend()  # It must not get as far as downloading the encoder.
    assert "already running" in client.submit_form("label", system="mfcc-ova")
    assert "was stopped" in client.submit_form("jobs/label/cancellation")
    assert not child.is_running()


def test_a_failed_job_shows_its_message(client, study):
    assert 'data-job="running"' in client.read_page("report")
    assert wait_for_job(client, "report").state == "failed"
    assert "has no judgements yet" in client.read_page("jobs")
