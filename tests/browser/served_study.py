"""A study served behind a proxy, with direct access to its database and HTTP interface."""

import re

from listening_app.storage.study_directory import open_study
from listening_app.study import enrolment, groups, raters
from tests.browser.proxy import Proxy
from tests.studies import query_database, update_settings, wait_until

MINIMAL_SETTINGS = {"practice": 0, "questionnaire": []}


def add_stub_system(study_directory, name, predict):
    """Store a system whose response to each test clip is `predict(clip.truth)`."""
    with open_study(study_directory) as study:
        responses = [(clip.id, predict(clip.truth)) for clip in study.test_clips]
        raters.store_raters(study, [raters.Rater(name, "system", {}, responses)])


class ServedStudy:
    """`url` goes through `proxy`; `server.url` bypasses it."""

    def __init__(self, directory, serve, tables="", **settings):
        update_settings(directory, tables, **MINIMAL_SETTINGS | settings)
        self.directory = directory
        self.server = serve(directory)
        self.proxy = Proxy(self.server.port)
        self.url = self.proxy.url

    def get_group_url(self, group):
        with open_study(self.directory) as study:
            return f"{self.url}?group={groups.compute_group_keys(study, [group])[group]}"

    def get_preview_fragment(self):
        console = self.server.open_console().get(f"{self.server.url}console/")
        return re.search(r"#preview=[\w-]+", console.text)[0]

    def create_personal_link(self, answer_count=0, **enrolment_request):
        """Enrol a listener, submit `answer_count` answers over HTTP, and return their personal link."""
        listener = self.server.enrol_listener(**enrolment_request)
        self.submit_answers(listener["token"], range(1, answer_count + 1))
        return f"{self.url}#listener={listener['token']}"

    def submit_answers(self, token, positions, response="neutral"):
        for position in positions:
            assert self.server.submit_answer({"token": token}, position, response) == 200

    def close_enrolment(self):
        with open_study(self.directory) as study:
            enrolment.set_enrolment_open(study, False)

    def read_answers(self, column="response", code="L0001"):
        """Return `column` of the answered trials of listener `code`, ordered by position."""
        sql = f"""SELECT {column} FROM trials JOIN listeners ON listeners.id = listener_id
                  WHERE code = ? AND response IS NOT NULL ORDER BY position"""
        return [value for (value,) in query_database(self.directory, sql, code)]

    def assert_responses(self, expected, code="L0001"):
        """Wait until `len(expected)` responses are stored, then compare them with `expected`."""
        wait_until(lambda: len(self.read_answers(code=code)) >= len(expected))
        assert self.read_answers(code=code) == list(expected)

    def read_listeners(self, column="code"):
        """Return `column` of all listeners, in order of enrolment."""
        rows = query_database(self.directory, f"SELECT {column} FROM listeners ORDER BY id")
        return [value for (value,) in rows]
