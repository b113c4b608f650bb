"""The console, in a real browser."""

import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

from playwright.sync_api import expect

from listening_app.storage.study_directory import open_study
from listening_app.study.raters import Rater, store_raters
from listening_app.workflows.init import init_study
from tests.browser.axe import find_violations, read_axe_script
from tests.browser.served_study import add_stub_system
from tests.studies import (
    EMOTIONS,
    add_simulated_listeners,
    list_trial_clips,
    query_database,
    read_csv,
    update_settings,
)
from tests.support import find_program, run_earbench

CONSENT_TOML = "[wording.en.texts]\nconsent = 'Approved as **study 12**.'\n"


def download_archive(console, button, output_directory):
    with console.expect_download(timeout=180_000) as download_info:
        console.get_by_role("button", name=button, exact=True).click(no_wait_after=True)
    shutil.unpack_archive(download_info.value.path(), output_directory, "zip")
    return output_directory


def test_a_study_is_run_from_preview_to_report(study, serve, open_page, tmp_path):
    server = serve(study)
    console = open_page(server.console_url).page
    expect(console.get_by_role("heading", name="Enrolment is open")).to_be_visible(timeout=30_000)
    assert "#" not in console.url

    update_settings(study, CONSENT_TOML, title="Voices", practice=0, questionnaire=[], completion_code="C0DE")
    preview = open_page(server.url + console.get_by_text("Preview the test").get_attribute("href")[1:])
    assert "Approved as study 12." in preview.wait_for_screen("consent").text
    preview.answer_trials("fear", "fear")

    recruited = open_page(f"{server.url}?PROLIFIC_PID=5f00&STUDY_ID=6a&SESSION_ID=7b").answer_trials(
        "sadness"
    )
    withdrawing = open_page(server.url).answer_trials("anger", "anger")
    careless = open_page(server.url).answer_trials("fear")
    early_export = download_archive(console, "Export", tmp_path / "early_export")
    assert {row["rater"] for row in read_csv(early_export / "judgements.csv")} == {"L0001", "L0002", "L0003"}
    withdrawing.withdraw_consent()

    console.get_by_role("button", name="Close enrolment").click()
    expect(console.get_by_role("heading", name="Enrolment is closed")).to_be_visible(timeout=30_000)
    open_page(server.url).wait_for_screen("closed")
    responses = ["sadness", *recruited.complete_test()]
    assert "C0DE" in recruited.read_all("main input", "value")
    careless.complete_test(["fear"])

    expect(console.get_by_role("link", name="2 included")).to_be_visible(timeout=30_000)  # With no reload.
    assert "L0002 on" in console.inner_text("main") and "the console" in console.inner_text("main")
    console.get_by_role("link", name="L0003").click()
    assert "one button" in console.inner_text("main")
    for button, reason in [
        ("Exclude", "A slip"),
        ("Restore", "Undone"),
        ("Exclude", "One button throughout"),
    ]:
        console.get_by_label("Reason").fill(reason)
        console.get_by_role("button", name=button).click()
        console.get_by_text(reason).wait_for()
        expect(console.get_by_role("status")).to_contain_text(f"L0003 is {button.lower()}d")

    console.get_by_role("link", name="Overview").click()
    export = download_archive(console, "Export with recruiter ids", tmp_path / "export")
    assert [(row["rater"], row["answered"], row["exclusion"]) for row in read_csv(export / "raters.csv")] == [
        ("L0001", "70", ""),
        ("L0003", "70", "by hand"),
    ]
    assert [row["response"] for row in read_csv(export / "judgements.csv")] == responses + ["fear"] * 70
    assert [row["prolific_pid"] for row in read_csv(export / "recruiter_ids.csv")] == ["5f00"]

    correct_count = sum(
        response in clip for response, clip in zip(responses, list_trial_clips(study, "L0001"), strict=True)
    )
    console.get_by_role("link", name="Report", exact=True).click()
    expect(console.get_by_role("heading", name="Voices", exact=True)).to_be_visible(timeout=180_000)
    with console.expect_download():
        console.get_by_role("link", name="Download with tables and figures").click()
    console.get_by_role("link", name="Back to the console").click()
    report = download_archive(console, "Tables and figures", tmp_path / "report")
    assert [(row["rater"], row["correct"]) for row in read_csv(report / "tables" / "accuracy.csv")] == [
        ("L0001", str(correct_count))
    ]
    assert query_database(study, "SELECT count(*) FROM copies WHERE kind = 'report'") == [(1,)]


def test_every_page_is_accessible_at_phone_width(study, serve, open_page):
    server = serve(study)
    server.complete_test(server.enrol_listener(), EMOTIONS)
    server.enrol_listener(recruiter={"PROLIFIC_PID": "5f00dead5f00beef5f00cafe"})
    with open_study(study) as opened_study:
        responses = [(clip.id, "fear") for clip in opened_study.test_clips]
        store_raters(opened_study, [Rater("room:P1", "listener", {}, responses, imported=True)])
    experimenter = open_page(
        f"{server.url}console/", script=read_axe_script(), viewport={"width": 360, "height": 640}
    )
    console = experimenter.page
    violations = {"enter": find_violations(experimenter)}
    console.get_by_label("Sign-in link").fill(server.console_url)
    console.get_by_role("button", name="Sign in").click()
    console.get_by_role("heading", name="Overview").wait_for()
    for page in (
        "",
        "listeners",
        "listeners/L0001",
        "coverage",
        "clips",
        "disagreements",
        "ethics",
        "prolific",
        "imported?name=room:P1",
        "listeners/L0009",
        "../missing",
        "clips/1",
    ):
        console.goto(f"{server.url}console/{page}")
        violations[page] = find_violations(experimenter)
    assert {page: page_violations for page, page_violations in violations.items() if page_violations} == {}

    console.get_by_role("heading", level=1).click()  # Sound needs a gesture.
    console.evaluate("document.querySelector('audio').play()")
    assert console.evaluate("document.querySelector('audio').duration") > 0.1

    console.goto(f"{server.url}console/listeners/L0001")
    console.get_by_text("This listener has asked to withdraw").click()
    console.get_by_label("Type L0001").fill("l0001")
    console.get_by_role("button", name="Erase").click()
    console.get_by_text("L0001 on").wait_for()
    console.get_by_role("button", name="Sign out").click()
    console.get_by_role("heading", name="Sign in").wait_for()
    assert console.goto(f"{server.url}console/clips").status == 401


def test_a_design_is_accessible_and_playable_at_phone_width(tmp_path, tone_corpus, serve, open_page):
    study, conditions = (
        tmp_path / "study",
        ["clean", "reverb:rt60=0.2+noise:snr=0:type=white+lowpass:hz=2000"],
    )
    init_study(study, str(tone_corpus), clips="7", lists=2, conditions=conditions, jobs=1)
    groups = ["implant", "bilateral_implant_users_with_residual_he"]
    update_settings(study, "[scales.intensity]\n", groups=groups, retest=1, target=5)
    add_stub_system(study, "always-fear", lambda truth: "fear")
    server = serve(study)
    experimenter = open_page(
        server.console_url, script=read_axe_script(), viewport={"width": 390, "height": 844}
    )
    console = experimenter.page
    preview_url = server.url + console.get_by_text("Preview as implant").get_attribute("href")[1:]
    open_page(preview_url).wait_for_screen("consent")
    server.complete_test(server.enrol_listener(group=console.inner_text("code.link").partition("=")[2]))
    add_simulated_listeners(study, 4)
    violations = {}
    for page in ("", "listeners", "listeners/L0001", "coverage", "clips/1", "ethics", "disagreements"):
        console.goto(f"{server.url}console/{page}")
        violations[page] = find_violations(experimenter)
    console.get_by_role("heading", level=1).click()  # Sound needs a gesture.
    console.evaluate("document.querySelector('audio').play()")
    assert console.evaluate("document.querySelector('audio').duration") > 0.1

    console.get_by_role("link", name="Clips").click()
    console.get_by_role("combobox", name="Condition").select_option(index=2)
    console.get_by_role("combobox", name="List").select_option("2")
    console.get_by_role("button", name="Show").click()
    expect(console.locator("audio")).to_have_count(7)
    for index in (0, 1):
        console.locator("audio").nth(index).evaluate("audio => { audio.loop = true; return audio.play(); }")
    assert (
        console.locator("audio").evaluate_all("all => all.map(audio => !audio.paused)")
        == [False, True] + [False] * 5
    )
    violations["clips"] = find_violations(experimenter)
    assert {page: page_violations for page, page_violations in violations.items() if page_violations} == {}


def test_history_gives_no_access_after_sign_out(study, serve, open_page):
    server = serve(study)
    server.enrol_listener()
    console = open_page(server.console_url).page
    console.get_by_role("link", name="L0001").click()
    console.get_by_role("link", name="Clips").click()
    other_tab = console.context.new_page()
    other_tab.goto(f"{server.url}console/")
    console.get_by_role("button", name="Sign out").click()
    console.get_by_role("heading", name="Sign in").wait_for()
    for _ in range(3):
        console.go_back()
        expect(console.get_by_role("heading", level=1)).to_have_text("Sign in", timeout=30_000)
    other_tab.get_by_role("heading", name="Sign in").wait_for()

    console.goto(server.console_url)
    console.get_by_text("That link has been used").wait_for()
    console.goto(run_earbench("console", study).stdout.split()[1])  # Only the fragment changes.
    console.get_by_role("heading", name="Overview").wait_for()


def test_an_open_overview_reports_a_moved_study_and_a_stopped_server(study, serve, open_page):
    console = open_page((server := serve(study)).console_url).page
    console.get_by_role("heading", name="Overview").wait_for()
    moved_study = study.rename(study.with_name("moved"))
    expect(console.get_by_role("alert")).to_contain_text("was moved", timeout=30_000)
    moved_study.rename(study)
    expect(console.get_by_role("alert")).to_have_count(0, timeout=30_000)
    expect(console.get_by_text("no longer live")).to_be_hidden()
    server.kill()
    expect(console.get_by_text("no longer live")).to_be_visible(timeout=30_000)
    expect(console.get_by_role("heading", name="Enrolment is open")).to_have_count(0)


def test_a_running_job_survives_a_reload_and_delivers_its_file_once(study, serve, open_page):
    server = serve(study)
    experimenter = open_page(
        server.console_url, script=read_axe_script(), viewport={"width": 390, "height": 844}
    )
    console, downloads = experimenter.page, []
    console.on("download", lambda download: downloads.append(download))
    console.get_by_role("heading", name="Overview").wait_for()
    with closing(sqlite3.connect(study / "study.sqlite")) as connection:
        connection.execute("BEGIN IMMEDIATE")  # The job waits for this lock to log its copy.
        for _ in range(2):
            with console.expect_navigation():
                console.get_by_role("button", name="Backup").click()
        console.reload()
        expect(console.get_by_role("progressbar", name="Backup")).to_be_visible()
    console.get_by_role("link", name="backup.zip").wait_for()
    console.reload()
    assert find_violations(experimenter) == []
    assert len(downloads) == 1 and query_database(study, "SELECT count(*) FROM copies") == [(1,)]


def test_the_ethics_page_prints_whole_with_the_title(study, serve, open_page, tmp_path):
    words = [f"word{number}" for number in range(150)]
    consent = f"Please read.\n\n\t{' '.join(words[:75])}\n\n```\n{' '.join(words[75:])}\n```"
    update_settings(study, f"[wording.en.texts]\nconsent = {json.dumps(consent)}\n", title="Voices in noise")
    console = open_page(serve(study).console_url).page
    console.get_by_role("link", name="For the ethics board").click()
    console.get_by_role("heading", name="Every stored field").wait_for()
    console.pdf(path=tmp_path / "ethics.pdf", format="A4")
    command = [find_program("pdftotext"), tmp_path / "ethics.pdf", "-"]
    text = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    assert "Voices in noise" in text and re.findall(r"word\d+", text) == words
    assert "Each judgement of such a rater" in text
