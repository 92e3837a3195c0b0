"""The data sets in another program's HDF5 file.

None stays open: h5py looks at every open object whenever it closes any file.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import h5py

from vidcap.support.errors import VidcapError
from vidcap.support.memo import Memo
from vidcap.support.progress import tracked
from vidcap.support.source_code import code_checksum
from vidcap.support.strict import Strict


class Listing(Strict):
    names: list[str]
    empty: list[str]  # data sets without even a shape
    other_files: list[Path]  # that links and virtual data sets lead into


def open_hdf5(path: Path) -> Any:
    try:
        return h5py.File(path, "r", locking=False)
    except OSError:
        raise VidcapError(f"{path} is neither a whole HDF5 file nor a .npy or .npz file") from None


def list_data_sets(path: Path) -> Listing:
    """A large file takes seconds, so its listing is remembered, unless other files have a say."""
    with Memo[str]("listings", version=code_checksum([Path(__file__)])) as memo:
        text = memo.of_file(path, lambda _: _listing(path).model_dump_json())
    listing = Listing.model_validate_json(text)
    return _listing(path) if listing.other_files else listing


def _listing(path: Path) -> Listing:
    """Every data set, through links of all kinds. h5py's own `visit` passes over those."""
    names, empty, holders, viewed = [], [], set(), set[Path]()
    with open_hdf5(path) as file:
        root = file["/"]
        tops = tracked(f"listing {path}", list(root))
        below = (item for top in tops for item in _data_sets(root, top, top, [root.id]))
        for name, data_set in below:
            holders.add(h5py.h5f.get_name(data_set))
            if data_set.get_offset() is None:  # its numbers are not simply there, in one piece
                if data_set.shape is None:
                    empty.append(name)
                    continue
                if data_set.get_create_plist().get_layout() == h5py.h5d.VIRTUAL:
                    viewed.update(_files_viewed(h5py.Dataset(data_set), name))
            names.append(name)
    files = {Path(os.fsdecode(file)).resolve() for file in (*holders, *viewed)}
    return Listing(names=names, empty=empty, other_files=sorted(files - {path.resolve()}))


def _data_sets(
    group: Any, member: str, name: str, above: Sequence[Any]
) -> Iterator[tuple[str, Any]]:
    """The data sets at or below a member, as h5py's low-level ids, which open faster."""
    try:
        item = h5py.h5o.open(group.id, member.encode())
    except (KeyError, OSError, RuntimeError):
        link = group.get(member, getlink=True)
        target = " in ".join(
            getattr(link, part) for part in ("path", "filename") if hasattr(link, part)
        )
        raise VidcapError(
            f"{group.file.filename}: {name!r} is a link to {target}, which is absent"
        ) from None
    if isinstance(item, h5py.h5d.DatasetID):
        yield name, item
    elif isinstance(item, h5py.h5g.GroupID) and item not in above:
        for inner in (subgroup := h5py.Group(item)):
            yield from _data_sets(subgroup, inner, f"{name}/{inner}", (*above, item))


def _files_viewed(data_set: Any, name: str) -> Iterator[Path]:
    """A virtual data set's sources. HDF5 would read zeros in place of an absent one."""
    file = Path(data_set.file.filename)
    for source in data_set.virtual_sources():
        places = (folder / source.file_name for folder in (file.parent, Path()))
        viewed = next((place for place in places if place.exists()), None)
        if viewed is None:
            raise VidcapError(f"{file}: {name!r} is a view of {source.file_name}, which is absent")
        yield file if source.file_name == "." else viewed
