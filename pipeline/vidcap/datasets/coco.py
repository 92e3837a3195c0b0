"""`coco`: JSON with `annotations`, and `images` that may give a file name and a split."""

from vidcap.reading.annotations import read_annotations
from vidcap.reading.clips import Collector
from vidcap.reading.names import clean_id, split_of_file
from vidcap.reading.records import named_columns
from vidcap.reading.source import Source
from vidcap.support.errors import VidcapError, at
from vidcap.support.files import read_json


def read_coco(source: Source, collector: Collector) -> None:
    for path in source.annotations(["*.json"]):
        whole = read_json(path, source.params.encoding)
        if not isinstance(whole, dict) or not whole.keys() & {"annotations", "images"}:
            raise VidcapError(f"{path}: expected COCO's list of annotations")
        listed = whole.get("images") or whole.get("videos") or []
        with at(str(path)):
            rows = named_columns(listed, source.reader, ["id"], ["file_name", "split"])
            images = {clean_id(image["id"]): image for _, image in rows}
            annotations = read_annotations(whole.get("annotations", []), source.reader)
        captions: dict[str, list[str]] = {id: [] for id in images}
        splits = {id: image["split"] for id, image in images.items()}
        for row in annotations:
            if row.span:
                raise VidcapError(
                    f"{path}: format: coco reads no times. For spans, use format: table. If each "
                    "file is already one clip, set dataset.spans: false"
                )
            captions.setdefault(row.table_id, []).extend(row.captions)
            splits.setdefault(row.table_id, row.split)
        for id, texts in captions.items():
            # Numbers often start afresh in each split's file, so a file name is the better id.
            name = images.get(id, {}).get("file_name") or id
            collector.add(name, texts, f"{path}, image {id}", splits[id] or split_of_file(path))
            if clean_id(name) != id:
                collector.aliases[clean_id(name)] = (id,)
