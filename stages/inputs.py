"""Record the features that one experiment reads, so that no others can make it stale."""

import sys

from vidcap.errors import exit_on_error
from vidcap.workspace.preloading.client import run_in_a_fork


def main(name: str) -> None:
    from vidcap.workspace import stages

    stages.planned(name).write_inputs()


if __name__ == "__main__":
    with exit_on_error():
        run_in_a_fork("inputs")
        main(sys.argv[1])
