"""Write and print the validation scores, by which to choose among experiments."""

from vidcap.support.errors import exit_on_error


def main() -> None:
    from vidcap.planning import stages

    stages.validation()


if __name__ == "__main__":
    with exit_on_error():
        main()
