"""Train side by side all that the `train` stages are about to train."""

from vidcap.support.errors import exit_on_error
from vidcap.support.progress import never_silent


def main() -> None:
    from vidcap.steps.trainings import train_all_that_are_due

    train_all_that_are_due()


if __name__ == "__main__":
    with exit_on_error(), never_silent():
        main()
