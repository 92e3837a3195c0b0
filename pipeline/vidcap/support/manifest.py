"""A file of checksums in a folder, so that damage to the folder's other files is noticed."""

from collections.abc import Callable
from pathlib import Path

from vidcap.support.errors import VidcapError
from vidcap.support.files import digest, file_digest, read_json, write_json

MANIFEST = "checksums.json"
_UNCHECKED = (MANIFEST, "README.md")  # the model card is written last, and may be edited


def write_manifest(folder: Path) -> None:
    files = sorted(
        path for path in folder.iterdir() if path.is_file() and path.name not in _UNCHECKED
    )
    write_json(folder / MANIFEST, {path.name: file_digest(path) for path in files})


def add_to_manifest(path: Path) -> None:
    manifest = path.with_name(MANIFEST)
    write_json(manifest, read_json(manifest) | {path.name: file_digest(path)})


def folder_checksum(folder: Path) -> str:
    """Of all in a model folder that may decide a caption."""
    paths = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    names = {path: path.relative_to(folder).as_posix() for path in paths}
    return digest({name: file_digest(p) for p, name in names.items() if name not in _UNCHECKED})


def is_damaged(path: Path, checksum: Callable[[Path], str] = file_digest) -> bool:
    """Whether the file differs from its folder's manifest. Without a manifest, it is trusted."""
    manifest = path.with_name(MANIFEST)
    try:
        expected = read_json(manifest).get(path.name) if manifest.is_file() else None
    except (VidcapError, AttributeError):
        return True
    return expected is not None and not (path.is_file() and checksum(path) == expected)
