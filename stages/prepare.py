"""Check params.yaml, list the data, and write the plan of every other stage."""

import gc

from vidcap.support.errors import exit_on_error
from vidcap.support.progress import never_silent


def main() -> None:
    from vidcap.config.params import load_params
    from vidcap.planning.layout import PARAMS
    from vidcap.planning.prepare import prepare

    gc.disable()  # it would go over every clip again and again, in a process that soon ends
    prepare(load_params(PARAMS))


if __name__ == "__main__":
    with exit_on_error(), never_silent():
        main()
