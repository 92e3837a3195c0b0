"""Write the tables, curves and gallery, and print the tables."""

from vidcap.errors import exit_on_error
from vidcap.workspace.preloading.client import run_in_a_fork


def main() -> None:
    from vidcap.workspace import stages

    stages.report()


if __name__ == "__main__":
    with exit_on_error():
        run_in_a_fork("report")
        main()
