"""Self-contained web pages from the templates."""

import base64
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from vidcap.support.files import write_text

TEMPLATES = Path(__file__).parent / "templates"


def write_page(path: Path, template: Path, **values: object) -> None:
    """A template may include its neighbours, and the report's `base.html` and player."""
    environment = Environment(
        loader=FileSystemLoader([template.parent, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    write_text(path, environment.get_template(template.name).render(values))


def data_address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
