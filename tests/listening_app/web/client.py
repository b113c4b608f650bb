"""The web application in this process, for tests that need no socket."""

import html
import re

from listening_app.study.groups import compute_group_keys
from listening_app.study.versions import ConfigurationWatcher
from listening_app.web.app import create_app
from listening_app.web.authentication import Authenticator
from listening_app.web.context import AppContext
from listening_app.web.jobs import JobRunner
from listening_app.web.storage_monitor import StorageMonitor
from tests.studies import query_database, read_form_key

BASE_URL = "http://localhost/"


class Client:
    """`http` is Flask's test client, signed in to the console of the open `study`."""

    def __init__(self, study):
        configuration, authenticator = ConfigurationWatcher(study, needs_contact=False), Authenticator(study)
        services = StorageMonitor(study), JobRunner(study), authenticator
        context = AppContext(study, configuration, *services, BASE_URL)
        self.study, self.context, self.http = study, context, create_app(context).test_client()
        self.group_keys = compute_group_keys(study, context.settings.groups)
        with authenticator.publish_server(BASE_URL) as sign_in_url:
            self.http.post("/console/enter", data={"link": sign_in_url})

    def enrol_listener(self, group=None, **fields):
        body = {"consent": True, "group": self.group_keys.get(group)} | fields
        response = self.http.post("/api/listeners", json=body)
        assert response.status_code == 201, response.json
        return response.json

    def list_trials(self, listener):
        """Return the listener's (position, Clip, is retest) triples."""
        sql = """SELECT position, clip_id, retest FROM trials JOIN listeners ON listeners.id = listener_id
                 WHERE token = ? ORDER BY position"""
        rows = query_database(self.study.directory, sql, listener["token"])
        return [(position, self.study.clips[clip_id], bool(retest)) for position, clip_id, retest in rows]

    def submit_answer(self, listener, position, response, **fields):
        path = f"/api/listeners/{listener['token']}/trials/{position}"
        return self.http.put(path, json={"response": response, "skipped": response is None} | fields)

    def complete_test(self, listener, respond=lambda clip, is_retest: clip.truth, **fields):
        """Answer each trial with `respond`, or skip it for None. Return the first responses by Clip.id."""
        first_responses = {}
        for position, clip, is_retest in self.list_trials(listener):
            response = respond(clip, is_retest)
            assert self.submit_answer(listener, position, response, **fields).status_code == 200
            first_responses.setdefault(clip.id, response)
        return first_responses

    def read_results(self, listener):
        return self.http.get(f"/api/listeners/{listener['token']}/results").json

    def submit_form(self, path, **fields):
        """Post a console form, and return the page that results."""
        fields["form_key"] = read_form_key(self.read_page("jobs"))
        return self.http.post(f"/console/{path}", data=fields, follow_redirects=True).text

    def read_page(self, path=""):
        response = self.http.get(f"/console/{path}")
        assert response.status_code == 200, response.text
        return response.text


def extract_text(markup):
    return " ".join(html.unescape(re.sub("<.*?>", " ", markup, flags=re.DOTALL)).split())


def extract_rows(markup):
    """Return the text of each cell in each row of the tables' bodies."""
    bodies = "".join(re.findall("<tbody>.*?</tbody>", markup, re.DOTALL))
    rows = re.findall("<tr>.*?</tr>", bodies, re.DOTALL)
    return [[*map(extract_text, re.findall("<t[hd].*?</t[hd]>", row, re.DOTALL))] for row in rows]
