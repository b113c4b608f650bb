"""The tables of study.sqlite, as the newest migration leaves them.

Each column's `doc` is shown to ethics boards as the list of what is stored, so it is in plain words.
"""

import secrets
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import sqlalchemy as sa

UNDECIDED = "undecided"
CLEAN = "clean"

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)
_JSON = sa.JSON(none_as_null=True)


def get_timestamp(offset_seconds: float = 0) -> str:
    """Return the current time plus `offset_seconds` in ISO 8601: UTC with milliseconds, sorting as text."""
    time = datetime.now(UTC) + timedelta(seconds=offset_seconds)
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _define_column(name: str, column_type: Any, doc: str, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, column_type, doc=doc, nullable=options.pop("nullable", False), **options)


def _define_listener_id(**options: Any) -> sa.Column[int]:
    foreign_key = sa.ForeignKey("listeners.id", ondelete="CASCADE")
    return _define_column("listener_id", foreign_key, "Whose row this is.", **options)


_define_nullable = partial(_define_column, nullable=True)
_define_key = partial(_define_column, primary_key=True)

study = sa.Table(
    "study",
    metadata,
    _define_key("id", sa.Text, "A random name for the study."),
    _define_column("secret", sa.Text, "The key that signs console sign-in links and previews."),
    _define_column("seed", sa.Integer, "The seed that chose the clips."),
    _define_column("created_at", sa.Text, "When the study was made."),
    _define_column("emotions", _JSON, "The emotions to choose among."),
    _define_column("corpus", sa.Text, "Where the corpus was."),
    _define_column("corpus_checksum", sa.Text, "A checksum of the corpus's audio and labels."),
    _define_column("synthetic", sa.Boolean, "Whether the voices are synthetic."),
    _define_column("enrolment_open", sa.Boolean, "Whether new listeners may begin."),
    _define_column("enrolled", sa.Integer, "How many listeners have enrolled."),
    _define_column(
        "token_key", sa.Text, "The key that signs listeners' links.", default=lambda: secrets.token_hex(32)
    ),
    _define_column("pruned", sa.Integer, "How many empty enrolments were dropped.", server_default="0"),
    _define_column("conditions", _JSON, "The listening conditions.", server_default=f'["{CLEAN}"]'),
    _define_column(
        "between_conditions", sa.Boolean, "Whether each listener hears one condition.", server_default="0"
    ),
    _define_column("gain", sa.Float, "The factor by which all audio was scaled.", server_default="1"),
    _define_column(
        "condition_files", _JSON, "The checksums of the conditions' audio files.", server_default="{}"
    ),
    _define_column(
        "corpus_columns", _JSON, "The manifest's columns that init was given.", server_default="{}"
    ),
    _define_column("list_size", sa.Integer, "How many clips each list has."),
    _define_nullable("screening_rules", _JSON, "The exclusion rules last used to assign a listener."),
    info={"doc": "The study itself"},
)

clips = sa.Table(
    "clips",
    metadata,
    _define_key("id", sa.Integer, "A row number."),
    _define_column("name", sa.Text, "The clip's id in the corpus."),
    _define_column("role", sa.Text, "Test, practice or volume check."),
    _define_column("truth", sa.Text, "The emotion that the speaker meant."),
    _define_column("speaker", sa.Text, "The speaker's id in the corpus."),
    _define_column("seconds", sa.Float, "The clip's length."),
    _define_column("sha256", sa.Text, "A checksum of the file as served."),
    _define_column("details", _JSON, "The corpus's other columns."),
    _define_column("condition", sa.Text, "The listening condition.", server_default=CLEAN),
    info={"doc": "Each clip in each condition"},
)

cells = sa.Table(
    "cells",
    metadata,
    _define_key("id", sa.Integer, "A row number."),
    _define_column("list_number", sa.Integer, "The list."),
    _define_column("rotation", sa.Integer, "The rotation of the conditions over the list."),
    _define_column("clip_ids", _JSON, "The test clips, each in its condition."),
    _define_column("practice_ids", _JSON, "The practice clips, each in its condition."),
    _define_column("min_practice_count", sa.Integer, "How many of those cover each kind of condition."),
    info={"doc": "Each set of clips that a listener can be assigned"},
)

versions = sa.Table(
    "versions",
    metadata,
    _define_key("id", sa.Text, "A checksum of the version."),
    _define_column("language", sa.Text, "The language of the page."),
    _define_column("settings", _JSON, "The settings in force."),
    _define_column("shown", _JSON, "All the wording shown, with the consent text."),
    info={"doc": "Each version of the texts and settings that someone saw"},
)

listeners = sa.Table(
    "listeners",
    metadata,
    _define_key("id", sa.Integer, "A row number."),
    _define_nullable("code", sa.Text, "A running code, such as L0001. A preview has none.", unique=True),
    _define_column(
        "token",
        sa.Text,
        "The key in the listener's own link. It repeats their code, consent and any recruiter's ids.",
        unique=True,
    ),
    _define_nullable("limited_token", sa.Text, "A second key, for return by a recruiter's id.", unique=True),
    _define_nullable("enrolment_key", sa.Text, "A random key against double enrolment.", unique=True),
    _define_column("version_id", sa.ForeignKey("versions.id"), "The consent text and settings they saw."),
    _define_column("consented_at", sa.Text, "When they agreed to that text."),
    _define_column("adult", sa.Boolean, "Whether they confirmed being an adult."),
    _define_column("seed", sa.Integer, "The random seed of their order of clips and buttons."),
    _define_column("choices", _JSON, "Their order of buttons."),
    _define_nullable("recruiter_id", sa.Text, "Their Prolific id or SONA survey code, if any.", unique=True),
    _define_nullable("recruiter", _JSON, "That id, with Prolific's study and session ids."),
    _define_nullable("questionnaire", _JSON, "Their answers to the questionnaire."),
    _define_column(
        "restorable",
        sa.Boolean,
        "Whether their link can bring the enrolment back if it is dropped for lack of answers.",
        server_default=sa.false(),
    ),
    _define_nullable("merged_from", sa.Text, "The copy that they were merged from, and their code there."),
    _define_column("cell_id", sa.Integer, "Their list and rotation of conditions.", server_default="1"),
    _define_nullable("group_name", sa.Text, "The group whose link they used, if the study has groups."),
    _define_column("retest_count", sa.Integer, "How many clips they hear again.", server_default="0"),
    _define_nullable("occupies_cell", sa.Boolean, "Whether they count towards their list, once settled."),
    sa.Index("ix_listeners_occupies_cell", "occupies_cell", "group_name", "cell_id"),
    info={"doc": "Each listener"},
    sqlite_autoincrement=True,  # Never reuse the id of a deleted listener.
)

trials = sa.Table(
    "trials",
    metadata,
    _define_listener_id(primary_key=True),
    _define_key("position", sa.Integer, "The clip's position in their order."),
    _define_column("clip_id", sa.ForeignKey("clips.id"), "The clip."),
    _define_nullable("response", sa.Text, "The button they chose."),
    _define_column("skipped", sa.Boolean, "Whether they skipped a clip that would not play."),
    _define_nullable("rt_ms", sa.Integer, "The time from the end of the first playback to the answer."),
    _define_nullable("plays", sa.Integer, "How often the clip was played."),
    _define_nullable("hidden", sa.Boolean, "Whether the browser tab was hidden during the clip."),
    _define_nullable("confidence", sa.Integer, "Their confidence from 1 to 5, if asked."),
    _define_nullable("answered_at", sa.Text, "When the answer was stored."),
    _define_column("retest", sa.Boolean, "Whether they had heard the clip before.", server_default="0"),
    _define_nullable("ratings", _JSON, "Their ratings on the study's scales, if asked."),
    sa.Index("ix_trials_skipped", "listener_id", sqlite_where=sa.text("skipped = 1")),
    info={"doc": "Each trial of a listener"},
    sqlite_with_rowid=False,
)

progress = sa.Table(
    "progress",
    metadata,
    _define_listener_id(primary_key=True),
    _define_column("answered", sa.Integer, "How many clips they have answered."),
    _define_column("done", sa.Integer, "How many clips they have answered or skipped."),
    _define_nullable("last_answer_at", sa.Text, "When they last did so."),
    _define_nullable("min_response", sa.Text, "Of the buttons that they used, the first in the alphabet."),
    _define_nullable("max_response", sa.Text, "Of the buttons that they used, the last in the alphabet."),
    info={"doc": "A running summary of each listener's trials"},
)

_UPDATE_PROGRESS = """
    INSERT INTO progress VALUES (
        NEW.listener_id, (NEW.response IS NOT NULL) - ({response} IS NOT NULL),
        (NEW.answered_at IS NOT NULL) - ({time} IS NOT NULL), NEW.answered_at, NEW.response, NEW.response
    ) ON CONFLICT (listener_id) DO UPDATE SET
        answered = answered + excluded.answered,
        done = done + excluded.done,
        last_answer_at = coalesce(max(last_answer_at, NEW.answered_at), last_answer_at, NEW.answered_at),
        min_response = coalesce(min(min_response, NEW.response), min_response, NEW.response),
        max_response = coalesce(max(max_response, NEW.response), max_response, NEW.response);
"""
_INVALIDATE = "UPDATE listeners SET occupies_cell = NULL WHERE id = NEW.{} AND occupies_cell IS NOT NULL;"
_INVALIDATE_PARENT = _INVALIDATE.format("listener_id")
# These maintain `progress` within the statement that stores an answer, and reset `listeners.occupies_cell`
# whenever an input of the screening changes. migrations/env.py installs them.
TRIGGERS = {
    "trial_inserted": "AFTER INSERT ON trials WHEN NEW.answered_at IS NOT NULL BEGIN"
    f"{_UPDATE_PROGRESS.format(response='NULL', time='NULL')}{_INVALIDATE_PARENT} END",
    "trial_updated": "AFTER UPDATE OF response, answered_at ON trials BEGIN"
    f"{_UPDATE_PROGRESS.format(response='OLD.response', time='OLD.answered_at')}{_INVALIDATE_PARENT} END",
    "attention_updated": f"AFTER UPDATE ON attention_trials BEGIN {_INVALIDATE_PARENT} END",
    "headphones_inserted": f"AFTER INSERT ON headphone_checks BEGIN {_INVALIDATE_PARENT} END",
    "decision_inserted": f"AFTER INSERT ON decisions BEGIN {_INVALIDATE_PARENT} END",
    "listener_updated": f"AFTER UPDATE OF questionnaire ON listeners BEGIN {_INVALIDATE.format('id')} END",
}

attention_trials = sa.Table(
    "attention_trials",
    metadata,
    _define_listener_id(primary_key=True),
    _define_key("number", sa.Integer, "Which attention trial."),
    _define_column("after", sa.Integer, "The position that it follows."),
    _define_column("press", sa.Text, "The button they were asked to press."),
    _define_nullable("response", sa.Text, "The button they pressed."),
    info={"doc": "Each attention trial, if the study has them"},
)

headphone_checks = sa.Table(
    "headphone_checks",
    metadata,
    _define_listener_id(primary_key=True),
    _define_key("attempt", sa.Integer, "First or second attempt."),
    _define_column("correct", sa.Integer, "How many of the six trials were right."),
    info={"doc": "Each attempt at the headphone check, if the study has it"},
)

decisions = sa.Table(
    "decisions",
    metadata,
    _define_key("id", sa.Integer, "A row number."),
    _define_listener_id(index=True),
    _define_column("excluded", sa.Boolean, "Whether the listener was excluded or restored."),
    _define_column("reason", sa.Text, "The experimenter's reason."),
    _define_column("made_at", sa.Text, "When."),
    info={"doc": "Each exclusion or restoration by hand"},
)

withdrawals = sa.Table(
    "withdrawals",
    metadata,
    _define_key("code", sa.Text, "The code that the listener had."),
    _define_column("day", sa.Text, "The date of withdrawal."),
    _define_column("scrubbed", sa.Boolean, "Whether the database file has been rewritten since."),
    info={"doc": "Each listener who withdrew"},
)

tombstones = sa.Table(
    "tombstones",
    metadata,
    _define_key(
        "fingerprint", sa.Text, "A one-way checksum of their link or, if imported, of their answers."
    ),
    _define_column("code", sa.ForeignKey("withdrawals.code"), "Whose checksum this is."),
    info={"doc": "What keeps a listener who withdrew from coming back through their link or another copy"},
    sqlite_with_rowid=False,
)

legacy_rosters = sa.Table(
    "legacy_rosters",
    metadata,
    _define_key("id", sa.Text, "A checksum of the list."),
    _define_nullable("directory", sa.Text, "Where that copy was, unless it is this one."),
    _define_column("fingerprints", _JSON, "Each listener's code, with a one-way checksum of their link."),
    info={"doc": "Who had enrolled in a copy of the study when it was upgraded from the first format"},
)

copies = sa.Table(
    "copies",
    metadata,
    _define_key("id", sa.Text, "A random name, which the copy carries too."),
    _define_column("kind", sa.Text, "Export, report or backup."),
    _define_column("place", sa.Text, "Where it was written."),
    _define_column("made_at", sa.Text, "When."),
    _define_column("outdated", sa.Boolean, "Whether someone in it may have withdrawn since."),
    _define_column("enrolled", sa.Integer, "How many listeners had enrolled by then."),
    info={"doc": "Each copy made of the data"},
)

raters = sa.Table(
    "raters",
    metadata,
    _define_key("name", sa.Text, "The rater's name."),
    _define_column("kind", sa.Text, "System or listener."),
    _define_column("imported", sa.Boolean, "Whether the judgements were made elsewhere."),
    _define_column("included", sa.Boolean, "Whether the rater counts in the results."),
    _define_column("simulated", sa.Boolean, "Whether an imported file marked the rater as made up."),
    _define_column("provenance", _JSON, "What made the judgements, and any exclusion by hand."),
    info={"doc": "Each system, and each listener imported from a file"},
)

judgements = sa.Table(
    "judgements",
    metadata,
    _define_key("id", sa.Integer, "A row number."),
    _define_column("rater", sa.ForeignKey("raters.name", ondelete="CASCADE"), "Who judged.", index=True),
    _define_column("clip_id", sa.ForeignKey("clips.id"), "The clip.", index=True),
    _define_column("response", sa.Text, "The emotion given."),
    _define_nullable("probabilities", _JSON, "A system's probability for each emotion, if it gives them."),
    _define_nullable("measures", _JSON, "Response time, confidence and ratings, if the file had them."),
    info={"doc": "Each judgement of such a rater"},
)
