"""`table`: the user's own file with a video, a caption and perhaps a split."""

from vidcap.datasets.dataset import Collector, split_of_file
from vidcap.datasets.rows import read_rows
from vidcap.datasets.source import Source
from vidcap.errors import VidcapError, some

VIDEO_HEADERS = (
    "video", "video_id", "video_path", "video_name", "video_file", "file", "file_name", "path",
    "clip", "clip_id", "image_id", "id",
)  # fmt: skip
CAPTION_HEADERS = (
    "caption", "captions", "description", "descriptions", "sentence", "sentences", "text", "enCap",
)  # fmt: skip
COLUMNS = {"video": VIDEO_HEADERS, "caption": CAPTION_HEADERS}
SPLIT_COLUMN = {"split": ("split", "subset", "set", "partition", "phase")}


def read_table(source: Source, found: Collector) -> None:
    files = source.annotations(["*.csv", "*.tsv", "*.jsonl", "*.ndjson"], ["*.json"], ["*.txt"])
    if len(files) > 1 and not source.params.annotations and not all(map(split_of_file, files)):
        raise VidcapError(
            f"{source.root} holds several tables ({some(path.name for path in files)}): "
            "say which to read in dataset.annotations"
        )
    for path in files:
        implied = split_of_file(path) if len(files) > 1 else None
        for row in read_rows(path, COLUMNS, SPLIT_COLUMN, source.params.encoding):
            split = row.text("split") or implied
            found.add(row.text("video"), row.texts("caption"), row.origin, split)
