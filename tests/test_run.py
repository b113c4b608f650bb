"""run.py's check for platforms on which pip would have to compile."""

import platform
import runpy
import subprocess
import sysconfig
import venv

import pytest

from tests.support import ROOT


@pytest.fixture
def install_on(tmp_path, monkeypatch):
    """`install_on(target, machine, macos_version)` runs `install_package` and returns its commands."""
    for name in ("run.py", "pyproject.toml"):
        (tmp_path / name).write_bytes((ROOT / name).read_bytes())
    install_package, commands = runpy.run_path(str(tmp_path / "run.py"))["install_package"], []

    def record_command(command, **_options):
        commands.append(command)
        return subprocess.CompletedProcess(command, 0)

    def install(target, machine, macos_version=""):
        with monkeypatch.context() as patch:
            patch.setattr(sysconfig, "get_platform", lambda: target)
            patch.setattr(platform, "machine", lambda: machine)
            patch.setattr(platform, "mac_ver", lambda: (macos_version, ("", "", ""), machine))
            patch.setattr(venv, "create", lambda directory, **_options: directory.mkdir())
            patch.setattr(subprocess, "run", record_command)
            install_package()
        return commands

    monkeypatch.delenv("EARBENCH_ALLOW_COMPILING", raising=False)
    return install


@pytest.mark.parametrize(
    ("identity", "expected"),
    [
        (("macosx-10.15-universal2", "x86_64", "15.1"), "numba has no wheel for Intel Macs"),
        (("macosx-10.15-universal2", "arm64", "13.6"), "av has no wheel for macOS 13.6"),
        (("win-arm64", "ARM64"), "soxr has no wheel for Windows on Arm"),
        (("win32", "AMD64"), "numba has no wheel for 32-bit Windows"),
    ],
)
def test_platform_without_wheels_is_refused_before_installing(
    identity, expected, install_on, tmp_path, capsys
):
    with pytest.raises(SystemExit, match="2"):
        install_on(*identity)
    assert expected in capsys.readouterr().err
    assert not (tmp_path / ".venv").exists()


@pytest.mark.parametrize(
    "identity",
    [
        ("linux-x86_64", "x86_64"),
        ("linux-aarch64", "aarch64"),
        ("macosx-10.15-universal2", "arm64", "14.0"),
        ("win-amd64", "AMD64"),
        ("win-amd64", "ARM64"),  # An emulated x64 Python.
    ],
)
def test_platform_with_wheels_installs(identity, install_on):
    [command] = install_on(*identity)
    assert command[1:4] == ("-m", "pip", "install")


def test_compiling_can_be_allowed(install_on, monkeypatch):
    monkeypatch.setenv("EARBENCH_ALLOW_COMPILING", "1")
    assert len(install_on("win-arm64", "ARM64")) == 1
