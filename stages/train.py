"""Fit one experiment to the training clips."""

import sys

from vidcap.support.errors import exit_on_error
from vidcap.support.progress import never_silent


def main(name: str) -> None:
    from vidcap.steps.train import train

    train(name)


if __name__ == "__main__":
    with exit_on_error(), never_silent():
        main(sys.argv[1])
