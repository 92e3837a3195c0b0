"""Record the features that one experiment reads, so that no others can make it stale."""

import sys

from vidcap.support.errors import exit_on_error


def main(name: str) -> None:
    from vidcap.planning import stages

    stages.planned(name).write_inputs()


if __name__ == "__main__":
    with exit_on_error():
        main(sys.argv[1])
