"""The tables of a study's test clips and stimuli, and the description of its design."""

import math
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd

from listening_app.storage.backups import get_clip_path
from listening_app.storage.study_directory import Study
from listening_app.workflows.export import codebook


def build_clip_table(study: Study) -> pd.DataFrame:
    """Return one row per test clip: `clip`, `truth`, `speaker` and the corpus's other columns."""
    clips = list({clip.name: clip for clip in study.test_clips}.values())
    records = [
        clip.details | {"clip": clip.name, "truth": clip.truth, "speaker": clip.speaker} for clip in clips
    ]
    columns = [*codebook.CLIPS, *map(codebook.describe_corpus_column, clips[0].details)]
    return codebook.build_table(records, columns)


def build_stimulus_table(study: Study) -> pd.DataFrame:
    """Return one row per test clip in each condition, indexed by database id."""
    list_numbers = defaultdict(set)
    for cell in study.cells.values():
        for clip_id in cell.clip_ids:
            list_numbers[study.clips[clip_id].name].add(cell.list_number)
    records = [
        vars(clip)
        | {
            "clip": clip.name,
            "lists": ";".join(map(str, sorted(list_numbers[clip.name]))),
            "file": get_clip_path(Path(), clip.id).as_posix(),
        }
        for clip in study.test_clips
    ]
    return codebook.build_table(records, codebook.STIMULI).set_axis([clip.id for clip in study.test_clips])


def describe_design(study: Study) -> dict[str, Any]:
    """Return what `init` fixed of the design, for study.json."""
    return {
        "conditions": study.conditions,
        "between_conditions": study.between_conditions,
        "lists": study.list_count,
        "clips_per_list": study.list_size,
        "rotations": max(cell.rotation for cell in study.cells.values()),
        "has_practice_clips": all(cell.practice_ids for cell in study.cells.values()),
        "mean_clip_seconds": round(fmean(clip.seconds for clip in study.test_clips), 3),
        "gain": study.gain,
        "gain_db": round(20 * math.log10(study.gain), 3),
    }
