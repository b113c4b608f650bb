"""Stored systems and imported listeners."""

import json

from listening_app.storage.study_directory import open_study
from listening_app.study import raters
from tests.listening_app.study.helpers import create_design
from tests.studies import query_database


def test_probabilities_and_labels_outside_the_choices_are_stored(study):
    probabilities = {"anger": 1 / 3, "surprise": 2 / 3}
    with open_study(study) as opened:
        responses = [(1, "surprise"), (2, opened.clips[2].truth)]
        system = raters.Rater("mine", "system", {}, responses, probabilities=[probabilities, None])
        raters.store_raters(opened, [system])
        assert raters.get_system_responses(opened, [1, 3]) == {"mine": {1: "surprise"}}
        with opened.db.begin_read() as connection:
            [status] = raters.list_rater_statuses(connection)
    assert (status.answered, status.correct) == (2, 1)
    [(first,), (second,)] = query_database(study, "SELECT probabilities FROM judgements ORDER BY id")
    assert (json.loads(first), second) == (probabilities, None)


def test_an_imported_listener_of_a_design_with_lists_is_expected_to_finish_one_list(tmp_path):
    with (
        open_study(create_design(tmp_path / "study", list_size=20)) as study,
        study.db.begin_write() as connection,
    ):
        listeners = [
            raters.Rater(name, "listener", {}, [(i, "fear") for i in cell.clip_ids[:count]], imported=True)
            for name, count, cell in zip("abcd", (20, 20, 20, 5), study.cells.values(), strict=False)
        ]
        raters.insert_raters(connection, listeners)
        statuses = raters.list_rater_statuses(connection)
    assert [status.exclusion for status in statuses] == ["", "", "", "unfinished"]
