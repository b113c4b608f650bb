"""CPU time per operation in a study of 28,000 stimuli in 400 cells, as a ratio to the default design."""

import argparse
import sqlite3
import tempfile
from contextlib import closing
from itertools import count
from pathlib import Path

from benchmarks.measuring import measure_seconds
from listening_app.storage.study_directory import open_study
from listening_app.study import answers, enrolment
from listening_app.study.versions import read_configuration
from tests.listening_app.study.helpers import create_design, enrol_listeners

LIST_SIZE, REPEAT_COUNT = 70, 50
DESIGNS = {
    "default": {"list_count": 1, "kinds": {"clean": "clean"}},
    "large": {"list_count": 100, "kinds": {f"noise:snr={snr}": "noise" for snr in (10, 5, 0, -5)}},
}


def add_finished_listeners(directory: Path, listener_count: int) -> None:
    """Distribute listeners over the cells, with a row of `progress` each. Nothing here reads trials."""
    enrol_listeners(directory)
    with closing(sqlite3.connect(directory / "study.sqlite")) as connection:
        connection.executescript(f"""
            WITH RECURSIVE numbers(n) AS
                (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < {listener_count})
            INSERT INTO listeners (code, token, version_id, consented_at, adult, seed, choices, cell_id)
            SELECT printf('L%04d', n), hex(randomblob(100)), version_id, consented_at, 1, n, choices,
                   1 + n % (SELECT count(*) FROM cells)
            FROM numbers, listeners WHERE id = 1;
            INSERT INTO progress SELECT id, {LIST_SIZE}, {LIST_SIZE}, consented_at, 'anger', 'fear'
            FROM listeners WHERE id > 1;
            UPDATE study SET enrolled = {listener_count};
        """)


def measure_operations(directory: Path) -> dict[str, float]:
    """Return the mean seconds of each operation, by name."""
    with open_study(directory) as study:
        version = read_configuration(study).versions["en"]
        token, positions = enrolment.enrol_listener(study, version), count(1)
        answer = answers.Answer(response="fear")
        operations = {
            "enrol": lambda: enrolment.enrol_listener(study, version),
            "store an answer": lambda: answers.store_answer(study, token, next(positions), answer),
            "look up a trial": lambda: answers.get_trial_clip(study, token, 1),
            "list the practice": lambda: answers.list_practice_clips(
                study, enrolment.find_listener(study, token)
            ),
        }
        for operation in operations.values():  # Compiles the statements.
            operation()
        return {
            name: sum(measure_seconds(operation) for _ in range(REPEAT_COUNT)) / REPEAT_COUNT
            for name, operation in operations.items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listeners", type=int, default=20_000)
    listener_count, seconds = parser.parse_args().listeners, {}
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name, design in DESIGNS.items():
            directory = create_design(Path(temporary_directory) / name, list_size=LIST_SIZE, **design)
            add_finished_listeners(directory, listener_count)
            seconds[name] = measure_operations(directory)
    print(f"{listener_count:,} listeners".ljust(20), "default ms   large ms   ratio")
    for name, default in seconds["default"].items():
        large = seconds["large"][name]
        print(f"{name:20} {1000 * default:10.2f} {1000 * large:10.2f} {large / default:7.1f}")


if __name__ == "__main__":
    main()
