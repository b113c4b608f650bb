"""Write formats/NEWEST: the stored study of the previous format, upgraded, with more simulated listeners.

Run `python -m tests.listening_app.study.make_format_fixture` after adding or amending an unreleased
migration. Extend `add_records` so that the study uses whatever the migration adds.
"""

import csv
import shutil
import tempfile
from pathlib import Path

from listening_app.storage.migration import list_known_formats
from listening_app.storage.study_directory import open_study
from listening_app.study import answers, raters
from listening_app.study.merging import merge_studies
from listening_app.study.recruiters import Recruiter
from tests.listening_app.study import helpers
from tests.studies import query_database, read_export, update_settings


def add_records(study_directory):
    emotions = ["anger", "fear"]
    helpers.add_listener(study_directory, 4, emotions, recruiter=Recruiter(survey_code="007"))
    room_directory = shutil.copytree(study_directory, study_directory.with_name("room2"))
    helpers.add_listener(room_directory, 4, emotions)
    helpers.withdraw_listener(room_directory, helpers.add_listener(room_directory, 1, emotions))
    merge_studies(study_directory, [room_directory])

    path = study_directory / "study.toml"
    path.write_text(f'groups = ["implant"]\nretest = 1\n{path.read_text("utf-8")}', encoding="utf-8")
    update_settings(study_directory, "\n[scales.intensity]\n")
    token = helpers.add_listener(study_directory, 4, emotions, group="implant")
    with open_study(study_directory) as study:
        answers.store_answer(study, token, 5, answers.Answer(response="fear", ratings={"intensity": 3}))
        responses = [(clip.id, "surprise") for clip in study.test_clips]
        probabilities = [{"anger": 0.25, "surprise": 0.75}] * len(responses)
        raters.store_raters(
            study, [raters.Rater("mine", "system", {}, responses, probabilities=probabilities)]
        )


def write_fixture():
    *_, previous_format, newest_format = list_known_formats()
    output_directory = helpers.FORMATS_DIRECTORY / newest_format
    shutil.copytree(helpers.FORMATS_DIRECTORY / previous_format, output_directory, dirs_exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary_directory:
        study_directory = helpers.load_stored_study(previous_format, Path(temporary_directory) / "study")
        add_records(study_directory)
        shutil.copy(study_directory / "study.toml", output_directory)
        export = read_export(study_directory)
        query_database(study_directory, "UPDATE copies SET place = kind")  # Not a path of this machine.
        statements = helpers.dump_database(study_directory)
    (output_directory / "study.sql").write_text("\n".join(statements) + "\n", encoding="utf-8")
    for name in ("judgements", "raters"):
        with (output_directory / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(export[name][0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(export[name])


if __name__ == "__main__":
    write_fixture()
