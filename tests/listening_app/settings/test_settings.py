"""study.toml as an experimenter edits it."""

import datetime
import functools
import itertools
import math
import re
import shutil

import pytest
from pydantic import ValidationError

from listening_app.errors import StudyError
from listening_app.settings.model import Settings, read_settings
from listening_app.settings.scales import TEXT_KEYS, Scale
from listening_app.settings.toml_files import MAX_TOML_BYTES
from listening_app.settings.violations import list_model_violations
from listening_app.storage.study_directory import open_study
from listening_app.study.versions import (
    LAST_VALID_SETTINGS_FILE,
    read_configuration,
    read_last_valid_settings,
)
from tests.listening_app.settings.test_page_content import add_listener
from tests.studies import query_database, read_export, update_settings
from tests.support import ROOT, run_earbench


def load_configuration(directory):
    with open_study(directory) as study:
        return read_configuration(study)


@pytest.fixture(scope="module")
def shared_study(template_study, tmp_path_factory):
    with open_study(shutil.copytree(template_study, tmp_path_factory.mktemp("errors") / "study")) as study:
        yield study


def test_a_new_file_holds_the_defaults_and_the_manual_explains_each(study):
    assert read_settings(study) == Settings()
    manual = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    for key in Settings.model_fields.keys() - {"wording", "scales"}:
        assert f"\n{key} = " in (study / "study.toml").read_text(encoding="utf-8")
        assert f"`{key}`" in manual


def test_the_commented_examples_work_once_uncommented(study):
    update_settings(study, questionnaire=["musician"])
    head, _, examples = (study / "study.toml").read_text(encoding="utf-8").partition("# [wording")
    examples = re.sub(r"^# (?!Cannot|A question)", "", "[wording" + examples, flags=re.MULTILINE)
    (study / "study.toml").write_text(head + examples, encoding="utf-8")
    shown = load_configuration(study).versions["en"].shown
    assert shown["texts"]["consent"] == "<p>You will hear 70 recordings ...</p>\n"
    assert shown["labels"]["anger"]["label"] == "Angry"
    assert [option["value"] for option in shown["questions"][0]["options"]] == ["yes", "no"]


def test_a_byte_order_mark_and_crlf_are_accepted(study):
    update_settings(
        study,
        "[wording.EN.texts]\nconsent = '''\nOne\n\nTwo'''\n",
        title=" Hörtest ",
        languages=["EN"],
        spoken_language="DE",
    )
    expected = load_configuration(study)
    text = (study / "study.toml").read_text(encoding="utf-8")
    (study / "study.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_configuration(study) == expected
    assert expected.versions["en"].shown["title"] == "Hörtest"
    assert expected.versions["en"].shown["questions"][3]["label"] == "How well do you understand German?"


def test_a_completion_code_without_quotes_is_text(study):
    update_settings(study, completion_code=483920)
    assert read_settings(study).completion_code == "483920"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is missing or empty"),
        ("replay = 2", "line 1: replay: This is not a setting. Did you mean replays?"),
        ("Title = 'x'", "Title: This is not a setting. Did you mean title?"),
        ("replays = -1", "replays = -1: Give a number of at least 0"),
        ("max_skipped = 10", "max_skipped = 10: Give a number of at most 1"),
        ("max_skipped = 0,1", "max_skipped = 0,1\n.*decimals with a point"),
        ("confidence = True", "confidence = True\n.*lower case"),
        ("title = “Test”", "title = “Test”\n.*straight"),
        ("exclude = ['slow']", 'exclude = "slow": Choose from .*"one_button"'),
        ("completion_url = 'www.example.org'", "completion_url .*beginning with https://"),
        ("sona_url = 'https://example.org/'", "sona_url .*experiment_id"),
        ("languages = ['fr']", 'languages: There is no language "fr".*fr.toml'),
        ("questionnaire = ['shoe_size']", 'questionnaire: There is no question "shoe_size"'),
        ("consent = 'Hello'", "consent: This is under the wrong .heading."),
        ("[wording.en.texts]\nreplays = 1", "replays is under a .heading.. Move it"),
        ("[wording.en.choices]\nangry = { label = 'x' }", "line 2: .*choices.angry: .*not a choice.*anger"),
        (
            "languages = ['en', 'de']\n[wording.en.texts]\nconsent = 'x'",
            "wording.de.texts.consent: .*missing",
        ),
        ("title = 'Hörtest'".encode("cp1252"), "not UTF-8"),
        ("title = 'Hörtest'".encode("utf-16"), "not UTF-8"),
        pytest.param("#" * (MAX_TOML_BYTES + 1), "over the limit", id="huge"),
        ("exclude = ['knows_language']\nquestionnaire = []", 'Add "corpus_language" to questionnaire'),
        ("required_questions = ['musician']", '"musician" is not asked. Add it to questionnaire'),
        ("target_unit = 'answers'", 'target_unit = "answers": .*"answers_per_stimulus"'),
        ("groups = 'implant'", 'groups = "implant": Give a list.*square brackets'),
        ("groups = ['control', 'Control']", '"Control" is listed twice'),
        ("groups = ['implant, control']", 'Rename "implant, control": use 1 to 40 letters'),
        ("groups = ['']", 'Rename ""'),
        ("retest = -1", "retest = -1: Give a number of at least 0"),
        ("retest = 36", "retest = 36: This is more than half of .* 70 .*at most 35"),
        ("scales = ['intensity']", "scales = .*This must be a table"),
        ("[scales.Arousal]", "scales.Arousal: Use a name such as"),
        ("[scales.confidence]", "set confidence = true"),
        (
            "[scales.intensty]",
            "scales.intensty.question: This text is missing.*intensity and naturalness come worded",
        ),
        ("[scales.arousal]\nquestion = 'x'\nlow = 'y'", "scales.arousal.high: This text is missing"),
        ("[scales.intensity]\nsteps = 12", "scales.intensity.steps = 12: .*at most 11"),
        ("[scales.intensity]\nstep = 7", "scales.intensity.step: This is not a setting. Did you mean steps?"),
        ("[scales.intensity]\nsteps = 7\nslider = true", "scales.intensity: Give either steps or slider"),
        ("[scales.intensity]\nlow = ['a', 'b']", r'scales.intensity.low = \["a", "b"\]: Give a text'),
        ("[scales.intensity]\nretest = 3", "retest is under a .heading.. Move it"),
        (
            "languages = ['en', 'de']\n[scales.intensity]\nlow = 'None'",
            'scales.intensity.low.de: This translation is missing.*low = { en = "...", de = "..." }',
        ),
        ("languages = ['German']", 'languages = "German": Give the code of a language'),
        ("questionnaire = ['Shoe size']", 'questionnaire = "Shoe size": Use a name such as'),
        ("completion_url = 'https://[x'", "Give the whole URL"),
        ("title = 'a'\ntitle = 'b'\n", "line 2: .*only once"),
        ("contact = '''open\n", "ends before a quote or bracket is closed"),
        (
            "[wording.EN.texts]\nconsent = '''\n[a]\nb = 1'''\n[wording.EN.questions]\nmusician.label = 'x'",
            'line 6: wording.en.questions.musician: .*never asked. To ask it, add "musician" to the list',
        ),
        ("wording.en.name = 'a'\nwording.EN.page = {}", "spelled in two ways"),
        ("max_skipped = nan", "max_skipped = NaN: Give a number"),
        pytest.param("a = " + "[" * 100_000, "levels deep", id="unclosed-arrays"),
        pytest.param("title = " + "[" * 200 + "]" * 200, "levels deep", id="nested-arrays"),
        pytest.param("a = " + "{a = " * 100_000, "levels deep", id="inline-tables"),
        pytest.param("a." * 400_000 + "a = 1", "levels deep", id="dotted-key"),
        pytest.param("a = {" + "a." * 400_000 + "a = 1}", "levels deep", id="inline-dotted-key"),
        pytest.param("[" + "'a' . " * 900 + "a]\nb = 1", "levels deep", id="dotted-heading"),
        pytest.param("target = " + "9" * 5000, "integer above", id="decimal-integer"),
        pytest.param("completion_code = 0x" + "f" * 5000, "integer above", id="hexadecimal-integer"),
        pytest.param(
            "".join(f"k{index} = 1\n" for index in range(50_000)), "k0: This is not a setting", id="many-keys"
        ),
    ],
)
def test_an_error_names_the_key_and_the_remedy(shared_study, text, message):
    (shared_study.directory / "study.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(StudyError, match=f"study.toml.*\n?.*{message}"):
        read_configuration(shared_study)


def list_locations(document, prefix=()):
    for key, value in document.items():
        yield (*prefix, key)
        if isinstance(value, dict):
            yield from list_locations(value, (*prefix, key))


def test_every_constraint_has_a_message_in_plain_words():
    wording = dict.fromkeys(["name", "direction"]) | {
        "texts": dict.fromkeys(["consent", "instructions", "debrief"]),
        "choices": {"fear": dict.fromkeys(["label", "definition"])},
        "questions": {"age": {"label": None, "options": {"a": "A"}}},
        "scales": {"intensity": dict.fromkeys(TEXT_KEYS)},
        "spoken_languages": {"de": "German"},
        "page": {"play": "Play"},
    }
    scale = Scale(low={"en": "Low"}).model_dump()
    document = Settings().model_dump() | {"scales": {"intensity": scale}, "wording": {"en": wording}}
    invalid_values = [-1, 10**9, 0.5, math.inf, True, "", "?" * 600, datetime.date.min, [], [[]], ["?"]]
    invalid_values += [[*map(str, range(40))], {"?": []}, {f"k{index}": {} for index in range(9)}]
    error_types = set()
    for location, value in itertools.product(list_locations(document), invalid_values):
        nested = functools.reduce(lambda inner, key: {key: inner}, reversed(location), value)
        try:
            Settings.model_validate(nested)
        except ValidationError as error:
            for details, violation in zip(
                error.errors(), list_model_violations(error, Settings), strict=False
            ):
                error_types.add(details["type"])
                assert violation.location[: len(location)] == location
                assert not re.search(r"should|Value error|cannot be used|\^|\{\w+\}", violation.message), (
                    details
                )
    assert len(error_types) >= 18


def test_an_indented_paragraph_is_no_code_block(study):
    update_settings(study, '[wording.en.texts]\nconsent = "One\\n\\n\\tTwo"\n')
    assert load_configuration(study).versions["en"].shown["texts"]["consent"] == "<p>One</p>\n<p>Two</p>\n"


def test_markdown_is_rendered_and_html_stays_text(study):
    update_settings(study, "[wording.en.texts]\nconsent = '**Hi** <script>x</script> [a](javascript:x)'\n")
    assert load_configuration(study).versions["en"].shown["texts"]["consent"] == (
        "<p><strong>Hi</strong> &lt;script&gt;x&lt;/script&gt; [a](javascript:x)</p>\n"
    )


def test_serving_beyond_this_computer_needs_a_contact(study):
    process = run_earbench(
        "serve", study, "--port", 0, "--public-url", "https://example.org/", status=2, timeout=60
    )
    assert "contact is empty" in process.stderr


def test_each_listener_keeps_the_texts_that_they_agreed_to(study, serve):
    server = serve(study)
    early = server.enrol_listener()
    update_settings(study, "[wording.en.texts]\nconsent = 'Amended.'\n", replays=0)
    late = server.enrol_listener()
    assert (late["study"]["texts"]["consent"], late["study"]["replays"]) == ("<p>Amended.</p>\n", 0)
    assert server.send_request("GET", f"api/listeners/{early['token']}")[1] == early
    assert [row["version"] for row in read_export(study)["raters"]] == [
        early["study"]["version"],
        late["study"]["version"],
    ]


def test_an_invalid_edit_leaves_the_last_valid_settings_in_force(study, serve):
    server = serve(study)
    update_settings(study, replays="many")
    assert server.enrol_listener()["study"]["replays"] == 2
    assert "Your last edit is not in force" in server.open_console().get(f"{server.url}console/").text


@pytest.mark.parametrize(
    ("tables", "settings"), [("", {"cant_decide": False}), ("[wording.en.choices]\nfear.label = 'Panic'", {})]
)
def test_the_choices_are_fixed_once_someone_has_enrolled(study, tables, settings):
    add_listener(study)
    update_settings(study, tables, **settings)
    with pytest.raises(StudyError, match="cannot change, since listeners have enrolled"):
        load_configuration(study)
    query_database(study, "UPDATE listeners SET code = NULL")  # Make the listener a preview.
    assert load_configuration(study).settings == read_settings(study)


def test_an_invalid_file_falls_back_to_the_last_valid_rules(study, caplog):
    update_settings(study, exclude=["one_button"])
    add_listener(study)
    update_settings(study, exclude=["many_skipped"])
    load_configuration(study)
    update_settings(study, "replay = 2\n")
    with open_study(study) as opened_study:
        assert read_last_valid_settings(opened_study).exclude == ["many_skipped"]
        assert "Did you mean replays?" in caplog.text and 'exclude = ["many_skipped"]' in caplog.text
        (study / LAST_VALID_SETTINGS_FILE).unlink()  # As in a study of release 0.1.0.
        assert read_last_valid_settings(opened_study).exclude == ["one_button"]


def test_a_question_that_is_not_asked_does_not_block_export(study, caplog):
    tables = "[wording.en.questions]\nmusician = { label = 'Do you play?' }\n"
    update_settings(study, tables, exclude=["knows_language"], questionnaire=[])
    assert len(read_export(study)["clips"]) == 70 and "last valid" not in caplog.text
