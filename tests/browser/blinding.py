"""Check that nothing the browser received identifies a stimulus."""

import json
import random
import re
import shutil
import sqlite3
from contextlib import closing

from listening_app.storage.study_directory import get_clip_path
from tests.browser.proxy import send_request
from tests.studies import EMOTIONS, query_database

ID_OFFSET = 1000


def copy_study(study, destination):
    """Copy `study` while it is served, and return `destination`."""
    shutil.copytree(study, destination, ignore=shutil.ignore_patterns("study.sqlite*"))
    with (
        closing(sqlite3.connect(study / "study.sqlite")) as source,
        closing(sqlite3.connect(destination / "study.sqlite")) as target,
    ):
        source.backup(target)
    return destination


def find_leaks(exchanges, corpus, names=()):
    """Return the paths of exchanges that contain a file name, one of `names` or, for audio, any emotion."""
    file_names = [corpus.name, *(path.stem for path in corpus.glob("*.wav"))]
    pattern = "|".join(map(re.escape, [*file_names, *names]))
    return [
        request.path
        for request, response in exchanges
        if re.search(
            "|".join([pattern, *EMOTIONS] if "/audio" in request.path else [pattern]).encode(),
            f"{request.path} {response.headers}".encode() + response.body,
            re.IGNORECASE,
        )
    ]


def relabel_clips(study):
    """Change each stimulus's id, name, truth, speaker and condition, and each trial's `retest`."""
    clips = query_database(study, "SELECT id, truth, condition FROM clips")
    rng = random.Random(2)
    for (clip_id, _, _), (_, truth, condition) in zip(clips, rng.sample(clips, len(clips)), strict=True):
        query_database(
            study, "UPDATE clips SET truth = ?, condition = ? WHERE id = ?", truth, condition, clip_id
        )
        get_clip_path(study, clip_id).rename(get_clip_path(study, clip_id + ID_OFFSET))
    sql = "UPDATE clips SET id = id + ?, name = truth || id, speaker = 'other ' || speaker"
    query_database(study, sql, ID_OFFSET)
    query_database(study, "UPDATE trials SET clip_id = clip_id + ?, retest = NOT retest", ID_OFFSET)
    for cell_id, *columns in query_database(study, "SELECT id, clip_ids, practice_ids FROM cells"):
        values = [json.dumps([clip_id + ID_OFFSET for clip_id in json.loads(text)]) for text in columns]
        query_database(
            study, "UPDATE cells SET clip_ids = ?, practice_ids = ? WHERE id = ?", *values, cell_id
        )


def replay_requests(server, requests):
    """Return the status, headers apart from the date, and body of the response to each of `requests`."""
    responses = [send_request(server.port, request) for request in requests]
    return [(response.status, response.headers | {"date": ""}, response.body) for response in responses]
