"""Identify people in data written by release 0.1.0, which has no fingerprints.

There a withdrawal left only a code, and the same code means different people in different copies. Rooms were
combined by export and import, which turned each listener into an imported rater.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import sqlalchemy as sa

from listening_app.errors import StudyError
from listening_app.storage import schema
from listening_app.study import withdrawal
from listening_app.study.merging.snapshots import Snapshot

PLACEHOLDER_PREFIX = "legacy:"  # Of the fingerprint that migration 0002 gives a withdrawal.

type Resolutions = Mapping[str, bool]  # Whether a listener is the one who withdrew, by "DIRECTORY:CODE".


@dataclass(frozen=True)
class Roster:
    """The fingerprint at each code number, in the copy at `directory` when it was upgraded."""

    directory: str
    fingerprints: dict[int, str]


def match_withdrawals(study: Snapshot, other: Snapshot, resolutions: Resolutions) -> dict[str, str]:
    """Map each placeholder that only one copy has to the same person's fingerprint in the other copy."""
    rosters = [
        Roster(
            row.directory or str(snapshot.directory.resolve()),
            {int(code[1:]): fingerprint for code, fingerprint in row.fingerprints.items()},
        )
        for snapshot in (study, other)
        for row in snapshot.fetch_rows(schema.legacy_rosters)
    ]
    consent_times = {key: row.consented_at for key, row in (study.listeners | other.listeners).items()}
    matches = {}
    for holder, counterpart in ((study, other), (other, study)):
        known_elsewhere = counterpart.listeners.keys() | counterpart.withdrawals.keys()
        candidates = known_elsewhere - holder.listeners.keys() - holder.withdrawals.keys()
        for placeholder, *aliases in holder.group_fingerprints().values():
            if aliases or not placeholder.startswith(PLACEHOLDER_PREFIX) or placeholder in known_elsewhere:
                continue
            row = holder.withdrawals[placeholder]
            verdicts = defaultdict(set)
            for candidate, verdict in _compare_candidates(placeholder, row.day, rosters, consent_times):
                if candidate in candidates:
                    verdicts[candidate].add(verdict)
            possible = [key for key, values in verdicts.items() if False not in values]
            certain = [key for key in possible if True in verdicts[key]]
            if len(certain) != 1:
                # Between two withdrawals a doubt affects only their count, which is not worth a question.
                labels = {
                    key: f"{counterpart.directory}:{counterpart.listeners[key].code}"
                    for key in possible
                    if key in counterpart.listeners
                }
                subject = f"{row.code} of {holder.directory}, who withdrew on {row.day}"
                certain = [key for key in labels if _get_resolution(labels[key], subject, resolutions)]
            if certain:
                matches[placeholder] = certain[0]
    return matches


def _compare_candidates(
    placeholder: str, day: str, rosters: list[Roster], consent_times: Mapping[str, str]
) -> Iterator[tuple[str, bool | None]]:
    """Yield each fingerprint with the code of `placeholder`, and whether it is the same person if known.

    Two copies have the same people up to the code at which they diverged, and different people after it.
    """
    for roster in rosters:
        numbers = [number for number, key in roster.fingerprints.items() if key == placeholder]
        for number, counterpart in product(numbers, rosters):
            if not (candidate := counterpart.fingerprints.get(number)):
                continue
            agreement = {
                other_number: key == other_key
                for other_number, key in roster.fingerprints.items()
                if (other_key := counterpart.fingerprints.get(other_number))
                and PLACEHOLDER_PREFIX not in key + other_key
            }
            diverged_earlier = any(not same for n, same in agreement.items() if n < number)
            diverged_later = any(same for n, same in agreement.items() if n > number)
            same_copy = roster.directory == counterpart.directory and all(agreement.values())
            # The withdrawn listener consented between their neighbours, and before withdrawing.
            times = {n: consent_times[key] for n, key in roster.fingerprints.items() if key in consent_times}
            earliest = max((time for n, time in times.items() if n < number), default="")
            latest = min([f"{day}T24", *(time for n, time in times.items() if n > number)])
            is_in_sequence = earliest <= consent_times.get(candidate, earliest) <= latest
            if diverged_later:
                yield candidate, True
            elif diverged_earlier or not is_in_sequence:
                yield candidate, False
            else:
                yield candidate, True if same_copy else None


class ImportedListeners:
    """The imported listeners of `study`, present or erased, matched to the listeners of `other`.

    An export lists a listener's answers so far in that listener's random order, which identifies them.

    Attributes
    ----------
    duplicates : dict of str to list of Row
        Rows of `raters`, by the fingerprint of the listener in `other` whom they duplicate.
    erased : dict of str to str
        The fingerprint of an erased import, by the fingerprint of the same listener in `other`.
    """

    def __init__(self, study: Snapshot, other: Snapshot) -> None:
        self._study, self._other = study, other
        self._raters = study.fetch_rows(schema.raters, kind="listener", imported=True)
        self.duplicates: dict[str, list[sa.Row]] = defaultdict(list)
        self.erased: dict[str, str] = {}
        raters_by_key = defaultdict(list)
        for rater in self._raters:
            raters_by_key[withdrawal.compute_rater_fingerprint(study.connection, rater)].append(rater)
        keys = [key for key in (*raters_by_key, *study.withdrawals) if key.startswith("responses:")]
        counts = {int(key.split(":")[1]) for key in keys}
        for fingerprint, listener in other.listeners.items() if counts else ():
            for key in self._compute_export_fingerprints(listener, counts):
                self.duplicates[fingerprint] += raters_by_key.pop(key, [])
                if key in study.withdrawals:
                    self.erased[fingerprint] = key
            # Erasing one of two records of a listener is no withdrawal.
            if self.duplicates[fingerprint] or fingerprint in study.listeners:
                self.erased.pop(fingerprint, None)

    def find_withdrawn(self, resolutions: Resolutions) -> list[sa.Row]:
        """Return the raters who were imported from `other` and have since withdrawn there."""
        duplicate_names = {rater.name for raters in self.duplicates.values() for rater in raters}
        unmatched = [(r, *_split_name(r.name)) for r in self._raters if r.name not in duplicate_names]
        present_codes = {listener.code for listener in self._other.listeners.values()}
        matched_prefixes = {_split_name(name)[0] for name in duplicate_names}
        foreign_prefixes = {prefix for _, prefix, code in unmatched if code in present_codes}
        groups, directory, withdrawn = self._other.group_fingerprints(), self._other.directory, []
        for rater, prefix, code in unmatched:
            codes = [each for each in groups if each == code or withdrawal.is_single_listener_export(rater)]
            if not codes or prefix in foreign_prefixes - matched_prefixes:
                continue
            # A withdrawal that the study already has was resolved by an earlier merge.
            is_new = any(self._study.withdrawals.keys().isdisjoint(groups[each]) for each in codes)
            label, subject = f"{self._study.directory}:{rater.name}", f"{' or '.join(codes)} of {directory}"
            is_from_other = prefix in matched_prefixes or directory.name in (prefix, f"{prefix}-study")
            if is_from_other or (is_new and _get_resolution(label, f"{subject}, who withdrew", resolutions)):
                withdrawn.append(rater)
        return withdrawn

    def _compute_export_fingerprints(self, listener: sa.Row, counts: set[int]) -> Iterator[str]:
        """Yield the fingerprints of the exports made when `listener` had given each of `counts` answers."""
        rows = self._other.fetch_rows(schema.trials, listener_id=listener.id)
        trials = sorted((row for row in rows if row.response), key=lambda trial: trial.answered_at)
        for count in counts:
            exported = sorted(trials[:count], key=lambda trial: trial.position)
            responses = [(trial.clip_id, trial.response) for trial in exported]
            for code in ("", listener.code):
                yield withdrawal.compute_response_fingerprint(responses, code)


def _split_name(name: str) -> tuple[str, str]:
    """Split an imported rater's name, "PREFIX:CODE" or "PREFIX", into its prefix and its code."""
    prefix, separator, code = name.rpartition(":")
    return (prefix, code) if separator else (name, "")


def _get_resolution(label: str, subject: str, resolutions: Resolutions) -> bool:
    if label not in resolutions:
        raise StudyError(
            f"{label} may be the same person as {subject}. The stored data cannot tell, so nothing was "
            "merged. Repeat with either `erase` (the same person) or `keep` (somebody else), not both.",
            parameters={"erase": label, "keep": label},
        )
    return resolutions[label]
