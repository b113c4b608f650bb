"""What the report takes from each source's study.json. Plain files have none, and older exports less."""

from dataclasses import dataclass, field

from analysis.errors import TableError
from analysis.report.context import ReportContext, cache_per_report


@dataclass(frozen=True)
class PageSettings:
    """The settings under which a listener took the test. None stands for a value that is not recorded."""

    replays: int | None = None
    cant_decide: bool = False
    confidence: bool = False
    headphone_check: bool = False
    attention_trials: int = 0
    retest: int = 0
    practice: int = 0


@dataclass(frozen=True)
class Scale:
    name: str
    min: int
    max: int


@dataclass(frozen=True)
class PageVersion:
    settings: PageSettings = PageSettings()
    scales: tuple[Scale, ...] = ()


@dataclass(frozen=True)
class Design:
    conditions: tuple[str, ...] = ()
    between_conditions: bool = False
    lists: int = 1
    clips_per_list: int = 0
    has_practice_clips: bool = False
    mean_clip_seconds: float | None = None


@dataclass(frozen=True)
class ExclusionRules:
    exclude: tuple[str, ...] = ()
    max_skipped: float = 0
    max_attention_failures: int = 0


@dataclass(frozen=True)
class SystemRecord:
    """`description` is a noun phrase. `missing_labels` are the emotions that the system cannot answer."""

    description: str = ""
    missing_labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class StudyRecord:
    """Part of a study.json. `listeners_included` counts those who took the test on the study's page."""

    title: str = ""
    design: Design = Design()
    exclusion_rules: ExclusionRules = ExclusionRules()
    versions: dict[int | str, PageVersion] = field(default_factory=dict)
    systems: dict[str, SystemRecord] = field(default_factory=dict)
    listeners_included: int | None = None


@cache_per_report
def get_study_records(context: ReportContext) -> list[StudyRecord]:
    """Return one validated record for each study among the sources, or raise `TableError`."""
    if not context.data.studies:
        return []
    from pydantic import TypeAdapter, ValidationError  # Slow to import.

    documents = {str(document.get("study")): document for document in context.data.studies}
    try:
        return TypeAdapter(list[StudyRecord]).validate_python(list(documents.values()))
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"][1:]))
        raise TableError(f"study.json is damaged at {key}. Export the study again, or remove it.") from None


@cache_per_report
def get_system_records(context: ReportContext) -> dict[str, SystemRecord]:
    """Return the record of each included system, from a study or else from the rater's attributes."""
    records = {name: item for study in get_study_records(context) for name, item in study.systems.items()}
    for system, row in context.data.raters.loc[context.systems].iterrows():
        labels = tuple(filter(None, row.get("missing_labels", "").split(", ")))
        records.setdefault(system, SystemRecord(row.get("description", ""), labels))
    return {system: records[system] for system in context.systems}
