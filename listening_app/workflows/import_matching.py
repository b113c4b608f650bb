"""Match the clips, conditions and labels of an imported file to those of a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from analysis.columns import CLEAN
from analysis.io.cells import map_distinct
from analysis.io.clip_names import ClipFinder
from analysis.io.conditions import normalise_condition
from analysis.io.labels import find_similar_label, is_variant
from analysis.io.normalisation import UNDECIDED, clear_missing, is_missing, normalise_label
from listening_app.errors import StudyError
from listening_app.storage.study_directory import Study
from ser_engine.corpora.emotions import standardise_emotion
from ser_engine.messages import format_truncated_list

MAX_LISTED = 30
MAX_PROPOSED = 8
MAX_LABEL_LENGTH = 40
MIN_LABEL_LETTERS = 3  # Anything shorter, such as W or 4, is taken for a key code.


class LabelMap:
    """Translate a file's labels to a study's.

    Parameters
    ----------
    emotions : sequence of str
        The listeners' choices.
    labels : mapping of str to str
        The emotion that each further label means.
    allow_other_labels : bool
        Whether a response may be none of the choices. Mapping a doubtful one to itself confirms it.
    """

    def __init__(
        self, emotions: Sequence[str], labels: Mapping[str, str], *, allow_other_labels: bool
    ) -> None:
        self.choices, self.allow_other_labels = [*emotions, UNDECIDED], allow_other_labels
        choices = {_standardise_label(choice): choice for choice in self.choices}
        self._labels = dict(choices)
        for old, new in labels.items():
            label, target = _standardise_label(old), _standardise_label(new)
            if not label or not (target in choices or (allow_other_labels and target == label)):
                raise StudyError(
                    f"A mapping must be LABEL=EMOTION ({', '.join(self.choices)}); got '{old}={new}'."
                )
            self._labels[label] = choices.get(target, target)
        self.confirmed_labels = set(self._labels.values())

    def parse_label(self, text: str) -> str:
        """Return the study's label for `text`, or else its standard form, which is "" for a blank cell."""
        label = _standardise_label(text)
        return self._labels.get(label, clear_missing(label))

    def is_choice(self, text: str) -> bool:
        """Return whether `text` is one of the listeners' choices, or a label that was confirmed."""
        return self.parse_label(text) in self.confirmed_labels

    def find_invalid(self, responses: pd.Series, raters: pd.Series) -> pd.Series:
        """Return whether each parsed response is unknown and, for a system, likely to be an error.

        That is a misspelling, a key code, a sentence, or any label of a rater who gave no known one.
        """
        is_other = ~responses.isin([*self.confirmed_labels, ""])
        if not self.allow_other_labels:
            return is_other
        valid_raters = raters[~is_other & ~responses.isin(["", UNDECIDED])].unique()
        return is_other & (~raters.isin(valid_raters) | map_distinct(responses, self._is_implausible, bool))

    def _is_implausible(self, label: str) -> bool:
        is_word = sum(map(str.isalpha, label)) >= MIN_LABEL_LETTERS or not label.isascii()
        return not is_word or len(label) > MAX_LABEL_LENGTH or bool(find_similar_label(label, self.choices))


@dataclass(frozen=True)
class MatchedRows:
    """A file's `rows` in the study's clip ids, conditions and labels, with the `stimulus_ids` by line."""

    rows: pd.DataFrame
    stimulus_ids: pd.Series
    skipped_clips: list[str]
    skipped_conditions: list[str]
    other_labels: list[str]


def match_rows(
    rows: pd.DataFrame,
    study: Study,
    file: str,
    label_map: LabelMap,
    condition: str | None,
    *,
    skip_other_clips: bool,
) -> MatchedRows:
    """Match text `rows` to `study`, and raise all errors as one. Parameters are as in `import_judgements`."""
    rows = rows.assign(condition=_get_condition_cells(rows, study, file, condition))
    truth_by_clip = {clip.name: clip.truth for clip in study.test_clips}
    finder = ClipFinder(truth_by_clip)
    clips = map_distinct(rows["clip"], finder.find_id, object)
    conditions = map_distinct(rows["condition"], partial(_find_condition, study), object)
    unknown_clips = rows.loc[clips.isna(), "clip"].drop_duplicates()
    unknown_conditions = rows.loc[conditions.isna(), "condition"].drop_duplicates()
    errors = [
        f"line {line}: {text} {ambiguity}"
        for line, text in unknown_clips.items()
        if (ambiguity := finder.describe_ambiguity(text))
    ]
    parameters: dict[str, object] = {}

    def add_error(description: str, values: pd.Series, remedy: str = "") -> None:
        if located := [f"{value!r:.100} (line {line})" for line, value in values.drop_duplicates().items()]:
            errors.append(f"{description}: {format_truncated_list(located, max_items=MAX_LISTED)}{remedy}")

    if len(unknown_clips) > len(errors) and not skip_other_clips:
        add_error("clips that are not in the study", unknown_clips, ". Set skip_other_clips to omit them")
        parameters["skip_other_clips"] = True
    if not skip_other_clips or conditions.isna().all():
        remedy = ". Correct them, rename a column that holds something else, or set skip_other_clips"
        add_error(f"conditions that are none of {', '.join(study.conditions)}", unknown_conditions, remedy)
    is_matched = clips.notna() & conditions.notna()
    rows, clips, conditions = rows[is_matched], clips[is_matched], conditions[is_matched]
    # a/01.wav and b/01.wav both match the study's clip 01, and only one of them can be that clip.
    raters = rows["rater"] if "rater" in rows else pd.Series("", rows.index)
    spellings = (
        rows[["clip"]].assign(rater=raters, matched_clip=clips, condition=conditions).drop_duplicates()
    )
    is_collision = spellings.duplicated(["rater", "matched_clip", "condition"], keep=False)
    add_error("different names that match one clip", spellings.loc[is_collision, "clip"])
    responses, truths = map_distinct(rows["response"], label_map.parse_label, str), clips.map(truth_by_clip)
    if len(unknown_labels := rows.loc[label_map.find_invalid(responses, raters), "response"]):
        remedy = ". Map each one" + ", to itself if it is a label of its own" * label_map.allow_other_labels
        add_error(f"labels that are none of {', '.join(study.emotions)}", unknown_labels, remedy)
        parameters["labels"] = {
            text[:100]: next((x for x in label_map.choices if is_variant(text, x)), "EMOTION")
            for text in unknown_labels.unique()[:MAX_PROPOSED]
        }
    if "truth" in rows:
        stated_truths = map_distinct(rows["truth"], label_map.parse_label, str)
        is_conflict = stated_truths.isin(label_map.choices) & (stated_truths != truths)
        add_error("clips whose truth is not the study's", rows.loc[is_conflict, "clip"])
    if errors or rows.empty:
        listing = "\n  ".join(errors[-MAX_LISTED:] or ["it has no row for any of the study's clips"])
        raise StudyError(
            f"{file} does not match the study, and nothing was stored:\n  {listing}", parameters=parameters
        )
    stimulus_ids = {(clip.name, clip.condition): clip.id for clip in study.test_clips}
    return MatchedRows(
        rows.assign(clip=clips, condition=conditions, truth=truths, response=responses),
        pd.Series([stimulus_ids[key] for key in zip(clips, conditions, strict=True)], rows.index),
        list(unknown_clips),
        [text or CLEAN for text in unknown_conditions],
        sorted(set(responses.unique()) - {*label_map.choices, ""}),
    )


def _standardise_label(label: str) -> str:
    return standardise_emotion(normalise_label(label))


def _find_condition(study: Study, text: str) -> str | None:
    """Return the condition of `study` that `text` spells, or None."""
    if text in study.conditions:
        return text
    key = normalise_condition(text)
    return next((name for name in study.conditions if normalise_condition(name) == key), None)


def _get_condition_cells(
    rows: pd.DataFrame, study: Study, file: str, condition: str | None
) -> pd.Series | str:
    has_column = "condition" in rows and not all(map(is_missing, rows["condition"].unique()))
    listing = format_truncated_list(study.conditions, max_items=MAX_LISTED)
    if condition is not None and has_column:
        raise StudyError(f"{file} has a column 'condition', so condition must not be set.")
    if has_column:
        return rows["condition"]
    if condition is None and len(study.conditions) > 1:
        raise StudyError(
            f"The study has several conditions ({listing}), and {file} does not say which were judged. Give "
            "it a column 'condition', or set condition for all of its rows.",
            parameters={"condition": study.conditions[0]},
        )
    if (match := _find_condition(study, condition or study.conditions[0])) is None:
        raise StudyError(f"condition must be one of the study's ({listing}); got {condition!r}.")
    return match
