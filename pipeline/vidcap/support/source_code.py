"""What Python files say and what they import, read without running them."""

import ast
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

from vidcap.support.errors import VidcapError
from vidcap.support.files import digest


def code_checksum(paths: Iterable[Path]) -> str:
    """A checksum that ignores comments, docstrings and formatting in Python files."""
    texts = (syntax(path) if path.suffix == ".py" else path.read_text("utf-8") for path in paths)
    return digest(sorted(texts))[:16]


def syntax(path: Path) -> str:
    """The file's syntax tree as text."""
    return _as_text(_parsed(path))


def imported_files(modules: Iterable[str], follow: Callable[[str], bool]) -> set[Path]:
    """The files of these modules, and of all that they import whose names `follow` accepts."""
    files: dict[str, Path | None] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in files:
            path = files[module] = module_file(module)
            if path:
                waiting += filter(follow, _imports(module, path))
    return {path for path in files.values() if path}


def module_file(module: str) -> Path | None:
    """The module's source file. Unlike `find_spec`, this imports none of its parent packages."""
    top, *below = module.split(".")
    try:
        spec = find_spec(top)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    candidates = [Path(spec.origin)] if spec.origin and not below else []
    for folder in spec.submodule_search_locations or () if below else ():
        candidates += [Path(folder, *below, "__init__.py"), Path(folder, *below).with_suffix(".py")]
    return next((path for path in candidates if path.suffix == ".py" and path.is_file()), None)


def _imports(module: str, path: Path) -> Iterator[str]:
    """All that may be a module: `from a import b` can name the module `a.b`."""
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    names = [module]
    for node in _import_statements(_parsed(path)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif node.level <= (len(package.split(".")) if package else 0):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{parent}.{alias.name}" for alias in node.names]
    for name in names:
        while name:  # importing a module runs its packages too
            yield name
            name = name.rpartition(".")[0]


@cache
def _import_statements(tree: ast.Module) -> list[ast.Import | ast.ImportFrom]:
    nodes: list[ast.AST] = [tree]
    for node in nodes:  # expressions are most of a tree, and hold no statement
        nodes += (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))
    return [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]


def _parsed(path: Path) -> ast.Module:
    try:
        return _parse(path.read_bytes())
    except SyntaxError as error:
        raise VidcapError(f"{path}, line {error.lineno}: {error.msg}") from None


@cache
def _parse(source: bytes) -> ast.Module:
    return ast.parse(source)


@cache
def _as_text(tree: ast.Module) -> str:
    return _spelled(tree)


def _spelled(node: object) -> str:
    """Empty fields are left out, so that versions of Python that add fields still agree."""
    if isinstance(node, list):
        return f"[{','.join([_spelled(item) for item in node if not _is_docstring(item)])}]"
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = ((name, _spelled(value)) for name, value in ast.iter_fields(node) if value is not None)
    filled = ",".join(f"{name}={text}" for name, text in fields if text != "[]")
    return f"{type(node).__name__}({filled})"


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
