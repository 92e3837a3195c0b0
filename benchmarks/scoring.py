"""Scoring on MSR-VTT, against pycocoevalcap's own wrappers."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider as TheirCider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from benchmarks.common import Row, real_data, run_measured, seconds
from vidcap.datasets import read_dataset
from vidcap.reading.ids import under_reference_ids
from vidcap.reading.predictions import read_predictions
from vidcap.scoring.metrics import corpus_scores
from vidcap.scoring.scorer import Scored, Scorer
from vidcap.text.cider import Cider
from vidcap.text.tokens import tokenize

_TIMED = 1  # of the ten systems, for the baseline, which takes as long for each


def rows(times: int) -> Iterator[Row]:
    dataset = read_dataset("msrvtt", real_data() / "msrvtt")
    truth = {clip.id: clip.captions for clip in dataset.split("test")}
    paths = sorted(real_data().glob("system_outputs/msrvtt_*.json"))
    systems = [under_reference_ids(read_predictions(path), truth) for path in paths]
    # The other seven each say one of the references, so they share few captions.
    systems += [
        {id: captions[place] for id, captions in truth.items()}
        for place in range(10 - len(systems))
    ]
    theirs: list[list[float]] = []
    slow = seconds(lambda: theirs.extend(_pycocoevalcap(truth, s) for s in systems[2 : 2 + _TIMED]))
    each = f"{slow / _TIMED:.0f} s each, timed on {_TIMED}"

    command = ["vidcap", "score", paths[2], real_data() / "msrvtt/test_videodatainfo.json"]
    Scorer({"a": ["a dog"]}).score([{"a": "a cat"}])  # it compiles and indexes, once for a user
    one, _ = run_measured(*command)
    yield Row("One system, the whole command", each, f"{one:.1f} s", f"{slow / _TIMED / one:.1f}x")

    scored: list[Scored] = []
    fast = seconds(lambda: scored.extend(Scorer(truth).score(systems)))
    ours = [[*corpus_scores(system.statistics).values()] for system in scored]
    gap = np.abs(np.subtract(ours[2 : 2 + _TIMED], theirs)).max()
    ratio = f"{10 * slow / _TIMED / fast:.1f}x; scores within {gap:.0e}"
    yield Row("Ten systems on the test split", each, f"{fast:.0f} s for all", ratio)

    references = [[tokenize(text) for text in clip.captions] for clip in dataset.split("val")]
    said, cider = [captions[0][1:] for captions in references], Cider(references)
    joined = [
        dict(enumerate([" ".join(s) for s in captions] for captions in side))
        for side in (references, [[s] for s in said])
    ]
    slow = min(seconds(lambda: TheirCider().compute_score(*joined)) for _ in range(3))
    fast = min(seconds(lambda: cider.score(said)) for _ in range(3))
    gap = np.abs(cider.score(said) - TheirCider().compute_score(*joined)[1]).max()
    yield Row(
        "Validation CIDEr-D",
        f"{1e3 * slow:.0f} ms",
        f"{1e3 * fast:.0f} ms",
        f"{slow / fast:.0f}x; within {gap:.0e}",
    )


def _pycocoevalcap(truth: Mapping[str, Sequence[str]], system: Mapping[str, str]) -> list[float]:
    references = PTBTokenizer().tokenize({id: [{"caption": c} for c in truth[id]] for id in truth})
    captions = PTBTokenizer().tokenize({id: [{"caption": system[id]}] for id in truth})
    with redirect_stdout(sys.stderr):
        scorers = (Bleu(4), Meteor(), Rouge(), TheirCider())
        bleu, *others = (scorer.compute_score(references, captions)[0] for scorer in scorers)
    return [*bleu, *others]
