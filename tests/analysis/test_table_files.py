import csv
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.errors import TableError
from analysis.io import decoding
from analysis.io.table_files import read_list, read_table, write_csv

CLEAN = {"clip": ["007", "NA"], "response": ["anger", "Müde"]}


def write_file(directory, content, name="table.csv"):
    path = directory / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_workbook(directory, **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(directory / "a.xlsx")
    return directory / "a.xlsx"


@pytest.mark.parametrize("required", [["clip", "response"], ["Clip"], []])
@pytest.mark.parametrize(
    "text",
    [
        "clip,response\n007,anger\nNA,Müde",
        "\ufeffclip;response\r\n007;anger\r\nNA;Müde\r\n",
        "clip\tresponse\r007\tanger\rNA\tMüde\r",
        "sep=;\nclip;response\n007;anger\nNA;Müde\n",
        "sep=,\nclip,response\n007,anger\nNA,Müde\n",
        ' CLIP , Response\n007 , "anger"\n\u00a0NA,Müde \n',
        "\n,\nclip,response\n\n007,anger\n , \nNA,Müde\n,\n",
        "My study\n\nclip,response\n007,anger\nNA,Müde\n",
        "My study, part 2;\nclip;response\n007;anger\nNA;Müde\n",
        '"","clip","response"\n"1","007","anger"\n"2","NA","Müde"\n',
        '"clip"\t"response"\n"1"\t"007"\t"anger"\n"2"\t"NA"\t"Müde"\n',
        "clip,response,,\n007,anger,,\nNA,Müde,,\n",
        "clip,response\n007,anger,\nNA,Müde,\n",
        "clip,response\n007,anger\n\ufeffClip,response\nNA,Müde\n",
    ],
)
def test_file_variants_give_the_clean_table(tmp_path, text, required):
    assert read_table(write_file(tmp_path, text), required=required).to_dict("list") == CLEAN


def test_index_is_the_line_number(tmp_path):
    path = write_file(tmp_path, 'Title\nclip,note\na,"two\nlines"\n\nb,\n')
    assert read_table(path, required=["clip", "note"]).index.tolist() == [3, 6]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("clip,response\na,b\nc\n", "line 3: 1 cells where the header has 2"),
        ("clip,response\na,b\nc,1,5\n", "line 3: 3 cells"),
        ("clip,response,Clip\na,b,c\n", "line 2: two columns are named 'clip'"),
        ('clip,response\na,"b\nc,d\n', "line 2: a quotation mark"),
        ("clip;answer\na;b\n", "no column 'response'. Line 1 holds: clip, answer"),
        (b"clip,response\na,\x81\n", "not text in a known encoding"),
        ("clip,response\na,b\n".encode("utf-16-le"), "not a table of text"),
        ("\n\n", "is empty"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_error_names_the_cause(tmp_path, content, message):
    with pytest.raises(TableError, match=message):
        read_table(write_file(tmp_path, content), required=["clip", "response"])


@pytest.mark.parametrize(
    "text",
    [
        "007\nNA\n",
        "\ufeff007\r\n\r\nNA",
        "Clip\n007\nNA\n",
        "n;clip\n1;007\n2;NA\n3;\n",
        '"","x"\n"1","007"\n"2","NA"\n',
    ],
)
def test_list_needs_no_header(tmp_path, text):
    assert read_list(write_file(tmp_path, text), column="clip").tolist() == ["007", "NA"]


def test_list_of_several_columns_must_name_one(tmp_path):
    with pytest.raises(TableError, match="none is named 'clip'"):
        read_list(write_file(tmp_path, "a;anger\nb;fear\n"), column="clip")


def test_workbook_is_read_from_the_sheet_with_the_columns(tmp_path):
    rows = [["A title"], [], ["Clip", "Response", "n"], ["007", "anger", 3], [], ["NA", "Müde"]]
    table = read_table(write_workbook(tmp_path, notes=[["Notes"]], answers=rows), required=["clip"])
    assert table.to_dict("list") == CLEAN | {"n": ["3", ""]}
    assert table.index.tolist() == [4, 6]


HEADER = ["rater", "clip", "truth", "response"]
ANN = [["ann", "c1", "anger", "fear"], ["ann", "c2", "fear", "fear"]]
BOB = [["bob", "c1", "anger", "anger"], ["bob", "c2", "fear", "fear"]]


def test_sheets_with_the_required_columns_are_concatenated(tmp_path):
    reordered = [["Day 2"], ["note", *HEADER[::-1]], *(["late", *row[::-1]] for row in BOB)]
    key = [["clip", "truth"], ["c1", "anger"]]
    table = read_table(write_workbook(tmp_path, one=[HEADER, *ANN], key=key, two=reordered), required=HEADER)
    assert table[HEADER].to_numpy().tolist() == ANN + BOB
    assert table["note"].tolist() == ["", "", "late", "late"]
    assert table.index[[0, -1]].tolist() == ["2 of sheet 'one'", "4 of sheet 'two'"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([HEADER, *ANN], "'two' repeats most of an earlier sheet"),
        ([HEADER, *([*row[:3], "anger"] for row in ANN)], "'two' repeats most of an earlier sheet"),
        ([[*HEADER[:3], "answer"], *BOB], "'two' seems to continue 'one', but has no column 'response'"),
        (BOB, "'two' seems to continue 'one'"),
    ],
)
def test_ambiguous_sheet_is_refused(tmp_path, rows, message):
    with pytest.raises(TableError, match=message):
        read_table(write_workbook(tmp_path, one=[HEADER, *ANN], two=rows), required=HEADER)


def test_empty_styled_cells_do_not_count_as_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_CELLS", 40 * decoding.MAX_COLUMNS)
    workbook = openpyxl.load_workbook(path := write_workbook(tmp_path, one=[HEADER, *ANN * 50]))
    for row in range(1, 102):
        workbook["one"][f"XFD{row}"].fill = openpyxl.styles.PatternFill("solid", fgColor="FFFF00")
    workbook.save(path)
    assert read_table(path, required=HEADER).to_numpy().tolist() == ANN * 50


def test_widest_table_is_read(tmp_path):
    header = ",".join(f"c{index}" for index in range(decoding.MAX_COLUMNS))
    row = ",".join(["x"] * decoding.MAX_COLUMNS)
    table = read_table(write_file(tmp_path, "\n".join([header, row, row])), required=["c0"])
    assert table.shape == (2, decoding.MAX_COLUMNS)


@pytest.mark.parametrize(("name", "message"), [("a.xlsx", "not a readable"), ("a.xls", "Save it as .xlsx")])
def test_unreadable_workbook_is_refused(tmp_path, name, message):
    with pytest.raises(TableError, match=message):
        read_table(write_file(tmp_path, "clip\n", name))


def test_workbook_limit_applies_to_the_uncompressed_size(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_WORKBOOK_BYTES", 100_000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 200_000)
    with pytest.raises(TableError, match="the limit is"):
        read_table(tmp_path / "a.xlsx")


@given(st.lists(st.text("'=+-@ \t\r\n\",;1.ea\u00a0ü", max_size=6), min_size=1, max_size=30))
def test_text_round_trips_and_is_no_formula(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("csv") / "a.csv"
    write_csv(pd.DataFrame({"id": "x", "text": texts}), path)
    assert read_table(path, required=["id", "text"])["text"].tolist() == texts
    with path.open(encoding="utf-8", newline="") as file:
        for _, cell in csv.reader(file):
            if cell.lstrip().startswith(("=", "+", "-", "@")):
                float(cell)


def test_numbers_booleans_and_missing_values_are_not_escaped(tmp_path):
    frame = pd.DataFrame({"=a": ["-0.5", "-x"], "b": [-1.5, None], "c": [True, False], "d": [None, "007"]})
    write_csv(frame, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes() == b"'=a,b,c,d\n-0.5,-1.5,true,\n'-x,,false,007\n"
    assert frame["=a"].tolist() == ["-0.5", "-x"]
