"""earbench installed outside the checkout, as its README says."""

import re
import subprocess
import sys
import sysconfig
import time
import tomllib
import venv
import zipfile

import click
import pytest
import requests
import yaml

from listening_app.cli import main
from tests.studies import read_csv, wait_until
from tests.support import ROOT, skip_or_fail

MANUAL_PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def run_checked(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, encoding="utf-8", **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_wheel(directory):
    run_checked(sys.executable, "-m", "build", "--outdir", directory, ROOT)  # Via the source distribution.
    (wheel,) = directory.glob("*.whl")
    top_level_names = {
        name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name
    }
    assert top_level_names == {"analysis", "listening_app", "ser_engine"}
    return wheel


def get_git_url(_directory):
    return f"git+{ROOT.as_uri()}" if (ROOT / ".git").exists() else skip_or_fail("needs a git checkout")


@pytest.mark.parametrize("get_source", [build_wheel, get_git_url])
def test_the_demo_and_its_report_run_when_installed(get_source, serve, tmp_path, monkeypatch):
    environment = tmp_path / "venv"
    venv.create(environment, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin" / "python"]
    run_checked(*pip, "install", "--no-deps", get_source(tmp_path))
    # Reuse the libraries of this environment, without its editable install of the checkout.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "analysis.py").write_text("raise SystemExit('the user’s own script')", encoding="utf-8")
    executable = environment / "bin" / "earbench"

    server = serve(None, "--folder", "demo", command="demo", earbench=executable)
    for asset in re.findall(r'(?:href|src)="/(.+?)"', requests.get(server.url).text):
        assert requests.get(server.url + asset).ok
    listener = server.complete_test(server.enrol_listener(language="tr"))
    assert listener["study"]["synthetic"] and listener["complete"]
    report_url = f"{server.url}console/report/latest"

    def is_report_ready():
        time.sleep(1)  # Frequent requests would take the CPU from the job, which has low priority.
        return "Synthetic data: made-up voices" in server.open_console().get(report_url).text

    wait_until(is_report_ready, 600)
    server.kill()
    run_checked(executable, "export", "demo", "--out", "data")
    assert sum(row["rater"] == "L0001" for row in read_csv(tmp_path / "data" / "judgements.csv")) == 70


def test_the_citation_names_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text(encoding="utf-8"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert (citation["version"], citation["license"]) == (project["version"], project["license"])


def find_invalid_commands(text):
    """Return the documented command lines that name an unknown command or option."""
    text = text.replace("\\\n", " ")
    code = re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL) + re.findall(r"`([^`\n]+)`", text)
    pattern = r"^ *(?:\S*/)?(?:earbench|python run\.py(?! test\b| quick\b)) ([a-z-]+)([^\n#|]*)"
    invalid = []
    for name, arguments in re.findall(pattern, "\n".join(code), re.MULTILINE):
        command = main if name.startswith("-") else main.get_command(None, name)
        if command is not main and isinstance(command, click.Group) and arguments.strip():
            command = command.get_command(None, arguments.split()[0])
        options = {option for parameter in command.params for option in parameter.opts} if command else set()
        if not command or not set(re.findall(r"(?<!\S)--[a-z-]+", name + arguments)) <= options | {"--help"}:
            invalid.append(name + arguments)
    return invalid


def test_unknown_commands_and_options_are_detected():
    text = "`earbench lable` `earbench label s`\n```sh\nearbench report s \\\n  --output x\n```"
    assert [line.split()[0] for line in find_invalid_commands(text)] == ["report", "lable"]


def list_anchors(page):
    """Return the fragment identifiers that GitHub gives the headings of a Markdown file."""
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*MANUAL_PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_manual_names_only_commands_options_and_pages_that_exist(page):
    text = page.read_text(encoding="utf-8")
    assert find_invalid_commands(text) == []
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / (link or page.name)
        assert target.exists(), link
        assert not anchor or anchor in list_anchors(target), f"{link}#{anchor}"
    assert page.name == "README.md" or page.name in MANUAL_PAGES[0].read_text(encoding="utf-8")
