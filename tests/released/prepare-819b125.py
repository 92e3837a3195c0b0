"""Check params.yaml, list the data, and write the plan of every other stage."""

from vidcap.errors import exit_on_error


def main() -> None:
    from vidcap.config.params import load_params
    from vidcap.workspace.layout import PARAMS
    from vidcap.workspace.prepare import prepare

    prepare(load_params(PARAMS))


if __name__ == "__main__":
    with exit_on_error():
        main()
