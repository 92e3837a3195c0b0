"""Self-contained web pages from the templates."""

import base64
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from vidcap.support.files import write_text

_TEMPLATES = Environment(
    loader=PackageLoader("vidcap.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)


def write_page(path: Path, template: str, **values: object) -> None:
    write_text(path, _TEMPLATES.get_template(template).render(values))


def data_address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
