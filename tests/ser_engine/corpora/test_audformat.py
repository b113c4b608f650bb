import pandas as pd
import pytest
import yaml

from ser_engine.corpora.audformat import list_database
from ser_engine.corpora.loading import load_corpus
from ser_engine.errors import EngineError
from tests.recordings import get_labels, write_recordings

FILES = ["wav/a.wav", "wav/b.wav", "wav/c.wav"]
SPEAKERS = {"file": FILES, "speaker": [3, 8, None]}
EMOTIONS = {"file": FILES, "emotion": ["anger", "fear", None]}
EXPECTED = {"a": ("anger", "3"), "b": ("fear", "8")}


def write_database(directory, tables, *, suffix="csv", speakers=None):
    """Write the files as audformat 1.4 does."""
    write_recordings(directory, *FILES)
    header = {"languages": ["deu"], "schemes": {"speaker": {"labels": speakers}}, "tables": {}}
    for name, columns in tables.items():
        table = pd.DataFrame(columns)
        if suffix == "csv":
            table.convert_dtypes().to_csv(directory / f"db.{name}.csv", index=False)
        else:
            table.to_parquet(directory / f"db.{name}.parquet")
        if "file" in table:
            schemes = {column: {"scheme_id": column.partition(".")[0]} for column in table.columns[1:]}
            header["tables"][name] = {
                "type": "segmented" if "start" in table else "filewise",
                "columns": schemes,
            }
    (directory / "db.yaml").write_text(yaml.safe_dump(header), encoding="utf-8")
    return directory / "db.yaml"


def open_database(path):
    return load_corpus(list_database(path), name="test")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("speakers", ["speaker", {3: {"gender": "male"}, 8: {"gender": "female"}}])
def test_emotions_and_speakers_are_joined(tmp_path, suffix, speakers):
    attributes = {"speaker": [3, 8], "gender": ["male", "female"]}
    tables = {"files": SPEAKERS, "emotion": EMOTIONS, "speaker": attributes}
    corpus = open_database(write_database(tmp_path, tables, suffix=suffix, speakers=speakers))
    assert get_labels(corpus) == EXPECTED
    assert (list(corpus.clips["sex"]), corpus.language) == (["male", "female"], "de")


def test_gold_standard_tables_take_precedence(tmp_path):
    tables = {
        "files": SPEAKERS,
        "emotion.train.gold_standard": {"file": FILES[:1], "emotion.category": ["anger"]},
        "emotion.test.gold_standard": {"file": FILES[1:2], "emotion.category": ["fear"]},
        "emotion.votes": {"file": FILES, "emotion": ["sadness"] * 3},
    }
    assert get_labels(open_database(write_database(tmp_path, tables))) == EXPECTED


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_segments_are_clips(tmp_path, suffix):
    def write_segmented(start, end):
        times = {"start": pd.to_timedelta(["0s", start, "0s"]), "end": pd.to_timedelta([None, end, None])}
        return write_database(tmp_path, {"files": SPEAKERS, "emotion": EMOTIONS | times}, suffix=suffix)

    whole = open_database(write_database(tmp_path, {"files": SPEAKERS, "emotion": EMOTIONS}, suffix=suffix))
    assert open_database(write_segmented("0s", "0.09s")).checksum == whole.checksum
    for segment in [("0s", "0.06s"), ("0.04s", None)]:
        corpus = open_database(write_segmented(*segment))
        assert (get_labels(corpus), list(corpus.clips["seconds"])) == (EXPECTED, [0.1, 0.06])


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"files": SPEAKERS}, "no table with one column of emotions"),
        (
            {"x": EMOTIONS, "y": EMOTIONS | {"emotion": ["fear"] * 3}},
            "a.wav is listed with more than one emotion",
        ),
        ({"emotion": EMOTIONS, "x": SPEAKERS, "y": SPEAKERS | {"speaker": [1] * 3}}, "a.wav two speakers"),
    ],
)
def test_ambiguous_labels_are_rejected(tmp_path, tables, message):
    with pytest.raises(EngineError, match=message):
        open_database(write_database(tmp_path, tables))


@pytest.mark.parametrize("text", ["", "[", "tables: 3", "tables: {emotion: {columns: {emotion: {}}}}"])
def test_invalid_header_error_names_the_file(tmp_path, text):
    (tmp_path / "db.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(EngineError, match=r"db\.yaml"):
        open_database(tmp_path / "db.yaml")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_speaker_named_na_is_kept(tmp_path, suffix):
    tables = {"files": SPEAKERS | {"speaker": ["NA", "None", None]}, "emotion": EMOTIONS}
    corpus = open_database(write_database(tmp_path, tables, suffix=suffix, speakers={"NA": {"sex": "male"}}))
    assert corpus.clips[["speaker", "sex"]].to_numpy().tolist() == [["NA", "male"], ["None", ""]]


ALIAS_EXPANSION = "a0: &a0 {x: 1}\n" + "".join(
    f"a{index + 1}: &a{index + 1} {{<<: [*a{index}, *a{index}]}}\n" for index in range(60)
)


@pytest.mark.parametrize(
    "text",
    ["[" * 100 + "]" * 100, "- " * 100_000, ALIAS_EXPANSION, " " * 10_000_001],
    ids=["flow", "block", "alias", "size"],
)
def test_oversized_header_is_rejected(tmp_path, text):
    (tmp_path / "db.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(EngineError, match=r"db\.yaml.* exceeds the limit"):
        open_database(tmp_path / "db.yaml")
