"""A user's own backbone or model, named as `module:attribute`."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from vidcap.errors import VidcapError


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
    except (ImportError, ValueError):
        spec = None
    if spec is None or spec.origin is None:
        raise VidcapError(f"{name}: no module {module!r} is installed or lies in {Path.cwd()}")
    return Path(spec.origin)


def load_plugin(name: str) -> Any:
    source = plugin_file(name)
    module, _, attribute = name.partition(":")
    found = getattr(import_module(module), attribute, None)
    if found is None:
        raise VidcapError(f"{name}: {source} defines no {attribute!r}")
    return found
