"""The `prepare` stage: check everything, list the data, and write each stage's plan."""

import os
from pathlib import Path

from vidcap.config.params import Params
from vidcap.datasets.dataset import SPLITS
from vidcap.datasets.source import NoAnnotations
from vidcap.errors import VidcapError
from vidcap.extraction.stores import hash_videos
from vidcap.files import read_json, write_json
from vidcap.progress import note
from vidcap.store.cache import home
from vidcap.workspace import layout
from vidcap.workspace.inventory import Inventory, needs_videos, take_inventory
from vidcap.workspace.plans import make_plans
from vidcap.workspace.safeguard import safeguard, stores_on_disk


def prepare(params: Params) -> None:
    """Nothing is written until all is known to be in order."""
    inventory = inventory_or_pulled(params)
    has_videos = bool(inventory and inventory.videos)
    plans = make_plans(params, has_videos)
    earlier = read_json(layout.VIDEO_HASHES) if layout.VIDEO_HASHES.exists() else {}
    hashes, files = earlier, {}
    if inventory and has_videos:
        hashes = (
            dict(sorted(hash_videos(inventory.videos).hashes.items()))
            if needs_videos(params)
            else {}
        )
        files = {id: _portable(path) for id, path in inventory.videos.items()}
        if needs_videos(params) and (missing := inventory.missing()):
            note(f"{missing}: going on with the rest")
    elif needs_videos(params):
        if inventory and not earlier:
            raise VidcapError(
                f"{inventory.missing()}. Set dataset.videos, or `dvc pull` the features"
            )
        note(f"no videos here: keeping the list of {len(earlier)} that was pulled or made before")

    for store in stores_on_disk():
        if (name := store.folder.name) in params.features:
            path = layout.plan_file("extract", name)
            same_plan = path.exists() and read_json(path) == plans[path].model_dump(
                mode="json", by_alias=True
            )
            safeguard(store, is_stale=hashes != earlier or not same_plan)
    for path in set((layout.PREPARED / "plan").glob("*/*.json")) - plans.keys():
        path.unlink()
    for path, plan in plans.items():
        layout.write_record(path, plan)
    write_json(layout.VIDEO_HASHES, hashes)
    write_json(layout.VIDEO_FILES, files)
    if inventory:
        _write_annotations(inventory)
        write_json(layout.READ_WITH, _reading(params))


def inventory_or_pulled(params: Params) -> Inventory | None:
    """None where the annotations are absent, but what was prepared from them is here."""
    try:
        return take_inventory(params)
    except NoAnnotations:
        if not layout.READ_WITH.exists() or read_json(layout.READ_WITH) != _reading(params):
            raise
    note(f"no annotations in {params.dataset.root}: keeping those that were pulled or read before")
    return None


def _reading(params: Params) -> dict[str, object]:
    return params.dataset.model_dump(mode="json")


def _write_annotations(inventory: Inventory) -> None:
    clips = sorted(inventory.dataset.clips, key=lambda clip: clip.id)
    for split in SPLITS:
        write_json(
            layout.captions_file(split), {c.id: c.captions for c in clips if c.split == split}
        )
    write_json(layout.ALIASES, {clip.id: clip.aliases for clip in clips})
    layout.write_record(layout.DATA_CARD, inventory.card)
    note("\n".join(inventory.lines()))


def _portable(path: Path) -> str:
    """Relative to the workspace, where it lies inside it."""
    return os.fspath(path).removeprefix(f"{home()}{os.sep}")
