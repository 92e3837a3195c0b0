"""One video's file: plain HDF5, with a checksum of itself in the user block."""

import hashlib
import io
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import h5py
import numpy as np
from numpy.typing import NDArray

from vidcap.media.jobs import Features

Content = Path | bytes  # an entry's file, or that file's bytes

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


def encode_untimed_entry(features: NDArray[np.float16], computed_in: str) -> bytes:
    """The bytes of `encode_entry` with NaN for every time, in a tenth of its time.

    Such files differ only in their numbers, so h5py writes one for each shape.
    """
    if not features.size:
        return encode_entry(features, np.full(len(features), np.nan), computed_in)
    before, after = _around_the_numbers(features.shape, computed_in)
    body = before + features.astype("<f2", copy=False).tobytes() + after
    return _first_block(hashlib.sha256(body).hexdigest(), features.shape) + body


def read_entry(content: Content | BinaryIO, rows: slice = slice(None)) -> Features:
    source = io.BytesIO(content) if isinstance(content, bytes) else content
    with h5py.File(source, "r", locking=False) as file:
        span = file.attrs.get("span")
        span = None if span is None else (float(span[0]), float(span[1]))
        return Features(file["features"][rows], file["seconds"][rows], span)


def read_digest(content: Content) -> EntryDigest | None:
    """What the file says of itself. None unless it is there and every byte agrees."""
    try:
        if isinstance(content, Path):
            with content.open("rb") as file:
                block, body = file.read(_BLOCK), hashlib.file_digest(file, "sha256")
        else:
            block, body = content[:_BLOCK], hashlib.sha256(memoryview(content)[_BLOCK:])
        shape = tuple(map(int, block.removeprefix(_LABEL).split(b" ")[1].split(b"x")))
    except (OSError, ValueError, IndexError):
        return None
    checksum = body.hexdigest()
    return EntryDigest(checksum, shape) if block == _first_block(checksum, shape) else None


def offset_of_features(content: bytes) -> int:
    """Where the numbers start. `h5py.File` would take three times as long."""
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_fileobj_driver(h5py.h5fd.fileobj_driver, io.BytesIO(content))  # with no copy
    file = h5py.h5f.open(b"entry", h5py.h5f.ACC_RDONLY, access)
    offset: int = h5py.h5d.open(file, b"features").get_offset()
    return offset


@lru_cache(maxsize=4096)
def _around_the_numbers(shape: tuple[int, ...], computed_in: str) -> tuple[bytes, bytes]:
    zeros = np.zeros(shape, np.float16)
    content = encode_entry(zeros, np.full(len(zeros), np.nan), computed_in)
    start = offset_of_features(content)
    return content[_BLOCK:start], content[start + zeros.nbytes :]


def _first_block(checksum: str, shape: tuple[int, ...]) -> bytes:
    text = f"{checksum} {'x'.join(map(str, shape))} "
    check = hashlib.sha256(text.encode()).hexdigest()[:8]  # covers the shape too
    return (_LABEL + f"{text}{check}\n".encode()).ljust(_BLOCK, b"\0")
