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

PAIRS = (
    "mam_rnn:nearest_pool5",
    "ma_lstm:nearest_fc7_flow",
    "mam_rnn_frame:mam_rnn_none",
    "mam_rnn:mam_rnn_frame",
    "mam_rnn:mam_rnn_none",
    "ma_lstm:ma_lstm_fc7",
    "ma_lstm:m_lstm",
    "ma_lstm_basic:m_lstm_basic",
    "ma_lstm:ma_lstm_basic",
    "m_lstm:m_lstm_basic",
)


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
