"""`python -m benchmarks.experiment NAME FOLDER`: a workspace for one of `experiments/`."""

import sys
from pathlib import Path

from benchmarks.common import real_data
from vidcap.errors import VidcapError, exit_on_error, unknown
from vidcap.files import write_text
from vidcap.workspace.creating import create_workspace

EXPERIMENTS = {path.stem: path for path in sorted(Path(__file__).parent.glob("experiments/*.yaml"))}

_LISTS = {  # of MSVD's numbered clips
    "rows/val.txt": range(1201, 1301),
    "rows/test.txt": range(1301, 1971),
    "splits/train.txt": range(1301, 1771),
    "splits/val.txt": range(1201, 1301),
    "splits/test.txt": range(1771, 1971),
}


def main(name: str, folder: Path) -> None:
    if name not in EXPERIMENTS:
        raise VidcapError(unknown("experiment", name, EXPERIMENTS))
    params = EXPERIMENTS[name].read_text()
    create_workspace(folder, "demo")
    write_text(folder / "params.yaml", params)
    if "data/real" in params:
        for file, numbers in _LISTS.items():
            write_text(folder / "data" / file, "".join(f"vid{number}\n" for number in numbers))
        (folder / "data/real").symlink_to(real_data())


if __name__ == "__main__":
    with exit_on_error():
        main(sys.argv[1], Path(sys.argv[2]))
