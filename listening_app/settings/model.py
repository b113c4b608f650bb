"""The model of study.toml. template.toml explains each key to the experimenter."""

import json
import re
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Annotated, Literal
from urllib.parse import parse_qs, urlsplit

from pydantic import AfterValidator, Field, field_validator

from listening_app.settings.scales import CONFIDENCE, Scale, ScaleWording
from listening_app.settings.toml_files import TomlTable, read_toml
from listening_app.storage.backups import SETTINGS_FILE

MAX_PRACTICE_CLIPS = 7
MAX_COUNT = 10**9
MAX_GROUPS, MAX_SCALES, MAX_QUESTIONS, MAX_NAME_LENGTH = 20, 8, 30, 40


def _check_language_code(code: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*", code):
        raise ValueError('Give the code of a language, such as "en", "de" or "pt-br", and not its name.')
    return code.lower()


def _check_identifier(name: str) -> str:
    if not re.fullmatch("[a-z][a-z0-9_]*", name):
        raise ValueError(
            'Use a name such as "years_of_music": a lower-case letter, then only a-z, digits and _.'
        )
    return name


def _check_scale_name(name: str) -> str:
    if name == CONFIDENCE:
        raise ValueError(f"Remove this scale and set {CONFIDENCE} = true, or rename it.")
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"Shorten this name to at most {MAX_NAME_LENGTH} characters.")
    return _check_identifier(name)


Flag = Literal["headphones_failed", "knows_language", "one_button", "many_skipped", "attention_failed"]
LanguageCode = Annotated[str, AfterValidator(_check_language_code)]
QuestionId = Annotated[str, AfterValidator(_check_identifier)]
ScaleName = Annotated[str, AfterValidator(_check_scale_name)]


class Texts(TomlTable):
    consent: str | None = Field(default=None, min_length=1)
    instructions: str | None = None
    debrief: str | None = None


class Choice(TomlTable):
    label: str | None = Field(default=None, min_length=1)
    definition: str | None = None


class Question(TomlTable):
    label: str | None = None
    options: dict[str, str] | None = None


class Wording(TomlTable):
    """A language file, or the part of one that a study overrides."""

    name: str | None = None
    direction: Literal["ltr", "rtl"] | None = None
    texts: Texts = Texts()
    choices: dict[str, Choice] = Field(default={})
    questions: dict[QuestionId, Question] = Field(default={})
    scales: dict[str, ScaleWording] = Field(default={})
    spoken_languages: dict[str, str] = Field(default={})
    page: dict[str, str] = Field(default={})


class Settings(TomlTable):
    """The keys of study.toml, which docs/settings.md describes."""

    title: str = Field(default="Listening test", min_length=1, max_length=200)
    contact: str = Field(default="", max_length=500)
    languages: list[LanguageCode] = Field(default=["en"], min_length=1)
    spoken_language: str = ""

    replays: int = Field(default=2, ge=0, le=100)
    practice: int = Field(default=3, ge=0, le=MAX_PRACTICE_CLIPS)
    retest: int = Field(default=0, ge=0)
    cant_decide: bool = True
    confidence: bool = False
    show_results: bool = False
    shared_computer: bool = True
    questionnaire: list[QuestionId] = Field(
        default=["age", "gender", "first_language", "corpus_language", "hearing", "headphones"],
        max_length=MAX_QUESTIONS,
    )
    required_questions: list[QuestionId] = Field(default=[], max_length=MAX_QUESTIONS)

    headphone_check: bool = False
    attention_trials: int = Field(default=0, ge=0, le=10)
    exclude: list[Flag] = Field(default=[])
    max_skipped: float = Field(default=0.1, ge=0, le=1)
    max_attention_failures: int = Field(default=0, ge=0, le=MAX_COUNT)
    knows_language_from: Literal["little", "good"] = "little"

    groups: list[str] = Field(default=[], max_length=MAX_GROUPS)
    target: int = Field(default=0, ge=0, le=MAX_COUNT)
    target_unit: Literal["listeners", "answers_per_stimulus"] = "listeners"
    completion_code: str = ""
    completion_url: str = ""
    sona_url: str = ""

    scales: dict[ScaleName, Scale] = Field(default={}, max_length=MAX_SCALES)
    wording: dict[LanguageCode, Wording] = Field(default={})

    @field_validator("languages", "questionnaire", "required_questions")
    @classmethod
    def _remove_duplicates(cls, names: list[str]) -> list[str]:
        return list(dict.fromkeys(names))

    @field_validator("wording", mode="before")
    @classmethod
    def _check_language_spelling(cls, tables: object) -> object:
        """Codes are converted to lower case, so one spelling's tables would replace the other's."""
        if isinstance(tables, dict) and len({code.lower() for code in tables}) < len(tables):
            raise ValueError("A language is spelled in two ways. Write its code in lower case throughout.")
        return tables

    @field_validator("groups")
    @classmethod
    def _check_group_names(cls, names: list[str]) -> list[str]:
        for index, name in enumerate(names):
            if len(name) > MAX_NAME_LENGTH or not re.fullmatch(r"\w[\w .+-]*", name):
                raise ValueError(
                    f'Rename "{name:.80}": use 1 to {MAX_NAME_LENGTH} letters, digits, spaces and _ . + -, '
                    "beginning with a letter or digit."
                )
            if name.casefold() in map(str.casefold, names[:index]):
                raise ValueError(f'"{name}" is listed twice. Give each group its own name.')
        return names

    @field_validator("completion_url", "sona_url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        with suppress(ValueError):  # `urlsplit` rejects a malformed host.
            if not url or (url.startswith(("https://", "http://")) and urlsplit(url).netloc):
                return url
        raise ValueError("Give the whole URL, beginning with https://.")

    @field_validator("sona_url")
    @classmethod
    def _check_sona_parameters(cls, url: str) -> str:
        if url and not {"experiment_id", "credit_token"} <= set(parse_qs(urlsplit(url).query)):
            raise ValueError("Paste SONA's client-side completion URL, with experiment_id and credit_token.")
        return url


def read_settings(study_directory: Path) -> Settings:
    """Read the study.toml of `study_directory`; raise `StudyError` if it is invalid."""
    return read_toml(study_directory / SETTINGS_FILE, Settings)


def write_template(study_directory: Path, settings: Settings) -> None:
    """Write a commented study.toml with the values of `settings` into `study_directory`."""
    template = Template(Path(__file__).with_name("template.toml").read_text(encoding="utf-8"))
    values = {key: json.dumps(value, ensure_ascii=False) for key, value in settings.model_dump().items()}
    (study_directory / SETTINGS_FILE).write_text(template.substitute(values), encoding="utf-8")
