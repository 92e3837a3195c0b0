"""Fit one experiment to the training clips."""

import sys

from vidcap.support.errors import exit_on_error


def main(name: str) -> None:
    from vidcap.planning.experiment import PlannedExperiment

    PlannedExperiment(name).train()


if __name__ == "__main__":
    with exit_on_error():
        main(sys.argv[1])
