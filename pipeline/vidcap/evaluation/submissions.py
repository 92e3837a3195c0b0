"""Captions of a test set that has no references, in the forms that its keepers score."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from vidcap.support.files import write_json


def write_submissions(
    stem: Path, captions: Mapping[str, str], aliases: Mapping[str, Iterable[str]]
) -> None:
    """Write `STEM.coco.json` and `STEM.msrvtt.json`."""
    coco = [
        {"image_id": _coco_id(id, aliases.get(id, ())), "caption": caption}
        for id, caption in captions.items()
    ]
    write_json(stem.with_name(f"{stem.name}.coco.json"), coco)
    msrvtt = {
        "version": "VERSION 1.2",
        "result": [{"video_id": id, "caption": caption} for id, caption in captions.items()],
        "external_data": {"used": "true", "details": "Pretrained backbones: see the model card."},
    }
    write_json(stem.with_name(f"{stem.name}.msrvtt.json"), msrvtt)


def _coco_id(id: str, aliases: Iterable[str]) -> int | str:
    """COCO's tools match ids by type too, and COCO's own are integers."""
    numbers = (name for name in (*aliases, id) if name.isdecimal() and name == str(int(name)))
    return next(map(int, numbers), id)
