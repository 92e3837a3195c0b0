"""A user's own backbone or model, named as `module:attribute`."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from vidcap.support.errors import VidcapError
from vidcap.support.files import digest, file_digest
from vidcap.support.memo import Memo
from vidcap.support.paths import path_below
from vidcap.support.source_code import code_checksum, imported_files, module_file, syntax


class MissingPlugin(VidcapError):
    """A plugin's module, or one that it imports, is not on this machine."""

    def __init__(self, plugin: str, module: str | None = None) -> None:
        super().__init__(plugin, module)

    def __str__(self) -> str:
        plugin, module = self.args
        return (
            f"{plugin}: no module {module!r} is installed or lies in {Path.cwd()}. A model folder "
            "holds no code: copy that module there, with the modules that it imports, or install it"
        )


def is_plugin(name: str) -> bool:
    return ":" in name and not name.startswith("hf:")


def plugin_file(name: str) -> Path:
    """The source file of a plugin. The workspace is searched after the installed packages."""
    for folder in (str(Path.cwd()), os.environ.get("DVC_ROOT")):
        if folder and folder not in sys.path:
            sys.path.append(folder)
    module = name.partition(":")[0]
    try:
        spec = find_spec(module)
    except ModuleNotFoundError as error:
        raise MissingPlugin(name, error.name) from None
    except (ImportError, ValueError):
        spec = None
    if spec is None or spec.origin is None:
        raise MissingPlugin(name, module)
    return Path(spec.origin)


def plugin_sources(name: str, vidcap_packages: tuple[str, ...] = ()) -> set[Path]:
    """A plugin's file, and the user's other modules that it imports, directly or not.

    Of vidcap's own modules, only those in `vidcap_packages` are included.
    """
    plugin_file(name)
    module = name.partition(":")[0]

    def follow(imported: str) -> bool:
        top = imported.partition(".")[0]
        if top == "vidcap":
            return imported.startswith(vidcap_packages)
        return top == module.partition(".")[0] or _is_users(imported)

    return imported_files([module], follow)


def plugin_checksum(name: str) -> str:
    """Of the user's code behind a plugin, and of the files that it says it opens."""
    return code_checksum(plugin_sources(name)) + opened_files_checksum(name)


def opened_files_checksum(name: str) -> str:
    """Of the files and folders in a plugin's attribute `files`. It is empty if there are none."""
    named = declared(name, "files") or []
    if not isinstance(named, list | tuple | set) or not all(
        isinstance(path, str | Path) for path in named
    ):
        raise VidcapError(f"{name}.files should be a list of paths, not {named!r:.60}")
    checksums = []
    with Memo[str]("plugin-files") as memo:
        for path in sorted(map(Path, named)):
            if not path.exists():
                raise VidcapError(f"{name}.files names {path}, which is not in {Path.cwd()}")
            files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
            checksums.append([(path_below(path, f), memo.of_file(f, file_digest)) for f in files])
    return digest(checksums)[:16] if checksums else ""


def declared(name: str, attribute: str, inherited_from: str = "") -> Any:
    """A plugin's attribute, or None. Importing may load torch, so its code is searched first."""
    code = " ".join(map(syntax, plugin_sources(name)))
    is_mentioned = repr(attribute) in code or (inherited_from and repr(inherited_from) in code)
    return getattr(load_plugin(name), attribute, None) if is_mentioned else None


def load_plugin(name: str) -> Any:
    source = plugin_file(name)
    module, _, attribute = name.partition(":")
    try:
        plugin = getattr(import_module(module), attribute, None)
    except ModuleNotFoundError as error:
        raise MissingPlugin(name, error.name) from None
    except SyntaxError as error:
        raise VidcapError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    if plugin is None:
        raise VidcapError(f"{name}: {source} defines no {attribute!r}")
    return plugin


def _is_users(module: str) -> bool:
    """Not the standard library's, nor in a folder into which pip installs packages."""
    path = module_file(module)
    if path is None or module.partition(".")[0] in sys.stdlib_module_names:
        return False
    root = path.parents[module.count(".") + (path.name == "__init__.py")]
    return not any(root.glob("*.dist-info"))
