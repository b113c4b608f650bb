"""Create the demo study on first use."""

from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

from listening_app.errors import StudyError
from listening_app.settings.model import Settings
from listening_app.storage.outputs import STUDY_DATABASE
from listening_app.storage.study_directory import open_study
from ser_engine.cache import get_cache_directory

SETTINGS = Settings(
    title="Do you hear emotion as machines do?",
    languages=["en", "de", "tr"],
    questionnaire=[],
    show_results=True,
)


def prepare_demo_study(directory: Path | None) -> Path:
    """Create the demo study in `directory` (None: in the cache) unless it exists, and return its path."""
    # The default is per version, since the voices may differ between releases.
    directory = directory or get_cache_directory() / f"demo-{version('earbench')}"
    if not (directory / STUDY_DATABASE).exists():
        with ProcessPoolExecutor(1) as executor:  # This process may go on to serve, so it loads no pandas.
            executor.submit(_create_study, directory).result()
    with open_study(directory) as study:
        if study.corpus != "demo":
            message = (
                f"{directory} is not a demo study. Use earbench serve for it, or give another directory."
            )
            raise StudyError(message, parameters={"study_directory": None})
    return directory


def _create_study(directory: Path) -> None:
    from listening_app.workflows.init import init_study

    init_study(directory, "demo", settings=SETTINGS)
