"""Write the tables, curves and gallery, and print the tables."""

from vidcap.support.errors import exit_on_error


def main() -> None:
    from vidcap.planning import stages

    stages.report()


if __name__ == "__main__":
    with exit_on_error():
        main()
