"""pycocoevalcap's tokenisation, without its wrapper's faults."""

import subprocess
from collections.abc import Sequence

from pycocoevalcap.tokenizer.ptbtokenizer import PUNCTUATIONS, STANFORD_CORENLP_3_4_1_JAR

from vidcap.scoring.java import jar, java
from vidcap.scoring.treebank import treebank_tokens
from vidcap.support.errors import VidcapError

_DROPPED = frozenset(PUNCTUATIONS)


def ptb_tokenize(captions: Sequence[str], with_jars: bool = False) -> list[str]:
    # Any kind of line break inside a caption would move every later one to another video.
    lines = [" ".join(caption.splitlines()) for caption in captions]
    tokenized = _jars_tokens(lines) if with_jars else treebank_tokens(lines)
    return [" ".join(word for word in words if word not in _DROPPED) for words in tokenized]


def _jars_tokens(captions: Sequence[str]) -> list[list[str]]:
    lines = "".join(f"{caption}\n" for caption in captions)
    command = [
        *java(),
        *("-cp", jar(f"tokenizer/{STANFORD_CORENLP_3_4_1_JAR}")),
        *("edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"),
    ]
    done = subprocess.run(command, input=lines.encode(errors="replace"), capture_output=True)
    tokenized = done.stdout.decode().split("\n")[:-1]
    if done.returncode or len(tokenized) != len(captions):
        raise VidcapError(f"Java's tokenizer failed: {done.stderr.decode(errors='replace')[-400:]}")
    return [line.rstrip().split(" ") for line in tokenized]
