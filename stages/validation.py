"""Write and print the validation scores, by which to choose among experiments."""

from vidcap.support.errors import exit_on_error
from vidcap.support.progress import never_silent


def main() -> None:
    from vidcap.steps.report import validation

    validation()


if __name__ == "__main__":
    with exit_on_error(), never_silent():
        main()
