"""Read one consistent snapshot of a study into typed tables."""

from collections import defaultdict
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd
import sqlalchemy as sa

from analysis.columns import PROBABILITY_PREFIX, RATING_PREFIX
from listening_app.settings.model import Settings
from listening_app.settings.scales import CONFIDENCE, get_scales
from listening_app.storage import schema
from listening_app.storage.schema import decisions, listeners, trials, versions
from listening_app.storage.study_directory import Study
from listening_app.study.raters import RaterStatus, format_protocol, list_rater_statuses
from listening_app.study.screening import ListenerStatus, list_listener_statuses
from listening_app.study.versions import read_last_valid_settings
from listening_app.workflows.export import codebook
from listening_app.workflows.export.answers import read_answers
from listening_app.workflows.export.stimuli import build_clip_table, build_stimulus_table, describe_design
from listening_app.workflows.export.systems import describe_systems

type Record = dict[str, Any]

EXCLUSION_SETTINGS = {"exclude", "max_skipped", "max_attention_failures", "knows_language_from"}
UNEXPORTED_SETTINGS = ("contact", "completion_code", "completion_url", "sona_url")


@dataclass(frozen=True)
class StudyTables:
    """The tables of an export, and the content of its study.json as `metadata`.

    `judgements` always has `retest`, whether or not that is among the exported `judgement_columns`.
    """

    judgements: pd.DataFrame
    raters: pd.DataFrame
    clips: pd.DataFrame
    stimuli: pd.DataFrame
    recruiter_ids: pd.DataFrame
    judgement_columns: list[codebook.Column]
    listener_columns: list[codebook.Column]
    metadata: Record


def read_tables(study: Study) -> StudyTables:
    """Read `study` in one transaction, applying its exclusion rules."""
    settings = read_last_valid_settings(study)
    with study.db.begin_read() as connection:
        records = _read_enrolled_listeners(connection, study, settings)
        included_count = sum(record["included"] for record in records)
        other_raters = list_rater_statuses(connection)
        records += map(_describe_other_rater, other_raters)
        pruned_count = connection.scalar(sa.select(schema.study.c.pruned))
        version_ids = sa.select(listeners.c.version_id).where(listeners.c.code.is_not(None))
        used_versions = connection.execute(sa.select(versions).where(versions.c.id.in_(version_ids))).all()
        # The main language's wording wins.
        ranked_versions = sorted(used_versions, key=lambda version: version.language == settings.languages[0])
        scales = {scale["name"]: scale for version in ranked_versions for scale in get_scales(version.shown)}
        scales.pop(CONFIDENCE, None)
        answers = read_answers(connection, study.emotions, list(scales))
        withdrawn_count = connection.scalar(sa.select(sa.func.count()).select_from(schema.withdrawals))
    for record in records:
        made_up = "listeners" if record.get("simulated") else "voices" if study.synthetic else ""
        record |= {"made_up": made_up, "synthetic": bool(made_up)}
    questions = {
        question["id"]: codebook.describe_question(question)
        for version in ranked_versions
        for question in version.shown["questions"]
    }
    listener_columns = [*codebook.LISTENERS, *questions.values()]
    imported_questions = {
        name: None for rater in other_raters for name in rater.provenance if name.startswith("q_")
    }
    listener_columns += [
        codebook.describe_imported_question(name) for name in imported_questions if name[2:] not in questions
    ]
    if any(record.get("merged_from") for record in records):
        listener_columns.append(codebook.MERGED_FROM)
    stimuli = build_stimulus_table(study)
    rater_table = codebook.build_table(records, [*listener_columns, *codebook.SYSTEMS, codebook.MADE_UP])
    recruited = [record for record in records if record.get("recruiter")]
    has_retest = settings.retest or answers["retest"].any()
    judgement_columns = [
        *codebook.JUDGEMENTS,
        *([codebook.RETEST] if has_retest else []),
        *(column for column in codebook.TRAINING if (rater_table[column.name] != "").any()),
        *map(codebook.describe_rating, scales.values()),
        *(
            codebook.describe_imported_rating(name)
            for name in answers
            if name.startswith(RATING_PREFIX) and name.removeprefix(RATING_PREFIX) not in scales
        ),
        *(codebook.describe_probability(name) for name in answers if name.startswith(PROBABILITY_PREFIX)),
    ]
    names = [column.name for column in judgement_columns]
    table = answers.join(rater_table.filter(names).set_index("rater"), on="rater")
    table = table.join(stimuli.filter(names), on="clip_id")
    return StudyTables(
        judgements=table[[*dict.fromkeys([*names, "retest"])]],
        raters=rater_table,
        clips=build_clip_table(study),
        stimuli=stimuli,
        recruiter_ids=codebook.build_table(recruited, codebook.RECRUITER_IDS),
        judgement_columns=judgement_columns,
        listener_columns=listener_columns,
        metadata={
            "study": study.id,
            "title": settings.title,
            "exported_on": schema.get_timestamp()[:10],
            "seed": study.seed,
            "corpus_checksum": study.corpus_checksum,
            "synthetic_voices": study.synthetic,
            "design": describe_design(study) | settings.model_dump(include={"groups", "retest"}),
            "listeners_included": included_count,
            "listeners_withdrawn": withdrawn_count,
            **({"listeners_pruned": pruned_count} if pruned_count else {}),
            "exclusion_rules": settings.model_dump(include=EXCLUSION_SETTINGS),
            "systems": describe_systems(other_raters),
            "versions": {version.id: _serialize_version(version) for version in used_versions},
        },
    )


def _read_enrolled_listeners(connection: sa.Connection, study: Study, settings: Settings) -> list[Record]:
    query = sa.select(listeners, versions.c.language).join(versions)
    rows = {row.id: row for row in connection.execute(query)}
    notes, skips = defaultdict(list), defaultdict(list)
    for decision in connection.execute(sa.select(decisions).order_by("id")):
        action = "excluded" if decision.excluded else "restored"
        notes[decision.listener_id].append(f"{decision.made_at} {action}: {decision.reason}")
    skipped_trials = sa.select(trials).filter_by(skipped=True).order_by("listener_id", "position")
    for trial in connection.execute(skipped_trials):
        skips[trial.listener_id].append(f"{trial.position}:{study.clips[trial.clip_id].name}")
    status_fields = [field.name for field in fields(ListenerStatus)]
    return [
        {
            **(row := rows[status.id])._asdict(),
            **{name: getattr(status, name) for name in status_fields},
            "included": status.included,
            **{name.lower(): value for name, value in (row.recruiter or {}).items()},
            **{f"q_{name}": answer for name, answer in (row.questionnaire or {}).items()},
            "rater": status.code,
            "kind": "listener",
            "imported": False,
            "flags": ";".join(status.flags),
            "restored": status.excluded_by_hand is False,
            "exclusion_notes": " | ".join(notes[row.id]),
            "version": row.version_id,
            "list": str(study.cells[row.cell_id].list_number),
            "rotation": study.cells[row.cell_id].rotation,
            "group": row.group_name or "",
            "button_order": ";".join(row.choices),
            "skipped_trials": ";".join(skips[row.id]),
        }
        for status in list_listener_statuses(connection, settings)
    ]


def _describe_other_rater(status: RaterStatus) -> Record:
    record = status.provenance | vars(status) | {"rater": status.name, "included": status.included}
    is_restored = status.excluded_by_hand is False or None
    return record | {
        "protocol": format_protocol(status.provenance),
        "restored": is_restored,
        "complete": None,
    }


def _serialize_version(version: sa.Row) -> Record:
    settings = {key: value for key, value in version.settings.items() if key not in UNEXPORTED_SETTINGS}
    content = {key: version.shown[key] for key in ("texts", "labels", "questions")}
    return {
        "language": version.language,
        "settings": settings,
        **content,
        "scales": get_scales(version.shown),
    }
