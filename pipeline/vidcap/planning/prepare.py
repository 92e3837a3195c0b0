"""The `prepare` stage: check everything, list the data, and write each stage's plan."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import BaseModel

from vidcap.config.params import Params
from vidcap.config.sections import DatasetParams
from vidcap.datasets.dataset import DataCard, Dataset
from vidcap.planning import layout, protection
from vidcap.planning.inventory import Inventory, take_inventory
from vidcap.planning.layout import read_record
from vidcap.planning.outputs import require_free_outputs
from vidcap.planning.plans import make_plans, unused_settings
from vidcap.planning.spare_stores import remove_spares
from vidcap.reading.names import SPLITS
from vidcap.reading.source import NoAnnotations
from vidcap.support.errors import VidcapError, at, some
from vidcap.support.files import digest, read_json, write_json, write_text
from vidcap.support.paths import home
from vidcap.support.progress import note

FEW_CLIPS = 1000


def prepare(params: Params) -> None:
    """Nothing is written until all is known to be in order."""
    if Path("stages/train.py").exists() and not Path("stages/trainings.py").exists():
        raise VidcapError("this workspace's stages are an earlier vidcap's: run vidcap upgrade")
    require_free_outputs(params)
    protection.require_intact_models(params.experiments)
    inventory = inventory_or_pulled(params)
    plans = plans_for(params, inventory)
    if params.report.by_category and inventory and not _has_categories(inventory.card):
        raise VidcapError("report.by_category: no test clip has a category. Add that column")
    for warning in warnings(params, inventory):
        note(f"warning: {warning}")
    earlier, hashes = layout.earlier_checksums(), video_list(params, inventory)
    listed = (inventory.checksums if inventory else earlier) | hashes
    if params.needs_videos and inventory and (missing := inventory.missing()):
        note(f"{missing}: going on with the rest")
    changed_features = {
        path.stem
        for path, plan in plans.items()
        if isinstance(plan, layout.ExtractPlan)
        and not (path.exists() and read_json(path) == plan.model_dump(mode="json", by_alias=True))
    }
    for store in layout.stores_on_disk():
        # A store that is no longer named may have been renamed.
        name = store.folder.name
        is_stale = name in changed_features or (
            bool(changed_features) and name not in params.features
        )
        protection.protect_store(store, earlier, listed, name in params.features, is_stale)
    remove_spares(but={*params.features, *(folder.name for folder in layout.FEATURES.glob("*"))})
    for path in set((layout.PREPARED / "plan").glob("*/*.json")) - plans.keys():
        path.unlink()
    if inventory:
        for path in set(layout.EXTRA_TEXT.glob("*.json")) - inventory.extra_text.keys():
            path.unlink()
    for path, text in stage_inputs(plans, hashes, inventory).items():
        write_text(path, text)
    files = _portable(inventory.videos if inventory else {})
    write_text(layout.VIDEO_FILES, layout.list_text(files))
    layout.FEATURES.mkdir(exist_ok=True)  # stages depend on it, even where there are no features
    if inventory:
        write_json(layout.VIDEO_SPANS, inventory.spans())
        write_json(layout.READ_WITH, params.dataset.model_dump(mode="json"))
        write_text(layout.CHECKSUMS, layout.list_text(dict(sorted(inventory.checksums.items()))))
        write_json(home() / layout.ANNOTATED_HERE, inventory.file_ids())
        note("\n".join(inventory.lines()))


def plans_for(params: Params, inventory: Inventory | None) -> dict[Path, BaseModel]:
    for name, experiment in params.experiments.items():
        if inventory and experiment.events == "found":
            with at(f"params.yaml: experiments.{name}: events: found"):
                _require_timed_videos(inventory.dataset)
    aliases = inventory.aliases() if inventory else read_json(layout.ALIASES)
    extra_text = inventory.extra_text if inventory else {}
    return make_plans(params, bool(inventory and inventory.videos), digest(aliases), extra_text)


def warnings(params: Params, inventory: Inventory | None = None) -> Iterator[str]:
    yield from unused_settings(params)
    if not inventory:
        return
    from_scratch = [
        name
        for name, experiment in params.experiments.items()
        if experiment.model.needs.many_clips and not experiment.init
    ]
    clips = inventory.dataset.split("train")
    count = sum(clip.id in inventory.checksums for clip in clips) or len(clips)
    if from_scratch and count < FEW_CLIPS and params.dataset.format != "demo":
        yield (
            f"{count} training clips are too few for {some(from_scratch, 3)} to learn a language "
            "from scratch. The preset few-clips starts from pretrained models: see "
            "docs/pretrained.md"
        )


def stage_inputs(
    plans: Mapping[Path, BaseModel], hashes: Mapping[str, str], inventory: Inventory | None
) -> dict[Path, str]:
    """The text of each prepared file that a later stage depends on."""
    texts = {}
    for path, plan in plans.items():
        if isinstance(plan, layout.EvaluatePlan) and plan.image_text:
            frames = layout.record_text(plans[layout.plan_file("extract", plan.image_text)])
            plan = plan.model_copy(update={"footage": digest([frames, hashes])})
        texts[path] = layout.record_text(plan)
    texts[layout.VIDEO_HASHES] = layout.list_text(hashes)
    if inventory:
        clips = sorted(inventory.dataset.clips, key=lambda clip: clip.id)
        for split in SPLITS:
            captions = {clip.id: clip.captions for clip in clips if clip.split == split}
            texts[layout.captions_file(split)] = layout.list_text(captions)
        texts[layout.OTHER_TESTS] = layout.list_text(
            {
                name: dict(sorted((clip.id, clip.captions) for clip in other.clips))
                for name, other in inventory.also_test.items()
            }
        )
        texts |= {
            path: layout.list_text(text.groups) for path, text in inventory.extra_text.items()
        }
        texts[layout.ALIASES] = layout.list_text(inventory.aliases())
        texts[layout.DATA_CARD] = layout.record_text(inventory.card)
    return texts


def inventory_or_pulled(params: Params) -> Inventory | None:
    """None where the annotations are absent, but what was prepared from them is here."""
    try:
        return take_inventory(params)
    except NoAnnotations as error:
        if (
            not layout.READ_WITH.exists()
            or read_record(DatasetParams, layout.READ_WITH) != params.dataset
        ):
            raise
        note(f"{error}\nno annotations here: keeping those that were pulled or read before")
    return None


def video_list(params: Params, inventory: Inventory | None) -> dict[str, str]:
    """The key of each clip's footage, by its id."""
    if not params.needs_videos:
        return {}
    if inventory:
        listed = sorted(inventory.clips.keys() & inventory.checksums.keys())
        hashes = {id: inventory.checksums[id] for id in listed}
    else:
        hashes = read_json(layout.VIDEO_HASHES)
        note(f"no videos here: keeping the list of {len(hashes)} that was pulled or made before")
    if not hashes:
        missing = inventory.missing() if inventory else "there are no videos here"
        raise VidcapError(f"{missing}. Set dataset.videos, or `dvc pull` the features")
    present = inventory.videos if inventory else {}
    protection.require_videos_of_outdated_stores(params, [id for id in hashes if id not in present])
    return hashes


def _require_timed_videos(dataset: Dataset) -> None:
    if not any(clip.span for clip in dataset.split("test")):
        raise VidcapError("it needs timed captions, and no test clip has a start and an end")
    splits = {clip.video: clip.split for clip in dataset.clips}
    if parted := sorted({clip.video for clip in dataset.clips if clip.split != splits[clip.video]}):
        raise VidcapError(
            f"it scores whole videos, and {some(parted)} have clips in several splits. Put each "
            "video in one split"
        )


def _has_categories(card: DataCard) -> bool:
    return any(test_set.categories for test_set in (card, *card.also_test.values()))


def _portable(paths: Mapping[str, Path]) -> dict[str, str]:
    """Relative to the workspace, where they lie inside it, so that it can be moved."""
    workspace = f"{home()}{os.sep}"
    return {id: os.fspath(path).removeprefix(workspace) for id, path in paths.items()}
