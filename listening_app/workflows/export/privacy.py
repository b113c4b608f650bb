"""Keep a public export from revealing a listener's group or questionnaire answers indirectly."""

import logging
from dataclasses import replace

import pandas as pd

from listening_app.errors import StudyError
from listening_app.workflows.export.tables import Record, StudyTables

QUESTIONNAIRE_FLAGS = {"knows_language", "language_unanswered"}
QUESTIONNAIRE_SETTINGS = ("exclude", "knows_language_from")
MIN_PUBLIC_GROUP_SIZE = 5

logger = logging.getLogger(__name__)


def make_public(tables: StudyTables, *, keep_groups: bool) -> StudyTables:
    """Return `tables` without what would reveal the columns that a public export omits.

    Parameters
    ----------
    tables : StudyTables
    keep_groups : bool
        Publish `group`, which may be a diagnosis, if each group has `MIN_PUBLIC_GROUP_SIZE` listeners.

    Returns
    -------
    StudyTables
    """
    tables = _conceal_questionnaire_rule(tables)
    return _publish_groups(tables) if keep_groups else _conceal_groups(tables)


def _conceal_questionnaire_rule(tables: StudyTables) -> StudyTables:
    """If an exclusion rule depends on the questionnaire, omit the excluded listeners and the rule.

    Hiding only the reason would not do: a paper states its rule, and the other flags can be recomputed from
    the answers. The remaining listeners are renumbered, because a gap in the codes would identify those
    omitted. Their order is preserved, so that resampling gives the same intervals.
    """
    metadata = tables.metadata
    if QUESTIONNAIRE_FLAGS.isdisjoint(metadata["exclusion_rules"]["exclude"]):
        return tables
    enrolled = _select_enrolled(tables.raters)
    remaining = enrolled[enrolled["exclusion"].isin(["", "unfinished"])]
    omitted_count = len(enrolled) - len(remaining)

    def remove_rule(settings: Record) -> Record:
        return {key: value for key, value in settings.items() if key not in QUESTIONNAIRE_SETTINGS}

    logger.warning(
        "An exclusion rule depends on the questionnaire, so the public export omits the excluded listeners "
        f"({omitted_count:,}) and renumbers the others."
    )
    versions = {
        version_id: version | {"settings": remove_rule(version["settings"])}
        for version_id, version in metadata["versions"].items()
        if version_id in remaining["version"].array
    }
    rules = remove_rule(metadata["exclusion_rules"])
    metadata = metadata | {"exclusion_rules": rules, "versions": versions, "listeners_omitted": omitted_count}
    return replace(_renumber_listeners(tables, remaining["rater"]), metadata=metadata)


def _conceal_groups(tables: StudyTables) -> StudyTables:
    """Renumber the listeners of a study with groups in the order of their random seeds.

    The order of enrolment would reveal groups: they are often recruited one after the other, and each takes
    the lists in turn.
    """
    if not (tables.raters["group"] != "").any():
        return tables
    logger.warning(
        "A group can be sensitive, as a diagnosis is, so the public export omits it and renumbers the "
        "listeners in a random order. If they agreed to its publication, see docs/export.md."
    )
    return _renumber_listeners(tables, _select_enrolled(tables.raters).sort_values("seed")["rater"])


def _publish_groups(tables: StudyTables) -> StudyTables:
    sizes = tables.raters.loc[tables.raters["group"] != "", "group"].value_counts()
    if len(small := sizes[sizes < MIN_PUBLIC_GROUP_SIZE]):
        raise StudyError(
            f"The group {small.index[0]!r} has fewer than {MIN_PUBLIC_GROUP_SIZE} listeners, whom it could "
            "identify. Make the public export without groups."
        )
    judgement_columns, listener_columns = (
        [column._replace(public=True) if column.name == "group" else column for column in columns]
        for columns in (tables.judgement_columns, tables.listener_columns)
    )
    return replace(tables, judgement_columns=judgement_columns, listener_columns=listener_columns)


def _select_enrolled(raters: pd.DataFrame) -> pd.DataFrame:
    return raters[(raters["kind"] == "listener") & ~raters["imported"]]


def _renumber_listeners(tables: StudyTables, codes: pd.Series) -> StudyTables:
    """Give the enrolled listeners in `codes` new codes and rows in that order, and omit the other ones."""
    new_codes = {code: f"L{number:04d}-public" for number, code in enumerate(codes, 1)}
    other_raters = tables.raters["rater"].drop(_select_enrolled(tables.raters).index)
    order = pd.Index([*new_codes, *other_raters])

    def renumber_rows(table: pd.DataFrame) -> pd.DataFrame:
        table = table[table["rater"].isin(order)]
        table = table.iloc[order.get_indexer(table["rater"]).argsort(kind="stable")]
        return table.assign(rater=table["rater"].map(new_codes).fillna(table["rater"]))

    return replace(tables, judgements=renumber_rows(tables.judgements), raters=renumber_rows(tables.raters))
