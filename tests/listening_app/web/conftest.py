import shutil
from contextlib import ExitStack

import pytest

from listening_app.storage.study_directory import open_study
from listening_app.workflows.init import init_study
from tests.listening_app.web.client import Client
from tests.studies import update_settings

CONDITIONS = ["clean", "noise:snr=0", "lowpass:hz=500"]
SCALES_TOML = "[scales.intensity]\nsteps = 7\n[scales.naturalness]\nslider = true\n"


@pytest.fixture
def server(study, serve):
    return serve(study)


@pytest.fixture(scope="session")
def design_template(tmp_path_factory, tone_corpus):
    directory = tmp_path_factory.mktemp("design") / "study"
    init_study(directory, str(tone_corpus), clips="21", lists=3, conditions=CONDITIONS, jobs=1)
    update_settings(
        directory, SCALES_TOML, groups=["implant", "typical hearing"], retest=3, show_results=True
    )
    return directory


@pytest.fixture
def design_study(design_template, tmp_path):
    """Three lists of 21 clips in three conditions, with two groups, two scales and three retest trials."""
    return shutil.copytree(design_template, tmp_path / "design")


@pytest.fixture
def open_client():
    """`open_client(study_directory)` returns a `Client`."""
    with ExitStack() as stack:

        def create_client(directory):
            client = Client(stack.enter_context(open_study(directory)))
            stack.callback(client.context.jobs.stop_jobs)
            return client

        yield create_client
