"""`python -m benchmarks.audit FOLDER [--seed N]`: search and audit on MSR-VTT-800, with SigLIP 2.

It plants faults in a copy of the data set, and counts those that the audit lists first. The
audit's thresholds were chosen with seed 1. It needs ffmpeg.
"""

import argparse
import csv
import json
import random
import subprocess
from collections import Counter
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import av

from benchmarks.common import read_msrvtt_800, real_data, run_measured
from vidcap.extraction.caption_embeddings import TextEncoder
from vidcap.inspection.caption_fit import fits, joined, poor_fits
from vidcap.inspection.findings import TABLE
from vidcap.inspection.text_backbone import image_text_backbone
from vidcap.inspection.vectors import StoreVectors, store_vectors
from vidcap.planning.layout import FEATURES
from vidcap.reading.clips import Clip
from vidcap.reading.names import SPLITS
from vidcap.support.csv_text import to_csv
from vidcap.support.errors import exit_on_error
from vidcap.support.files import write_text
from vidcap.workspace.creating import create_workspace

FEATURE = {"backbone": "hf:google/siglip2-base-patch16-224", "frames": 4}
PARAMS = {
    "dataset": {"format": "table", "root": "data/own"},
    "features": {"frames": FEATURE},
    "experiments": {"nearest": {"model": "nearest", "streams": ["frames"]}},
}
_PLANTED, _FIRST, _OTHER_SWAPS = 20, 40, 100
_EDITS = ("reencoded", "rescaled", "trimmed")


def main(folder: Path, seed: int) -> None:
    clips = list(read_msrvtt_800(real_data()).clips)
    create_workspace(folder, "demo")
    write_text(folder / "params.yaml", json.dumps(PARAMS))
    copies, swapped = plant(clips, folder / "data/own", random.Random(seed))
    run_measured("dvc", "repro", "extract", folder=folder)
    run_measured("vidcap", "audit", "--top", 10, folder=folder)
    with chdir(folder):
        vectors = store_vectors(FEATURES / "frames")
        encoder = TextEncoder(image_text_backbone(vectors.recipe))
        print_recall([clip for clip in clips if clip.split == "test"], vectors, encoder)
        print_other_swaps(clips, vectors, encoder)
        with TABLE.open(encoding="utf-8", newline="") as file:
            findings = list(csv.DictReader(file))
    pairs = [{row["clip"], row["other_clip"]} for row in findings if row["kind"] == "duplicate"]
    missed = [copy for copy, original in copies.items() if {copy, original} not in pairs[:_FIRST]]
    print(f"copies: {_PLANTED - len(missed)} in the first {_FIRST} of {len(pairs)}; not {missed}")
    misfits = [row["clip"] for row in findings if row["kind"] == "caption"]
    found = len(set(swapped) & set(misfits[:_FIRST]))
    print(f"swapped captions: {found} in the first {_FIRST} of {len(misfits)}")
    print(f"blank or frozen: {len(findings) - len(pairs) - len(misfits)}")


def plant(clips: list[Clip], root: Path, chance: random.Random) -> tuple[dict[str, str], list[str]]:
    """Return each copy's original, and the clips whose captions are another's."""
    root.mkdir(parents=True)
    for clip in clips:
        (root / f"{clip.id}.mp4").symlink_to(real_data() / f"msrvtt_800/videos/{clip.id}.mp4")
    by_id = {clip.id: clip for clip in clips}
    chosen = chance.sample(clips, 2 * _PLANTED)
    originals, swapped, copies = chosen[:_PLANTED], chosen[_PLANTED:], {}
    for number, clip in enumerate(originals):
        edit = _EDITS[number % len(_EDITS)]
        copy = replace(clip, id=f"{clip.id}_{edit}", split=chance.choice(SPLITS))
        _write_copy(root / f"{clip.id}.mp4", root / f"{copy.id}.mp4", edit, chance)
        by_id[copy.id], copies[copy.id] = copy, clip.id
    for clip, other in zip(swapped, reversed(swapped), strict=True):
        by_id[clip.id] = replace(clip, captions=other.captions)
    rows = [(clip.id, text, clip.split) for clip in by_id.values() for text in clip.captions]
    write_text(root / "captions.csv", to_csv([("video", "caption", "split"), *rows]))
    return copies, [clip.id for clip in swapped]


def _write_copy(source: Path, target: Path, edit: str, chance: random.Random) -> None:
    with av.open(str(source)) as file:
        duration = (file.duration or 0) / av.time_base
    cut = chance.uniform(0.1, 0.3) * duration
    start = chance.uniform(0, cut)
    options = {
        "reencoded": "-crf 35",
        "rescaled": "-vf scale=-2:144",
        "trimmed": f"-ss {start:.2f} -t {duration - cut:.2f}",
    }
    encoding = f"{options[edit]} -c:v libx264 -preset veryfast -threads 1".split()
    subprocess.run(["ffmpeg", "-v", "error", "-i", source, *encoding, target], check=True)


def print_recall(test_clips: list[Clip], vectors: StoreVectors, encoder: TextEncoder) -> None:
    """Each test clip's first caption is a query, among the test clips."""
    places = [vectors.places[clip.id] for clip in test_clips]
    ranks = []
    for own, query in enumerate(encoder.embed([clip.captions[0] for clip in test_clips])):
        scores = vectors.similarities(query)[places]
        ranks.append((scores >= scores[own]).sum())
    for top in (1, 10):
        print(f"recall at {top}: {sum(rank <= top for rank in ranks) / len(ranks):.1%}")


def print_other_swaps(clips: list[Clip], vectors: StoreVectors, encoder: TextEncoder) -> None:
    """One planting's count depends on how alike its swapped clips happen to be."""
    texts = encoder.embed([joined(clip.captions) for clip in clips])
    means, chance, counts = vectors.means([clip.id for clip in clips]), random.Random(0), []
    for _ in range(_OTHER_SWAPS):
        swapped, given = chance.sample(range(len(clips)), _PLANTED), texts.copy()
        given[swapped] = texts[swapped[::-1]]
        counts.append(len(set(swapped) & set(poor_fits(fits(given, means))[:_FIRST])))
    print(f"swapped captions found in {_OTHER_SWAPS} other plantings: {Counter(counts)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=2)
    with exit_on_error():
        main(**vars(parser.parse_args()))
