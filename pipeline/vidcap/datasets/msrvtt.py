"""`msrvtt`: the `*videodatainfo.json` files."""

from vidcap.reading.captions import captions_in
from vidcap.reading.clips import Collector
from vidcap.reading.source import Source
from vidcap.support.errors import VidcapError
from vidcap.support.files import read_json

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
        try:
            for number, video in enumerate(whole["videos"], 1):
                origin, category = f"{path}, video {number}", str(video.get("category", ""))
                category = _CATEGORIES.get(category, category)
                collector.add(video["video_id"], [], origin, video["split"], category=category)
            for number, row in enumerate(whole.get("sentences", []), 1):
                origin = f"{path}, sentence {number}"
                collector.add(row["video_id"], captions_in(row["caption"], False, origin), origin)
        except (AttributeError, KeyError, TypeError):
            raise VidcapError(f"{path}: expected MSR-VTT's lists of videos and sentences") from None
