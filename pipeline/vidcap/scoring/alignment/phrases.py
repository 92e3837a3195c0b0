"""METEOR's five million paraphrases, indexed once for each user by 64-bit hashes of the phrases."""

import gzip
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidcap.scoring.java import jar
from vidcap.support.compiling import compiled
from vidcap.support.files import replacing
from vidcap.support.progress import note

Hashes = NDArray[np.uint64]

LONGEST_PHRASE = 7  # words

_SUM_OF_INDEX = 0xF1F5AE44589B78E8  # by which a damaged file is known
_SPACE, _NEW_LINE = b" \n"
_FNV_START, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
NEXT_WORD = np.uint64(0x9E3779B97F4A7C15)


def line_hashes(lines: bytes) -> Hashes:
    """Each line's hash is the sum of its words' hashes, times powers of `NEXT_WORD`."""
    return _line_hashes(np.frombuffer(lines, np.uint8), np.empty(lines.count(b"\n"), np.uint64))


@compiled
def _line_hashes(text: NDArray[np.uint8], hashes: Hashes) -> Hashes:
    line, phrase, word = 0, np.uint64(0), _FNV_START
    for byte in text:
        if byte in (_SPACE, _NEW_LINE):
            phrase, word = phrase * NEXT_WORD + (word ^ word >> np.uint64(29)), _FNV_START
        else:
            word = (word ^ np.uint64(byte)) * _FNV_PRIME
        if byte == _NEW_LINE:
            hashes[line] = phrase
            line, phrase = line + 1, np.uint64(0)
    return hashes


def index_file() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vidcap"
    return folder / "meteor-1.5-paraphrases-1.npy"


@cache
def paraphrase_index() -> Hashes:
    """(2, pairs): phrases in sorted order, over their paraphrases in the table's order."""
    path = index_file()
    with suppress(OSError, ValueError, EOFError):
        saved: Hashes = np.load(path, mmap_mode="r")
        if int(saved.sum()) == _SUM_OF_INDEX:
            return saved
    note(f"indexing METEOR's paraphrases in {path.parent}, which is done once")
    blocks = []
    with gzip.open(jar("meteor/data/paraphrase-en.gz")) as table:
        while block := table.read(1 << 22) + table.readline():
            blocks.append(line_hashes(block))
    pairs = np.concatenate(blocks).reshape(-1, 3)[:, 1:]  # the first line is a probability
    index = np.ascontiguousarray(pairs[np.argsort(pairs[:, 0], kind="stable")].T)
    with suppress(OSError), replacing(path) as temporary, temporary.open("wb") as file:
        np.save(file, index)
    return index
