"""`python -m benchmarks.experiment NAME FOLDER`: a workspace for one of `experiments/`."""

import argparse
from pathlib import Path

from benchmarks.common import real_data
from benchmarks.joined import write_joined
from vidcap.support.errors import VidcapError, exit_on_error, unknown
from vidcap.support.files import write_text
from vidcap.workspace.creating import create_workspace

EXPERIMENTS = {path.stem: path for path in sorted(Path(__file__).parent.glob("experiments/*.yaml"))}


def main(name: str, folder: Path) -> None:
    if name not in EXPERIMENTS:
        raise VidcapError(unknown("experiment", name, EXPERIMENTS))
    real = real_data()
    create_workspace(folder, "demo")
    write_text(folder / "params.yaml", EXPERIMENTS[name].read_text())
    if name == "events":
        write_joined(real, folder / "data/joined")
    (folder / "data/real").symlink_to(real)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("folder", type=Path)
    with exit_on_error():
        main(**vars(parser.parse_args()))
