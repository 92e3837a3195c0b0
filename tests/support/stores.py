"""Small stores, and damage to them."""

import os
from itertools import count
from pathlib import Path

import numpy as np

from vidcap import FeatureStore
from vidcap.store.exchange import import_store
from vidcap.store.writer import shard_prefix


def import_arrays(arrays, folder="store"):
    np.savez("arrays.npz", **arrays)
    import_store(Path(folder), [Path("arrays.npz")])
    return FeatureStore(folder)


def neighbour_of(id):
    """Another id in the same shard."""
    return next(other for other in map(str, count()) if shard_prefix(other) == shard_prefix(id))


def flip(store, id):
    shard = store.index.entries[id].shard
    flip_byte(store.path(id), (shard.stop if shard else store.path(id).stat().st_size) - 50)


def flip_byte(path, offset):
    """As a failing disk does it: in place, and with the same modification time."""
    status = path.stat()
    path.chmod(0o644)
    with path.open("r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 1]))
    path.chmod(status.st_mode)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
