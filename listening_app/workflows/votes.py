"""Read listeners' judgements or vote counts, and match them to a corpus's clips."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.combining import combine_sources
from analysis.conflicts import find_conflict
from analysis.io.categoricals import decode_categories
from analysis.io.clip_names import ClipFinder
from analysis.io.normalisation import is_missing, normalise_label
from analysis.io.options import ReadOptions
from analysis.judgements import Judgements
from analysis.sources import Source, clean_source, select_source_trials
from listening_app.errors import StudyError
from listening_app.workflows.keys import make_clip_lookup, make_read_options
from listening_app.workflows.report import load_sources
from ser_engine.corpora import Corpus, crema_d
from ser_engine.corpora.emotions import standardise_emotion
from ser_engine.corpora.own_votes import read_own_votes
from ser_engine.messages import format_truncated_list

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class VoteSource:
    """Listeners' judgements or vote counts, and how to read them.

    Attributes
    ----------
    paths : sequence of Path
        Each a study, an export, a table or a directory of tables.
    options : mapping
        As in `analysis.read_judgements`.
    """

    paths: Sequence[Path]
    options: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return format_truncated_list(self.paths)

    @classmethod
    def of(cls, source: Path | VoteSource) -> VoteSource:
        """Return `source`, or a path with the default options."""
        return source if isinstance(source, VoteSource) else cls([source])


def load_votes(source: Path | VoteSource | None, corpus: Corpus) -> pd.DataFrame | None:
    """Count the listeners' votes on the clips of `corpus`.

    Parameters
    ----------
    source : Path, VoteSource or None
        A study, an export, or tables of judgements or counts. If None, the corpus's own votes.
    corpus : Corpus

    Returns
    -------
    DataFrame or None
        `clip`, `condition`, `response` and `count`. None if `source` is None and the corpus has no votes.
    """
    listeners = load_listener_judgements(source, corpus)
    return None if listeners is None else count_votes(listeners, corpus)


def count_votes(listeners: Source, corpus: Corpus) -> pd.DataFrame:
    """Return the non-zero vote counts of `listeners` for the engine, in the spelling of `corpus`."""
    data = Judgements.from_sources([listeners])
    stimuli = pd.MultiIndex.from_arrays(
        [data.clips.index, data.clips["condition"]], names=["clip", "condition"]
    )
    spellings = {normalise_label(emotion): emotion for emotion in corpus.emotions}
    labels = pd.Index([spellings.get(label, label) for label in data.categories], name="response")
    counts = pd.DataFrame(data.votes, stimuli, labels).stack()
    return counts[counts > 0].rename("count").reset_index()


def load_listener_judgements(source: Path | VoteSource | None, corpus: Corpus) -> Source | None:
    """Read the listeners' rows for the clips of `corpus`, with its ids, truths and speakers.

    Parameters
    ----------
    source, corpus
        As in `load_votes`.

    Returns
    -------
    Source or None
        With a typed table.
    """
    votes = VoteSource([]) if source is None else VoteSource.of(source)
    emotions = {*map(standardise_emotion, corpus.emotions)}
    truths = dict(zip(corpus.clips["clip"], corpus.clips["emotion"], strict=True))
    truths |= {alias: truths[name] for name, alias in crema_d.NAME_CORRECTIONS.items() if name in truths}
    options: ReadOptions = make_read_options(
        **votes.options,
        infer_key=make_clip_lookup(truths),
        is_label=lambda text: standardise_emotion(options.parse_label(text)) in emotions,
    )
    if source is None:
        if (own_votes := read_own_votes(corpus)) is None:
            return None
        sources = [Source(str(own_votes[0]), own_votes[1])]
    else:
        published = [path for path in votes.paths if path.name == crema_d.VOTES_FILE.name]
        with ExitStack() as stack:
            sources, _ = load_sources([path for path in votes.paths if path not in published], options, stack)
        sources += [Source(str(path), crema_d.read_votes(path)) for path in published]
    # `_match_clips` applies the mappings, so that the corpus's own labels are never renamed.
    confirmed = {label: label for label in options.confirmed_labels}
    cleaned = [
        clean_source(replace(part, table=_match_clips(part, corpus, options)), ReadOptions(labels=confirmed))
        for part in select_source_trials(sources, options)
    ]
    combined = combine_sources(cleaned, confirmed)
    if not (data := Judgements.from_sources([combined])).has_votes:
        raise StudyError(f"{combined.name} has no listener's answer to a clip of {corpus.name}.")
    if combined.raters is not None:
        combined = replace(
            combined,
            raters=combined.raters[
                combined.raters["rater"].isin(data.all_raters.query("kind == 'listener'").index)
            ],
        )
    return replace(combined, table=data.table[data.table["kind"] == "listener"], study_id="")


def _match_clips(votes: Source, corpus: Corpus, options: ReadOptions) -> pd.DataFrame:
    """Keep the rows for clips of `corpus`, and spell their clips and labels as it does."""
    table, source, clips = decode_categories(votes.table), votes.name, corpus.clips.set_index("clip")
    finder = ClipFinder(clips.index)
    aliases = {published: name for name, published in crema_d.NAME_CORRECTIONS.items()}
    ids = {
        name: finder.find_id(name) or finder.find_id(aliases.get(name, name))
        for name in table["clip"].unique()
    }
    unmatched = [name for name, clip_id in ids.items() if not clip_id and not is_missing(name)]
    for name in unmatched:
        if ambiguity := finder.describe_ambiguity(name):
            raise StudyError(f"{source}: the clip {name} {ambiguity}.")
    matches = pd.Series(ids).dropna()
    if matches.empty:
        raise StudyError(
            f"{source} has none of the clips of {corpus.name}. It has {format_truncated_list(unmatched)}; "
            f"the corpus has {format_truncated_list(clips.index)}."
        )
    spellings = (
        table[["rater", "clip"]].drop_duplicates().assign(match=lambda rows: rows["clip"].map(matches))
    )
    if pair := find_conflict(spellings.dropna(), ["rater", "match"]):
        raise StudyError(
            f"{source}: {pair[0]['clip']} and {pair[1]['clip']} both fit the clip {pair[0]['match']}. "
            "Spell them alike, or remove the rows of the other recording."
        )
    if unmatched:
        logger.warning(
            f"{source}: votes for clips that are not in {corpus.name} are passed over "
            f"({len(unmatched):,}): {format_truncated_list(unmatched)}."
        )
    table = table[table["clip"].isin(matches.index)]
    clip_ids = table["clip"].map(ids)
    emotions = {standardise_emotion(name): normalise_label(name) for name in corpus.emotions}

    def respell_labels(labels: pd.Series) -> pd.Series:
        parsed = {text: options.parse_label(text) for text in labels.unique()}
        return labels.map({text: emotions.get(standardise_emotion(x), x) for text, x in parsed.items()})

    truths = clip_ids.map(clips["emotion"].map(normalise_label))
    if "truth" in table:
        stated_truths = respell_labels(table["truth"])
        conflicts = table.loc[(stated_truths != "") & (stated_truths != truths), "clip"]
        if names := format_truncated_list(conflicts.unique()):
            raise StudyError(
                f"{source} and {corpus.name} give different truths for {names}. Check that the votes are for "
                "this corpus; without a truth column, the corpus's emotions are used."
            )
    return table.assign(
        clip=clip_ids,
        truth=truths,
        speaker=clip_ids.map(clips["speaker"]),
        response=respell_labels(table["response"]),
    )
