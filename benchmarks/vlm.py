"""`vidcap caption` against the loop from the video-language model's card, as whole commands.

`python -m benchmarks.vlm FOLDER` adds a row for a tuned model's folder, which it decodes greedily.
"""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import astuple
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.common import Row, read_msrvtt_800, real_data, run_measured
from vidcap.backbones.pretrained import folder_of, tower_feature
from vidcap.backbones.resolve import resolve
from vidcap.catalog.settings import PromptSettings
from vidcap.running.int8.runner import graph_of
from vidcap.scoring.intervals import estimates
from vidcap.scoring.scorer import Scorer
from vidcap.support.devices import number_type
from vidcap.systems.pretrained import DEFAULT_CAPTIONER

_GREEDY = ("--beam", 1, "--consensus", 0, "--no-retrieved-consensus")
_CARD_LOOP = Path(__file__).with_name("card_loop.py")


def rows(times: int, tuned: Path | None = None) -> Iterator[Row]:
    """On validation clips of MSR-VTT-800. The loop is scored on its answer's first sentence."""
    settings, real = PromptSettings(**DEFAULT_CAPTIONER), real_data()
    dataset = read_msrvtt_800(real)
    references = {clip.id: clip.captions for clip in dataset.split("val")[: 16 * times]}
    files = [real / f"msrvtt_800/videos/{id}.mp4" for id in references]
    # The download and int8's calibration are done once, and are not timed.
    graph_of(resolve(tower_feature(settings.checkpoint, settings.frames, "int8")))
    asked = folder_of(settings.checkpoint), settings.prompt, settings.frames
    peer, _ = run_measured(sys.executable, _CARD_LOOP, *asked, "peer.json", *files)
    answers = json.loads(Path("peer.json").read_text())
    theirs = {id: re.split(r"(?<=\w{3}[.!?])\s|\n", text)[0] for id, text in answers.items()}

    def described(seconds: float, captions: dict[str, str]) -> str:
        (scored,) = Scorer(references).score([captions])
        cider = estimates([scored.statistics])["CIDEr"]
        interval = f"[{100 * cider.low:.1f}, {100 * cider.high:.1f}]"
        return f"{seconds:.0f} s, CIDEr-D {100 * cider.value:.1f} {interval}"

    ways: dict[str, list[object]] = {
        "float32": ["--precision", "fp32"],
        "int8": ["--precision", "int8"],
    }
    if number_type(torch.device("cpu"), "auto") == torch.bfloat16:
        ways["bfloat16"] = []
    if tuned:
        ways["tuned"] = ["--model", tuned, *_GREEDY]
    for name, options in ways.items():
        ours, _ = run_measured("vidcap", "caption", *files, *options, "--out", f"{name}.jsonl")
        records = map(json.loads, Path(f"{name}.jsonl").read_text().splitlines())
        captions = {Path(record["file_name"]).stem: record["caption"] for record in records}
        same = sum(captions[id] == theirs[id] for id in references)
        yield Row(
            f"Captioning {len(files)} clips, {name}",
            described(peer, theirs),
            described(ours, captions),
            f"{peer / ours:.2f}x; {same} captions are the loop's",
        )


if __name__ == "__main__":
    model_folder = Path(sys.argv[1]).absolute()
    with TemporaryDirectory() as folder, chdir(folder):
        for row in rows(1, model_folder):
            print(" | ".join(astuple(row)), flush=True)
