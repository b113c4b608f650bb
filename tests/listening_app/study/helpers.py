"""Drive a study in this process, and load the stored studies in formats/."""

import shutil
import sqlite3
from contextlib import closing
from itertools import batched, cycle, product
from pathlib import Path

from listening_app.settings.model import Settings, write_template
from listening_app.storage.study_directory import Clip, create_database, open_study
from listening_app.study import answers, enrolment, withdrawal
from listening_app.study.counterbalancing import build_cells
from listening_app.study.versions import read_configuration
from tests.studies import EMOTIONS

FORMATS_DIRECTORY = Path(__file__).with_name("formats")
KINDS = {"clean": "clean", "noise:snr=0": "noise", "noise:snr=-5": "noise"}


def enrol_listeners(study_directory, count=1, **options):
    """Enrol `count` listeners and return their tokens."""
    with open_study(study_directory) as study:
        version = read_configuration(study).versions["en"]
        return [enrolment.enrol_listener(study, version, **options) for _ in range(count)]


def store_answers(study_directory, token, positions, responses=EMOTIONS):
    """Answer the trials at `positions` with `responses` in turn. A response of None skips the trial."""
    with open_study(study_directory) as study:
        for position, response in zip(positions, cycle(responses)):
            answer = answers.Answer(response=response, skipped=response is None, rt_ms=500.0 + position)
            answers.store_answer(study, token, position, answer)


def add_listener(study_directory, answer_count=70, responses=EMOTIONS, **options):
    """Enrol a listener who answers the first `answer_count` trials, and return their token."""
    [token] = enrol_listeners(study_directory, **options)
    store_answers(study_directory, token, range(1, answer_count + 1), responses)
    return token


def withdraw_listener(study_directory, token):
    with open_study(study_directory) as study:
        withdrawal.withdraw_listener(study, enrolment.find_listener(study, token).row.id)


def load_stored_study(study_format, study_directory):
    """Create `study_directory` from formats/`study_format`, without upgrading it."""
    shutil.copytree(FORMATS_DIRECTORY / study_format, study_directory)
    with closing(sqlite3.connect(study_directory / "study.sqlite")) as connection:
        connection.executescript((study_directory / "study.sql").read_text(encoding="utf-8"))
        connection.execute("PRAGMA journal_mode = WAL")
    return study_directory


def dump_database(study_directory):
    """Return the database as a list of SQL statements."""
    with closing(sqlite3.connect(study_directory / "study.sqlite")) as connection:
        return list(connection.iterdump())


def make_stimuli(truths, kinds, *, speaker_count=4, practice_count=0):
    """Return stimuli named "cINDEX": a test clip per item of `truths`, then practice, in each condition."""
    roles = [("test", truth) for truth in truths] + [("practice", truths[0])] * practice_count
    return [
        Clip(clip_id, f"c{index}", role, truth, f"s{index % speaker_count}", 1.0, str(clip_id), {}, condition)
        for clip_id, ((index, (role, truth)), condition) in enumerate(product(enumerate(roles), kinds), 1)
    ]


def create_design(directory, *, list_count=3, list_size=6, kinds=KINDS, between_conditions=False, **settings):
    """Create a study of anger and fear that has a database and settings, but no audio files."""
    clips = make_stimuli(["anger", "fear"] * (list_count * list_size // 2), kinds)
    lists = list(batched((f"c{index}" for index in range(list_count * list_size)), list_size, strict=True))
    cells = build_cells(clips, lists, kinds, between_conditions=between_conditions)
    directory.mkdir()
    corpus = {"emotions": ["anger", "fear"], "corpus": "none", "corpus_checksum": "", "synthetic": True}
    design = {"conditions": list(kinds), "between_conditions": between_conditions}
    create_database(directory, clips, cells=cells, seed=0, **corpus, **design)
    write_template(directory, Settings(**settings))
    return directory


def shuffle_by_weighted_draws(clips, rng):
    """The definition of the order that issued tokens stand for. It takes O(n_clips * n_speakers) time."""
    stacks, order = {}, []
    for clip in sorted(clips, key=lambda _: rng.random()):
        stacks.setdefault(clip.speaker, []).append(clip)
    for remaining_count in range(len(clips), 0, -1):
        available = [stack for stack in stacks.values() if stack]
        allowed = [
            stack for stack in available if not order or stack[0].speaker != order[-1].speaker
        ] or available
        allowed = [stack for stack in allowed if 2 * len(stack) > remaining_count] or allowed
        order.append(rng.choices(allowed, weights=list(map(len, allowed)))[0].pop())
    return order
