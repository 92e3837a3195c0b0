"""Write one experiment's model folder, and caption the validation and test clips with it."""

import sys

from vidcap.support.errors import exit_on_error
from vidcap.support.progress import never_silent


def main(name: str) -> None:
    from vidcap.steps.decode import decode

    decode(name)


if __name__ == "__main__":
    with exit_on_error(), never_silent():
        main(sys.argv[1])
