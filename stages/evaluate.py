"""Score one experiment's captions against the references."""

import sys

from vidcap.errors import exit_on_error
from vidcap.workspace.preloading.client import run_in_a_fork


def main(name: str) -> None:
    from vidcap.workspace import stages

    stages.evaluate(name)


if __name__ == "__main__":
    with exit_on_error():
        run_in_a_fork("evaluate")
        main(sys.argv[1])
