"""Train one experiment's seeds into its model folder."""

import sys

from vidcap.errors import exit_on_error
from vidcap.workspace.preloading.client import run_in_a_fork


def main(name: str) -> None:
    from vidcap.workspace import stages

    stages.train(name)


if __name__ == "__main__":
    with exit_on_error():
        run_in_a_fork("train")
        main(sys.argv[1])
