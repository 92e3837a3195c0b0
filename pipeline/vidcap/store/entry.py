"""One video's file: plain HDF5, with a checksum of itself in the user block."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from vidcap.media.jobs import Features

_BLOCK = 512  # bytes at the start of the file that HDF5 leaves to us
_LABEL = b"vidcap sha256 "


@dataclass(frozen=True)
class EntryDigest:
    checksum: str
    shape: tuple[int, ...]


def encode_entry(
    features: NDArray[np.float16],
    seconds: NDArray[np.float64],
    computed_in: str,
    span: tuple[float, float] | None = None,
) -> bytes:
    """The file's bytes, which are the same whenever the numbers are."""
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", userblock_size=_BLOCK) as file:
        file.create_dataset("features", data=features, dtype="<f2", track_times=False)
        file.create_dataset("seconds", data=seconds, dtype="<f8", track_times=False)
        file.attrs["computed_in"] = np.bytes_(computed_in)
        if span:
            file.attrs["span"] = np.array(span, "<f8")
    body = buffer.getbuffer()[_BLOCK:]
    return _first_block(hashlib.sha256(body).hexdigest(), features.shape) + body


def read_entry(path: Path, rows: slice = slice(None)) -> Features:
    with h5py.File(path, "r", locking=False) as file:
        span = file.attrs.get("span")
        span = None if span is None else (float(span[0]), float(span[1]))
        return Features(file["features"][rows], file["seconds"][rows], span)


def read_digest(path: Path) -> EntryDigest | None:
    """What the file says of itself. None unless it is there and every byte agrees."""
    try:
        with path.open("rb") as file:
            block = file.read(_BLOCK)
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        shape = tuple(map(int, block.removeprefix(_LABEL).split(b" ")[1].split(b"x")))
    except (OSError, ValueError, IndexError):
        return None
    return EntryDigest(checksum, shape) if block == _first_block(checksum, shape) else None


def _first_block(checksum: str, shape: tuple[int, ...]) -> bytes:
    text = f"{checksum} {'x'.join(map(str, shape))} "
    check = hashlib.sha256(text.encode()).hexdigest()[:8]  # covers the shape too
    return (_LABEL + f"{text}{check}\n".encode()).ljust(_BLOCK, b"\0")
