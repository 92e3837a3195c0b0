"""Train one experiment's seeds into its model folder."""

import sys

from vidcap.support.errors import exit_on_error


def main(name: str) -> None:
    from vidcap.planning import stages

    stages.train(name)


if __name__ == "__main__":
    with exit_on_error():
        main(sys.argv[1])
