"""`python -m benchmarks.default_captioner FOLDER`: candidates for `vidcap caption`'s defaults.

They caption validation clips of MSR-VTT-800, with the tower in int8. FOLDER keeps the captions to
be read, and a second run goes on from them. Differences are paired, against the first candidate.
"""

import argparse
import re
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.common import read_msrvtt_800, real_data
from vidcap.captioning.captioner import PretrainedCaptioner
from vidcap.evaluation.sentence_encoder import ENGLISH, SentenceEncoder
from vidcap.scoring.intervals import estimates
from vidcap.scoring.metrics import CAPTION_METRICS, MEANING_METRICS
from vidcap.scoring.scorer import Scorer
from vidcap.support.files import digest, read_json, write_json
from vidcap.systems.clip import Clip

METRICS = {**MEANING_METRICS, "CIDEr": CAPTION_METRICS["CIDEr"]}
DESCRIBE = "Describe this video in one short sentence."
HAPPENING = "What is happening in this video? Answer in one short sentence."
ACTION = "Write a short caption that says who is doing what."
CANDIDATES = [  # size, frames, prompt
    ("256M", 4, DESCRIBE),
    ("256M", 2, DESCRIBE),
    ("256M", 2, HAPPENING),
    ("256M", 2, ACTION),
    ("500M", 2, DESCRIBE),
    ("500M", 2, HAPPENING),
    ("500M", 4, HAPPENING),
]
LONG_PROMPTS = [
    "Describe this video in detail.",
    "Describe in detail what can be seen.",
    "Describe in a few sentences what can be seen.",
]
_LONG_CLIPS = 12
_CHANGE = re.compile(r"transition|shifts|cuts? to|switches|scene changes|next scene|progresses")


def captioner(size: str, frames: int, **settings: Any) -> PretrainedCaptioner:
    checkpoint = f"HuggingFaceTB/SmolVLM2-{size}-Video-Instruct"
    return PretrainedCaptioner(checkpoint=checkpoint, frames=frames, precision="int8", **settings)


@cache
def with_tokens(size: str, frames: int, ids: tuple[str, ...]) -> tuple[list[Clip], float]:
    """The clips, and the tower's processor seconds. Prompts share them."""
    paths = [real_data() / f"msrvtt_800/videos/{id}.mp4" for id in ids]
    tower = captioner(size, frames)
    tower.clip(paths[0])  # loading and calibration are not timed
    start = time.process_time()
    return [tower.clip(path) for path in paths], time.process_time() - start


def captioned(folder: Path, ids: Sequence[str], size: str, frames: int, **settings: Any) -> Any:
    path = folder / f"{size}-{frames}-{digest([ids, settings])[:8]}.json"
    if not path.exists():
        clips, seconds = with_tokens(size, frames, tuple(ids))
        system, start = captioner(size, frames, **settings).system, time.process_time()
        step = system.batch_size
        batches = (clips[at : at + step] for at in range(0, len(ids), step))
        ranked: list[Any] = [beam for batch in batches for beam in system.rank(batch)]
        captions = {id: beam[0].text for id, beam in zip(ids, ranked, strict=True)}
        seconds += time.process_time() - start
        write_json(path, {"settings": settings, "seconds": seconds, "captions": captions})
    return read_json(path)


def main(folder: Path, clips: int) -> None:
    references = {c.id: c.captions for c in read_msrvtt_800(real_data()).split("val")[:clips]}
    ids, first = list(references), None
    scorer = Scorer(references, METRICS, sentence_model=SentenceEncoder(ENGLISH))
    for size, frames, prompt in CANDIDATES:
        run = captioned(folder, ids, size, frames, prompt=prompt)
        (scored,) = scorer.score([run["captions"]])
        first = first or scored
        scores = estimates([scored.statistics], metrics=METRICS)
        gaps = estimates([scored.statistics], [first.statistics], metrics=METRICS)
        cells = [f"{key} {100 * scores[key].value:.1f}, {gaps[key].as_difference}" for key in gaps]
        print(size, frames, prompt, *cells, f"{run['seconds'] / len(ids):.1f} s", sep=" | ")
    for prompt in LONG_PROMPTS:  # one frame shows no change, so each that is told is invented
        long = {"prompt": prompt, "one_sentence": False, "max_words": 200}
        answers = captioned(folder, ids[:_LONG_CLIPS], "500M", 1, **long)["captions"].values()
        changes = sum(bool(_CHANGE.search(answer)) for answer in answers)
        unfinished = sum(not answer.endswith((".", '."')) for answer in answers)
        print(
            f"{prompt} | of {len(answers)}, {changes} tell of a change and {unfinished} break off"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clips", type=int, default=100)
    main(**vars(parser.parse_args()))
