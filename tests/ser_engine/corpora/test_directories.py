import shutil
import unicodedata

import pytest

from ser_engine.corpora import listing
from ser_engine.corpora.directories import list_by_layout, scan_directory
from ser_engine.corpora.loading import load_corpus
from ser_engine.errors import EngineError
from tests.recordings import generate_noise, get_labels, write_recording, write_recordings


def open_directory(directory):
    return load_corpus(list_by_layout(scan_directory(directory)), name="test")


@pytest.mark.parametrize(
    ("name", "emotion", "speaker", "sex", "language"),
    [
        ("wav/03a01Fa.wav", "happiness", "03", "male", "de"),
        ("16b10Ab.WAV", "fear", "16", "female", "de"),
        ("AudioData/DC/sa01.wav", "sadness", "DC", "male", "en"),
        ("ALL/KL_su15.wav", "surprise", "KL", "male", "en"),
        ("ALL/JE_a01.flac", "anger", "JE", "male", "en"),
        ("Actor_12/03-01-05-01-02-01-12.wav", "anger", "12", "female", "en"),
        ("Actor_01/03-02-02-02-01-02-01.ogg", "calm", "01", "male", "en"),
        ("1001_DFA_ANG_XX.mp3", "anger", "1001", None, "en"),
        ("1040_ITH_SAD_X.wav", "sadness", "1040", None, "en"),
        ("OAF_angry/OAF_back_angry.wav", "anger", "OAF", "female", "en"),
        ("YAF_pleasant_surprised/YAF_back_ps.wav", "surprise", "YAF", "female", "en"),
        ("OAF_neutral/OA_bite_neutral.wav", "neutral", "OAF", "female", "en"),
        ("samples/EB0_anger_1.wav", "anger", "EB0", None, "pl"),
        ("samples/EB0_surprised_90.wav", "surprise", "EB0", None, "pl"),
        ("0011/Angry/0011_000351.wav", "anger", "0011", "male", "en"),
        ("0007/Surprise/evaluation/0007_001401.wav", "surprise", "0007", "female", "zh"),
        ("0016/Sad/0016_001052.wav", "sadness", "0016", "female", "en"),
        ("f3/gio-f3-n5.wav", "happiness", "f3", "female", "it"),
        ("m1/rab-m1-b1.wav", "anger", "m1", "male", "it"),
        ("Colère/Faible/01-C-1-1.wav", "anger", "01", "male", "fr"),
        ("Surprise/Fort/12-S-2-3.wav", "surprise", "12", "female", "fr"),
        ("Tristesse/Fort/11-T-2-2.wav", "sadness", "11", "male", "fr"),
        ("JL(wav+txt)/female1_angry_10a_1.wav", "anger", "female1", "female", "en"),
        ("male2_encouraging_9b_1.wav", "encouraging", "male2", "male", "en"),
        ("F_02_MONIKA_S_2_SURPRISE_3].wav", "surprise", "F_02", "female", "bn"),
        ("M_01_AAA_S_10_ANGRY_1.wav", "anger", "M_01", "male", "bn"),
        ("male/M12W01.wav", "surprise", "M12", "male", "fa"),
        ("female/F03F02.wav", "fear", "F03", "female", "fa"),
        ("sad/Ses03M_impro08b_F001.wav", "sadness", "Ses03F", "female", "en"),
        ("anger/0042_000351.wav", "anger", "", None, ""),
        ("train/Angry/day 1/x.wav", "anger", "", None, ""),
    ],
)
def test_each_layout_is_recognised_at_any_depth(tmp_path, name, emotion, speaker, sex, language):
    corpus = open_directory(write_recordings(tmp_path, f"deep/er/{name}"))
    [clip] = corpus.clips.to_dict("records")
    assert clip["clip"] == name.rpartition("/")[2].partition(".")[0]
    assert (clip["emotion"], clip["speaker"], clip.get("sex"), corpus.language) == (
        emotion,
        speaker,
        sex,
        language,
    )
    assert corpus.has_speakers == bool(speaker)


def test_duration_and_rms_are_measured(tmp_path):
    write_recording(tmp_path / "03a01Fa.wav", seed=1, rate=8000)
    [clip] = open_directory(tmp_path).clips.to_dict("records")
    assert clip["seconds"] == 0.2
    assert clip["rms"] == pytest.approx(((generate_noise(1) / 32768) ** 2).mean() ** 0.5)


def test_clip_id_has_fewest_distinguishing_directories(tmp_path):
    write_recordings(
        tmp_path, "a/fear/1.wav", "b/fear/1.wav", "a/fear/2.wav", "a/contempt/2.wav", "a/fear/take.3.wav"
    )
    assert list(get_labels(open_directory(tmp_path))) == [
        "a/fear/1",
        "b/fear/1",
        "contempt/2",
        "fear/2",
        "take.3",
    ]


def test_checksum_ignores_hidden_files_copies_unicode_form_and_format(tmp_path, caplog):
    for directory, form, suffix in [
        ("clean", "NFC", "wav"),
        ("mac", "NFD", "WAV"),
        ("mac/again", "NFD", "flac"),
    ]:
        for name in ["fear/é", "sad/é", "gêne/ü"]:
            write_recording(tmp_path / directory / unicodedata.normalize(form, f"{name}.{suffix}"), seed=name)
    for ignored_name in ["fear/._a.wav", "__MACOSX/fear/a.wav", ".git/a.wav", ".DS_Store", "README.txt"]:
        (tmp_path / "mac" / ignored_name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mac" / ignored_name).write_bytes(b"\0\5\26\7")
    mac = open_directory(tmp_path / "mac")
    assert get_labels(mac) == {"fear/é": ("fear", ""), "sad/é": ("sadness", ""), "ü": ("gêne", "")}
    assert mac.checksum == open_directory(tmp_path / "clean").checksum
    assert "Copies left out: 3" in caplog.text


def test_symlinked_directories_are_scanned_once(tmp_path):
    write_recordings(tmp_path, "corpus/03a01Fa.wav", "elsewhere/08a01Wa.wav")
    try:
        (tmp_path / "corpus/more").symlink_to(tmp_path / "elsewhere", target_is_directory=True)
        (tmp_path / "corpus/loop").symlink_to(tmp_path / "corpus", target_is_directory=True)
    except OSError:
        pytest.skip("this account may not create symlinks")
    assert [path.name for path in scan_directory(tmp_path / "corpus").audio] == ["03a01Fa.wav", "08a01Wa.wav"]


def test_lossy_copy_is_dropped(tmp_path, caplog):
    write_recordings(
        tmp_path, "AudioWAV/1001_DFA_ANG_XX.wav", "AudioMP3/1001_DFA_ANG_XX.mp3", "1002_DFA_ANG_XX.mp3"
    )
    corpus = open_directory(tmp_path)
    assert [path[-3:] for path in corpus.clips["path"]] == ["wav", "mp3"]
    assert "1001_DFA_ANG_XX.mp3" in caplog.messages[0]


def test_lossy_copy_without_speakers_must_share_a_directory(tmp_path):
    write_recordings(tmp_path, "al/anger/1.wav", "al/anger/1.mp3")
    assert list(open_directory(tmp_path).clips["path"]) == [str(tmp_path / "al/anger/1.wav")]
    write_recordings(tmp_path, "bo/anger/1.mp3")
    with pytest.raises(EngineError, match=r"bo.anger.1.mp3 and .*1.wav may be one recording or two"):
        open_directory(tmp_path)


def test_duplicate_recordings_are_kept_and_logged(tmp_path, caplog):
    for name, rate in [("03a01Fa", 16_000), ("08a01Wa", 16_000), ("09a01Wa", 8000)]:
        write_recording(tmp_path / f"{name}.wav", seed=1, rate=rate)
    corpus = open_directory(tmp_path)
    assert list(corpus.clips["audio_sha256"].duplicated()) == [False, True, False]
    assert caplog.messages[0].endswith("03a01Fa = 08a01Wa.")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "holds no audio"),
        (["x.wav", "anna/y.wav"], "x.wav, is not named as in EMO-DB.*manifest"),
        (["0011_000351.wav"], "is not named as in"),
        (["Ses01F_impro01_F000.wav"], "IEMOCAP's utterances, but not their labels"),
        (["03a01Fa.wav", "03a01Fa (1).wav"], r"\(1\).wav is not named like the other EMO-DB"),
        (["03a01Fa.wav", "03a01Xa.wav"], "03a01Xa.wav is not named like"),
        (["anger/x.wav", "y.wav"], "y.wav is in no emotion's directory"),
        (["03a01Fa.wav", "DC_a01.wav"], "several corpora: .*EMO-DB.*SAVEE"),
        (["fear/03a01Fa.wav"], "happiness by its name, but fear by its directory"),
        (["whole/03a01Fa.wav", "trimmed/03a01Fa.wav"], "one name but different audio"),
        (["fear/x.wav", "fear/x.flac"], "one name but different audio"),
        (["fear/x.wav", "Undecided/y.wav"], "can't decide"),
    ],
)
def test_ambiguous_layout_is_rejected(tmp_path, names, message):
    with pytest.raises(EngineError, match=message):
        open_directory(write_recordings(tmp_path, *names))


def test_clip_in_two_emotion_directories_is_rejected(tmp_path):
    shutil.copytree(write_recordings(tmp_path / "fear", "x.wav"), tmp_path / "anger")
    with pytest.raises(EngineError, match="one clip with different emotions"):
        open_directory(tmp_path)


def test_all_invalid_clips_are_reported_together(tmp_path):
    content = write_recording(tmp_path / "fear/good.wav").read_bytes()
    invalid_files = {
        "empty.wav": b"",
        "cut.wav": content[:2000],
        "silent.wav": content[:44] + bytes(3200),
        "x.m4a": b"ftyp",
    }
    for name, data in invalid_files.items():
        (tmp_path / "fear" / name).write_bytes(data)
    with pytest.raises(EngineError) as error:
        open_directory(tmp_path)
    for problem in ["empty.wav is empty", "cut.wav is truncated", "silent.wav is silent", "x.m4a is damaged"]:
        assert problem in str(error.value)
    assert "good.wav" not in str(error.value)


def test_scan_stops_at_clip_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MAX_CLIPS", 2)
    assert len(scan_directory(write_recordings(tmp_path, "a.wav", "b.wav")).audio) == 2
    with pytest.raises(EngineError, match="more than 2 clips"):
        scan_directory(write_recordings(tmp_path, "c.wav"))
