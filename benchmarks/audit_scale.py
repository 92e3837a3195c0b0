"""`python -m benchmarks.audit_scale FOLDER`: search and audit over 100,000 made-up clips.

Each has four random vectors under SigLIP 2's recipe, and a caption whose embedding is cached.
"""

import argparse
import os
import subprocess
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path

import numpy as np

from benchmarks.audit import FEATURE, PARAMS
from benchmarks.common import environment
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature
from vidcap.extraction.caption_embeddings import TextEncoder, Vectors
from vidcap.inspection.search import query_encoder
from vidcap.inspection.vectors import normalise
from vidcap.planning import layout
from vidcap.reading.names import SPLITS
from vidcap.store.entry import encode_untimed_entry, read_digest
from vidcap.store.writer import Item, finish_store, only_writer, write_entries
from vidcap.support.errors import VidcapError, exit_on_error
from vidcap.support.files import digest, write_json
from vidcap.workspace.creating import create_workspace

_SHAPE = (4, 768)
_GROUP = 250  # clips that are made at a time. The last is a copy of the first
_STORE = layout.FEATURES / "frames"


def main(folder: Path, clips: int) -> None:
    os.environ.pop("VIDCAP_CACHE", None)  # made-up embeddings must not reach a shared cache
    create_workspace(folder, "demo")
    with chdir(folder):
        write_json(layout.PARAMS, PARAMS)
        with ProcessPoolExecutor(1) as apart:  # a command's peak memory starts at its parent's
            apart.submit(_write_workspace, clips).result()
        search = ("store", "search", str(_STORE))
        _measure("first search", *search, "--like", "0")
        _measure("repeated search by example", *search, "--like", "1")
        _measure("first search by text", *search, "a dog")
        _measure("repeated search by text", *search, "a dog")
        _measure("audit", "audit")


def _write_workspace(count: int) -> None:
    """What `dvc repro extract` would leave."""
    backbone = resolve(Feature.model_validate(FEATURE))
    encoder, ids = TextEncoder(backbone), [*map(str, range(count))]
    for start in range(0, count, _GROUP):
        group = ids[start : start + _GROUP]
        texts = normalise(np.array([_frames(id)[0] for id in group])).astype(np.float16)
        keys = (bytes.fromhex(digest(f"clip {id}")) for id in group)
        encoder._keep(dict(zip(keys, texts, strict=True)))

    def item_of(id: str) -> Item:
        content = encode_untimed_entry(_frames(id).astype(np.float16), "float32")
        entry_digest = read_digest(content)
        assert entry_digest is not None
        return Item.new(id, content, entry_digest, video=digest(id))

    with only_writer(_STORE):
        entries = write_entries(_STORE, ids, item_of, "writing")
        finish_store(_STORE, backbone.recipe, entries, {})
    for place, split in enumerate(SPLITS):
        ids = [id for id in entries if max(int(id) % 10 - 7, 0) == place]
        write_json(layout.captions_file(split), {id: [f"clip {id}"] for id in ids})
    write_json(layout.VIDEO_HASHES, {id: entry.video for id, entry in entries.items()})
    write_json(layout.VIDEO_FILES, {id: f"absent/{id}.mp4" for id in entries})
    write_json(layout.OTHER_TESTS, {})
    # With the query's embedding in place, the search loads no text model.
    query_encoder(backbone)._keep({bytes.fromhex(digest("a dog")): texts[0]})


def _frames(id: str) -> Vectors:
    is_copy = int(id) % _GROUP == _GROUP - 1
    seed = int(id) - (_GROUP - 1) * is_copy
    return np.random.default_rng(seed).random(_SHAPE, np.float32) - np.float32(0.5)


def _measure(work: str, *arguments: str) -> None:
    process = subprocess.Popen(["vidcap", *arguments], env=environment())
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise VidcapError(f"the {work} failed")
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{work}: {seconds:.1f} processor seconds, {usage.ru_maxrss / 1e3:,.0f} MB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clips", type=int, default=100_000)
    with exit_on_error():
        main(**vars(parser.parse_args()))
