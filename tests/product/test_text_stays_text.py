"""Awkward captions and names, read back from each output by another program's parser."""

import csv
import io
import re
from pathlib import Path

import pytest
from pylatexenc.latex2text import LatexNodes2Text, MacroTextSpec, get_default_latex_context_db

from support.lab import FLOW, Lab, run
from vidcap.captioning.subtitles import to_subtitles
from vidcap.report.tables import Table, to_latex
from vidcap.scoring.dense import Event
from vidcap.support.csv_text import to_csv

TEXTS = ["=SUM(A1)", "50% & $x_1$", "00:00:01,000 --> 00:00:02,000", "<b>a</b> &amp;", r"{\i1}~#"]


def test_csv():
    (cells,) = csv.reader(io.StringIO(to_csv([TEXTS])))
    assert cells == [f"'{TEXTS[0]}", *TEXTS[1:]]


@pytest.mark.parametrize("text", TEXTS)
def test_latex(text):
    context = get_default_latex_context_db()
    known = {"textless": "<", "textgreater": ">", "textasciitilde": "~"}
    context.add_context_category("more", [MacroTextSpec(*m) for m in known.items()], prepend=True)
    row = re.search(r"\\midrule\n(.*) \\\\", to_latex(Table("t", ["h"], [[text]])))[1]
    assert LatexNodes2Text(context).latex_to_text(row, tolerant_parsing=False) == text


@pytest.mark.parametrize("kind", ["srt", "vtt"])
def test_subtitles(kind, needs_ffmpeg):
    texts = TEXTS if kind == "srt" else TEXTS[:-1]  # ffmpeg adds escapes of its own to the last
    cues = [Event(n, n + 1, text) for n, text in enumerate(texts)]
    Path(f"a.{kind}").write_text(to_subtitles(cues, kind))
    shown = run(".", "ffmpeg", "-v", "error", "-i", f"a.{kind}", "-f", "ass", "-").out
    lines = [line.split(",", 9)[9] for line in shown.splitlines() if line.startswith("Dialogue")]
    assert [line.replace("\N{WORD JOINER}", "") for line in lines] == texts


def test_names_like_numbers_and_awkward_captions_go_through_dvc(tmp_path):
    lab = Lab.create(tmp_path / "lab", 5)
    lab.edit_captions("it slides", "<b>it</b> 50% &")
    lab.set("features", {"2024": FLOW})
    lab.set("experiments", {"007": {"model": "nearest", "streams": [2024]}})
    lab.run("dvc", "repro")
    assert "| 007 " in (lab.folder / "reports/results.md").read_text()
    assert "<b>it" not in (lab.folder / "reports/index.html").read_text()
