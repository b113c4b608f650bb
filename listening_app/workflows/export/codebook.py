"""The columns of an export, in order. A column that is not listed here is not written."""

import json
from typing import Any, Literal, NamedTuple

import pandas as pd

from analysis.columns import PROBABILITY_PREFIX, RATING_PREFIX
from listening_app.settings.scales import ScaleContent

_DTYPES = {"text": "str", "time": "str", "boolean": "boolean", "number": "object"}


class Column(NamedTuple):
    """A row of codebook.csv. A public export omits the columns whose `public` is false."""

    name: str
    type: Literal["text", "number", "boolean", "time"]
    meaning: str
    public: bool = True


RATER = Column("rater", "text", "A listener's code, or a system's or imported rater's name.")
KIND = Column("kind", "text", "listener or system.")
CLIP = Column("clip", "text", "The clip's id in the corpus.")
TRUTH = Column("truth", "text", "The emotion that the speaker meant.")
SPEAKER = Column("speaker", "text", "The speaker's id in the corpus; empty if unknown.")
INCLUDED = Column("included", "boolean", "Whether the rater counts in the results.")
EXCLUSION = Column(
    "exclusion",
    "text",
    "Why not: unfinished, too few answers, rule (see study.json), by hand, or in the imported file.",
)
SYNTHETIC = Column(
    "synthetic", "boolean", "Whether the voices or the rater are made up. Such rows prove nothing."
)
MADE_UP = Column("made_up", "text", "What is made up: voices or listeners.")
IMPORTED = Column(
    "imported", "boolean", "Whether the judgements were made elsewhere, so that we cannot vouch for them."
)
PROTOCOL = Column(
    "protocol", "text", "Which clips a system was trained on, and whether it normalised per speaker."
)
CONDITION = Column(
    "condition", "text", "How the clip was processed, such as noise:snr=0; clean if it was not."
)
LIST = Column("list", "text", "The list of clips that the listener was assigned, from 1.")
GROUP = Column("group", "text", "The group whose link the listener used, if there are groups.", public=False)
RETEST = Column("retest", "boolean", "Whether this is a second hearing. The results use first hearings.")
TRAINING = [
    Column("target", "text", "What a system was trained to predict: truth, or listeners' votes."),
    Column(
        "training",
        "text",
        "The conditions that a system was trained on: clean, matched to the test condition, or mixed.",
    ),
    Column("baseline", "text", "metadata for a reference that predicts from metadata, without audio."),
]

CLIPS = [CLIP, TRUTH, SPEAKER]

STIMULI = [
    CLIP,
    CONDITION,
    TRUTH,
    SPEAKER,
    Column("lists", "text", "The lists that hold the clip, separated by semicolons."),
    Column("seconds", "number", "The length of the stimulus."),
    Column("file", "text", "The audio that listeners heard, within the study's directory."),
    Column("sha256", "text", "The checksum of that file."),
]

JUDGEMENTS = [
    RATER,
    KIND,
    CLIP,
    TRUTH,
    Column(
        "response",
        "text",
        "The label given, which for a system may be none of the listeners' choices; undecided is “can't "
        "decide”. An unanswered trial has no row.",
    ),
    INCLUDED,
    SYNTHETIC,
    SPEAKER,
    Column("position", "number", "The trial's position in the listener's order, from 1."),
    Column(
        "rt_ms",
        "number",
        "Milliseconds from the end of the first playback to the answer; empty if implausible.",
    ),
    Column("plays", "number", "How often the clip was played."),
    Column("answered_at", "time", "When the server stored the answer, in UTC.", public=False),
    Column("hidden", "boolean", "Whether the browser tab was hidden while the clip played."),
    Column("confidence", "number", "From 1 (not at all sure) to 5 (very sure), if asked."),
    EXCLUSION,
    PROTOCOL,
    IMPORTED,
    MADE_UP,
    CONDITION,
    LIST,
    GROUP,
]

LISTENERS = [
    RATER,
    KIND,
    INCLUDED,
    EXCLUSION,
    SYNTHETIC,
    IMPORTED,
    Column("answered", "number", "How many trials were answered, retest trials included."),
    Column("skipped", "number", "How many were skipped because the clip would not play."),
    Column("complete", "boolean", "Whether every trial was answered or skipped."),
    # A flag can come from the questionnaire, and a restoration implies a flag.
    Column("flags", "text", "The screening flags raised, separated by semicolons.", public=False),
    Column(
        "restored",
        "boolean",
        "Whether the experimenter's last decision was to restore the listener.",
        public=False,
    ),
    Column(
        "exclusion_notes",
        "text",
        "Each exclusion or restoration by hand, with its time and reason.",
        public=False,
    ),
    Column(
        "headphones_passed", "boolean", "Whether the headphone check was passed; empty if it was not taken."
    ),
    Column(
        "attention_failures", "number", "How many attention trials were failed; empty if there were none."
    ),
    Column("language", "text", "The language of the page."),
    Column("version", "text", "The consent text and settings that the listener saw: see study.json."),
    Column("consented_at", "time", "When they agreed to it, in UTC.", public=False),
    Column("adult", "boolean", "Whether they confirmed being an adult."),
    Column("seed", "number", "The seed of the listener's orders, or of a system's training."),
    Column(
        "button_order",
        "text",
        "The responses in the order of the listener's buttons, separated by semicolons.",
    ),
    Column("skipped_trials", "text", "Each skipped trial as position:clip, separated by semicolons."),
    LIST,
    Column(
        "rotation",
        "number",
        "The rotation of the conditions over the list, from 1. Between conditions, it numbers the condition.",
    ),
    GROUP,
]

MERGED_FROM = Column("merged_from", "text", "The merged study and the code there, if any.", public=False)

SYSTEMS = [
    PROTOCOL,
    Column(
        "corpus_checksum", "text", "A checksum of the audio, labels and speakers that a system was given."
    ),
    Column("corpus_accuracy", "number", "A system's accuracy on the whole corpus, from 0 to 1, where known."),
    Column("corpus_n", "number", "The number of clips behind corpus_accuracy."),
    Column("settings", "text", "A system's settings, as JSON."),
    Column("versions", "text", "The versions of the software that ran it, as JSON."),
    Column("source", "text", "The name of the file that a rater was imported from.", public=False),
    *TRAINING,
]

RECRUITER_IDS = [
    RATER,
    Column("prolific_pid", "text", "The participant's Prolific id."),
    Column("study_id", "text", "Prolific's id for the study."),
    Column("session_id", "text", "Prolific's id for the submission."),
    Column("survey_code", "text", "SONA's survey code."),
    Column("complete", "boolean", "Whether every trial was answered or skipped."),
]


def describe_question(question: dict[str, Any]) -> Column:
    """Return the column for a question, as stored in a version of the page."""
    meaning = (
        f"Questionnaire: “{question['label']}” Empty if left blank. In the CSV files, typed text that a "
        "spreadsheet would take for a formula has an apostrophe put in front."
    )
    return Column(f"q_{question['id']}", "number" if question["kind"] == "number" else "text", meaning, False)


def describe_imported_question(name: str) -> Column:
    """Return the column `name` for a question that only imported listeners answered."""
    return Column(name, "text", "A questionnaire answer from an imported file.", public=False)


def describe_imported_rating(name: str) -> Column:
    """Return the column `name` for a rating scale that only imported raters used."""
    return Column(name, "number", "A rating from an imported file, on that file's scale; empty if not given.")


def describe_corpus_column(name: str) -> Column:
    """Return a further column of the corpus. It may hold any text, so it is not public."""
    return Column(name, "text", "From the corpus's manifest or file names.", public=False)


def describe_rating(scale: ScaleContent) -> Column:
    """Return the column for a rating scale, as stored in a version of the page."""
    meaning = (
        f"Rating: “{scale['question']}” From {scale['min']} ({scale['low']}) to {scale['max']} "
        f"({scale['high']}); empty if not given."
    )
    return Column(RATING_PREFIX + scale["name"], "number", meaning)


def describe_probability(name: str) -> Column:
    """Return the column `name`, which holds the probabilities of one label."""
    label = name.removeprefix(PROBABILITY_PREFIX)
    return Column(name, "number", f"A system's probability for {label}, from 0 to 1; empty if it gives none.")


def describe_wide_column(name: str, stimulus: str, truth: str) -> Column:
    """Return the column of wide.csv that holds the column `name` of judgements.csv for `stimulus`."""
    meaning = f"The first {name} for clip {stimulus}, whose truth is {truth}."
    return Column(f"{name}_{stimulus}", "text" if name == "response" else "number", meaning)


def build_table(records: list[dict[str, Any]], columns: list[Column]) -> pd.DataFrame:
    """Return `columns` of `records`, each in the dtype of its type.

    Numbers stay Python objects, since seeds exceed a float's precision and a question may change type.
    """

    def build_column(column: Column) -> pd.Series:
        name, default = column.name, "" if column.type == "text" else None
        values = [record.get(name, default) for record in records]
        if {dict, list} & {*map(type, values)}:
            values = [json.dumps(x, ensure_ascii=False) if isinstance(x, dict | list) else x for x in values]
        return pd.Series(values, dtype=_DTYPES[column.type])

    return pd.DataFrame({column.name: build_column(column) for column in columns})
