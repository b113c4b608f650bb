"""Ratings, retest trials, practice and required questions, as the server stores and checks them."""

import json

import pytest
import sqlalchemy as sa
from pydantic import ValidationError

from listening_app.storage.study_directory import open_study
from listening_app.study import answers, enrolment
from listening_app.study.errors import RequestError
from tests.listening_app.study.helpers import create_design, enrol_listeners, store_answers
from tests.studies import query_database, read_export, update_settings

SCALES = "\n[scales.intensity]\nsteps = 7\n[scales.naturalness]\nslider = true\n"


def store_ratings(study_directory, token, ratings, position=1):
    with open_study(study_directory) as study:
        answers.store_answer(study, token, position, answers.Answer(response="fear", ratings=ratings))


def read_ratings(study_directory):
    rows = query_database(study_directory, "SELECT ratings FROM trials WHERE response IS NOT NULL")
    return [ratings and json.loads(ratings) for (ratings,) in rows]


def test_ratings_are_stored_in_the_statement_of_the_answer(study):
    update_settings(study, SCALES)
    [token] = enrol_listeners(study)
    ratings, statements = {"intensity": 7, "naturalness": 0}, []
    with open_study(study) as opened:
        with opened.db.begin_write() as connection:
            sa.event.listen(connection, "before_cursor_execute", lambda *event: statements.append(event[2]))
        answers.store_answer(opened, token, 1, answers.Answer(response="fear", ratings=ratings))
    assert len([sql for sql in statements if sql.startswith(("SELECT", "UPDATE", "INSERT"))]) == 1
    store_ratings(study, token, {"intensity": 1})  # A repeated request changes nothing.
    store_ratings(study, token, {"naturalness": 100}, position=2)
    store_ratings(study, token, {}, position=3)
    assert read_ratings(study) == [ratings, {"naturalness": 100}, None]


def test_an_invalid_rating_stores_nothing(study):
    [earlier_token] = enrol_listeners(study)
    update_settings(study, SCALES, confidence=True)
    [token] = enrol_listeners(study)
    for ratings, message in [
        ({"intensity": 0}, "intensity must be from 1 to 7"),
        ({"intensity": 8}, "intensity must be from 1 to 7"),
        ({"intensity": 10**30}, "intensity must be from 1 to 7"),
        ({"intensity": 3, "naturalness": 101}, "naturalness must be from 0 to 100"),
        ({"intensity": 3, "valence": 1}, "'valence'"),
        ({"confidence": 3}, "'confidence'"),
    ]:
        with pytest.raises(RequestError, match=message):
            store_ratings(study, token, ratings)
    with pytest.raises(RequestError, match="'intensity'"):
        store_ratings(study, earlier_token, {"intensity": 3})
    assert read_ratings(study) == []


@pytest.mark.parametrize("ratings", [{"intensity": 1.5}, {"intensity": True}, {"intensity\0": 1}, [3]])
def test_ratings_are_integers_by_name(ratings):
    with pytest.raises(ValidationError):
        answers.Answer.model_validate_json(json.dumps({"response": "fear", "ratings": ratings}))


def test_a_listener_finishes_after_the_retest_trials_of_their_own_version(study):
    [earlier_token] = enrol_listeners(study)
    update_settings(study, retest=5)
    [token] = enrol_listeners(study)
    for each_token in (earlier_token, token):
        store_answers(study, each_token, range(1, 71))
    assert [row["included"] for row in read_export(study)["raters"]] == ["true", "false"]
    store_answers(study, token, range(71, 76))
    assert [row["included"] for row in read_export(study)["raters"]] == ["true", "true"]
    sql = "SELECT count(*), count(DISTINCT clip_id) FROM trials WHERE listener_id = 2 GROUP BY retest"
    assert query_database(study, sql) == [(70, 70), (5, 5)]


@pytest.mark.parametrize(("practice", "expected"), [(0, 0), (1, 2), (3, 3)])
def test_practice_is_extended_to_each_kind_of_condition(tmp_path, practice, expected):
    [token] = enrol_listeners(create_design(tmp_path / "study", practice=practice))
    with open_study(tmp_path / "study") as study:
        clips = answers.list_practice_clips(study, enrolment.find_listener(study, token))
    assert [clip.condition for clip in clips] == ["clean", "noise:snr=0", "clean"][:expected]


def test_a_required_question_must_be_answered(study):
    update_settings(study, required_questions=["age"])
    [token] = enrol_listeners(study)
    with open_study(study) as opened:
        listener = enrolment.find_listener(opened, token)
        for questionnaire in ({}, {"age": " "}):
            with pytest.raises(RequestError, match="'age' requires an answer"):
                answers.store_questionnaire(opened, listener, questionnaire)
        answers.store_questionnaire(opened, listener, {"age": "30"})
    assert query_database(study, "SELECT questionnaire FROM listeners") == [('{"age": "30"}',)]
