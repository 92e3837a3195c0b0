"""Where the workspace is."""

import os
from pathlib import Path


def home() -> Path:
    """The workspace. A queued DVC experiment runs in a copy, and `DVC_ROOT` is the original."""
    if root := os.environ.get("DVC_ROOT"):
        return Path(root)
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / ".dvc").is_dir()), here)


def scratch() -> Path:
    """This workspace's own folder for what can be made again."""
    return home() / ".vidcap"


def user_path(text: str, root: Path | None = None) -> Path:
    """A path from `params.yaml`. It is the original workspace's, also in a queued experiment."""
    return (root or home()) / Path(text).expanduser()


def path_below(folder: Path, path: Path) -> str:
    """Of a path that was found in `folder`. `Path.relative_to` takes ten times as long."""
    return "/".join(path.parts[len(folder.parts) :]) or "."
