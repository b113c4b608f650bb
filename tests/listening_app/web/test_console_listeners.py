"""Search, imported raters, Prolific's lists and the charts."""

import re

import pytest

from listening_app.study.raters import Rater, store_raters
from tests.listening_app.web.client import extract_rows, extract_text
from tests.studies import query_database, update_settings


@pytest.fixture
def client(study, open_client):
    return open_client(study)


def import_listener(client, name, response=None, clip_count=70):
    responses = [(clip.id, response or clip.truth) for clip in client.study.test_clips[:clip_count]]
    provenance = {"imported_at": "2027-01-01T10:00:00.000Z", "source": "room.csv"}
    store_raters(client.study, [Rater(name, "listener", provenance, responses, imported=True)])


def list_names(client, query):
    return [row[0] for row in extract_rows(client.read_page(f"listeners?{query}"))]


def read_counts(client):
    return extract_text(re.search('<ul class="counts">.*?</ul>', client.read_page(), re.DOTALL)[0])


def test_search_finds_codes_recruiter_ids_and_imported_names(client):
    for recruiter in ({"PROLIFIC_PID": "5F00ab"}, {"survey_code": "31337"}, {}):
        client.enrol_listener(recruiter=recruiter)
    import_listener(client, "room/Ayşe")
    assert list_names(client, "") == ["L0001", "L0002", "L0003", "room/Ayşe imported"]
    assert list_names(client, "search=+5f00AB") == ["L0001"]
    assert list_names(client, "search=1337") == ["L0002"]
    assert list_names(client, "search=l0003") == ["L0003"]
    assert list_names(client, "search=AYŞE") == ["room/Ayşe imported"]
    assert list_names(client, "search=%25") == ["Nobody matches."]


def test_an_unfinished_listener_can_be_excluded_and_each_action_is_confirmed(client):
    client.enrol_listener()
    page = client.submit_form("listeners/L0001/decision", decision="exclude", reason="A test run")
    assert "L0001 is excluded" in page and "excluded by hand, unfinished" in page
    assert read_counts(client) == "1 enrolled 0 included 0 unfinished 0 flagged 1 excluded 0 withdrawn"
    assert list_names(client, "show=excluded") == ["L0001"]
    page = client.submit_form("listeners/L0001/decision", decision="restore", reason="It was not")
    assert "L0001 is restored, but does not count in the results: unfinished" in page
    assert "Nothing was changed" in client.submit_form("listeners/L0001/withdrawal", code="L0002")
    assert "L0001 is erased" in client.submit_form("listeners/L0001/withdrawal", code="l0001")
    assert "You closed enrolment" in client.submit_form("enrolment", enrolment="close")


def test_imported_listeners_are_counted_and_managed_like_the_rest(client, study):
    client.complete_test(client.enrol_listener())
    import_listener(client, "-a/<b>")
    import_listener(client, "dropout", clip_count=3)
    update_settings(study, target=5)
    assert read_counts(client) == "3 in all 2 included 1 unfinished 0 flagged 0 excluded 0 withdrawn"
    assert "took the test here, of whom 1 are included" in client.read_page()
    assert "<b>" not in client.read_page("imported?name=-a/<b>")

    page = client.submit_form("imported/decision?name=-a/<b>", decision="exclude", reason="Asleep")
    assert "is excluded" in page and "Asleep" in page
    page = client.submit_form("imported/decision?name=dropout", decision="restore", reason="Enough")
    assert "dropout is restored, and counts" in page
    assert list_names(client, "show=included") == ["L0001", "dropout imported"]

    assert "reserved" in client.submit_form("imported/name?name=dropout", new_name="L0007")
    assert "is now named --P1" in client.submit_form("imported/name?name=-a/<b>", new_name="--P1")
    assert "--P1 is erased" in client.submit_form("imported/erasure?name=--P1", code="--p1")
    assert query_database(study, "SELECT DISTINCT rater FROM judgements") == [("dropout",)]
    assert client.http.get("/console/imported?name=--P1").status_code == 404


def test_prolific_ids_are_listed_to_approve_or_to_review(client):
    for prolific_id in ("finished", "excluded", "mine,other"):
        client.complete_test(client.enrol_listener(recruiter={"PROLIFIC_PID": prolific_id}))
    client.enrol_listener(recruiter={"PROLIFIC_PID": "unfinished"})
    client.enrol_listener(recruiter={"survey_code": "sona"})
    client.submit_form("listeners/L0002/decision", decision="exclude", reason="Asleep")
    page = client.read_page("prolific")
    assert re.findall("<textarea.*?>(.*?)</", page, re.DOTALL) == ["finished", "excluded\nunfinished"]
    assert [row[:3] for row in extract_rows(page)] == [
        ["L0002", "excluded", "excluded by hand"],
        ["L0003", "mine,other malformed, so in neither list", "included"],
        ["L0004", "unfinished", "unfinished"],
    ]


def test_the_charts_count_only_included_listeners(client, study):
    update_settings(study, target=4)
    client.complete_test(
        client.enrol_listener(), lambda clip, _: "undecided" if clip.truth == "fear" else clip.truth
    )
    skipped_clip = next(clip for clip in client.study.test_clips if clip.truth == "anger")
    client.complete_test(
        client.enrol_listener(), lambda clip, _: None if clip is skipped_clip else clip.truth
    )
    client.submit_answer(client.enrol_listener(), 1, "fear")
    import_listener(client, "room", "anger")
    store_raters(
        client.study,
        [Rater("fearful", "system", {}, [(clip.id, "fear") for clip in client.study.test_clips])],
    )
    page = client.read_page()
    accuracy, coverage = (
        {row[0]: row[2:] for row in extract_rows(table)}
        for table in re.findall('<table class="chart">.*?</table>', page, re.DOTALL)
    )
    assert accuracy["All listeners"] == [f"{100 * (60 + 69 + 10) / 209:.1f}%", "209"]
    assert (accuracy["anger"], accuracy["fear"]) == (["100.0%", "29"], ["33.3%", "30"])
    assert accuracy["fearful"] == ["14.3%", "70"]
    assert (coverage["anger"], coverage["fear"]) == (["1.9", "1"], ["2.0", "2"])
    assert "A full bar is 4.0, as at the target" in page


def test_the_overview_follows_a_system_that_is_labelled_again(client):
    clip = client.study.test_clips[0]
    for response, expected in [(clip.truth, "1 of 1"), ("undecided", "0 of 1")]:
        store_raters(client.study, [Rater("mine", "system", {}, [(clip.id, response)])])
        assert extract_rows(client.read_page())[-1] == ["mine", "included", "–", expected]


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/missing", 404),
        ("POST", "/", 405),
        ("GET", "/api/listeners/unknown", 404),
        ("GET", "/static/missing.css", 404),
        ("GET", "/console/missing", 404),
        ("GET", "/console/leave", 405),
        ("GET", "/console/listeners/L0009", 404),
        ("GET", "/console/imported", 400),
    ],
)
def test_an_error_is_a_page_for_a_browser_and_json_for_a_script(client, method, path, status):
    response = client.http.open(path, method=method, headers={"Accept": "text/html,*/*;q=0.8"})
    assert (response.status_code, response.mimetype) == (status, "text/html") and "<h1>" in response.text
    response = client.http.open(path, method=method, headers={"Accept": "*/*"})
    assert response.is_json != path.startswith("/console")


def test_an_unexpected_exception_gives_a_page(client, monkeypatch):
    monkeypatch.setattr("listening_app.study.overview.count_votes", lambda *_: 1 / 0)
    response = client.http.get("/console/")
    assert response.status_code == 500 and "Back to the overview" in response.text
