"""The Settings page: what it writes to study.toml, and what it shows when it cannot."""

import errno
import json
import os
import re
import shutil
import tomllib

import openpyxl
import pytest
from hypothesis import HealthCheck, example, given, settings, strategies

from listening_app.settings.model import Settings, read_settings
from listening_app.workflows.export import export_study
from listening_app.workflows.init import init_study
from tests.listening_app.web.settings_form import SettingsForm
from tests.studies import query_database, read_csv, update_settings
from tests.support import ROOT

CONSENT = "wording/en/texts/consent"
MUSICIAN_TOML = (
    "[wording.en.questions]\nmusician = { label = 'Do you play?', options = { y = 'Yes', n = 'No' } }\n"
)


@pytest.fixture(scope="module")
def small_template(tmp_path_factory, tone_corpus):
    directory = tmp_path_factory.mktemp("settings") / "study"
    init_study(directory, str(tone_corpus), clips="7", jobs=1)
    return directory


@pytest.fixture
def study(small_template, tmp_path):
    return shutil.copytree(small_template, tmp_path / "study")


@pytest.fixture
def client(study, open_client):
    return open_client(study)


def read_text(study):
    return (study / "study.toml").read_text(encoding="utf-8")


def read_shown(client, language="en"):
    return client.http.get(f"/api/study?language={language}").json


def test_every_key_has_a_field_and_only_what_changed_is_written(study, client):
    update_settings(study, "# My note.\n", contact="Line one\nline two")
    text, form = read_text(study), SettingsForm(client)
    form.press("add groups").press("add scales intensity")
    assert Settings.model_fields.keys() - {"wording"} <= form.page.names
    form.press("remove scales 0").save()
    assert read_text(study) == text and "Saved." in form.text
    form.fill({"replays": " 4 ", "max_skipped": "0,25", "cant_decide": [], "exclude": ["one_button"]}).save()
    assert set(read_text(study).splitlines()) - set(text.splitlines()) == {
        "replays = 4",
        "max_skipped = 0.25",
        "cant_decide = false",
        'exclude = ["one_button"]',
    }
    assert re.findall("#.*", read_text(study)) == re.findall("#.*", text)
    assert read_shown(client)["replays"] == 4


def test_a_released_studys_file_keeps_its_line_endings_and_permissions_and_gains_new_keys(study, client):
    released = (ROOT / "tests/listening_app/study/formats/0001/study.toml").read_text(encoding="utf-8")
    (path := study / "study.toml").write_text(
        released.replace("[wording.en.", "[wording.EN."), "utf-8-sig", newline="\r\n"
    )
    path.chmod(0o640)
    SettingsForm(client).press("add groups").fill({"groups": "implant", CONSENT: "One\r\n\r\nTwo"}).save()
    saved = read_settings(study)
    assert (saved.groups, saved.wording["en"].texts.consent) == (["implant"], "One\n\nTwo")
    assert path.stat().st_mode & 0o777 == 0o640
    assert path.read_bytes().count(b"\n") == path.read_bytes().count(b"\r\n")


def test_identifiers_come_from_the_wording_until_someone_enrols(study, client):
    form = SettingsForm(client).press("add questionnaire ").fill({"wording/*label": "Età?"})
    question_id = form["questionnaire"][-1]
    for label in ("Yes, often", "", "Hayır"):
        form.press(f"add options/{question_id}").fill({f"wording/en/questions/{question_id}/*": label})
    form.fill({"required_questions": question_id}).press("add questionnaire ")
    form.fill({"wording/*label": "How old is your hearing aid?", "names/questionnaire/*": "Age"})
    form.press("add scales ").fill(
        {"scales/*question/en": "声の強さ", "scales/*low/en": "a", "scales/*high/en": "b"}
    )
    saved = read_settings(form.save() and study)
    assert (saved.questionnaire[-2:], saved.required_questions) == (["eta", "age_2"], ["eta"])
    assert list(saved.scales) == ["scale"]
    assert saved.wording["en"].questions["eta"].options == {"yes_often": "Yes, often", "hayır": "Hayır"}

    form.fill(
        {"wording/en/questions/eta/options/yes_often": "Never", "names/scales/scale": "Loudness"}
    ).save()
    assert list(read_settings(study).scales) == ["loudness"]
    client.enrol_listener()
    form.press("").fill({"wording/en/questions/eta/options/never": "Not ever"}).save()
    assert read_settings(study).wording["en"].questions["eta"].options["never"] == "Not ever"
    assert "names/questionnaire/eta" not in form.page.names


def test_languages_scales_choices_and_messages_reach_participants(study, client):
    form = SettingsForm(client).press("add scales intensity").fill({"scales/intensity/low/en": "None"}).save()
    form.press("add languages de").press("raise languages 1").press("add scales naturalness").press(
        "raise scales 1"
    )
    form.fill(
        {"scales/naturalness/steps": "slider", "wording/de/choices/anger/label": "Wut", CONSENT: "Ours."}
    )
    assert form.save(422).page.errors == {"scales/intensity/low/de": "Fill this in."}
    form.fill({"scales/intensity/low/de": "Keine"}).save(422)
    assert "consent text is missing" in form.page.errors["wording/de/texts/consent"]
    form.fill({"wording/de/texts/consent": "Unser.", "new/messages/de": "page/play"}).press("add messages/de")
    form.fill({"wording/de/page/play": "Los"}).press("remove options/gender 3").press(
        "remove questionnaire 0"
    ).save()
    english, german = read_shown(client), read_shown(client, "de")
    assert [(scale["name"], scale["max"]) for scale in german["scales"]] == [
        ("naturalness", 100),
        ("intensity", 5),
    ]
    assert (english["scales"][1]["low"], german["scales"][1]["low"]) == ("None", "Keine")
    assert (german["labels"]["anger"]["label"], german["wording"]["play"]) == ("Wut", "Los")
    assert [option["value"] for option in german["questions"][0]["options"]] == ["woman", "man", "non-binary"]

    form.press("remove messages/de 0").press(f"restore {CONSENT}").press("restore wording/de/texts/consent")
    form.fill({"wording/de/choices/anger/label": read_shown(client)["labels"]["anger"]["label"] + "!"})
    form.press("remove questionnaire 0").save()
    assert tomllib.loads(read_text(study))["wording"] == {"de": {"choices": {"anger": {"label": "Anger!"}}}}


@pytest.mark.parametrize(
    "tables",
    [
        "scales.intensity.steps = 7 # Note.\nwording.en.texts.debrief = 'Bye'\nscales.naturalness = {}\n",
        "scales = { intensity = { steps = 7 }, naturalness = {} } # Note.\n"
        "wording = { en = { texts = { debrief = 'Bye' } } }\n",
        "[scales.intensity]\n# Note.\nsteps = 7\n[wording.en.texts]\ndebrief = 'Bye'\n[scales.naturalness]\n",
        "[wording.en]\ntexts.debrief = 'Bye'\n[scales]\nintensity.steps = 7 # Note.\nnaturalness = {}",
    ],
    ids=["dotted", "inline", "interleaved", "mixed"],
)
def test_any_layout_of_tables_can_be_edited_and_keeps_its_comments(study, client, tables):
    update_settings(study, tables)
    form = SettingsForm(client).press("raise scales 1")
    form.fill({CONSENT: "A\r\nB", "wording/en/questions/hearing/options/unsure": "Unsure"}).save()
    saved = read_settings(study)
    assert [(name, scale.steps) for name, scale in saved.scales.items()] == [
        ("naturalness", 5),
        ("intensity", 7),
    ]
    assert (saved.wording["en"].texts.consent, saved.wording["en"].texts.debrief) == ("A\nB", "Bye")
    form.press("remove scales 1").press("restore wording/en/texts/debrief").save()
    assert list(read_settings(study).scales) == ["naturalness"] and "# Note." in read_text(study)


def test_errors_are_at_their_fields_and_nothing_typed_is_lost(study, client):
    text = read_text(study)
    typed = {"title": "", "replays": "many", "target": "9" * 30, "groups": ["a", "A"], CONSENT: "Ours."}
    typed |= {"completion_url": "example.org", "scales/intensity/low/en": "x" * 201}
    form = SettingsForm(client).press("add groups").press("add scales intensity").fill(typed).save(422)
    assert form.page.errors == {
        "title": "This cannot be empty.",
        "replays": "Give a whole number.",
        "target": "Give a number of at most 1,000,000,000.",
        "groups": '"A" is listed twice. Give each group its own name.',
        "completion_url": "Give the whole URL, beginning with https://.",
        "scales/intensity/low/en": "Shorten this to at most 200 characters.",
    }
    assert {name: form[name] for name in typed} == typed and read_text(study) == text


def test_the_preview_fills_placeholders_from_unsaved_values(study, client):
    form = (
        SettingsForm(client)
        .fill({CONSENT: "**{clips}** clips", "retest": "3", "confidence": "true"})
        .press("")
    )
    assert "<strong>10</strong> clips" in form.response.text and "This text has no {procedure}" in form.text
    assert read_settings(study).retest == 0


def test_what_listeners_have_fixed_is_locked_even_if_they_enrol_while_the_page_is_open(study, open_client):
    update_settings(study, "[scales.intensity]\nsteps = 7\n", groups=["implant", "control"])
    form = SettingsForm(client := open_client(study))
    assert not form.page.locked_names
    client.enrol_listener("implant")
    edits = {
        "cant_decide": [],
        "scales/intensity/steps": "3",
        "groups": ["CI"],
        "wording/en/choices/fear/label": "F",
    }
    form.fill(edits).save(422)
    assert form.page.errors.keys() == {
        "cant_decide",
        "scales/intensity/steps",
        "groups",
        "wording/en/choices/anger/label",
    }
    assert not form.page.locked_names & edits.keys() and "Locked. Restore: Fear" in form.text
    form = SettingsForm(client).fill({"title": "New"}).save()
    assert {
        "cant_decide",
        "scales/intensity/steps",
        "groups/0",
        "wording/en/choices/fear/label",
    } <= form.page.locked_names
    assert "groups/1" not in form.page.locked_names and "Listeners have enrolled" in form.text


def test_an_edit_made_in_the_file_meanwhile_is_kept_or_reported(study, client):
    form = SettingsForm(client).fill({"title": "Mine"})
    update_settings(study, MUSICIAN_TOML, replays=9, questionnaire=["musician"])
    assert "meanwhile in the file was kept" in form.save().text
    assert (read_settings(study).title, read_settings(study).replays, form["questionnaire"]) == (
        "Mine",
        9,
        "musician",
    )

    form.fill({"title": "Mine again", "wording/en/questions/musician/label": "Do you sing?", "practice": "1"})
    (study / "study.toml").write_text(text := "title = 'Theirs'\nquestionnaire = []\n", encoding="utf-8")
    assert form.save(409).page.errors["title"].endswith("There it reads: Theirs") and read_text(study) == text
    assert (form["title"], form["wording/en/questions/musician/label"]) == ("Mine again", "Do you sing?")
    saved = read_settings(form.save() and study)
    assert (saved.title, saved.practice, saved.replays, saved.questionnaire) == (
        "Mine again",
        1,
        2,
        ["musician"],
    )


@pytest.mark.parametrize("failure", ["concurrent edit", "full disk"])
def test_a_failure_while_writing_leaves_the_file_whole(study, client, monkeypatch, failure):
    def fail_sync(_descriptor):
        if failure == "full disk":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        update_settings(study, title="Theirs")

    fields = SettingsForm(client).fill({"title": "Mine"}).page.fields
    monkeypatch.setattr(os, "fsync", fail_sync)
    response = client.http.post("/console/settings", data=fields | {"action": "save"})
    assert response.status_code == 409 and "ave again" in response.text
    assert read_settings(study).title == ("Listening test" if failure == "full disk" else "Theirs")
    assert not [path for path in study.glob(".earbench-*") if path.is_dir()]


def test_invalid_values_in_the_file_are_shown_and_its_other_edits_are_kept(study, client):
    form = SettingsForm(client).fill({"title": "Mine"})
    update_settings(study, f"replay = 1\n{MUSICIAN_TOML}", replays="many", practice=5, retest=4)
    text = read_text(study)
    assert "now has errors" in form.save(409).text and read_text(study) == text
    assert (form["replays"], form["practice"], form["retest"]) == ("2", "5", "0")
    assert form.page.errors["replays"] == 'In the file this is "many". Give a whole number.'
    assert "never asked" in form.page.errors["wording/en/questions/musician/label"]
    assert "not in force" not in form.save().text
    shown = read_shown(client)
    assert (shown["title"], shown["questions"][-1]["options"][0]["value"]) == ("Mine", "y")
    assert [path.read_text(encoding="utf-8") for path in study.glob("study-invalid-*.toml")] == [text]


@pytest.mark.parametrize("content", ["title = “Mine”".encode(), "title = 'Hör'".encode("cp1252"), b"", None])
def test_an_unreadable_file_is_replaced_by_the_settings_in_force_and_kept(study, client, content):
    SettingsForm(client).fill({"replays": "7"}).save()
    text = read_text(study)
    (study / "study.toml").unlink() if content is None else (study / "study.toml").write_bytes(content)
    form = SettingsForm(client)
    assert "cannot be read" in form.text and form["replays"] == "7"
    assert read_text(form.save() and study) == text
    assert [path.read_bytes() for path in study.glob("study-invalid-*.toml")] == [content] * bool(content)


FRAGMENTS = [
    "<script>",
    "</textarea>",
    "<b>",
    '"',
    "'",
    '"""',
    "'''",
    "\\",
    "\n",
    "\n[x]\n",
    "#",
    "=1+1",
    "&amp;",
    "{{7*7}}",
]
# A browser's HTML parser replaces NUL, and the form treats CR as a line break.
CHARACTERS = strategies.characters(codec="utf-8", exclude_characters="\0\r")
TEXTS = strategies.lists(strategies.sampled_from(FRAGMENTS) | CHARACTERS, max_size=8).map("".join)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(TEXTS.map(str.strip).filter(bool))
@example("=" + "".join(FRAGMENTS) + "\x1b\x7f\u2028$title\\")
def test_typed_text_stays_text_in_the_page_the_file_and_the_export(study, client, tmp_path, text):
    for table in ("listeners", "versions"):
        query_database(study, f"DELETE FROM {table}")
    tables = "[scales.intensity]\n[wording.en]\nname = 'x'\npage.play = 'x'\nspoken_languages.de = 'x'\n"
    (study / "study.toml").write_text(
        f"questionnaire = ['musician']\n{tables}{MUSICIAN_TOML}", encoding="utf-8"
    )
    form = SettingsForm(client)
    untyped = (
        r"form_key|checksum|base|questionnaire|languages|scales$|options/|messages/|new/|names/|.*steps$"
    )
    names = [name for name in form.page.fields if "/" in name and not re.match(untyped, name)]
    typed = dict.fromkeys([*names, "title", "contact", "spoken_language", "completion_code"], text)
    form.fill(typed | {"completion_url": f"https://example.org/{text}"}).save()
    assert len(typed) == 32 and {form[name].replace("\r\n", "\n") for name in typed} == {text}
    assert not {"script", "b"} & set(form.page.tags)

    document = tomllib.loads(read_text(study))
    assert document.keys() == {"questionnaire", "scales", "wording", "completion_url", *typed.keys() - names}
    assert document["title"] == document["scales"]["intensity"]["low"] == text
    assert set(document["wording"]["en"]["texts"].values()) == {text}

    shown = client.enrol_listener()["study"]
    assert shown["title"] == shown["labels"]["fear"]["label"] == shown["questions"][0]["label"] == text
    assert not re.search("<(script|b|/textarea)>", shown["texts"]["consent"])
    export_study(study, tmp_path / "export")
    metadata = json.loads((tmp_path / "export" / "study.json").read_text(encoding="utf-8"))
    assert metadata["title"] == metadata["versions"][shown["version"]]["scales"][0]["question"] == text
    meanings = {row["column"]: row["meaning"] for row in read_csv(tmp_path / "export" / "codebook.csv")}
    assert text in meanings["q_musician"] and text in meanings["rating_intensity"]
    workbook = openpyxl.load_workbook(tmp_path / "export" / "study.xlsx")
    assert "f" not in {cell.data_type for sheet in workbook for row in sheet.iter_rows() for cell in row}
