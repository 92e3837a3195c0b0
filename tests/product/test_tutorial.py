"""docs/tutorial.md, followed from top to bottom as a reader would.

A `sh` block is run. A `yaml` block is saved under the name in its first line. A `text` block holds
lines that the commands before it print, in that order, where `...` stands for any text.
"""

import json
import re
import shlex
import subprocess
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from support.lab import environment, kill_tree, run, wait_for

PAGE = Path(__file__).parents[2] / "docs/tutorial.md"
TEXT = PAGE.read_text("utf-8")
BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```$", TEXT, re.MULTILINE | re.DOTALL)


@dataclass
class Reader:
    folder: Path
    servers: ExitStack
    printed: list[tuple[str, str]] = field(default_factory=list)  # each `sh` block and its output
    promises: list[tuple[str, str]] = field(default_factory=list)  # as shown, and as printed
    tensorboard: str = ""  # its address

    def follow(self, language, block):
        assert language in ("sh", "yaml", "text"), f"this block would go untested:\n{block}"
        if language == "yaml":
            (self.folder / block.splitlines()[0].removeprefix("# ")).write_text(block)
        elif language == "text":
            self.promises.append((block, self.printed[-1][1]))
        else:
            self.printed.append((block, "".join(map(self.type, block.splitlines()))))

    def type(self, command):
        program, *arguments = shlex.split(command, comments=True)
        if program == "cd":
            self.folder /= arguments[0]
        elif program == "tensorboard":
            self.start_tensorboard(arguments)
        else:
            # A terminal shows both streams, in the order in which they were written.
            return run(self.folder, "sh", "-c", f"exec 2>&1; {command}").out
        return ""

    def start_tensorboard(self, arguments):
        log = self.folder.parent / "tensorboard.log"
        with log.open("w") as file:
            server = subprocess.Popen(
                ["tensorboard", *arguments, "--host", "127.0.0.1", "--port", "0"],
                cwd=self.folder,
                env=environment(),
                stderr=file,
            )
        self.servers.callback(kill_tree, server)
        self.tensorboard = wait_for(lambda: re.search(r"http://127.0.0.1:\d+/", log.read_text()))[0]

    def ask_tensorboard(self, route, **query):
        address = f"{self.tensorboard}data/{route}?{urlencode(query)}"
        with suppress(HTTPError), build_opener(ProxyHandler({})).open(address) as answer:
            return json.load(answer)
        return []


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    with ExitStack() as servers:
        reader = Reader(tmp_path_factory.mktemp("tutorial"), servers)
        for language, block in BLOCKS:
            reader.follow(language, block)
        yield reader


def pattern(line):
    """A table's figures vary with the processor, and its padding with them."""
    if not line.startswith("|"):
        return ".*".join(map(re.escape, " ".join(line.split()).split("...")))
    cells = (cell.strip() for cell in line.split("|"))
    return r"\|".join(
        f" ?{re.escape(cell)} ?" if re.search("[a-zA-Z]|^$", cell) else "[^|]+" for cell in cells
    )


def column(markdown, title):
    """The cells of `nearest` and of `ma_lstm` in the first table with this column."""
    rows = [[cell.strip() for cell in line.split("|")] for line in markdown.splitlines()]
    header = next(at for at, row in enumerate(rows) if title in row[1:])
    return [row[rows[header].index(title)] for row in rows[header + 2 : header + 4]]


def test_the_commands_print_what_the_page_shows(reader):
    assert reader.promises
    for shown, printed in reader.promises:
        printed = printed.replace("(a, b)", "(a)")  # whether it ends still improving varies too
        lines = (" ".join(line.split()) for line in printed.splitlines())
        for wanted in filter(None, shown.splitlines()):
            is_found = any(re.fullmatch(pattern(wanted), line) for line in lines)
            assert is_found, f"{wanted!r} is not in its place in:\n{printed}"


def test_the_scores_bear_out_the_page(reader):
    table = (reader.folder / "reports/results.md").read_text("utf-8")
    nearest, ma_lstm = scores = [float(cell) for cell in column(table, "CIDEr-D")]
    assert scores == pytest.approx([float(cell) for cell in column(TEXT, "CIDEr-D")], rel=0.25)
    assert ma_lstm > nearest
    for score, shuffled in zip(scores, column(table, "Shuffled"), strict=True):
        assert float(shuffled) < score / 2


def test_a_tensorboard_opened_before_the_run_shows_its_curves(reader):
    (name,) = wait_for(lambda: reader.ask_tensorboard("runs"))
    assert name.startswith("ma_lstm/")

    def curve(tag):
        assert f"`{tag}`" in TEXT
        points = reader.ask_tensorboard("plugin/scalars/scalars", run=name, tag=tag)
        return len(points) == 12 and [value for _, _, value in points]

    loss = wait_for(lambda: curve("train/loss"))
    score = wait_for(lambda: curve("validation/CIDEr-D"))
    assert loss[-1] < loss[0] and score[-1] > score[0]


def test_the_files_that_the_page_names_are_there(reader):
    names = re.findall(r"`([\w/]+\.(?:html|tex|mp4|yaml))`", TEXT)
    assert "why.html" in names
    assert [name for name in names if not (reader.folder / name).is_file()] == []


def test_the_new_files_caption_has_its_shape_and_direction(reader):
    (output,) = (output for block, output in reader.printed if "vidcap caption" in block)
    assert re.search(r"\bcross\b.* left\b", output)
