import stat
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.errors import TableError
from analysis.io.validation import MAX_CATEGORIES
from listening_app.errors import StudyError
from listening_app.workflows.clip_selection import MAX_CLIPS, sample_balanced_clips
from listening_app.workflows.demo import prepare_demo_study
from listening_app.workflows.init import init_study
from tests.recordings import write_recording
from tests.studies import EMOTIONS, make_corpus, query_database, read_export
from tests.support import get_shared_path, run_earbench


def list_clip_names(study, role="test"):
    return sorted(name for (name,) in query_database(study, "SELECT name FROM clips WHERE role = ?", role))


def test_berlin_clips_are_balanced(tmp_path):
    run_earbench("init", tmp_path / "study", "--corpus", get_shared_path("emodb"))
    clips = pd.DataFrame(read_export(tmp_path / "study")["clips"])
    assert Counter(clips["truth"]) == dict.fromkeys(EMOTIONS, 10)
    # A Berlin name holds the speaker, then the sentence.
    speakers = clips["clip"].str[:2].groupby(clips["truth"]).nunique()
    assert speakers.to_dict() == dict.fromkeys(EMOTIONS, 10) | {"disgust": 9}  # Speaker 08 has no disgust.
    assert set(Counter(clips["clip"].str[2:5]).values()) == {7}
    assert not set(clips["clip"]) & {
        *list_clip_names(tmp_path / "study", "practice"),
        *list_clip_names(tmp_path / "study", "volume"),
    }


@settings(max_examples=15)
@given(st.integers(2, 5), st.integers(1, 5), st.integers(0, 2**32 - 1), st.data())
def test_complete_corpus_gives_balanced_emotions_and_speakers(emotions, speakers, seed, data):
    corpus = pd.DataFrame(np.ndindex(emotions, speakers, 4), columns=["emotion", "speaker", "take"])
    count = data.draw(st.integers(emotions, 3 * emotions * speakers))
    selected = sample_balanced_clips(
        corpus.assign(audio_sha256=corpus.index), count, np.random.default_rng(seed)
    )
    assert selected.index.is_unique
    assert selected["emotion"].value_counts().tolist() == [count // emotions] * emotions
    table = pd.crosstab(selected["emotion"], selected["speaker"]).reindex(
        columns=range(speakers), fill_value=0
    )
    assert np.ptp(table.to_numpy()) <= 1


def test_seed_determines_clip_selection(tone_corpus, template_study, tmp_path):
    for seed in (0, 1):
        init_study(tmp_path / str(seed), str(tone_corpus), seed=seed)
    assert (
        list_clip_names(tmp_path / "0") == list_clip_names(template_study) != list_clip_names(tmp_path / "1")
    )


def test_volume_clip_is_loudest_unused_clip(template_study, tone_corpus):
    unused = [
        path for path in tone_corpus.parent.glob("*.wav") if path.stem not in list_clip_names(template_study)
    ]
    assert list_clip_names(template_study, "volume") == [
        max(unused, key=lambda path: soundfile.read(path)[0].std()).stem
    ]


def test_single_speaker_corpus_prints_a_working_label_command(tmp_path):
    corpus = make_corpus(tmp_path / "corpus", emotions=["anger", "fear"], speakers=1, takes=12)
    output = run_earbench("init", tmp_path / "study", "--corpus", corpus).stdout
    assert ": 24 clips" in output
    assert "of 24 right" in run_earbench(*output.splitlines()[2].split()[1:], "--system", "mfcc-knn").stdout


def test_emotion_subset_at_48_khz(tmp_path, serve):
    corpus = make_corpus(tmp_path / "corpus", rate=48_000)
    run_earbench(
        "init", tmp_path / "study", "--corpus", corpus, "--emotions", "Angry, fear,sad", "--clips", 20
    )
    listener = serve(tmp_path / "study").enrol_listener()
    assert sorted(listener["choices"]) == ["anger", "fear", "sadness", "undecided"]
    assert len(listener["trials"]) == 18
    assert soundfile.info(tmp_path / "study" / "clips" / "0001.wav").samplerate == 48_000


@pytest.mark.parametrize(
    "text",
    [
        "s1_anger_1\ns2_fear_3\n",
        "\ufeff C:\\corpus\\S1_ANGER_1.WAV \r\n\r\ncorpus/s2_fear_3.wav\r\n",
        "Our pilot\n\nClip;Note\ns1_anger_1;loud\ns2_fear_3;\n",
        '"","x"\n"1","s1_anger_1"\n"2","s2_fear_3"\n',
    ],
)
def test_clip_list_formatting_variants_are_accepted(tone_corpus, tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    init_study(tmp_path / "study", str(tone_corpus), clips=str(tmp_path / "list.csv"))
    assert list_clip_names(tmp_path / "study") == ["s1_anger_1", "s2_fear_3"]


@pytest.mark.parametrize(
    ("clips", "message"),
    [
        ("140", "needs 20 of each emotion, but there are 12 of"),
        ("3", "must be from 7"),
        ("-1", "got -1"),
        (str(MAX_CLIPS + 1), "to 2,000"),
        ("s1_anger_1\ns9_anger_1\n", "line 2: s9_anger_1 is not one of the clips"),
        ("s1_anger_1\ns1_fear_1\ns1_anger_1.wav\n", "line 3: s1_anger_1.wav is listed twice"),
    ],
)
def test_invalid_clips_parameter_leaves_no_directory(tone_corpus, tmp_path, clips, message):
    if "\n" in clips:
        (tmp_path / "list.txt").write_text(clips, encoding="utf-8")
        clips = str(tmp_path / "list.txt")
    with pytest.raises(StudyError, match=message):
        init_study(tmp_path / "study", str(tone_corpus), clips=clips)
    assert not (tmp_path / "study").exists()


def test_unencodable_study_name_is_escaped(tone_corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert r"\u0131\u015f" in run_earbench("init", tmp_path / "ış", "--corpus", tone_corpus).stdout


def test_too_many_clips_suggests_the_largest_count(tone_corpus, tmp_path):
    process = run_earbench("init", tmp_path / "study", "--corpus", tone_corpus, "--clips", 140, status=2)
    assert "--clips 84" in process.stderr


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("07", "anger", "s"), ("7", "fear", "s")], "clip ids '07' and '7'"),
        ([("x/A", "anger", "s"), ("y/a", "fear", "s")], "clip ids 'A' and 'a'"),
        ([("a", "anger", "s1"), ("b", "fear", "s\u200b1")], "speaker ids"),
        ([("a", "anger", "s"), ("b", "don't know", "s")], "would be read as no answer"),
        (
            [(f"c{index}", f"e{index}", "s") for index in range(MAX_CATEGORIES)],
            "101 labels; the limit is 100",
        ),
    ],
)
def test_ids_and_emotions_that_the_report_refuses_are_rejected(tmp_path, rows, message):
    manifest = [(write_recording(tmp_path / f"{clip}.wav"), *labels) for clip, *labels in rows]
    pd.DataFrame(manifest, columns=["path", "emotion", "speaker"]).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(TableError, match=message):
        init_study(tmp_path / "study", str(tmp_path / "a.csv"))
    assert not (tmp_path / "study").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no POSIX modes")
@pytest.mark.parametrize("exists", [False, True])
def test_study_directory_is_private_before_it_holds_a_file(tone_corpus, tmp_path, exists):
    study, modes = tmp_path / "study", set()
    if exists:
        study.mkdir(mode=0o755)
    init_study(study, str(tone_corpus), clips="7", progress=lambda *_: modes.add(study.stat().st_mode))
    assert set(map(stat.S_IMODE, {*modes, study.stat().st_mode})) == {0o700}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no POSIX modes")
def test_demo_study_is_private(tmp_path):
    assert stat.S_IMODE(prepare_demo_study(tmp_path / "demo").stat().st_mode) == 0o700
