"""The text above the sections: exclusions and warnings about the data."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from analysis.formatting import format_count, format_list
from analysis.io.normalisation import UNDECIDED
from analysis.report.annotations import describe_synthetic_data, get_imported_raters, get_protocols
from analysis.report.context import ReportContext, cache_per_report
from analysis.report.estimates import get_clip_coverage
from analysis.report.study_records import get_system_records
from analysis.statistics.groups import MIN_GROUP_SIZE

NO_RESPONSE = "gave no response"
_EXCLUSION_LABELS = {
    "unfinished": "did not finish",
    "rule": "met an exclusion rule of the study",
    "by hand": "excluded by hand",
    "": "marked as not included",
    "in the imported file": "already excluded in the imported file",
}


def count_exclusions(context: ReportContext, kind: str) -> Counter[str]:
    """Return the number of excluded raters of `kind` who have rows, by their `exclusion` or `NO_RESPONSE`."""
    raters, (has_rows, has_included_rows) = context.data.all_raters, _find_raters_with_rows(context)
    reasons = raters["exclusion"].mask(has_included_rows, NO_RESPONSE)
    return Counter(reasons[~raters["counted"] & has_rows & (raters["kind"] == kind)])


def count_empty_enrolments(context: ReportContext) -> int:
    """Return the number of listeners who enrolled and have no row."""
    return int((~_find_raters_with_rows(context)[0]).sum()) + context.data.pruned_count


def describe_flags(context: ReportContext) -> Iterator[str]:
    """Yield a sentence that counts the flags of the listeners whom a rule excluded, if that is safe."""
    raters = context.data.all_raters
    flag_lists = raters.loc[~raters["counted"] & (raters["exclusion"] == "rule"), "flags"]
    flags = Counter(flag for flag_list in flag_lists for flag in flag_list.split(";") if flag)
    # `knows_language` is a questionnaire answer, and the other flags' counts would reveal it by subtraction.
    if flags and not 0 < flags["knows_language"] < MIN_GROUP_SIZE:
        labels = [f"{flag.replace('_', ' ')} ({count:,})" for flag, count in sorted(flags.items())]
        yield f"Those who met a rule were flagged for: {format_list(labels)}."


def describe_missing_labels(context: ReportContext) -> Iterator[str]:
    """Yield a sentence for each set of emotions that some systems cannot answer."""
    systems_by_labels = defaultdict(list)
    for system, record in get_system_records(context).items():
        systems_by_labels[record.missing_labels].append(system)
    for labels, systems in systems_by_labels.items():
        if labels:
            yield (
                f"The choices of {format_list(systems)} were fewer than the listeners’: they lacked "
                f"{format_list(labels)}, so every such clip counted as an error."
            )


def describe_exclusions(context: ReportContext) -> list[str]:
    """Return sentences that count the excluded raters and judgements by reason."""
    data, table, sentences = context.data, context.data.table, []
    for kind in ("listener", "system"):
        if counts := count_exclusions(context, kind):
            labels = (
                f"{_EXCLUSION_LABELS.get(reason, reason)}: {count:,}" for reason, count in counts.items()
            )
            sentences.append(f"Left out: {format_count(counts.total(), kind)} ({'; '.join(sorted(labels))}).")
    sentences += describe_flags(context)
    rows = table.loc[table["rater"].isin(data.raters.index), ["included", "response"]]
    templates = [
        (count_empty_enrolments(context), "more listener", "{} enrolled and gave no answer."),
        (data.omitted_count, "excluded listener", "Left out, and not in this export: {}."),
        (data.withdrawn_count, "listener", "{} withdrew, and their data were erased."),
        ((~rows["included"]).sum(), "judgement", "Left out of the other raters’ answers, as marked: {}."),
        (
            (rows["included"] & (rows["response"] == "")).sum(),
            "row",
            "Taken as unanswered: {} with no response.",
        ),
    ]
    return sentences + [text.format(format_count(count, noun)) for count, noun, text in templates if count]


def generate_warnings(context: ReportContext) -> Iterator[str]:
    """Yield warnings about synthetic or imported data, and about likely errors in the input table."""
    data = context.data
    if synthetic := describe_synthetic_data(context):
        yield f"{synthetic}. These results prove nothing about real emotion."
    if imported := get_imported_raters(context):
        yield (
            f"Imported, and not vouched for: {format_list(sorted(imported))}. We cannot tell how these "
            "judgements were made; a system may have been trained on these very clips."
        )
    protocols = get_protocols(context)
    if pretrained := list(protocols.index[protocols.str.startswith("pretrained")]):
        yield (
            f"Trained elsewhere, on data that are unknown and may include these very clips: "
            f"{format_list(pretrained)}."
        )
    yield from describe_missing_labels(context)
    if context.is_anonymous and context.listeners:
        yield (
            "Some votes have no listener’s id, so results for the listeners as a group pool all votes. "
            "Check that no answer is both a judgement and part of a count."
        )
    if response_only_labels := [repr(label) for label in data.choices[len(data.emotions) :]]:
        yield (
            f"Given as an answer but never the truth, so always wrong: {format_list(response_only_labels)}. "
            "If one stands for an emotion or for “undecided”, map it to that label."
        )
    answered_labels = {data.categories[index] for index in np.unique(data.response)}
    if system_labels := sorted(map(repr, answered_labels - {*data.choices, UNDECIDED})):
        yield (
            f"Answered only by systems and never the truth, so always wrong: {format_list(system_labels)}. "
            "If one is another name for an emotion here, map it to that label."
        )
    disjoint_systems = [system for system, count in get_clip_coverage(context).items() if not count]
    if context.has_votes and disjoint_systems:
        yield (
            f"No clip in common with any listener: {format_list(disjoint_systems)}. "
            "If they judged the same clips, spell the clips’ ids alike."
        )
    noun = "stimulus" if data.has_conditions else "clip"
    if repeat_count := (~data.is_first).sum():
        yield (
            f"A rater judged a {noun} again in {format_count(repeat_count, 'row')}. Accuracy counts them "
            "all, agreement takes the first. If that was not the design, look for duplicate rows or shared "
            "ids."
        )


@cache_per_report
def _find_raters_with_rows(context: ReportContext) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each of `all_raters` has a row, and whether it has an included row."""
    ids, table = context.data.all_raters.index, context.data.table
    return ids.isin(table["rater"].unique()), ids.isin(table.loc[table["included"], "rater"].unique())
