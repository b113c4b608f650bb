"""The content of the console's pages."""

import re

from listening_app.storage.study_directory import open_study
from listening_app.study.enrolment import MAX_LISTENERS
from listening_app.study.raters import Rater, store_raters
from tests.studies import query_database, read_form_key, update_settings


def read_page(server, path=""):
    response = server.open_console().get(f"{server.url}console/{path}")
    assert response.ok, response.text
    return response.text


def test_typed_text_is_escaped(server, study):
    markup = "<img src=x onerror=alert(1)>"
    update_settings(study, title=markup, contact=markup)
    listener = server.enrol_listener(recruiter={"PROLIFIC_PID": markup})
    server.send_request(
        "PUT", f"api/listeners/{listener['token']}/questionnaire", {"answers": {"first_language": markup}}
    )
    query_database(study, "INSERT INTO decisions VALUES (1, 1, 1, ?, '2027-01-01T10:00:00.000Z')", markup)
    for path, minimum_count in [("../", 1), ("listeners/L0001", 4), ("ethics", 2)]:
        page = read_page(server, path)
        assert markup not in page and page.count("&lt;img src=x") >= minimum_count, path


def test_the_ethics_page_lists_every_stored_field(server, study):
    sql = """SELECT field.name FROM sqlite_master AS entry, pragma_table_info(entry.name) AS field
             WHERE entry.type = 'table' AND entry.name NOT IN ('alembic_version', 'sqlite_sequence')"""
    listed_fields = re.findall(r"<dt><code>(\w+)</code></dt><dd>\w", read_page(server, "ethics"))
    assert sorted(listed_fields) == sorted(name for (name,) in query_database(study, sql))


def test_a_clip_has_a_content_length_and_supports_range_requests(server, study):
    """Safari's audio element, which the console uses, requires both."""
    url, session = f"{server.url}console/clips/1/audio", server.open_console()
    full, partial = session.get(url), session.get(url, headers={"Range": "bytes=10-19"})
    assert full.content == (study / "clips" / "0001.wav").read_bytes()
    assert full.headers["Content-Length"] == str(len(full.content))
    assert (partial.status_code, partial.content) == (206, full.content[10:20])


def test_the_overview_states_why_enrolment_is_closed(server, study):
    def read_enrolment_section():
        return re.search(r">Enrolment is .*?</section>", read_page(server), re.DOTALL)[0]

    def check_closed(reason):
        assert "is closed" in read_enrolment_section() and reason in read_enrolment_section()
        assert server.send_request("POST", "api/listeners", {"consent": True})[1]["error"] == "closed"

    def set_enrolment(action):
        assert f'value="{action}"' in read_enrolment_section()
        form = {"form_key": read_form_key(read_page(server)), "enrolment": action}
        assert server.open_console().post(f"{server.url}console/enrolment", form).ok

    server.complete_test(server.enrol_listener())
    set_enrolment("close")
    check_closed("closed here")
    set_enrolment("open")
    assert "is open" in read_enrolment_section()
    update_settings(study, target=1)
    check_closed("target is reached")
    assert "Close enrolment" not in read_enrolment_section()
    update_settings(study, target=0)
    query_database(
        study,
        """WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
           INSERT INTO listeners (code, token, version_id, consented_at, adult, seed, choices, questionnaire)
           SELECT 'L' || n, n, version_id, consented_at, 1, n, choices, '{"age": "30"}'
           FROM numbers, listeners WHERE id = 1""",
        MAX_LISTENERS,
    )
    query_database(study, "UPDATE study SET enrolled = ?", MAX_LISTENERS)
    check_closed("limit of 20,000 listeners")


def test_the_list_shows_the_status_of_listeners_and_imported_raters(server, study):
    listener = server.enrol_listener()
    for position in range(1, 71):
        assert server.submit_answer(listener, position, None, skipped=True) == 200
    with open_study(study) as opened_study:
        responses = [(clip.id, clip.truth) for clip in opened_study.test_clips]
        new_raters = [
            Rater("finished", "listener", {}, responses, imported=True),
            Rater("dropout", "listener", {}, responses[:3], imported=True),
            Rater("flagged", "listener", {}, responses, imported=True, included=False),
        ]
        store_raters(opened_study, new_raters)
    rows = re.findall(r'<th scope="row">(.*?)</tr>', read_page(server, "listeners"), re.DOTALL)
    text = "\n".join(" ".join(re.sub("<.*?>", " ", row).split()) for row in rows)
    assert text.startswith("L0001 excluded for too few answers 0 of 70")
    assert [line.partition(" –")[0] for line in text.splitlines()[1:]] == [
        "dropout imported unfinished 3",
        "finished imported included 70",
        "flagged imported excluded in the imported file 70",
    ]
