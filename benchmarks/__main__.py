"""`python -m benchmarks [GROUP...]`: measure each row beside its baseline, and print a table."""

import argparse
import os
from contextlib import chdir
from dataclasses import astuple
from importlib import import_module
from tempfile import TemporaryDirectory

from benchmarks.common import real_data
from vidcap.report.tables import Table, to_markdown
from vidcap.support.errors import VidcapError, exit_on_error, unknown
from vidcap.support.progress import note

GROUPS = (
    "extraction",
    "whole_process",
    "transformers_int8",
    "training",
    "threads",
    "convergence",
    "search",
    "vlm",
    "scoring",
    "footprint",
    "scale",
    "bulk",
    "served",
    "spans",
    "pages",
    "previews",
)
GENERATED = "generated"  # a group that needs no real data, and runs only when it is named


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=GROUPS, help=", ".join(GROUPS))
    parser.add_argument("--times", type=int, default=1, help="multiply the subsets, as for a GPU")
    arguments = parser.parse_args()
    if arguments.groups != [GENERATED]:
        os.environ["VIDCAP_REAL_DATA"] = str(real_data())
    os.environ.pop("VIDCAP_CACHE", None)
    rows = []
    for group in arguments.groups:
        if group not in (*GROUPS, GENERATED):
            raise VidcapError(unknown("group", group, GROUPS))
        module = import_module(f"benchmarks.{group}")
        with TemporaryDirectory() as folder, chdir(folder):
            for row in module.rows(arguments.times):
                rows.append(list(astuple(row)))
                note(" | ".join(rows[-1]))
    print(to_markdown(Table("Benchmarks", ["Work", "Baseline", "vidcap", "Result"], rows)))


if __name__ == "__main__":
    with exit_on_error():
        main()
