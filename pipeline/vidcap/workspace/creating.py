"""`vidcap init` and `vidcap preset`."""

import shutil
import subprocess
from itertools import count
from pathlib import Path

from vidcap.config.presets import PRESETS
from vidcap.errors import VidcapError, unknown
from vidcap.files import write_text

# A wheel carries the repository's own pipeline files. In a checkout they are used where they lie.
_PACKAGED = Path(__file__).with_name("template")
TEMPLATE = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3]

_IGNORED = (
    "/.venv/",
    "/.vidcap/",
    "/data/",
    "/models/",
    "/results/",
    "/reports/",
    "/dvc_plots/",
    "__pycache__/",
)


def presets() -> dict[str, Path]:
    return {"demo": TEMPLATE / "params.yaml", **PRESETS}


def preset_text(name: str) -> str:
    if name not in presets():
        raise VidcapError(unknown("preset", name, presets()))
    return presets()[name].read_text("utf-8")


def write_preset(name: str, path: Path) -> Path | None:
    """Return where the settings that were there are kept, if they were the user's own."""
    text, backup = preset_text(name), None
    if path.exists() and path.read_bytes() not in [
        known.read_bytes() for known in presets().values()
    ]:
        names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
        backup = path.rename(next(name for name in names if not name.exists()))
    write_text(path, text)
    return backup


def create_workspace(folder: Path, preset: str) -> None:
    files = {
        "params.yaml": preset_text(preset),
        ".gitignore": "\n".join(_IGNORED) + "\n",
        ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
    }
    for pattern in ("dvc.yaml", ".dvcignore", ".dvc/config", "stages/*.py"):
        files |= {
            str(p.relative_to(TEMPLATE)): p.read_text("utf-8") for p in TEMPLATE.glob(pattern)
        }
    if taken := [name for name in files if (folder / name).exists()]:
        raise VidcapError(f"{folder} already has {taken[0]}: name a new folder")
    if shutil.which("git") is None:
        raise VidcapError("a workspace is a git repository, and git is not on PATH")
    for name, text in files.items():
        write_text(folder / name, text)
    for arguments in (["init", "--quiet"], ["add", "--", *files]):
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise VidcapError(f"git {arguments[0]} failed in {folder}: {done.stderr.strip()}")
