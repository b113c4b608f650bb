"""Scales, groups, retest and required questions, from study.toml to the stored page content."""

import re

import pytest

from listening_app.errors import StudyError
from listening_app.settings.page_content import add_missing_wording
from listening_app.settings.scales import get_scales
from listening_app.storage.study_directory import open_study
from listening_app.study.enrolment import enrol_listener
from listening_app.study.versions import read_configuration
from tests.studies import query_database, update_settings
from tests.support import ROOT


def read_content(directory, language="en"):
    with open_study(directory) as study:
        return read_configuration(study).versions[language].shown


def add_listener(directory, **options):
    with open_study(directory) as study:
        enrol_listener(study, read_configuration(study).versions["en"], **options)


def replace_in_settings(directory, old, new):
    path = directory / "study.toml"
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def test_the_manuals_scales_are_worded_in_each_language_and_follow_confidence(study):
    manual = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    tables = re.search(r"```toml\n(\[scales.*?)```", manual, re.DOTALL)[1]
    update_settings(study, tables, languages=["en", "de"], confidence=True)
    scales = get_scales(read_content(study, "de"))
    assert [tuple(scale[key] for key in ("name", "kind", "min", "max", "low")) for scale in scales] == [
        ("confidence", "steps", 1, 5, "Nur geraten"),
        ("intensity", "steps", 1, 7, "Sehr schwach"),
        ("arousal", "slider", 0, 100, "Ruhig"),
    ]
    assert get_scales(read_content(study))[2]["question"] == "How excited does the voice sound?"


def test_the_templates_scales_work_once_uncommented(study):
    path = study / "study.toml"
    pattern = r"^# (?=\[scales|(steps|slider|question|low|high) = )"
    path.write_text(re.sub(pattern, "", path.read_text(encoding="utf-8"), flags=re.M), encoding="utf-8")
    assert [(scale["name"], scale["max"]) for scale in get_scales(read_content(study))] == [
        ("intensity", 7),
        ("arousal", 100),
    ]


def test_a_language_file_can_word_a_scale_and_one_without_scales_falls_back_to_english(study):
    (study / "languages").mkdir(exist_ok=True)
    (study / "languages" / "fr.toml").write_text("[scales.intensity]\nlow = 'Aucune'", encoding="utf-8")
    update_settings(study, "[scales.intensity]\nlow = 'None'\n", languages=["en", "fr"])
    (english,), (french,) = (get_scales(read_content(study, language)) for language in ("en", "fr"))
    assert (english["low"], french["low"], french["high"]) == ("None", "Aucune", "Very strong")


def test_content_stored_without_scales_keeps_its_confidence_wording(study):
    update_settings(study, "[wording.en.page]\nconfidence_1 = 'No idea'\n", confidence=True)
    content = read_content(study)
    (scale,) = content.pop("scales")
    assert add_missing_wording(content)["scales"] == [scale] and scale["labels"][0] == "No idea"
    assert get_scales(content | {"confidence": False}) == []


@pytest.mark.parametrize("new_range", ["steps = 5", "slider = true"])
def test_a_scales_range_is_fixed_once_someone_has_enrolled_with_it(study, new_range):
    update_settings(study, "[scales.naturalness]\nsteps = 9\n")
    add_listener(study, preview=True)
    replace_in_settings(study, "steps = 9", "steps = 3")
    add_listener(study)
    replace_in_settings(study, "steps = 3", new_range)
    with pytest.raises(StudyError, match=r"naturalness: Its range cannot change.*Restore steps = 3"):
        read_content(study)
    replace_in_settings(study, "[scales.naturalness]", "[scales.intensity]")
    assert [scale["name"] for scale in get_scales(read_content(study))] == ["intensity"]


def test_a_group_with_members_cannot_be_renamed_or_removed(study):
    update_settings(study, groups=["implant", "control"])
    add_listener(study, group="implant")
    add_listener(study, group="control", preview=True)
    update_settings(study, groups=["hearing aid", "implant"])
    assert read_content(study)
    for groups in (["Implant"], []):
        update_settings(study, groups=groups)
        with pytest.raises(StudyError, match='groups: "implant" is missing, and listeners have joined'):
            read_content(study)


def test_consent_states_the_trials_minutes_ratings_and_group(study):
    query_database(study, "UPDATE clips SET seconds = 2")
    consent = read_content(study)["texts"]["consent"]
    assert "70 short recordings" in consent and "about 10 minutes" in consent  # 70 x 6 s, and 3 minutes.
    assert not re.search("rating|altered|group|[{}]", consent)
    update_settings(study, "[scales.intensity]\n", confidence=True, retest=10, groups=["implant"])
    content = read_content(study)
    consent = content["texts"]["consent"]
    assert "80 short recordings" in consent and "about 19 minutes" in consent  # 80 x 12 s, and 3 minutes.
    assert "asked for a rating" in consent and "group of participants" in consent
    assert "altered" not in consent and "implant" not in str(content)


def test_a_custom_consent_text_is_unchanged_and_gets_a_note_if_it_omits_ratings(study, caplog):
    update_settings(study, "[wording.en.texts]\nconsent = 'Approved.'\n")
    assert read_content(study) and not caplog.text
    update_settings(study, confidence=True)
    assert read_content(study)["texts"]["consent"] == "<p>Approved.</p>\n"
    assert 'text in "en" has no {procedure}' in caplog.text and "{group}" not in caplog.text


def test_required_questions_are_marked(study):
    update_settings(study, required_questions=["age", "first_language"], exclude=["knows_language"])
    required_ids = [question["id"] for question in read_content(study)["questions"] if question["required"]]
    assert required_ids == ["age", "first_language", "corpus_language"]
