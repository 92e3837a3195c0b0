"""Running `vidcap` in the test's own process, and stores of chosen numbers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

from vidcap.cli import app
from vidcap.store.exchange import import_store
from vidcap.store.index import read_index, write_index


def vidcap(*arguments):
    """What it prints. A message for the user is raised."""
    ran = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert ran.exit_code == 0, ran.output
    return ran.stdout


def store_of(arrays, folder="store", recipe=None):
    np.savez("arrays.npz", **arrays)
    import_store(folder := Path(folder), [Path("arrays.npz")], batched=False, padded=False)
    if recipe:
        write_index(folder, replace(read_index(folder), recipe=recipe))
    return folder
