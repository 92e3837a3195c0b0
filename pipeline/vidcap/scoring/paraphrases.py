"""METEOR's paraphrase table, cut down to what some texts could use.

Loading all five million pairs is most of METEOR's cost. A pair can only match where every word of
both its phrases occurs, so leaving the others out changes no score.
"""

import gzip
from collections.abc import Iterable, Iterator
from itertools import compress
from pathlib import Path

from vidcap.scoring.java import jar
from vidcap.support.files import digest, replacing

_ONLY_LETTERS = bytes(byte if bytes([byte]).islower() else ord(" ") for byte in range(256))


def paraphrases_for(texts: Iterable[str], folder: Path) -> Path:
    """The table for tokenised texts, made in `folder` unless one there covers them."""
    # Runs of letters stand for words, however METEOR splits them. It also joins `u.s.` into `us`.
    whole = " ".join({word for text in texts for word in text.lower().split()}).encode()
    known = {*_words(whole), *_words(whole.replace(b".", b""))}
    for listing in sorted(folder.glob("*.words")):
        if known.issubset(listing.read_bytes().split()) and listing.with_suffix(".gz").exists():
            return listing.with_suffix(".gz")
    path = folder / f"{digest(sorted(word.decode() for word in known))[:32]}.gz"
    with replacing(path) as temporary, gzip.open(temporary, "wb", compresslevel=1) as kept:
        kept.write(b"".join(_usable(known)))
    with replacing(path.with_suffix(".words")) as temporary:
        temporary.write_bytes(b" ".join(sorted(known)))
    return path


def _usable(known: set[bytes]) -> Iterator[bytes]:
    """The table has three lines for each pair: a probability and the two phrases."""
    left: list[bytes] = []
    with gzip.open(jar("meteor/data/paraphrase-en.gz")) as table:
        while block := table.read(1 << 20) + table.readline():
            lines = left + block.split(b"\n")[:-1]
            whole = len(lines) - len(lines) % 3
            firsts, left = lines[1:whole:3], lines[whole:]
            usable = {phrase for phrase in set(firsts) if known.issuperset(_words(phrase))}
            for at in compress(range(0, whole, 3), map(usable.__contains__, firsts)):
                if known.issuperset(_words(lines[at + 2])):
                    yield b"\n".join(lines[at : at + 3]) + b"\n"


def _words(text: bytes) -> list[bytes]:
    return text.translate(_ONLY_LETTERS).split()
