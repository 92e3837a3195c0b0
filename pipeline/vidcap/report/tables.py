"""A table as Markdown or LaTeX. In both, text stays text."""

import re
from dataclasses import dataclass, field

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "≤": r"$\leq$",
    "≈": r"$\approx$",
}

Cell = tuple[int, int]  # a row and a column


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    # Only the page shows these two.
    best: frozenset[Cell] = frozenset()
    lead: str = ""  # a sentence on which row is best


def to_markdown(table: Table) -> str:
    """Padded, so that it reads as well in a terminal."""
    cells = [[_markdown(cell) for cell in row] for row in (table.header, *table.rows)]
    first, *widths = (max(3, *map(len, column)) for column in zip(*cells, strict=True))
    lines = [[name.ljust(first), *map(str.rjust, rest, widths)] for name, *rest in cells]
    lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    notes = "".join(f"- {_markdown(note)}\n" for note in table.notes)
    return "\n".join(filter(None, [f"## {_markdown(table.title)}\n", body, notes]))


def to_latex(table: Table) -> str:
    """It needs the booktabs package."""
    header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (table.header, *table.rows))
    lines = [
        r"\begin{table*}",
        r"\centering\small",
        rf"\caption{{{_latex(' '.join([table.title + '.', *table.notes]))}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        *(r"\end{tabular}", r"\end{table*}"),
    ]
    return "\n".join(lines) + "\n"


def _markdown(text: str) -> str:
    # Between spaces, < and > start nothing, and read better in a terminal as they are.
    special = r"[\\`*|&$~]|(?<! )[<>]|[<>](?! )|\](?=[(\[:])|(?<!\w)_|_(?!\w)"
    return re.sub(special, r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in " ".join(text.split()))
    # A pair would become a dash or a quotation mark.
    return re.sub(r"([-'])(?=\1)", r"\1{}", escaped)
