"""Make one feature's store, extracting only what the work cache lacks."""

import sys

from vidcap.support.errors import exit_on_error
from vidcap.support.progress import never_silent


def main(feature: str) -> None:
    from vidcap.steps.extract import make_store

    make_store(feature)


if __name__ == "__main__":
    with exit_on_error(), never_silent():
        main(sys.argv[1])
