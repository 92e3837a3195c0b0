"""`python -m benchmarks.msrvtt_800 FOLDER`: 800 real clips through VGG-16 to both papers' tables.

Run it again with the same folder to go on from where it stopped.
"""

import argparse
import subprocess
from contextlib import chdir
from pathlib import Path

from benchmarks import differences, experiment
from benchmarks.common import environment
from vidcap.report.tables import to_markdown
from vidcap.support.errors import VidcapError, exit_on_error

# The tables test each row against `nearest` on fc7 and flow. These have their own features'.
PAIRS = ("mam_rnn:nearest_pool5", "maam:nearest_pool5", "fgm:nearest_fc7_flow", "ma_lstm:m_lstm")


def main(folder: Path) -> None:
    if not (folder / "data/real").exists():  # the last thing that a new workspace gets
        experiment.main("msrvtt-800", folder)
    if subprocess.run(["dvc", "repro"], cwd=folder, env=environment()).returncode:
        raise VidcapError(f"dvc repro stopped. What it finished is kept in {folder}")
    with chdir(folder):
        for split in ("val", "test"):
            print(to_markdown(differences.table(PAIRS, split)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    with exit_on_error():
        main(parser.parse_args().folder)
