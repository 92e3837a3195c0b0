"""Commands of the user study."""

import io
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from vidcap.support.errors import VidcapError, unknown
from vidcap.support.progress import note

study = Typer(help="Blind rating pages for people, and their tally.", no_args_is_help=True)

Folder = Annotated[Path, Option("--study", help="The study's folder.")]


@study.command()
def pages(
    experiments: Annotated[list[str] | None, Argument(help="By default, all.")] = None,
    clips: Annotated[int, Option(min=1, help="How many test clips to sample.")] = 50,
    seed: int = 0,
    folder: Folder = Path("study"),
) -> None:
    """Write the two groups' pages for a sample of the test clips."""
    from vidcap.config.params import load_params
    from vidcap.evaluation.results import Result
    from vidcap.planning import layout
    from vidcap.study.writing import write_study

    known = load_params(layout.PARAMS).experiments
    results = {}
    for name in experiments or known:
        if name not in known:
            raise VidcapError(unknown("experiment", name, known))
        if not (layout.RESULTS / name).is_dir():
            raise VidcapError(f"{name} has no results yet: run dvc repro")
        results[name] = Result.read(layout.RESULTS / name)
    references, videos = layout.read_captions("test"), layout.read_videos()
    count = write_study(folder, results, references, videos, clips, seed)
    note(f"{count} clips. Give raters the whole folder {folder / 'pages'}")
    note(f"Keep {folder / 'key.json'} from them. Git ignores it, so keep a copy of your own")


@study.command()
def tally(
    files: Annotated[list[Path], Argument(help="The files that raters saved.")],
    folder: Folder = Path("study"),
    latex: Annotated[bool, Option("--latex", help="Print LaTeX, not Markdown.")] = False,
) -> None:
    """Print the study's table, the raters' agreement, and who answered how much."""
    from vidcap.report.tables import to_latex, to_markdown
    from vidcap.study.files import read_key
    from vidcap.study.raters import raters_table, read_raters
    from vidcap.study.tally import ratings_table

    key = read_key(folder)
    raters = read_raters(files, key)
    ratings, roster = ratings_table(key, raters), to_markdown(raters_table(raters))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A rater's name may have letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    if latex:
        print(to_latex(ratings), end="")
        note(roster.rstrip())  # the raters' names must not end up in a paper
    else:
        print(to_markdown(ratings), roster, sep="\n", end="")
