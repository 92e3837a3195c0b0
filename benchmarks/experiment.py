"""`python -m benchmarks.experiment NAME FOLDER`: a workspace for one of `experiments/`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from benchmarks.common import real_data
from vidcap.support.errors import VidcapError, exit_on_error, unknown
from vidcap.support.files import write_text
from vidcap.workspace.creating import create_workspace

EXPERIMENTS = {path.stem: path for path in sorted(Path(__file__).parent.glob("experiments/*.yaml"))}

_LISTS: dict[str, Sequence[int]] = {  # of MSVD's numbered clips
    "rows/val.txt": range(1201, 1301),
    "rows/test.txt": range(1301, 1971),
    "splits/train.txt": range(1301, 1771),
    "splits/val.txt": range(1201, 1301),
    "splits/test.txt": range(1771, 1971),
}
_SECOND_SPLIT: dict[str, Sequence[int]] = {  # it scores no clip that the first one scores
    "splits/train.txt": [*range(1201, 1301), *range(1601, 1971)],
    "splits/val.txt": range(1501, 1601),
    "splits/test.txt": range(1301, 1501),
}


def main(name: str, folder: Path, second_split: bool = False) -> None:
    if name not in EXPERIMENTS:
        raise VidcapError(unknown("experiment", name, EXPERIMENTS))
    params = EXPERIMENTS[name].read_text()
    if second_split and "splits: splits" not in params:
        raise VidcapError(f"{name} has no second split: only experiments on MSVD-770 do")
    real = real_data() if "data/real" in params else None
    create_workspace(folder, "demo")
    write_text(folder / "params.yaml", params)
    if "splits: splits" in params:
        for file, numbers in (_LISTS | _SECOND_SPLIT if second_split else _LISTS).items():
            write_text(folder / "data" / file, "".join(f"vid{number}\n" for number in numbers))
    if real:
        (folder / "data").mkdir(exist_ok=True)
        (folder / "data/real").symlink_to(real)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--second-split", action="store_true", help="of MSVD-770")
    with exit_on_error():
        main(**vars(parser.parse_args()))
