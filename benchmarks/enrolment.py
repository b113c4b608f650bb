"""CPU time of one enrolment whose every clip has another speaker, by the number of speakers."""

import random
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.measuring import measure_seconds
from listening_app.storage.study_directory import open_study
from listening_app.study import enrolment, orders
from listening_app.study.versions import read_configuration
from tests.listening_app.study.helpers import create_design, shuffle_by_weighted_draws

SPEAKER_COUNTS = (200, 2_000, 20_000)
MAX_BASELINE_SPEAKERS = 2_000


def measure_enrolment(directory: Path, speaker_count: int) -> tuple[float, float | None]:
    """Return the seconds per enrolment, and the same with the quadratic definition of the order."""
    create_design(directory, list_size=speaker_count, list_count=1, kinds={"clean": "clean"})
    with open_study(directory) as study:
        study.clips = {key: replace(clip, speaker=f"s{key}") for key, clip in study.clips.items()}
        enrol = partial(enrolment.enrol_listener, study, read_configuration(study).versions["en"])
        seconds = measure_seconds(enrol, best_of=5)
        if speaker_count > MAX_BASELINE_SPEAKERS:
            return seconds, None
        clips = [study.clips[clip.id] for clip in study.test_clips]
        order = orders.shuffle_clips(clips, random.Random(0))
        assert order == shuffle_by_weighted_draws(clips, random.Random(0))
        with patch.object(orders, "shuffle_clips", shuffle_by_weighted_draws):
            return seconds, measure_seconds(enrol, best_of=2)


def main() -> None:
    previous_seconds = None
    with tempfile.TemporaryDirectory() as directory:
        for count in SPEAKER_COUNTS:
            seconds, baseline_seconds = measure_enrolment(Path(directory, str(count)), count)
            line = f"{count:,} speakers: {1000 * seconds:.1f} ms"
            if previous_seconds:
                line += f", {seconds / previous_seconds:.1f} times as long as for a tenth of them"
            if baseline_seconds:
                line += f"; the quadratic order takes {baseline_seconds / seconds:.1f} times as long"
            print(line)
            previous_seconds = seconds


if __name__ == "__main__":
    main()
