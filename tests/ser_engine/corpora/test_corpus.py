from dataclasses import replace

import pytest

from ser_engine.corpora import pool_corpora
from ser_engine.corpora.directories import list_by_layout, scan_directory
from ser_engine.corpora.emotions import standardise_emotion
from ser_engine.corpora.loading import load_corpus
from ser_engine.errors import EngineError
from tests.recordings import get_labels, write_recording


def create_corpus(directory, *names):
    for name in names:
        write_recording(directory / name)
    return load_corpus(list_by_layout(scan_directory(directory)), name=directory.name)


@pytest.fixture
def berlin_corpus(tmp_path):
    return create_corpus(tmp_path / "de", "03a01Fa.wav", "03a01Wa.wav", "08a01Ta.wav")


def test_standardise_emotion():
    names = ["angry", " Happy ", "SAD", "fear", "Hot  Anger", "joy"]
    assert list(map(standardise_emotion, names)) == [
        "anger",
        "happiness",
        "sadness",
        "fear",
        "hot anger",
        "joy",
    ]


def test_select_emotions(berlin_corpus):
    assert get_labels(berlin_corpus.select_emotions(["Angry", "sadness"])) == {
        "03a01Wa": ("anger", "03"),
        "08a01Ta": ("sadness", "08"),
    }
    with pytest.raises(EngineError, match=r"no clips of calm\. Choose among: anger, happiness, sadness"):
        berlin_corpus.select_emotions(["anger", "calm"])


@pytest.mark.parametrize("column", ["clip", "emotion", "speaker", "audio_sha256", "path", "corpus", "sex"])
def test_checksum_depends_only_on_ids_labels_and_audio(berlin_corpus, column):
    changed = replace(
        berlin_corpus, clips=berlin_corpus.clips.assign(**{column: berlin_corpus.clips[column] + "x"})
    )
    assert (changed.checksum == berlin_corpus.checksum) == (column in {"path", "corpus", "sex"})


def test_pooling_separates_published_speakers_and_merges_emotions(tmp_path, berlin_corpus):
    other = create_corpus(tmp_path / "en", "03-01-05-01-01-01-03.wav")
    pooled = pool_corpora(
        [berlin_corpus, replace(other, clips=other.clips.assign(emotion="angry"), synthetic=True)]
    )
    assert get_labels(pooled.select_emotions(["anger"])) == {
        "03-01-05-01-01-01-03": ("anger", "en/03"),
        "03a01Wa": ("anger", "de/03"),
    }
    assert (pooled.name, pooled.language, pooled.synthetic) == ("de + en", "", True)
    assert list(pooled.clips["intensity"]) == ["01", "", "", ""]
    assert pool_corpora([berlin_corpus]) is berlin_corpus


def test_pooling_prefixes_duplicate_clip_ids(tmp_path):
    pooled = pool_corpora([create_corpus(tmp_path / parent / "wav", "03a01Fa.wav") for parent in "ab"])
    assert get_labels(pooled) == {f"wav-{n}/03a01Fa": ("happiness", "wav-1/03") for n in (1, 2)}


def test_pooling_rejects_shared_recordings(berlin_corpus):
    with pytest.raises(EngineError, match=r"same recordings \(03a01Wa\)"):
        pool_corpora([berlin_corpus, berlin_corpus.select_emotions(["anger"])])


def test_pooling_two_parts_of_one_corpus_keeps_each_speaker_one_person(tmp_path, berlin_corpus, caplog):
    other = create_corpus(tmp_path / "more", "03a02Fa.wav", "09a01Wa.wav")
    speakers = pool_corpora([berlin_corpus, other]).clips["speaker"]
    assert list(speakers) == ["de/03", "de/03", "de/03", "de/08", "more/09"]
    assert "each counts as one person: de/03." in caplog.text


@pytest.mark.parametrize(("first_id", "second_id", "count"), [("03", "3", 1), ("Al", "al", 1), ("a", "b", 2)])
def test_pooling_unpublished_corpora_matches_speakers_by_id(tmp_path, first_id, second_id, count):
    corpora = []
    for name, speaker in [("first", first_id), ("second", second_id)]:
        corpus = create_corpus(tmp_path / name, "anger/x.wav")
        corpora.append(replace(corpus, clips=corpus.clips.assign(speaker=speaker)))
    assert pool_corpora(corpora).clips["speaker"].nunique() == count
