"""The `prepare` stage: check everything, list the data, and write each stage's plan."""

import os
from pathlib import Path

from vidcap.config.params import Params
from vidcap.datasets.dataset import SPLITS
from vidcap.datasets.source import NoAnnotations
from vidcap.errors import VidcapError
from vidcap.extraction.stores import hash_videos
from vidcap.files import digest, read_json, write_json
from vidcap.progress import note
from vidcap.store.cache import home
from vidcap.workspace import layout
from vidcap.workspace.inventory import Inventory, needs_videos, take_inventory
from vidcap.workspace.plans import make_plans
from vidcap.workspace.safeguard import safeguard, stores_on_disk


def prepare(params: Params) -> None:
    """Nothing is written until all is known to be in order."""
    inventory = inventory_or_pulled(params)
    aliases = inventory.aliases() if inventory else read_json(layout.ALIASES)
    plans = make_plans(params, bool(inventory and inventory.videos), digest(aliases))
    earlier = read_json(layout.VIDEO_HASHES) if layout.VIDEO_HASHES.exists() else {}
    hashes = _video_list(params, inventory) if needs_videos(params) else {}
    files = {id: _portable(path) for id, path in inventory.videos.items()} if inventory else {}
    changed = {
        path.stem
        for path, plan in plans.items()
        if isinstance(plan, layout.ExtractPlan)
        and not (path.exists() and read_json(path) == plan.model_dump(mode="json", by_alias=True))
    }
    for store in stores_on_disk():
        # A store that is no longer named may have been renamed.
        name = store.folder.name
        is_stale = name in changed or (bool(changed) and name not in params.features)
        safeguard(store, earlier, is_stale or hashes != earlier)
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


def has_earlier_list(params: Params) -> bool:
    """Whether this same data set's videos were listed before, here or by a colleague."""
    if not (layout.READ_WITH.exists() and read_json(layout.VIDEO_HASHES)):
        return False
    then, now = read_json(layout.READ_WITH), _reading(params)
    return all(then[key] == now[key] for key in ("format", "root", "videos"))


def _video_list(params: Params, inventory: Inventory | None) -> dict[str, str]:
    if inventory and inventory.videos:
        if missing := inventory.missing():
            note(f"{missing}: going on with the rest")
        return dict(sorted(hash_videos(inventory.videos).hashes.items()))
    if not has_earlier_list(params):
        missing = inventory.missing() if inventory else "there are no videos here"
        raise VidcapError(f"{missing}. Set dataset.videos, or `dvc pull` the features")
    earlier: dict[str, str] = read_json(layout.VIDEO_HASHES)
    note(f"no videos here: keeping the list of {len(earlier)} that was pulled or made before")
    return earlier


def _reading(params: Params) -> dict[str, object]:
    return params.dataset.model_dump(mode="json")


def _write_annotations(inventory: Inventory) -> None:
    clips = sorted(inventory.dataset.clips, key=lambda clip: clip.id)
    for split in SPLITS:
        write_json(
            layout.captions_file(split), {c.id: c.captions for c in clips if c.split == split}
        )
    write_json(layout.ALIASES, inventory.aliases())
    layout.write_record(layout.DATA_CARD, inventory.card)
    note("\n".join(inventory.lines()))


def _portable(path: Path) -> str:
    """Relative to the workspace, where it lies inside it."""
    return os.fspath(path).removeprefix(f"{home()}{os.sep}")
