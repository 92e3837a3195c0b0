"""Record the features that one experiment reads, so that no others can make it stale."""

import sys

from vidcap.support.errors import exit_on_error


def main(name: str) -> None:
    from vidcap.planning.experiment import PlannedExperiment

    PlannedExperiment(name).write_inputs()


if __name__ == "__main__":
    with exit_on_error():
        main(sys.argv[1])
