"""Write the tables, curves and gallery, and print the tables."""

from vidcap.support.errors import exit_on_error
from vidcap.support.progress import never_silent


def main() -> None:
    from vidcap.steps.report import report

    report()


if __name__ == "__main__":
    with exit_on_error(), never_silent():
        main()
