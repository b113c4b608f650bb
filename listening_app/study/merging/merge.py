"""Merge other copies into a study, in one transaction."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from listening_app.errors import StudyError
from listening_app.settings.scales import get_scales
from listening_app.storage import schema
from listening_app.storage.schema import attention_trials, decisions, headphone_checks, listeners, trials
from listening_app.storage.study_directory import Study, open_study
from listening_app.study import withdrawal
from listening_app.study.copy_scrubbing import CopyScrubber
from listening_app.study.enrolment import allocate_code
from listening_app.study.merging import legacy
from listening_app.study.merging.snapshots import Snapshot, open_snapshot
from listening_app.study.versions import read_last_valid_settings

type Outcome = Literal["added", "updated", "unchanged", "erased", "withdrawn"]


@dataclass(frozen=True)
class MergedListener:
    """What became of the listener with `source_code` in the copy `source`, who has `code` in the study.

    `outcome` is "erased" if this merge deleted their data, and "withdrawn" if the study holds none.
    """

    source: Path
    source_code: str
    code: str
    outcome: Outcome


@dataclass
class MergeResult:
    """The outcome for each listener and withdrawal of the other copies, and notes for the experimenter."""

    listeners: list[MergedListener] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def merge_studies(
    study_directory: Path,
    other_directories: Sequence[Path],
    *,
    erase: Sequence[str] = (),
    keep: Sequence[str] = (),
) -> MergeResult:
    """Bring the listeners and withdrawals of other copies into a study, all or nothing.

    A listener is identified by their token, so repeating a merge adds only what is new.

    Parameters
    ----------
    study_directory : Path
        The study to change.
    other_directories : sequence of Path
        Copies of the same study. They are only read.
    erase, keep : sequence of str
        Listeners, as "DIRECTORY:CODE", who are or are not the person behind a withdrawal in release 0.1.0.
        Consulted only where the data cannot tell.

    Returns
    -------
    result : MergeResult

    Raises
    ------
    StudyError
        If a copy belongs to another study or had other choices or scales, or a withdrawal is ambiguous.
    """
    if contradictory := sorted(set(erase) & set(keep)):
        raise StudyError(f"{contradictory[0]} is in both `erase` and `keep`. Name it in only one.")
    resolutions = dict.fromkeys(erase, True) | dict.fromkeys(keep, False)
    result = MergeResult()
    with open_study(study_directory) as study, ExitStack() as stack:
        others = [stack.enter_context(open_snapshot(directory)) for directory in other_directories]
        for other in others:
            if other.directory.samefile(study_directory):
                raise StudyError(f"{other.directory} is the study itself. Name another copy of it.")
            if not other.fetch_rows(schema.study, id=study.id):
                raise StudyError(
                    f"{other.directory} is a different study from {study_directory}, so nothing was merged. "
                    "Only copies of one study directory can be merged; to combine others, export and import."
                )
        with study.db.begin_write() as connection:
            for other in others:
                _CopyMerger(Snapshot(study_directory, connection), other, result).merge_copy(resolutions)
        withdrawal.scrub_database(study)
        CopyScrubber(study).scrub_copies()
        result.notes += _describe_unlisted_groups(study)
    return result


def _describe_unlisted_groups(study: Study) -> list[str]:
    """Return a note for each group that has listeners but is not in the study's `groups`."""
    query = sa.select(listeners.c.group_name).distinct().order_by("group_name")
    rows = study.db.fetch_rows(
        query.where(listeners.c.code.is_not(None), listeners.c.group_name.is_not(None))
    )
    listed_groups = read_last_valid_settings(study).groups if rows else []
    return [
        f'Merged listeners are in the group "{name}". Add it to groups in study.toml before serving.'
        for (name,) in rows
        if name not in listed_groups
    ]


class _CopyMerger:
    """Merge `other` into `study`, whose connection is in a write transaction, and extend `result`."""

    def __init__(self, study: Snapshot, other: Snapshot, result: MergeResult) -> None:
        self.study, self.other, self.result, self.connection = study, other, result, study.connection

    def merge_copy(self, resolutions: legacy.Resolutions) -> None:
        study, other, notes = self.study, self.other, self.result.notes
        imports = legacy.ImportedListeners(study, other)
        aliases = legacy.match_withdrawals(study, other, resolutions) | imports.erased
        withdrawn_codes = self._merge_withdrawals(aliases | {alias: key for key, alias in aliases.items()})
        for rater in imports.find_withdrawn(resolutions):
            withdrawal.delete_imported_rater(self.connection, rater, withdrawn=True)
            notes.append(f"Erased the imported rater {rater.name}, who withdrew in {other.directory}.")

        for row in other.fetch_rows(schema.versions):
            self._insert_if_absent(schema.versions, **row._asdict())
        for row in other.fetch_rows(schema.legacy_rosters):
            directory = row.directory or str(other.directory.resolve())
            self._insert_if_absent(schema.legacy_rosters, **row._asdict() | {"directory": directory})

        for fingerprint, source in other.listeners.items():
            outcome: Outcome
            if code := withdrawn_codes.get(fingerprint):
                outcome = "withdrawn"
                notes.append(f"{other.directory} still holds {source.code}, who withdrew. Erase them there.")
            elif target := study.listeners.get(fingerprint):
                code, outcome = (
                    target.code,
                    "updated" if self._update_listener(target, source) else "unchanged",
                )
            else:
                code, outcome = self._insert_listener(source), "added"
            self.result.listeners.append(MergedListener(other.directory, source.code, code, outcome))
            for rater in imports.duplicates[fingerprint]:
                self._replace_imported_rater(rater, code)

        self._check_response_options_match()
        if other.fetch_rows(schema.raters):
            notes.append(f"The systems and imported raters of {other.directory} were not merged.")

    def _merge_withdrawals(self, aliases: dict[str, str]) -> dict[str, str]:
        """Apply the copy's withdrawals, and return the study's code for each withdrawn fingerprint."""
        codes = {key: row.code for key, row in self.study.withdrawals.items()}
        codes |= {alias: codes[key] for key, alias in aliases.items() if key in codes}
        for source_code, keys in self.other.group_fingerprints().items():
            day = self.other.withdrawals[keys[0]].day
            keys += [aliases[key] for key in keys if key in aliases]
            outcome: Outcome = "withdrawn"
            if listener := next(filter(None, map(self.study.listeners.get, keys)), None):
                code, outcome = listener.code, "erased"
                withdrawal.erase_listener(self.connection, listener.id, day)
            elif not (code := next(filter(None, map(codes.get, keys)), "")):
                code = allocate_code(self.connection)
                withdrawal.record_withdrawal(self.connection, code, keys[0], day)
            codes |= dict.fromkeys(keys, code)
            self.result.listeners.append(MergedListener(self.other.directory, source_code, code, outcome))
        for key in codes.keys() - self.study.withdrawals.keys():
            self._insert_if_absent(schema.tombstones, fingerprint=key, code=codes[key])
        return codes

    def _insert_listener(self, source: sa.Row) -> str:
        """Copy the listener `source` with all their rows, and return their new code."""
        code = allocate_code(self.connection)
        row = source._asdict() | {"id": None, "code": code, "restorable": False, "occupies_cell": None}
        row["merged_from"] = source.merged_from or f"{self.other.directory.resolve().name}:{source.code}"
        # These are unique, but a person can enrol on two computers. `recruiter` keeps the ids for payment.
        for column in ("recruiter_id", "enrolment_key"):
            if row[column] and (earlier := self.study.fetch_rows(listeners, **{column: row[column]})):
                row[column] = None
                self.result.notes.append(f"{code} and {earlier[0].code} have the same {column}.")
        listener_id = self.connection.execute(sa.insert(listeners), row).lastrowid
        for table in (trials, attention_trials, headphone_checks, decisions):
            self._insert_rows(table, self.other.fetch_rows(table, listener_id=source.id), listener_id)
        return code

    def _update_listener(self, target: sa.Row, source: sa.Row) -> bool:
        """Add what `source` has and `target` lacks, and return whether there was anything.

        As on the server, a response replaces a skip and nothing replaces a response.
        """

        def fetch_both(table: sa.Table) -> tuple[list[sa.Row], list[sa.Row]]:
            stored_rows = self.study.fetch_rows(table, listener_id=target.id)
            return stored_rows, self.other.fetch_rows(table, listener_id=source.id)

        updates, conflict_count = [], 0
        if source.questionnaire and not target.questionnaire:
            update = sa.update(listeners).filter_by(id=target.id)
            updates.append(update.values(questionnaire=source.questionnaire))
        for table, key in ((trials, "position"), (attention_trials, "number")):
            for stored, row in zip(*fetch_both(table), strict=True):
                if stored.response:
                    conflict_count += row.response not in (None, stored.response)
                elif row.response or (table is trials and row.skipped and not stored.skipped):
                    update = sa.update(table).filter_by(listener_id=target.id, **{key: getattr(row, key)})
                    updates.append(update.values(row._asdict() | {"listener_id": target.id}))
        for update in updates:
            self.connection.execute(update)
        if conflict_count:
            self.result.notes.append(
                f"{target.code} answered {conflict_count} trials differently in {self.other.directory}. "
                f"The answers in {self.study.directory} stand."
            )

        stored_attempts, attempts = fetch_both(headphone_checks)
        self._insert_rows(headphone_checks, new_attempts := attempts[len(stored_attempts) :], target.id)

        stored_log, log = ({(row.made_at, row.reason): row for row in rows} for rows in fetch_both(decisions))
        if new_decisions := log.keys() - stored_log.keys():  # Reinsert all, since the highest id is in force.
            self.connection.execute(sa.delete(decisions).filter_by(listener_id=target.id))
            self._insert_rows(decisions, [row for _, row in sorted((stored_log | log).items())], target.id)
        return bool(updates or new_attempts or new_decisions)

    def _replace_imported_rater(self, rater: sa.Row, code: str) -> None:
        """Delete `rater`, a duplicate of the listener `code`, who inherits the experimenter's decision."""
        rows = self.study.fetch_rows(listeners, code=code)
        if rows and (excluded := rater.provenance.get("excluded_by_hand")) is not None:
            reason = f"As imported rater {rater.name}: {rater.provenance['exclusion_notes']}"
            decision = {"listener_id": rows[0].id, "excluded": excluded, "reason": reason}
            self.connection.execute(sa.insert(decisions), decision | {"made_at": schema.get_timestamp()})
        withdrawal.delete_imported_rater(self.connection, rater, withdrawn=not rows)
        self.result.notes.append(f"Removed the imported rater {rater.name}, who is the listener {code}.")

    def _check_response_options_match(self) -> None:
        """Raise StudyError unless all listeners had the same choices and scale ranges, as serving needs."""
        in_use = schema.versions.c.id.in_(
            sa.select(listeners.c.version_id).where(listeners.c.code.is_not(None))
        )
        expected: dict[str, object] = {}
        for row in self.connection.execute(sa.select(schema.versions).where(in_use)):
            options = {
                "cant_decide": row.settings["cant_decide"],
                f"wording.{row.language}.choices": row.settings["choices"],
                **{f"range of scales.{s['name']}": (s["min"], s["max"]) for s in get_scales(row.shown)},
            }
            for name, value in options.items():
                if expected.setdefault(name, value) != value:
                    raise StudyError(
                        f"The listeners of {self.other.directory} had a different {name}, and all must have "
                        "the same choices. Nothing was merged. Report on that copy separately."
                    )

    def _insert_rows(self, table: sa.Table, rows: list[sa.Row], listener_id: int) -> None:
        if values := [row._asdict() | {"id": None, "listener_id": listener_id} for row in rows]:
            self.connection.execute(sa.insert(table), values)

    def _insert_if_absent(self, table: sa.Table, **values: object) -> None:
        self.connection.execute(insert(table).on_conflict_do_nothing(), values)
