"""`vidcap init`, `vidcap preset` and `vidcap upgrade`."""

import shutil
import subprocess
from itertools import count
from pathlib import Path

from vidcap.config.presets import PRESETS
from vidcap.support.errors import VidcapError, unknown
from vidcap.support.files import write_text

# A wheel carries the repository's own pipeline files. In a checkout they are used where they lie.
_PACKAGED = Path(__file__).with_name("template")
TEMPLATE = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3]

_PIPELINE_FILES = ("dvc.yaml", "stages/*.py")
_IGNORED = (
    "/.venv/",
    "/.vidcap/",
    "/data/*",
    "!/data/README.md",
    "/models/",
    "/results/",
    "/reports/",
    "/dvc_plots/",
    "__pycache__/",
    "*.bak",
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
        backup = _moved_aside(path)
    write_text(path, text)
    return backup


def create_workspace(folder: Path, preset: str) -> None:
    files = {
        "params.yaml": preset_text(preset),
        ".gitignore": "\n".join(_IGNORED) + "\n",
        ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
    }
    files |= _template_files(".dvcignore", ".dvc/config", *_PIPELINE_FILES)
    # vidcap's own repository keeps DVC apart from git, so that git may ignore its dvc.lock.
    files[".dvc/config"] = files[".dvc/config"].replace("    no_scm = true\n", "")
    if not (folder / "data/README.md").exists():
        files |= _template_files("data/README.md")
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


def outdated_files(folder: Path) -> dict[Path, str]:
    """The workspace's pipeline files that are not this release's, each with its new text."""
    texts = {folder / name: text for name, text in _template_files(*_PIPELINE_FILES).items()}
    return {
        path: text
        for path, text in texts.items()
        if not path.exists() or path.read_bytes() != text.encode()
    }


def upgrade_workspace(folder: Path) -> dict[Path, Path | None]:
    """Write this release's pipeline files. Return those written, and where the old ones went."""
    written = {}
    for path, text in outdated_files(folder).items():
        written[path] = _moved_aside(path) if path.exists() else None
        write_text(path, text)
    return written


def _template_files(*patterns: str) -> dict[str, str]:
    paths = (path for pattern in patterns for path in sorted(TEMPLATE.glob(pattern)))
    return {str(path.relative_to(TEMPLATE)): path.read_text("utf-8") for path in paths}


def _moved_aside(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))
