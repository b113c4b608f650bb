"""The Settings page and the checklist, in a real browser."""

from playwright.sync_api import expect

from listening_app.settings.model import read_settings
from listening_app.web.authentication import create_sign_in_url
from listening_app.workflows.init import init_study
from tests.browser.axe import find_violations, read_axe_script
from tests.browser.test_console import download_archive
from tests.studies import read_csv, update_settings

PHONE = {"viewport": {"width": 390, "height": 844}}
TIMEOUT_MS = 30_000


def open_settings(open_page, server, **options):
    tab = open_page(server.console_url, **options)
    tab.page.get_by_role("link", name="Settings", exact=True).click()
    tab.page.get_by_role("heading", name="Settings").wait_for()
    tab.page.wait_for_load_state()
    return tab


def press_button(page, name):
    """Press a button that submits the form, and wait until the response is shown."""
    page.get_by_role("button", name=name, exact=True).click()
    page.locator("#settings:not([inert])").wait_for()


def test_a_study_with_groups_and_a_scale_is_run_without_editing_a_file(
    tmp_path, tone_corpus, serve, open_page
):
    init_study(study := tmp_path / "study", str(tone_corpus), emotions=["anger", "fear"], clips="2", jobs=1)
    page = open_settings(open_page, serve(study)).page
    page.get_by_label("Title", exact=True).fill("Voices <b>& implants</b>")
    page.get_by_label("Contact").fill("Ada, ada@example.org")
    page.get_by_label("Practice clips").fill("0")
    for name in ("implant", "control"):
        press_button(page, "Add a group")
        page.keyboard.type(name)
    press_button(page, "Add a scale of your own")
    page.keyboard.insert_text("How tense is the voice?")
    for label, text in {"Low end": "Relaxed", "High end": "Tense", "Short name": "Tension"}.items():
        page.get_by_label(label).fill(text)
    page.get_by_label("Range").select_option("7 steps")
    page.get_by_label("Consent text", exact=True).fill("You hear **{clips} clips**. {procedure} {group}")
    expect(page.get_by_role("group", name="Preview: Consent text").locator("strong")).to_have_text(
        "2 clips", timeout=TIMEOUT_MS
    )
    press_button(page, "Save")
    expect(page.locator("#status")).to_contain_text("Saved.")
    expect(page.locator("header")).to_contain_text("Voices <b>& implants</b>")

    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#checklist")).to_contain_text("2 of 6 done")
    for link in page.locator("code.link:visible").all_inner_texts():
        participant = open_page(link).wait_for_screen("consent")
        assert "You hear 2 clips." in participant.text
        assert "How tense is the voice?" in participant.answer_trials("fear").wait_for_scale("tension").text
        participant.select_choice(7).complete_test(["anger"])
    export = download_archive(page, "Export", tmp_path / "export")
    assert [row["group"] for row in read_csv(export / "raters.csv")] == ["implant", "control"]
    assert [(row["response"], row["rating_tension"]) for row in read_csv(export / "judgements.csv")] == [
        ("fear", "7"),
        ("anger", "2"),
    ] * 2


def test_typed_text_survives_an_error_a_reload_a_restart_and_a_new_sign_in(study, serve, open_page):
    server = serve(study)
    tables = "[scales.intensity]\n[wording.de]\ndirection = 'ltr'\n"
    update_settings(study, tables, languages=["en", "de"], groups=["implant"], questionnaire=["hearing"])
    tab = open_settings(open_page, server, script=read_axe_script(), **PHONE)
    page, consent = (
        tab.page,
        "## Ünïcode\n\n" + "Approved by the board. Θ " * 2000,
    )  # Beyond other routes' limit.
    page.on("dialog", lambda dialog: dialog.accept())
    for language in ("English", "Deutsch"):
        page.get_by_label(f"Consent text ({language})", exact=True).fill(consent)
    page.get_by_label("Replays").fill("many")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Replays: Give a whole number.").click()
    expect(page.get_by_label("Replays", exact=True)).to_be_focused()
    page.evaluate("document.querySelectorAll('details').forEach((details) => { details.open = true; })")
    assert find_violations(tab) == []

    page.get_by_label("Replays", exact=True).fill("5")
    page.reload()
    expect(page.locator("#status")).to_contain_text("your changes from before", timeout=TIMEOUT_MS)
    server.kill()
    press_button(page, "Save")
    expect(page.locator("#failure")).to_contain_text("The server did not answer")
    server.start()
    press_button(page, "Save")
    expect(page.locator("#failure")).to_contain_text("Your session has ended")
    overview = tab.open_tab(create_sign_in_url(study))
    overview.page.get_by_role("heading", name="Before launch").wait_for()
    assert find_violations(overview) == []
    press_button(page, "Save")
    saved = read_settings(study)
    assert (saved.replays, saved.wording["de"].texts.consent) == (5, consent.strip())
    assert page.evaluate("localStorage.length") == 0
