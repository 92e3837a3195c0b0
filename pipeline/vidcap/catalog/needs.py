"""What a captioner needs. The pipeline asks this, and never which captioner it has."""

from dataclasses import dataclass, field

from pydantic import JsonValue


@dataclass(frozen=True)
class Needs:
    training: bool = False  # the captions of the training and validation clips
    videos: bool = False  # it looks at them itself
    tower_frames: int = 0  # its last stream holds so many frames' tokens, from its own vision tower
    extras: tuple[str, ...] = ()  # modules that only one of vidcap's extras installs, by its name
    regions: bool = False  # its first stream must be a map
    many_clips: bool = False  # it learns its language from scratch
    glove: bool = False  # the published word vectors
    word_vectors_file: str | None = None
    retrieval: bool = False  # captions to retrieve, and the first stream's text tower if it has one
    extra_text: JsonValue = None  # more such captions
    checkpoint: str | None = None  # a pretrained model: a folder, or its name on the hub
    speech: str | None = None  # the Whisper that writes down what is said in each clip
    chat: bool = False  # the checkpoint must be image-text-to-text, and have a chat template
    caption_files: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by test set
    licences: dict[str, str] = field(default_factory=dict)  # of the pretrained weights above
    marks: tuple[str, ...] = ()  # what a reader must know before quoting its scores
