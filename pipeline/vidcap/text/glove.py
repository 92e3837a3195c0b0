"""GloVe vectors (Pennington et al., 2014), from the text file or its zip."""

import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidcap.support.errors import VidcapError

GLOVE = "hf://stanfordnlp/glove/glove.6B.zip"


def read_glove(path: Path, words: Collection[str], size: int) -> dict[str, NDArray[np.float32]]:
    """The vectors of those `words` that the file has. Of duplicates, the first counts."""
    wanted = {word.encode(): word for word in words}
    vectors = {}
    checked = False
    for number, line in enumerate(_lines(path, size), 1):
        if checked and line.partition(b" ")[0] not in wanted:
            continue
        fields = line.split()  # bytes split on ASCII only: some tokens hold no-break spaces
        if len(fields) <= 2:  # an empty line, or word2vec's header
            continue
        if not checked and len(fields) != size + 1:
            raise VidcapError(
                f"{path}, line {number}: {len(fields) - 1} numbers, but embedding_size is {size}"
            )
        checked = True
        if len(fields) == size + 1 and fields[0] in wanted:
            try:
                vectors[wanted.pop(fields[0])] = np.array(fields[1:], dtype=np.float32)
            except ValueError:
                raise VidcapError(f"{path}, line {number}: expected a word and numbers") from None
    if not vectors:
        raise VidcapError(f"{path} has none of the captions' words. Try embeddings: learned")
    return vectors


def _lines(path: Path, size: int) -> Iterator[bytes]:
    if not zipfile.is_zipfile(path):
        with path.open("rb") as file:
            yield from file
        return
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        fitting = [name for name in names if f"{size}d" in name or len(names) == 1]
        if not fitting:
            raise VidcapError(
                f"{path} holds no vectors of embedding_size {size}: {', '.join(names)}"
            )
        with archive.open(fitting[0]) as member:
            yield from member
