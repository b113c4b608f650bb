import shutil
import sys

import numpy as np
import pytest
import soundfile

from listening_app.errors import StudyError
from listening_app.storage.study_directory import get_clip_path, open_study
from listening_app.workflows import init
from listening_app.workflows.corpora import open_corpus
from listening_app.workflows.init import init_study
from listening_app.workflows.stimuli import prepare_study_conditions
from ser_engine.errors import EngineError
from tests.studies import query_database
from tests.support import run_earbench

CONDITIONS = ["clean", "noise:snr=5,0", "reverb:rt60=0.1"]


def read_checksums(study):
    rows = query_database(study, "SELECT name, condition, sha256 FROM clips WHERE role = 'test'")
    return {(name, condition): checksum for name, condition, checksum in rows}


def prepare_renderers(directory, source):
    with open_study(directory) as study:
        return prepare_study_conditions(study, open_corpus(str(source), jobs=1))


def test_clean_stimuli_are_the_clips_bit_for_bit(template_study, tone_corpus):
    for clip_id, name in query_database(template_study, "SELECT id, name FROM clips"):
        paths = get_clip_path(template_study, clip_id), tone_corpus.parent / f"{name}.wav"
        assert np.array_equal(*(soundfile.read(path, dtype="int16")[0] for path in paths))


def test_stimuli_do_not_depend_on_jobs_lists_or_other_conditions(tone_corpus, tmp_path):
    init_study(tmp_path / "a", str(tone_corpus), clips="14", conditions=["noise:snr=0"], jobs=1)
    init_study(tmp_path / "b", str(tone_corpus), lists="all", conditions=["reverse", "noise:snr=5,0"], jobs=2)
    assert read_checksums(tmp_path / "a").items() < read_checksums(tmp_path / "b").items()


@pytest.mark.parametrize("lists", [2, "all"])
def test_practice_has_each_kind_and_no_clip_of_the_own_list(tone_corpus, tmp_path, lists):
    init_study(tmp_path / "study", str(tone_corpus), clips="28", lists=lists, conditions=CONDITIONS)
    with open_study(tmp_path / "study") as study:
        assert len(study.cells) == 4 * {2: 2, "all": 3}[lists]
        for cell in study.cells.values():
            practice = [study.clips[clip_id] for clip_id in cell.practice_ids]
            kinds = {clip.condition.split(":")[0] for clip in practice[: cell.min_practice_count]}
            assert kinds == {"clean", "noise", "reverb"}
            assert not {clip.name for clip in practice} & {study.clips[i].name for i in cell.clip_ids}


def test_systems_get_the_served_stimuli_after_the_noise_file_is_gone(tone_corpus, tmp_path):
    noise_path, study = tmp_path / "cafe.wav", tmp_path / "moved"
    soundfile.write(noise_path, np.random.default_rng(0).uniform(-1, 1, 16_000) ** 63, 16_000)
    conditions = [f"noise:snr=-10:file={noise_path}", "noise:snr=0:type=babble"]
    options = {"clips": "4", "emotions": ["anger", "fear"], "conditions": conditions, "seed": 5}
    gain = init_study(tmp_path / "study", str(tone_corpus), **options).gain
    noise_path.unlink()
    shutil.move(tmp_path / "study", study)
    renderers = {renderer.id: renderer for renderer in prepare_renderers(study, tone_corpus)}
    sources = open_corpus(str(tone_corpus), jobs=1).clips.set_index("clip")[
        ["path", "audio_sha256", "speaker"]
    ]
    assert gain < 1
    assert list(renderers) == conditions
    for clip_id, name, condition in query_database(study, "SELECT id, name, condition FROM clips LIMIT 8"):
        served, _ = soundfile.read(get_clip_path(study, clip_id))
        assert served == pytest.approx(gain * renderers[condition].render(*sources.loc[name])[0], abs=2e-5)


def test_changed_or_missing_user_function_is_refused(tone_corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    module = tmp_path / "study_condition.py"
    module.write_text("def apply(samples, rate, rng):\n    return abs(samples)\n", encoding="utf-8")
    init_study(tmp_path / "study", str(tone_corpus), clips="7", conditions=["study_condition:apply"])
    assert len(prepare_renderers(tmp_path / "study", tone_corpus)) == 1
    del sys.modules["study_condition"]
    module.write_text("def apply(samples, rate, rng):\n    return samples * samples\n", encoding="utf-8")
    with pytest.raises(StudyError, match="Restore study_condition:apply as it was"):
        prepare_renderers(tmp_path / "study", tone_corpus)
    del sys.modules["study_condition"]
    module.unlink()
    with pytest.raises(EngineError, match="no module study_condition"):
        prepare_renderers(tmp_path / "study", tone_corpus)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"conditions": ["echo"]}, "must be clean, noise"),
        ({"conditions": ["gate:ms=250"]}, "the clip's duration"),
        ({"conditions": ["noise:snr=0"], "between_conditions": True}, "two conditions or more"),
        ({"conditions": ["noise:snr=0,5,10"]}, "210 stimuli; the limit for a study is 200"),
        ({"lists": 2}, "lists=2 needs 20 clips"),
        ({"lists": "0"}, "lists must be all, or an integer"),
        ({"lists": "some"}, "lists must be all, or an integer"),
    ],
)
def test_invalid_design_is_refused_before_rendering(tone_corpus, tmp_path, monkeypatch, options, message):
    monkeypatch.setattr(init, "MAX_STUDY_STIMULI", 200)
    steps = set()
    with pytest.raises((StudyError, EngineError), match=message):
        init_study(tmp_path / "study", str(tone_corpus), progress=lambda step, *_: steps.add(step), **options)
    assert steps <= {"Checking clips"}
    assert not (tmp_path / "study").exists()


def test_command_creates_a_between_listeners_design(tone_corpus, tmp_path):
    options = "--clips 14 --lists 2 --condition clean --condition noise:snr=0 --between-conditions"
    output = run_earbench("init", tmp_path / "study", "--corpus", tone_corpus, *options.split()).stdout
    assert "one of 2 lists of 14 clips" in output
    assert "Conditions (one per listener): clean, noise:snr=0." in output
    with open_study(tmp_path / "study") as study:
        heard = [{study.clips[i].condition for i in cell.clip_ids} for cell in study.cells.values()]
    assert heard == [{"clean"}, {"noise:snr=0"}] * 2
