"""Fetching published weights, without torch.

A file comes from the Hugging Face hub, or over HTTPS with a known checksum, or from the user.
The hub is always read at one commit, never at a branch, which may move between two files.
"""

import os
import re
import shutil
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import TypeVar

from vidcap.catalog.backbones import (
    CHECKSUMS,
    COMMITS,
    SOUND_EVENT_MODELS,
    VIDEO_MODELS,
    ManualDownload,
)
from vidcap.support.errors import VidcapError
from vidcap.support.files import file_digest, read_json, replacing, write_text
from vidcap.support.progress import note

SINGLE_FILE = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"  # stands for a checkpoint that is in several files
VIDEO_PROCESSOR = "video_preprocessor_config.json"

_HUB = "hf://"
_HUB_SOURCE = re.compile(r"hf://([^/@]+/[^/@]+)(?:@([0-9a-f]{40}))?/(.+)")
_TIMEOUT = 20
_CHECKSUM_IN_A_NAME = re.compile(r"-([0-9a-f]{8,})\.")  # as torch names its checkpoints

Answer = TypeVar("Answer")


class NotDownloaded(VidcapError):
    """Published weights that are not here. `cause` is the message without its advice."""

    def __init__(self, cause: str, setting: str = "weights", place: Path | None = None) -> None:
        super().__init__(cause, setting, place)
        self.cause, self.setting, self.place = cause, setting, place

    def __str__(self) -> str:
        advice = f"Save it as {self.place}, or" if self.place else "Fetch it another way and"
        return f"{self.cause}. {advice} set {self.setting}: PATH in params.yaml"


def commit_of(source: str, recorded: str | None = None, setting: str = "weights") -> str | None:
    """The commit at which hf://OWNER/NAME[@COMMIT]/FILE is read. Other sources have none.

    It is the source's own, or the catalog's, or the one `recorded` before, or else the one at which
    this machine found the main branch. So the hub is asked once.
    """
    if not source.startswith(_HUB):
        return None
    if commit := _known_commit(source, recorded):
        return commit
    commit = str(_whole_or_sharded(_check_file, source, setting))
    with suppress(OSError):
        write_text(_main_branch_file(source), commit)
    return commit


def hub_source(checkpoint: str, file: str = SINGLE_FILE) -> str:
    """A file of OWNER/NAME[@COMMIT]."""
    return f"{_HUB}{checkpoint}/{file}"


def at_commit(source: str, commit: str | None) -> str:
    if not (commit and source.startswith(_HUB)):
        return source
    repository, _, file = _hub_parts(source)
    return f"{_HUB}{repository}@{commit}/{file}"


def local_copy(source: str) -> Path | None:
    """The file at `source`, if it was downloaded before."""
    if source.startswith(_HUB):
        from huggingface_hub import try_to_load_from_cache

        repository, _, file = _hub_parts(source)
        cached = try_to_load_from_cache(repository, file, revision=_known_commit(source))
        return Path(cached) if isinstance(cached, str) else None
    path = _checkpoints() / _file_name(source)
    return path if path.is_file() else None


def fetch(source: str, setting: str = "weights") -> Path:
    """The file at an address or at hf://OWNER/NAME[@COMMIT]/FILE, downloaded once.

    Where the hub has a model in shards, all are downloaded, and this is their index.
    """
    source = at_commit(source, commit_of(source, setting=setting))
    path = _whole_or_sharded(_fetch_file, source, setting)
    for shard in shards(path):
        _fetch_file(source.rpartition("/")[0] + "/" + shard.name, setting)
    return path


def processor_files(config: Path) -> list[Path]:
    """Where the processor of the model with this config.json may be saved. The first one counts."""
    names = ["preprocessor_config.json"]
    if read_json(config).get("model_type") in (*VIDEO_MODELS, *SOUND_EVENT_MODELS):
        names += [VIDEO_PROCESSOR, "processor_config.json"]
    return [config.with_name(name) for name in names]


def fetch_processor(checkpoint: str) -> Path:
    """Download the config.json and the processor of OWNER/NAME[@COMMIT], and give their folder."""
    config = fetch(hub_source(checkpoint, "config.json"))
    files, errors = processor_files(config), []
    for file in [file for file in files if file.is_file()] or files:
        try:
            return fetch(hub_source(checkpoint, file.name)).parent
        except NotDownloaded as error:
            errors.append(error)
    raise errors[0]


def check_reachable(source: str, setting: str = "weights") -> None:
    """Fail as `fetch` would, in seconds and without downloading."""
    _whole_or_sharded(_check_file, source, setting)


def manually_downloaded(download: ManualDownload) -> Path:
    """The file in torch's own folder, where the user or another program may have put it."""
    path = _checkpoints() / download.file
    if not path.is_file():
        raise NotDownloaded(
            f"{download.file} has no known checksum, so vidcap does not download it "
            f"(it is published at {download.address})",
            place=path,
        )
    return path


def fetch_with_checksum(download: ManualDownload, sha256: str) -> None:
    """A model folder knows the checksum of its weights, so for it they can be downloaded."""
    if _file_name(download.address) == download.file and not local_copy(download.address):
        _download(download.address, sha256, "weights")


def shards(path: Path) -> list[Path]:
    """The files that a shard index names. Any other file has none."""
    if path.name != SHARD_INDEX:
        return []
    try:
        return [path.with_name(name) for name in sorted({*read_json(path)["weight_map"].values()})]
    except (KeyError, TypeError, AttributeError, ValueError):
        raise VidcapError(f"{path} does not list the files beside it under weight_map") from None


def _whole_or_sharded(ask: Callable[[str, str], Answer], source: str, setting: str) -> Answer:
    if not (source.startswith(_HUB) and source.endswith(f"/{SINGLE_FILE}")):
        return ask(source, setting)
    index = source.removesuffix(SINGLE_FILE) + SHARD_INDEX
    if local_copy(index) and not local_copy(source):
        return ask(index, setting)
    try:
        return ask(source, setting)
    except NotDownloaded as error:
        reply = getattr(error.__context__, "response", None)
        if getattr(reply, "status_code", None) == 404:  # the hub has no such file
            with suppress(NotDownloaded):
                return ask(index, setting)
        raise


def _fetch_file(source: str, setting: str) -> Path:
    return local_copy(source) or _download(source, _required_checksum(source, setting), setting)


def _download(source: str, sha256_start: str, setting: str) -> Path:
    note(f"downloading {source}")
    try:
        if not source.startswith(_HUB):
            return _from_address(source, sha256_start)
        from huggingface_hub import hf_hub_download

        repository, commit, file = _hub_parts(source)
        return Path(hf_hub_download(repository, file, revision=commit))
    except Exception as error:  # each HTTP client has its own family of errors
        raise _unreachable(source, error, setting) from None


def _check_file(source: str, setting: str) -> str | None:
    """Return the commit that the hub answers with, if it is asked."""
    if local_copy(source):
        return None
    _required_checksum(source, setting)
    try:
        if source.startswith(_HUB):
            from huggingface_hub import get_hf_file_metadata

            commit = get_hf_file_metadata(_address(source), timeout=5).commit_hash
            if commit is None:
                raise HTTPException("the answer names no commit")
            return commit
        urllib.request.urlopen(urllib.request.Request(source, method="HEAD"), timeout=5).close()
    except Exception as error:
        raise _unreachable(source, error, setting) from None
    return None


def _required_checksum(source: str, setting: str) -> str:
    """The file's SHA-256, or the start of it. One on the hub needs none."""
    if source.startswith(_HUB):
        return ""
    if not source.startswith("https://"):
        raise NotDownloaded(f"{source} is not HTTPS, so vidcap does not download it", setting)
    if source in CHECKSUMS:
        return CHECKSUMS[source]
    if in_name := _CHECKSUM_IN_A_NAME.search(_file_name(source)):
        return in_name[1]
    raise NotDownloaded(f"{source} has no known checksum, so vidcap does not download it", setting)


def _unreachable(source: str, error: Exception, setting: str) -> NotDownloaded:
    cause = (str(error) or type(error).__name__).splitlines()[0][:160]
    return NotDownloaded(f"cannot download {_address(source)} ({cause})", setting)


def _address(source: str) -> str:
    if not source.startswith(_HUB):
        return source
    from huggingface_hub import hf_hub_url

    repository, _, file = _hub_parts(source)
    return hf_hub_url(repository, file, revision=_known_commit(source))


def _checkpoints() -> Path:
    """torch's own folder, so that what torchvision has downloaded is found."""
    caches = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"))
    return Path(os.environ.get("TORCH_HOME", caches / "torch")).expanduser() / "hub/checkpoints"


def _file_name(source: str) -> str:
    return source.rpartition("/")[2]


def _hub_parts(source: str) -> tuple[str, str, str]:
    """The repository, the commit if the source names one, and the file."""
    parts = _HUB_SOURCE.fullmatch(source)
    if parts is None:
        raise VidcapError(f"{source}: expected OWNER/NAME, or that and @ with a commit's 40 digits")
    return parts[1], parts[2] or "", parts[3]


def _known_commit(source: str, recorded: str | None = None) -> str | None:
    repository, stated, _ = _hub_parts(source)
    if commit := stated or COMMITS.get(repository) or recorded:
        return commit
    main_branch = _main_branch_file(source)
    return main_branch.read_text("utf-8").strip() if main_branch.is_file() else None


def _main_branch_file(source: str) -> Path:
    """Where the hub's own cache notes the commit at which it found a repository's main branch."""
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE, f"models--{_hub_parts(source)[0].replace('/', '--')}", "refs/main")


def _from_address(source: str, sha256_start: str) -> Path:
    path = _checkpoints() / _file_name(source)
    with urllib.request.urlopen(source, timeout=_TIMEOUT) as reply, replacing(path) as temporary:
        with temporary.open("wb") as file:
            shutil.copyfileobj(reply, file)
        if reply.length:
            raise HTTPException(f"the connection closed {reply.length} bytes early")
        if not file_digest(temporary).startswith(sha256_start):
            raise HTTPException("its checksum is not the published one")
    return path
