"""CPU time of the export's workbook writer, against the write-only modes of openpyxl and XlsxWriter.

python -m benchmarks.export [--listeners N]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import xlsxwriter

from analysis import simulate
from benchmarks.measuring import measure_seconds
from listening_app.workflows.export.codebook import JUDGEMENTS
from listening_app.workflows.export.workbook import write_workbook


def write_with_earbench(frame, path):
    write_workbook({"judgements": (frame, JUDGEMENTS)}, path)


def write_with_openpyxl(frame, path):
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        sheet.append(row)
    workbook.save(path)


def write_with_xlsxwriter(frame, path):
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(path, options) as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate([list(frame), *frame.to_numpy().tolist()]):
            sheet.write_row(index, 0, row)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listeners", type=int, default=1_000)
    frame = simulate(parser.parse_args().listeners, systems=0)
    rng = np.random.default_rng(0)
    frame = frame.assign(position=rng.integers(1, 71, len(frame)), rt_ms=rng.integers(3_000, size=len(frame)))
    print(f"{len(frame):,} rows, {frame.shape[1]} columns")
    seconds = {}
    with tempfile.TemporaryDirectory() as directory:
        for write in (write_with_earbench, write_with_xlsxwriter, write_with_openpyxl):
            seconds[write] = measure_seconds(lambda write=write: write(frame, Path(directory) / "a.xlsx"))
            ratio = seconds[write] / seconds[write_with_earbench]
            print(f"{write.__name__.removeprefix('write_with_'):<12}{seconds[write]:7.2f} s{ratio:6.1f}×")


if __name__ == "__main__":
    main()
