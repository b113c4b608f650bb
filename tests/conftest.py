import os
import shutil
import signal
import subprocess

import pytest
from hypothesis import settings

from listening_app.workflows.init import init_study
from tests.studies import Server, make_corpus
from tests.support import find_program, skip_or_fail

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's background job ignores SIGINT and nohup ignores SIGHUP. Child processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(scope="session", autouse=True)
def isolated_cache(tmp_path_factory):
    """Tests neither read nor fill the user's own cache."""
    os.environ["EARBENCH_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def tone_corpus(tmp_path_factory):
    return make_corpus(tmp_path_factory.mktemp("tones"))


@pytest.fixture(scope="session")
def template_study(tmp_path_factory, tone_corpus):
    directory = tmp_path_factory.mktemp("template") / "study"
    init_study(directory, str(tone_corpus))
    return directory


@pytest.fixture
def study(template_study, tmp_path):
    """A study of 70 very short clips, whose names hold their emotions."""
    return shutil.copytree(template_study, tmp_path / "study")


@pytest.fixture
def small_disk(tmp_path):
    """A real file system of 8 MB."""
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run([find_program("mount"), "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]).returncode:
        skip_or_fail("needs the right to mount a small file system")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.fixture
def serve():
    servers = []

    def start_server(*arguments, **options):
        servers.append(Server(*arguments, **options))
        return servers[-1]

    yield start_server
    for server in servers:
        server.kill()
