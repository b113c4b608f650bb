"""Small studies of synthetic tones, and a real server process to run them on."""

import csv
import itertools
import json
import os
import re
import signal
import sqlite3
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from contextlib import closing
from pathlib import Path
from urllib.parse import urljoin

import numpy as np
import requests
import soundfile

from listening_app.workflows.export import export_study
from tests.support import EARBENCH

EMOTIONS = ["anger", "boredom", "disgust", "fear", "happiness", "neutral", "sadness"]


def make_corpus(directory, *, emotions=EMOTIONS, speakers=4, takes=3, seconds=0.12, rate=16_000):
    """Write noisy tones of distinct lengths, whose pitch encodes the emotion. Return the manifest's path."""
    rng = np.random.default_rng(0)
    directory.mkdir(parents=True, exist_ok=True)
    lines = ["path,emotion,speaker,sex,text"]
    for speaker, emotion_index, take in np.ndindex(speakers, len(emotions), takes):
        name = f"s{speaker + 1}_{emotions[emotion_index]}_{take + 1}.wav"
        times = np.arange(int(seconds * rate) + len(lines)) / rate
        tone = np.sin(2 * np.pi * 200 * (emotion_index + 1) * rng.uniform(0.9, 1.1) * times)
        soundfile.write(directory / name, rng.uniform(0.1, 0.3) * tone + rng.normal(0, 0.02, len(tone)), rate)
        lines.append(
            f"{name},{emotions[emotion_index]},s{speaker + 1},{['female', 'male'][speaker % 2]},t{take + 1}"
        )
    (directory / "manifest.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return directory / "manifest.csv"


def update_settings(study, tables="", **settings):
    """Replace the lines for `settings` in study.toml, and append the TOML text `tables`."""
    text = (study / "study.toml").read_text(encoding="utf-8")
    for key, value in settings.items():
        (line,) = re.findall(rf"^{key} = .*$", text, re.MULTILINE)
        text = text.replace(f"\n{line}\n", f"\n{key} = {json.dumps(value, ensure_ascii=False)}\n")
    (study / "study.toml").write_text(text + tables, encoding="utf-8")


def wait_until(condition, timeout=60):
    """Poll `condition` and return its first truthy result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Condition not met within timeout={timeout} s."
        time.sleep(0.02)
    return result


def read_form_key(page):
    """Return the CSRF token in the HTML of a console page."""
    return re.search(r'name="form_key" value="(.+?)"', page)[1]


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_export(study, **options):
    """Export `study`, and return each CSV file's rows by the file's stem."""
    with tempfile.TemporaryDirectory() as output_directory:
        export_study(study, Path(output_directory), **options)
        return {path.stem: read_csv(path) for path in Path(output_directory).glob("*.csv")}


def query_database(study, sql, *values):
    with closing(sqlite3.connect(study / "study.sqlite")) as connection, connection:
        return connection.execute(sql, values).fetchall()


def list_trial_clips(study, code):
    """Return the clip names of the listener with `code`, ordered by position."""
    sql = """SELECT clips.name FROM trials JOIN clips ON clips.id = clip_id
             JOIN listeners ON listeners.id = listener_id WHERE code = ? ORDER BY position"""
    return [name for (name,) in query_database(study, sql, code)]


class Server:
    """`earbench serve` in a child process. `log` is its standard error."""

    def __init__(self, study, *options, command="serve", port=0, earbench=EARBENCH):
        self._command = [earbench, command, *map(str, (study, *options) if study else options)]
        self._log = tempfile.NamedTemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
        self._sessions = {}
        self.port = port
        self.start()

    def start(self):
        command = [*self._command[:2], "--port", str(self.port), *self._command[2:]]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=self._log, encoding="utf-8", process_group=0
        )
        urls = []
        for line in self.process.stdout:
            urls += re.findall(r"https?://\S+", line)
            if len(urls) == 2:
                break
        assert len(urls) == 2, self.log
        self.url, self.console_url = urls
        self.port = self.port or int(re.search(r":(\d+)/", self.url)[1])

    def kill(self):
        """Send SIGKILL to the server's process group."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process.stdout.close()

    @property
    def log(self):
        return Path(self._log.name).read_text(encoding="utf-8")

    def send_request(self, method, path, body=None):
        """Return the response's status and its decoded JSON body."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request(
            urljoin(self.url, path), data, {"Content-Type": "application/json"}, method=method
        )
        try:
            with urllib.request.urlopen(request, timeout=30) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as response:
            return response.status, json.load(response)

    def open_console(self, sign_in_url=None):
        """Return the session for `sign_in_url`, by default `console_url`. The first call consumes the URL."""
        sign_in_url = sign_in_url or self.console_url
        if sign_in_url not in self._sessions:
            self._sessions[sign_in_url] = session = requests.Session()
            session.post(f"{self.url}console/enter", {"link": sign_in_url})
        return self._sessions[sign_in_url]

    def enrol_listener(self, **fields):
        status, listener = self.send_request("POST", "api/listeners", {"consent": True} | fields)
        assert status == 201, listener
        return listener

    def submit_answer(self, listener, position, response, **fields):
        """Return the response's status."""
        path = f"api/listeners/{listener['token']}/trials/{position}"
        return self.send_request("PUT", path, {"response": response} | fields)[0]

    def complete_test(self, listener, responses=EMOTIONS):
        """Answer every trial, cycling through `responses`, and return the listener's new state."""
        for trial, response in zip(listener["trials"], itertools.cycle(responses)):
            assert self.submit_answer(listener, trial["position"], response, rt_ms=900, plays=1) == 200
        return self.send_request("GET", f"api/listeners/{listener['token']}")[1]


def add_simulated_listeners(study, count):
    """Insert `count` finished copies of the study's first listener, over all cells, with random responses."""
    emotion = f"json_extract('{json.dumps(EMOTIONS)}', '$[' || (abs(random()) % {len(EMOTIONS)}) || ']')"
    with closing(sqlite3.connect(study / "study.sqlite")) as connection:
        connection.executescript(f"""
            BEGIN;
            WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n <= {count})
            INSERT INTO listeners (
                code, token, version_id, consented_at, adult, seed, choices, group_name, cell_id
            )
            SELECT printf('L%04d', n), hex(randomblob(16)), version_id, consented_at, 1, n, choices,
                   group_name, n % (SELECT count(*) FROM cells) + 1
            FROM numbers, listeners WHERE id = 1;
            INSERT INTO trials (
                listener_id, position, clip_id, response, skipped, rt_ms, plays, hidden, answered_at
            )
            SELECT listeners.id, clip.key + 1, clip.value, {emotion}, 0,
                   abs(random()) % 3000, 1, 0, consented_at
            FROM listeners JOIN cells ON cells.id = cell_id, json_each(clip_ids) AS clip
            WHERE listeners.id > 1 ORDER BY listeners.id;
            UPDATE study SET enrolled = enrolled + {count};
            COMMIT;
        """)
