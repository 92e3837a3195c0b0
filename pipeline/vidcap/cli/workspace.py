"""Commands that make and check a workspace."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vidcap.support.errors import VidcapError
from vidcap.support.progress import note


def init(
    folder: Path,
    preset: Annotated[
        str, Option(help="The settings to start from; see `vidcap preset`.")
    ] = "demo",
) -> None:
    """Make a new git and DVC workspace."""
    from vidcap.workspace.creating import create_workspace

    create_workspace(folder, preset)
    note(f"made {folder}. In it, edit params.yaml if you like, and run: dvc repro")


def preset(name: Annotated[str | None, Argument()] = None) -> None:
    """List the presets, or write one to params.yaml."""
    from vidcap.workspace.creating import preset_text, presets, write_preset

    if name is None:
        for known in presets():
            print(f"{known:18}{preset_text(known).splitlines()[0].removeprefix('# ')}")
        return
    if not Path("dvc.yaml").exists():
        raise VidcapError(f"this is not a workspace. Make one: vidcap init FOLDER --preset {name}")
    backup = write_preset(name, Path("params.yaml"))
    note("wrote params.yaml" + (f"; your earlier settings are in {backup}" if backup else ""))


def upgrade() -> None:
    """Bring this workspace's dvc.yaml and stages up to date with the installed vidcap."""
    from vidcap.workspace.creating import upgrade_workspace

    if not (Path("dvc.yaml").exists() and Path("stages/prepare.py").exists()):
        raise VidcapError("this is not a workspace. Run this in the folder that `vidcap init` made")
    written = upgrade_workspace(Path())
    for path, backup in written.items():
        note(f"wrote {path}" + (f"; the earlier one is {backup}" if backup else ""))
    note("now run: dvc repro" if written else "the workspace is up to date")


def check() -> None:
    """Check the params, data, weights, device and disk; list what will run, and for how long."""
    from vidcap.config.params import load_params
    from vidcap.planning.layout import PARAMS
    from vidcap.workspace.check import check

    errors = 0
    for finding in check(load_params(PARAMS)):
        print(f"{finding.level:8}{finding.topic:8}{finding.text}", flush=True)
        errors += finding.level == "error"
    sys.exit(1 if errors else 0)
