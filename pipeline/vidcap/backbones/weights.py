"""Fetching published weights, without torch."""

import os
import re
import shutil
import urllib.request
from http.client import HTTPException
from pathlib import Path

from vidcap.errors import VidcapError
from vidcap.files import file_digest, replacing
from vidcap.progress import note

_HUB = "hf://"
_TIMEOUT = 20


def local_copy(source: str) -> Path | None:
    """The file at `source`, if it was downloaded before."""
    if source.startswith(_HUB):
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(*_hub_parts(source))
        return Path(found) if isinstance(found, str) else None
    path = _checkpoints() / source.rpartition("/")[2]
    return path if path.is_file() else None


def fetch(source: str, setting: str = "weights") -> Path:
    """The file at an address or at hf://OWNER/NAME/FILE, downloaded once."""
    if path := local_copy(source):
        return path
    note(f"downloading {source}")
    try:
        return _from_hub(source) if source.startswith(_HUB) else _from_address(source)
    except Exception as error:  # each HTTP client has its own family of errors
        raise VidcapError(_unreachable(source, error, setting)) from None


def check_reachable(source: str, setting: str = "weights") -> None:
    """Fail as `fetch` would, in seconds and without downloading."""
    if local_copy(source):
        return
    try:
        if source.startswith(_HUB):
            from huggingface_hub import get_hf_file_metadata, hf_hub_url

            get_hf_file_metadata(hf_hub_url(*_hub_parts(source)), timeout=5)
        else:
            urllib.request.urlopen(urllib.request.Request(source, method="HEAD"), timeout=5).close()
    except Exception as error:
        raise VidcapError(_unreachable(source, error, setting)) from None


def _unreachable(source: str, error: Exception, setting: str) -> str:
    address = source
    if source.startswith(_HUB):
        from huggingface_hub import hf_hub_url

        address = hf_hub_url(*_hub_parts(source))
    cause = (str(error) or type(error).__name__).splitlines()[0][:160]
    return (
        f"cannot download {address} ({cause}). Fetch it another way and set "
        f"{setting}: PATH in params.yaml"
    )


def _checkpoints() -> Path:
    """torch's own folder, so that what torchvision has downloaded is found."""
    caches = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"))
    return Path(os.environ.get("TORCH_HOME", caches / "torch")).expanduser() / "hub/checkpoints"


def _hub_parts(source: str) -> tuple[str, str]:
    owner, name, file = source.removeprefix(_HUB).split("/", 2)
    return f"{owner}/{name}", file


def _from_hub(source: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(*_hub_parts(source)))


def _from_address(source: str) -> Path:
    path = _checkpoints() / source.rpartition("/")[2]
    with urllib.request.urlopen(source, timeout=_TIMEOUT) as reply, replacing(path) as temporary:
        with temporary.open("wb") as file:
            shutil.copyfileobj(reply, file)
        if reply.length:
            raise HTTPException(f"the connection closed {reply.length} bytes early")
        promised = re.search(r"-([0-9a-f]{8,})\.", path.name)  # as torch names its checkpoints
        if promised and not file_digest(temporary).startswith(promised[1]):
            raise HTTPException("its checksum is not the one in its name")
    return path
