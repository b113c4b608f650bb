"""Merging copies of a study that has cells, groups, scales and retest trials."""

import shutil

import pytest

from listening_app.errors import StudyError
from listening_app.storage.study_directory import open_study
from listening_app.study import answers, coverage
from listening_app.study.merging import merge_studies
from listening_app.study.versions import read_configuration
from tests.listening_app.study.helpers import add_listener, create_design, enrol_listeners
from tests.studies import query_database, update_settings

SELECT_TRIALS = """
    SELECT token, cell_id, group_name, retest_count, position, clip_id, retest, response, ratings
    FROM trials JOIN listeners ON id = listener_id ORDER BY token, position"""


@pytest.fixture
def copies(tmp_path):
    study = create_design(tmp_path / "study", groups=["implant"], retest=2)
    return study, shutil.copytree(study, tmp_path / "room")


def test_listeners_keep_their_design_and_count_towards_the_balance(copies):
    study, room = copies
    for directory in copies:
        update_settings(directory, "\n[scales.intensity]\n")
    enrol_listeners(study, group="implant")
    token = add_listener(room, 7, ["anger", "fear"], group="implant")
    merge_studies(study, [room])
    enrol_listeners(study, group="implant")
    with open_study(room) as opened:
        answers.store_answer(opened, token, 8, answers.Answer(response="fear", ratings={"intensity": 2}))
    assert merge_studies(study, [room]).notes == []
    expected = query_database(room, SELECT_TRIALS)
    assert [row for row in query_database(study, SELECT_TRIALS) if row[0] == token] == expected
    assert expected[-1][-1] == '{"intensity": 2}'
    with open_study(study) as opened:
        [group_coverage] = coverage.compute_coverage(opened, read_configuration(opened).settings)
    assert (group_coverage.included, group_coverage.active.total()) == ({expected[0][1]: 1}, 2)


def test_a_different_scale_range_is_refused(copies):
    for directory, steps in zip(copies, (5, 7), strict=True):
        update_settings(directory, f"\n[scales.intensity]\nsteps = {steps}\n")
        enrol_listeners(directory, group="implant")
    with pytest.raises(StudyError, match=r"different range of scales\.intensity"):
        merge_studies(copies[0], copies[1:])
    assert query_database(copies[0], "SELECT count(*) FROM listeners") == [(1,)]


def test_a_group_of_the_other_copy_alone_is_merged_with_a_note(copies):
    study, room = copies
    update_settings(room, groups=["implant", "control"])
    enrol_listeners(room, group="control")
    [note] = merge_studies(study, [room]).notes
    assert '"control". Add it to groups' in note
    assert query_database(study, "SELECT group_name FROM listeners") == [("control",)]
