"""`extra_text`: captions without videos, for a model to retrieve from. Each source is read once."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from vidcap.config.params import Params, validated
from vidcap.config.sections import DatasetParams
from vidcap.datasets import read_source
from vidcap.planning.layout import EXTRA_TEXT
from vidcap.reading.clips import Clip
from vidcap.reading.extra_text import read_lines
from vidcap.reading.source import NoAnnotations, Source
from vidcap.support.errors import VidcapError, at
from vidcap.support.files import digest, read_json
from vidcap.support.paths import user_path
from vidcap.text.tokens import tokenize

MAX_GROUPS = 200_000  # every model keeps a vector for each


@dataclass(frozen=True)
class ExtraText:
    groups: list[tuple[str, ...]]  # each clip's captions, or each line
    left_out: int = 0  # clips or lines that are the data set's too

    def __str__(self) -> str:
        captions = sum(map(len, self.groups))
        return f"{captions} captions; left out {self.left_out} clips or lines of the data set's own"


def prepared_file(setting: JsonValue) -> Path:
    return EXTRA_TEXT / f"{digest(setting)[:16]}.json"


def read_prepared(setting: JsonValue) -> list[tuple[str, ...]]:
    return [*map(tuple, read_json(prepared_file(setting)))]


def extra_texts(params: Params, clips: Collection[Clip]) -> dict[Path, ExtraText]:
    """By prepared file. `clips` are those of every split and test set."""
    texts: dict[Path, ExtraText] = {}
    for name, experiment in params.experiments.items():
        setting = experiment.model.needs.extra_text
        if not setting or prepared_file(setting) in texts:
            continue
        with at(f"params.yaml: experiments.{name}: extra_text"):
            try:
                extra = _read(setting)
            except NoAnnotations:
                if not prepared_file(setting).exists():
                    raise
                # It was pulled or read before, and the splits may have changed since.
                extra = [Clip("", captions, "train") for captions in read_prepared(setting)]
            groups = without_clips_of(extra, clips)
            if not groups:
                raise VidcapError("it has no caption besides those of the data set's own clips")
        texts[prepared_file(setting)] = ExtraText(groups, len(extra) - len(groups))
    return texts


def _read(setting: JsonValue) -> list[Clip]:
    if isinstance(setting, dict):
        settings = validated(DatasetParams, setting)
        return read_source(Source(user_path(settings.root), settings)).split("train")
    path = user_path(str(setting))
    if not path.is_file():
        raise NoAnnotations(
            f"no such file: {path}. Name a text file, or a data set: {{format: ..., root: ...}}"
        )
    return read_lines(path)


def without_clips_of(extra: Sequence[Clip], clips: Collection[Clip]) -> list[tuple[str, ...]]:
    """The extra clips' captions, but for any clip that is one of `clips`, by id or by captions.

    Under another id, a clip is known by half or more of its captions. Fewer are a coincidence,
    since many clips have "a man is talking".
    """
    ids = {name for clip in clips if clip.split != "train" for name in (clip.id, *clip.aliases)}
    owners: dict[tuple[str, ...], set[int]] = defaultdict(set)
    for number, clip in enumerate(clips):
        for caption in clip.captions:
            owners[tuple(tokenize(caption))].add(number)
    kept = []
    for clip in extra:
        captions = {tuple(tokenize(caption)) for caption in clip.captions} - {()}
        shared = Counter(owner for caption in captions for owner in owners.get(caption, ()))
        if clip.id not in ids and 2 * max(shared.values(), default=0) < len(captions):
            kept.append(tuple(caption for caption in clip.captions if tokenize(caption)))
    if len(kept) > MAX_GROUPS:
        raise VidcapError(f"it has {len(kept):,} clips or lines, and the limit is {MAX_GROUPS:,}")
    return kept
