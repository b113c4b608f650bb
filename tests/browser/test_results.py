"""The results screen: accuracy beside each system's, likeness, and the confusion matrix."""

import json
import re
from collections import Counter
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal

from listening_app.storage.study_directory import open_study
from listening_app.study.raters import Rater, store_raters
from listening_app.workflows.demo import prepare_demo_study
from tests.browser.audio_scripts import ACCELERATE_PLAYBACK, LOOP_PLAYBACK, PLAYING
from tests.browser.proxy import make_stub_interceptor
from tests.browser.served_study import add_stub_system
from tests.studies import EMOTIONS, query_database


def set_labelling_flag(forward):
    response = forward()
    return replace(response, body=json.dumps(json.loads(response.body) | {"labelling": True}).encode())


def test_results_match_the_answers_and_update_while_systems_are_labelling(serve_study, open_page):
    served = serve_study(show_results=True)
    listener = served.server.enrol_listener()
    sql = "SELECT truth FROM trials JOIN clips ON clips.id = clip_id ORDER BY position"
    truths = [truth for (truth,) in query_database(served.directory, sql)]
    responses = [{"fear": "anger", "boredom": "undecided"}.get(truth, truth) for truth in truths]
    served.server.complete_test(listener, responses)
    add_stub_system(served.directory, "<b>angry</b>", lambda truth: "anger")
    served.proxy.interceptors["/results$"] = set_labelling_flag

    tab = open_page(f"{served.url}#listener={listener['token']}", script=LOOP_PLAYBACK)
    tab.wait_for(".scores li + li")
    assert tab.read_all(".scores li") == ["You\n50 of 70\n71%", "<b>angry</b>\n10 of 70\n14%"]
    assert "still listening" in tab.text and "Guessing would get about 14%" in tab.text
    counts = Counter(zip(truths, responses, strict=True))
    assert tab.read_all("tbody th") == [emotion.capitalize() for emotion in EMOTIONS]
    assert tab.read_all("td") == [
        str(counts[row, cell]) for row in EMOTIONS for cell in [*EMOTIONS, "undecided"]
    ]

    tab.click("summary")
    assert Counter(tuple(text.split("\n")[1::2]) for text in tab.read_all(".shared-errors dl")) == {
        ("Fear", "Anger", "Anger"): 10,
        ("Boredom", "Can’t decide", "Anger"): 10,
    }
    tab.click(".shared-errors button")
    tab.wait_for(f".shared-errors {PLAYING}")

    add_stub_system(served.directory, "perfect", lambda truth: truth)
    served.proxy.interceptors.clear()
    tab.wait_for(".scores + [role=status]:empty")
    assert tab.read_all(".scores strong") == ["71%", "14%", "100%"]
    angry, perfect = tab.read_all(".likeness")
    assert re.search("“Anger” for most.*not clearly better than guessing.*We cannot tell", angry, re.DOTALL)
    assert perfect == "perfect\n\nWe cannot tell: it made too few mistakes to compare."
    assert tab.read_all("details", "open") == [True]


def test_a_system_hears_like_the_listener_only_if_it_errs_alike_on_the_same_clips(serve_study, open_page):
    served = serve_study(show_results=True)
    clips = query_database(served.directory, "SELECT id, truth FROM clips WHERE role = 'test' ORDER BY truth")
    # Each errs on half of each emotion's clips, with the same confusion.
    responses_by_system = {
        name: {
            clip_id: EMOTIONS[EMOTIONS.index(truth) - (index % 2 == parity)]
            for index, (clip_id, truth) in enumerate(clips)
        }
        for parity, name in enumerate(["same-clips", "other-clips"])
    }
    with open_study(served.directory) as study:
        store_raters(
            study,
            [Rater(name, "system", {}, list(pairs.items())) for name, pairs in responses_by_system.items()],
        )
    for listener_id in (1, 2):
        listener = served.server.enrol_listener()
        sql = "SELECT clip_id FROM trials WHERE listener_id = ? ORDER BY position"
        trials = query_database(served.directory, sql, listener_id)
        served.server.complete_test(listener, [responses_by_system["same-clips"][id_] for (id_,) in trials])
    tab = open_page(f"{served.url}#listener={listener['token']}")
    tab.wait_for(".likeness + .likeness")
    texts = dict(zip(tab.read_all(".likeness h3"), tab.read_all(".likeness"), strict=True))
    assert re.search(r"Yes: .*\s+With the 2 listeners so far, its mistakes match more", texts["same-clips"])
    assert re.search(r"No: .*\s+With the 2 listeners so far, its mistakes match less", texts["other-clips"])


def test_the_demo_shows_results_and_marks_its_voices_as_synthetic(serve, open_page, tmp_path):
    study = prepare_demo_study(tmp_path / "demo")
    for emotion in EMOTIONS[:5]:  # With five systems stored, the demo does not run the real ones.
        add_stub_system(study, f"always-{emotion}", lambda truth, emotion=emotion: emotion)
    server = serve(None, "--folder", study, command="demo")
    tab = open_page(server.url, script=ACCELERATE_PLAYBACK).wait_for_screen("consent")
    assert "These voices are synthetic" in tab.text
    assert "Synthetic voices" in tab.answer_trials("fear").wait_for_screen("trial").text
    server.complete_test(server.send_request("GET", f"api/listeners/{tab.token}")[1], ["fear"])
    tab.reload().wait_for(".scores li + li")
    assert tab.read_all(".scores .small") == ["10 of 70"] * 6 and "These voices are synthetic" in tab.text
    # always-fear shares all 60 errors of this listener, which is no evidence of likeness.
    assert [verdict.partition(":")[0] for verdict in tab.read_all(".verdict")] == ["We cannot tell"] * 5


def test_percentages_round_half_up(serve_study, open_page):
    served = serve_study(show_results=True)
    counts = [(correct, total) for total in (8, 40, 200) for correct in range(total + 1)]
    other_fields = {"shared_mistakes": [], "likeness": {"verdict": "no_interval"}}
    systems = [
        {"name": f"{correct}/{total}", "correct": correct, "n": total} | other_fields
        for correct, total in counts
    ]
    results = {"correct": 29, "n": 200, "confusions": [], "systems": systems, "labelling": False}
    served.proxy.interceptors["/results$"] = make_stub_interceptor(200, results)
    tab = open_page(served.create_personal_link(answer_count=70))
    tab.wait_for(".scores li")
    assert tab.read_all(".scores strong") == [
        f"{(Decimal(100 * correct) / total).quantize(1, ROUND_HALF_UP)}%"
        for correct, total in [(29, 200), *counts]
    ]
