"""What is particular to published corpora, on made-up recordings."""

import numpy as np
import pytest
import soundfile

from ser_engine.corpora import berlin, loading
from ser_engine.corpora.directories import list_by_layout, scan_directory
from ser_engine.corpora.file_names import LAYOUTS
from ser_engine.corpora.publications import PUBLICATIONS, identify_publications
from ser_engine.errors import EngineError
from tests.recordings import get_labels, write_recordings


def open_directory(directory):
    return loading.load_corpus(list_by_layout(scan_directory(directory)), name="test")


def test_iemocap_is_labelled_by_its_evaluation_files(tmp_path, caplog):
    codes = {"M000": "fru", "F000": "exc", "F001": "xxx", "F002": "oth"}
    dialogue = "Ses02F_script01_1"
    utterances = [f"sentences/wav/{dialogue}/{dialogue}_{turn}.wav" for turn in codes]
    session = write_recordings(tmp_path / "Session2", f"dialog/wav/{dialogue}.wav", *utterances)
    blocks = [
        f"[6.2901 - 8.2357]\t{dialogue}_{turn}\t{code}\t[2.5000, 2.5000, 2.5000]\r\nC-E2:\tNeutral;\t()\r\n"
        for turn, code in codes.items()
    ]
    (session / "dialog/EmoEvaluation").mkdir()
    (session / f"dialog/EmoEvaluation/{dialogue}.txt").write_bytes(
        "\r\n".join(["% header", *blocks]).encode()
    )
    for directory in (tmp_path, session / "sentences/wav"):
        assert open_directory(directory).clips[["emotion", "speaker", "sex", "fold"]].to_numpy().tolist() == [
            ["excited", "Ses02F", "female", "2"],
            ["no_agreement", "Ses02F", "female", "2"],
            ["frustration", "Ses02M", "male", "2"],
        ]
    assert f"“other” are left out: {dialogue}_F002." in caplog.text


def test_bilingual_corpus_has_no_single_language(tmp_path):
    corpus = open_directory(write_recordings(tmp_path, "Sad/0001_001051.wav", "Sad/0011_001051.wav"))
    assert (corpus.language, list(corpus.clips["language"])) == ("", ["zh", "en"])


def test_videos_count_only_where_they_are_the_recordings(tmp_path):
    def list_names(directory, *names):
        for name in names:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).touch()
        return [
            path[len(str(directory)) + 1 :]
            for path in list_by_layout(scan_directory(directory)).files["path"]
        ]

    song = "-01-05-01-02-01-12"
    assert list_names(tmp_path / "a", f"03{song}.wav", f"01{song}.mp4", f"02{song}.mp4") == [f"03{song}.wav"]
    assert list_names(tmp_path / "b", f"01{song}.mp4") == [f"01{song}.mp4"]
    assert len(list_names(tmp_path / "c", "anger/a.mp4", "fear/b.wav", "fear/b.mp4", "trailer.mp4")) == 2


def test_one_invalid_file_of_a_published_corpus_is_left_out_and_named(tmp_path, caplog):
    expected = open_directory(write_recordings(tmp_path, "F01A01.wav", "F01N01.wav", "M01N01.wav"))
    soundfile.write(tmp_path / "M01A01.wav", np.zeros(1600), 16_000)
    corpus = open_directory(tmp_path)
    assert (corpus.checksum, list(corpus.invalid_files)) == (
        expected.checksum,
        [str(tmp_path / "M01A01.wav")],
    )
    assert "M01A01 is left out" in caplog.text and "is silent" in caplog.text
    (tmp_path / "M01A02.wav").write_bytes(b"RIFF")
    with pytest.raises(EngineError, match=r"(?s)M01A01.wav is silent.*M01A02.wav is damaged"):
        open_directory(tmp_path)


def test_invalid_file_of_another_corpus_is_left_out_only_if_it_is_large(tmp_path, monkeypatch):
    (write_recordings(tmp_path, "fear/a.wav", "anger/b.wav") / "fear/c.wav").touch()
    with pytest.raises(EngineError, match=r"c\.wav is empty"):
        open_directory(tmp_path)
    monkeypatch.setattr(loading, "LARGE_CORPUS_SIZE", 3)
    assert list(get_labels(open_directory(tmp_path))) == ["a", "b"]


def test_clips_beyond_the_berlin_corpus_are_noted(tmp_path, caplog):
    corpus = open_directory(write_recordings(tmp_path, "03a01Fa.wav", "03a01Fb.wav", "03a01Fc.wav"))
    berlin.log_differences(corpus, {"03a01Fa": "0"})
    assert "has 2 clips beyond the Berlin corpus's 1. EMO-DB 2.0" in caplog.text


def test_every_layout_has_a_publication():
    assert [publication.name for publication in PUBLICATIONS] == [layout.name for layout in LAYOUTS]
    assert len({publication.key for publication in PUBLICATIONS}) == len(PUBLICATIONS)


@pytest.mark.parametrize(
    ("clips", "expected"),
    [
        ({"1001_DFA_ANG_XX": "anger"}, [("CREMA-D", "Cao et al.", "cao2014")]),
        ({"0011_000351": "anger"}, [("ESD", "Zhou et al.", "zhou2021")]),
        (
            {"DC/sa01": "sadness", "EB0_anger_1": "anger"},
            [("SAVEE", "Haq and Jackson", "haq2009"), ("nEMO", "Christop", "christop2024")],
        ),
        ({"03a01Fa": "happiness", "mine": "anger"}, []),
    ],
)
def test_publications_are_identified_by_clip_ids(clips, expected):
    publications = identify_publications(clips, clips.values())
    assert [(item.name, item.authors, item.key) for item in publications] == expected
    assert all(
        f"{{{item.key},\n  author = " in item.bibtex and item.title in item.citation for item in publications
    )
