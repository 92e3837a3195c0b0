"""`msrvtt`: the `*videodatainfo.json` files."""

from vidcap.datasets.dataset import Collector
from vidcap.datasets.source import Source
from vidcap.datasets.table_rows import json_rows
from vidcap.support.errors import VidcapError
from vidcap.support.files import read_json

_ID = {"video": ("video_id",)}
_CATEGORY = {"category": ("category",)}
_CATEGORY_NAMES = (
    "music", "people", "gaming", "sports/actions", "news/events/politics", "education", "tv shows",
    "movie/comedy", "animation", "vehicles/autos", "howto", "travel", "science/technology",
    "animals/pets", "kids/family", "documentary", "food/drink", "cooking", "beauty/fashion",
    "advertisement",
)  # fmt: skip
_CATEGORIES = {str(number): name for number, name in enumerate(_CATEGORY_NAMES)}


def read_msrvtt(source: Source, collector: Collector) -> None:
    for path in source.annotations(["*videodatainfo*.json"], ["msrvtt_data.json"]):
        whole = read_json(path, source.params.encoding)
        if not isinstance(whole, dict) or "videos" not in whole:
            raise VidcapError(f"{path}: expected MSR-VTT's lists of videos and sentences")
        for row in json_rows(path, whole["videos"], _ID | {"split": ("split",)}, _CATEGORY):
            category = _CATEGORIES.get(row.label("category"), row.label("category"))
            collector.add(row.text("video"), [], row.origin, row.text("split"), category=category)
        for row in json_rows(path, whole.get("sentences", []), _ID | {"caption": ("caption",)}, {}):
            collector.add(row.text("video"), row.texts("caption"), row.origin)
