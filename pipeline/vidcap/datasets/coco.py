"""`coco`: JSON with `annotations`, and `images` that may give a file name and a split."""

from vidcap.datasets.dataset import Collector, clean_id, split_of_file
from vidcap.datasets.headers import TIMES
from vidcap.datasets.source import Source
from vidcap.datasets.table_rows import json_rows
from vidcap.datasets.time_columns import SPAN_COLUMNS, table_span
from vidcap.datasets.time_headers import TIME_HEADERS
from vidcap.support.errors import VidcapError
from vidcap.support.files import read_json

_ANNOTATION = {"video": ("image_id", "video_id"), "caption": ("caption",)}
_TIMES = {**SPAN_COLUMNS, TIMES: TIME_HEADERS}
_ABOUT = {"file": ("file_name",), "split": ("split",)}


def read_coco(source: Source, collector: Collector) -> None:
    for path in source.annotations(["*.json"]):
        whole = read_json(path, source.params.encoding)
        if not isinstance(whole, dict) or not whole.keys() & {"annotations", "images"}:
            raise VidcapError(f"{path}: expected COCO's list of annotations")
        listed = whole.get("images", whole.get("videos", []))
        images = {row.text("id"): row for row in json_rows(path, listed, {"id": ("id",)}, _ABOUT)}
        captions: dict[str, list[str]] = {id: [] for id in images}
        for row in json_rows(path, whole.get("annotations", []), _ANNOTATION, _TIMES):
            if source.params.spans and table_span(row):
                raise VidcapError(
                    f"{row.origin}: format: coco reads no times. For spans, use format: table. "
                    "If each file is already one clip, set dataset.spans: false"
                )
            images.setdefault(row.text("video"), row)
            captions.setdefault(row.text("video"), []).extend(row.texts("caption"))
        for id, row in images.items():
            # Numbers often start afresh in each split's file, so a file name is the better id.
            name = row.text("file") or id
            collector.add(name, captions[id], row.origin, row.text("split") or split_of_file(path))
            if clean_id(name) != id:
                collector.aliases[clean_id(name)] = (id,)
