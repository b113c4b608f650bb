"""`ParticipantPage` on the system's Firefox, driven by Marionette because Playwright cannot drive it."""

import json
import os
import subprocess
import time
from contextlib import contextmanager

from marionette_driver.marionette import Marionette

from tests.browser.participant_page import TIMEOUT_MS, ParticipantPage
from tests.support import find_program

PREFERENCES = {
    "marionette.port": 0,
    "intl.accept_languages": "en",
    "media.autoplay.default": 1,  # The users' default: audio needs a user gesture.
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,  # Blocks external requests; the tests use IP addresses.
    "network.manage-offline-status": False,
    "network.proxy.type": 0,
}


class FirefoxParticipantPage(ParticipantPage):
    def __init__(self, marionette, url="about:blank"):
        self._marionette = marionette
        self._window_handle = marionette.open(type="window", focus=True)["handle"]
        self.open_url(url)

    @property
    def _driver(self):
        if self._marionette.window != self._window_handle:
            self._marionette.switch_to_window(self._window_handle)
        return self._marionette

    def open_url(self, url):
        self._driver.navigate(url)
        return self

    def reload(self):
        self._driver.refresh()
        return self

    def open_tab(self, url):
        return FirefoxParticipantPage(self._marionette, url)

    def evaluate(self, function, argument=None):
        return self._driver.execute_script(f"return ({function})(arguments[0])", [argument], sandbox=None)

    def click(self, selector):
        self._driver.find_elements("css selector", selector)[-1].click()

    def press_key(self, key):
        self._driver.actions.sequence("key", "keyboard").key_down(key).key_up(key).perform()


@contextmanager
def run_firefox(profile_directory):
    """Yield a Marionette session. Firefox needs an audio device, so it gets a PulseAudio null sink."""
    firefox, pulseaudio = find_program("firefox-esr", "firefox"), find_program("pulseaudio")
    preferences = [
        f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in PREFERENCES.items()
    ]
    (profile_directory / "user.js").write_text("\n".join(preferences), encoding="utf-8")
    socket, port_file = profile_directory / "sound", profile_directory / "MarionetteActivePort"
    environment = {
        "HOME": str(profile_directory),
        "XDG_RUNTIME_DIR": str(profile_directory),
        "PULSE_SERVER": f"unix:{socket}",
    }
    modules = [
        "module-null-sink norewinds=1",
        f"module-native-protocol-unix auth-anonymous=1 socket={socket}",
    ]
    with (
        _run_process(
            [pulseaudio, "-n", "--exit-idle-time=-1", *(f"--load={module}" for module in modules)],
            environment,
            socket,
        ),
        _run_process(
            [firefox, "--headless", "--marionette", "--no-remote", "--profile", profile_directory],
            environment,
            port_file,
        ),
    ):
        marionette = Marionette(port=int(port_file.read_text(encoding="utf-8")))
        marionette.start_session({"timeouts": {"script": 2 * TIMEOUT_MS}})
        yield marionette
        marionette.delete_session()


def close_windows(marionette):
    """Close all windows but the first, which keeps Firefox running."""
    first, *others = marionette.window_handles
    for handle in others:
        marionette.switch_to_window(handle, focus=False)
        marionette.close()
    marionette.switch_to_window(first)


@contextmanager
def _run_process(command, environment, ready_path):
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | environment, **streams) as process:
        try:
            deadline = time.monotonic() + 90
            while not (ready_path.is_socket() or (ready_path.exists() and ready_path.stat().st_size)):
                assert process.poll() is None and time.monotonic() < deadline, f"{command[0]} did not start"
                time.sleep(0.05)
            yield
        finally:
            process.terminate()
