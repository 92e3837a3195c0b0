"""METEOR's paraphrase table, cut down to what some texts could use.

Loading all five million pairs is most of METEOR's cost. A pair can only match where every word of
both its phrases occurs, so leaving the others out changes no score.
"""

import gzip
import io
import re
from collections.abc import Iterable
from pathlib import Path

from vidcap.files import digest, replacing
from vidcap.scoring.java import jar

_LETTERS = re.compile(rb"[a-z]+")


def paraphrases_for(texts: Iterable[str], folder: Path) -> Path:
    """The table for tokenised texts, made in `folder` unless one there covers them."""
    # Runs of letters stand for words, however METEOR splits them. It also joins `u.s.` into `us`.
    whole = " ".join({word for text in texts for word in text.lower().split()}).encode()
    known = {*_LETTERS.findall(whole), *_LETTERS.findall(whole.replace(b".", b""))}
    for listing in sorted(folder.glob("*.words")):
        if known.issubset(listing.read_bytes().split()) and listing.with_suffix(".gz").exists():
            return listing.with_suffix(".gz")
    path = folder / f"{digest(sorted(word.decode() for word in known))[:32]}.gz"
    with replacing(path) as temporary, gzip.open(temporary, "wb", compresslevel=1) as kept:
        kept.write(b"".join(_usable(known)))
    with replacing(path.with_suffix(".words")) as temporary:
        temporary.write_bytes(b" ".join(sorted(known)))
    return path


def _usable(known: set[bytes]) -> Iterable[bytes]:
    with io.BufferedReader(gzip.open(jar("meteor/data/paraphrase-en.gz")), 1 << 20) as table:
        previous, is_known = b"", False
        for probability, phrase, other in zip(table, table, table, strict=True):
            if phrase != previous:  # the table is sorted by its first phrases
                previous, is_known = phrase, known.issuperset(_LETTERS.findall(phrase))
            if is_known and known.issuperset(_LETTERS.findall(other)):
                yield probability + phrase + other
