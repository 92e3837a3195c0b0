"""The `vidcap` command. Each command imports what it needs when it runs, so that help is quick."""

from typing import Annotated

import typer

from vidcap.cli import captions, features, inspection, scores, study, workspace
from vidcap.support.errors import exit_on_error
from vidcap.support.version import __version__

app = typer.Typer(
    help="From videos and captions to features, captioners and a results table.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"vidcap {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


for command in (
    workspace.init,
    workspace.preset,
    workspace.check,
    workspace.upgrade,
    features.extract,
    inspection.audit,
    scores.score,
    captions.caption,
):
    app.command()(command)
features.store.command()(inspection.search)
app.add_typer(features.store, name="store")
app.add_typer(study.study, name="study")


def main() -> None:
    with exit_on_error():
        app()
