"""Write a study's tables into a directory."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from analysis.io.table_files import write_csv
from listening_app.errors import StudyError
from listening_app.storage.copies import is_own_copy, log_copy
from listening_app.storage.outputs import Producer, stage_directory
from listening_app.storage.study_directory import open_study
from listening_app.workflows.export import codebook
from listening_app.workflows.export.privacy import make_public
from listening_app.workflows.export.tables import StudyTables, read_tables
from listening_app.workflows.export.wide import build_wide_table
from listening_app.workflows.export.workbook import Sheet, write_workbook
from ser_engine.progress import ProgressCallback, ignore_progress

_DESCRIPTION = "Exporting the study"


@dataclass(frozen=True)
class ExportResult:
    """What an export holds. `included_count` counts listeners."""

    judgement_count: int
    listener_count: int
    included_count: int
    system_count: int


def export_study(
    study_directory: Path,
    output_directory: Path,
    *,
    public: bool = False,
    keep_groups: bool = False,
    recruiter_ids: bool = False,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> ExportResult:
    """Write a study's tables as CSV files and a workbook, with a codebook and study.json.

    Parameters
    ----------
    study_directory, output_directory : Path
        The study, and where to write.
    public : bool, default=False
        Omit all that could identify a listener. Otherwise only the owner can read the files.
    keep_groups : bool, default=False
        Keep each listener's group in a public export. Every other export has it.
    recruiter_ids : bool, default=False
        Also write recruiter_ids.csv. Incompatible with `public`.
    overwrite : bool, default=False
        Replace files that are not an unmodified earlier export of this study.
    progress : callable, optional
        Called before the study is read, and after each step.

    Returns
    -------
    ExportResult
    """
    if public and recruiter_ids:
        raise StudyError("A public export cannot hold recruiter ids. Export those to another directory.")
    with open_study(study_directory) as study, log_copy(study.db, "export", output_directory) as copy_id:
        producer = Producer("export", overwrite, copy_id, partial(is_own_copy, study.db))
        with stage_directory(output_directory, producer, expected_names=["judgements.csv"]) as staging:
            progress(_DESCRIPTION, 0, 3)
            tables = (
                make_public(read_tables(study), keep_groups=keep_groups) if public else read_tables(study)
            )
            sheets = _build_sheets(tables, public=public)
            csv_only = (
                {"recruiter_ids": (tables.recruiter_ids, codebook.RECRUITER_IDS)} if recruiter_ids else {}
            )
            sheets["codebook"] = (_build_codebook(sheets | csv_only), [])
            progress(_DESCRIPTION, 1, 3)
            for name, (frame, _) in (sheets | csv_only).items():
                write_csv(frame, staging / f"{name}.csv")
            progress(_DESCRIPTION, 2, 3)
            write_workbook(sheets, staging / "study.xlsx")
            progress(_DESCRIPTION, 3, 3)
            metadata = json.dumps({"export": copy_id} | tables.metadata, indent=1, ensure_ascii=False)
            (staging / "study.json").write_text(metadata, encoding="utf-8")
            if not public:
                for path in staging.iterdir():
                    path.chmod(0o600)
    included = tables.raters.loc[tables.raters["kind"] == "listener", "included"]
    return ExportResult(
        len(tables.judgements), len(included), int(included.sum()), len(tables.raters) - len(included)
    )


def _build_sheets(tables: StudyTables, *, public: bool) -> dict[str, Sheet]:
    clips, listener_columns = tables.clips, tables.listener_columns

    def select_columns(frame: pd.DataFrame, *columns: codebook.Column) -> Sheet:
        selected = [column for column in columns if column.public or not public]
        return frame[[column.name for column in selected]], selected

    sheets = {
        "judgements": select_columns(tables.judgements, *tables.judgement_columns),
        "raters": select_columns(tables.raters, *listener_columns, *codebook.SYSTEMS),
        "clips": select_columns(
            clips, *codebook.CLIPS, *map(codebook.describe_corpus_column, clips.columns[3:])
        ),
        "stimuli": select_columns(tables.stimuli, *codebook.STIMULI),
    }
    if wide := build_wide_table(tables):
        sheets["wide"] = select_columns(wide[0], *wide[1])
    return sheets


def _build_codebook(sheets: dict[str, Sheet]) -> pd.DataFrame:
    rows = [
        (f"{name}.csv", column.name, column.type, column.meaning)
        for name, (_, columns) in sheets.items()
        for column in columns
    ]
    return pd.DataFrame(rows, columns=["file", "column", "type", "meaning"])
