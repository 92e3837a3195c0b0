"""Record the features that one experiment reads, so that no others can make it stale."""

import sys

from vidcap.support.errors import exit_on_error
from vidcap.support.progress import never_silent


def main(name: str) -> None:
    from vidcap.steps.inputs import write_inputs

    write_inputs(name)


if __name__ == "__main__":
    with exit_on_error(), never_silent():
        main(sys.argv[1])
