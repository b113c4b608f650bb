"""The console's pages for a study with lists, conditions, groups, scales and retest."""

import html
import re
from collections import Counter
from itertools import chain
from urllib.parse import parse_qs, urlsplit

import pytest
import segno

from listening_app.workflows.init import init_study
from tests.listening_app.web.client import BASE_URL, extract_rows, extract_text
from tests.listening_app.web.conftest import CONDITIONS
from tests.studies import query_database, update_settings


@pytest.fixture
def client(design_study, open_client):
    return open_client(design_study)


def list_playable_ids(page):
    return [int(clip_id) for clip_id in re.findall(r'src="/console/clips/(\d+)/audio"', page)]


def test_each_group_has_a_link_a_qr_code_recruiter_links_and_a_preview(client, design_study):
    sections = html.unescape(client.read_page()).split('<h2 id="group-')[1:]
    for section, (name, key) in zip(sections, client.group_keys.items(), strict=True):
        link, prolific, sona = re.findall('<code class="link">(.*?)<', section)
        assert f"Group {name}" in section and link == f"{BASE_URL}?group={key}"
        assert segno.make_qr(link).svg_data_uri(scale=4, light="white") in section
        assert prolific.startswith(f"{link}&PROLIFIC_PID=") and sona == f"{link}&survey_code=%SURVEY_CODE%"
        preview = urlsplit(re.search('href="(.*?#preview=.*?)"', section)[1])
        fields = {field: value for field, (value,) in parse_qs(f"{preview.query}&{preview.fragment}").items()}
        assert client.http.post("/api/listeners", json={"consent": True} | fields).json["preview"]
    stored = query_database(design_study, "SELECT code, group_name FROM listeners ORDER BY id")
    assert stored == [(None, name) for name in client.group_keys]


def test_every_stimulus_is_on_exactly_one_page_and_can_be_filtered(client):
    study, queries = client.study, ["page=1", "page=2", "role=practice", "role=volume"]
    pages = [list_playable_ids(client.read_page(f"clips?{query}")) for query in queries]
    assert len(pages[0]) == 100 and sorted(chain(*pages)) == sorted(study.clips)
    for clip in study.clips.values():
        assert client.http.get(f"/console/clips/{clip.id}/audio").data == study.read_clip(clip)
    list_ids = {
        clip_id for cell in study.cells.values() if cell.list_number == 2 for clip_id in cell.clip_ids
    }
    expected = [
        clip.id
        for clip in study.test_clips
        if clip.id in list_ids and clip.condition == "noise:snr=0" and clip.truth == "fear"
    ]
    page = client.read_page("clips?list=2&condition=noise:snr%3D0&name=FEAR")
    assert sorted(list_playable_ids(page)) == expected and len(expected) == 3
    versions = [
        study.clips[clip_id] for clip_id in list_playable_ids(client.read_page(f"clips/{expected[0]}"))[1:]
    ]
    assert [(clip.name, clip.condition) for clip in versions] == [
        (study.clips[expected[0]].name, condition) for condition in CONDITIONS
    ]
    assert "No clip matches" in client.read_page("clips?list=x&page=9")


def test_coverage_equals_the_answers_given(client, design_study):
    update_settings(design_study, target=2, target_unit="answers_per_stimulus")
    answers = Counter()
    for _ in range(10):
        listener = client.enrol_listener("typical hearing")
        responses = client.complete_test(listener, lambda clip, _: None if clip.id == 5 else clip.truth)
        answers.update(clip_id for clip_id, response in responses.items() if response)
    client.enrol_listener("implant")

    def summarise(clip_ids):
        counts = [answers[clip_id] for clip_id in clip_ids]
        return [str(value) for value in (len(counts), sum(counts), min(counts))]

    study, page = client.study, client.read_page("coverage?group=typical+hearing")
    rows = {name: cells for name, *cells in extract_rows(page)}
    assert "The target is 2 answers per stimulus in each group." in extract_text(page)
    assert rows["implant"] == ["0", "1", "189", "0", "0"]
    assert rows["typical hearing"] == ["10", "0", *summarise(clip.id for clip in study.test_clips)]
    for condition in CONDITIONS:
        assert rows[condition][2:] == summarise(c.id for c in study.test_clips if c.condition == condition)
    cell_counts = dict(
        query_database(design_study, "SELECT cell_id, count(*) FROM listeners WHERE id < 11 GROUP BY 1")
    )
    for number in (1, 2, 3):
        cells = [cell for cell in study.cells.values() if cell.list_number == number]
        counts = [cell_counts[cell.id] for cell in cells]
        summary = summarise(clip_id for cell in cells for clip_id in cell.clip_ids)
        assert rows[f"List {number}"] == [str(sum(counts)), "0", *summary, " / ".join(map(str, counts))]
    assert client.http.get("/console/coverage?group=unknown").status_code == 404


def test_a_listeners_pages_show_group_cell_ratings_and_retest(client, design_study):
    listener = client.enrol_listener("implant")
    trials = client.list_trials(listener)
    changed = next(clip for _, clip, is_retest in trials if is_retest)

    def respond(clip, is_retest):
        return "undecided" if is_retest and clip is changed else clip.truth

    client.complete_test(listener, respond, ratings={"naturalness": 0})
    client.enrol_listener("typical hearing")
    cell = client.study.cells[
        query_database(design_study, "SELECT cell_id FROM listeners WHERE id = 1")[0][0]
    ]
    assignment = f"list {cell.list_number}, rotation {cell.rotation}"
    (row,) = extract_rows(client.read_page("listeners?group=implant"))
    assert row[:5] == ["L0001", "included", "implant", assignment, "24 of 24"]
    page = client.read_page("listeners/L0001")
    assert f"Group implant Assigned {assignment} Retest the same answer to 2 of 3" in extract_text(page)
    assert "Confidence Intensity Naturalness" in extract_text(page)
    assert [[*row[1:3], *row[8:10]] for row in extract_rows(page)] == [
        [clip.name + " retest" * is_retest, clip.condition, "–", "0"] for _, clip, is_retest in trials
    ]
    assert [row[2] for row in extract_rows(client.read_page(f"clips/{changed.id}"))] == [
        f"{changed.truth} ✓",
        "can't decide retest",
    ]
    rows = extract_rows(client.read_page(f"clips?name={changed.name}"))
    assert [row[4] for row in rows if row[1] == changed.condition] == [f"1 {changed.truth} ✓"]


def test_between_conditions_a_listeners_cell_is_named_by_its_condition(tmp_path, tone_corpus, open_client):
    options = {"clips": "7", "conditions": ["clean", "reverse"], "between_conditions": True, "jobs": 1}
    init_study(tmp_path / "study", str(tone_corpus), **options)
    client = open_client(tmp_path / "study")
    conditions = [client.list_trials(client.enrol_listener())[0][1].condition for _ in range(2)]
    rows = extract_rows(client.read_page("listeners"))
    assert [row[2] for row in rows] == [f"list 1, {condition}" for condition in conditions]


def test_the_ethics_page_describes_the_design_and_the_scales(client):
    text = extract_text(client.read_page("ethics"))
    assert "21, from one of 3 lists" in text and "3 of them are heard again" in text
    assert ", ".join(CONDITIONS) in text and "implant, typical hearing" in text
    intensity, naturalness = client.http.get("/api/study").json["scales"]
    assert f"{intensity['question']} Steps from 1 to 7: {intensity['low']} … {intensity['high']}" in text
    assert f"{naturalness['question']} A slider from 0 to 100" in text
