"""Score one experiment's captions against the references."""

import sys

from vidcap.support.errors import exit_on_error


def main(name: str) -> None:
    from vidcap.planning import stages

    stages.evaluate(name)


if __name__ == "__main__":
    with exit_on_error():
        main(sys.argv[1])
