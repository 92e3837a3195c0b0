"""A table as Markdown or LaTeX. In both, text stays text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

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

_LETTERS_ACROSS_PAPER = 86


@dataclass(frozen=True)
class Score:
    """A cell with a figure that competes with others."""

    value: float
    spread: float | None = None  # the standard deviation over seeds
    is_best: bool = False

    def __str__(self) -> str:
        return f"{self.value:.1f}" + ("" if self.spread is None else f" ± {self.spread:.1f}")


@dataclass(frozen=True)
class Blank:
    """An empty cell. The page shows why it is."""

    reason: str

    def __str__(self) -> str:
        return ""


Cell = str | Score | Blank


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: Sequence[Sequence[Cell]]
    notes: list[str] = field(default_factory=list)
    # Only the page shows these two, and which scores are best.
    meanings: dict[str, str] = field(default_factory=dict)  # of the terms in its header
    lead: str = ""  # a sentence on which row is best

    @property
    def has_best(self) -> bool:
        return any(isinstance(cell, Score) and cell.is_best for row in self.rows for cell in row)

    @property
    def is_wider_than_paper(self) -> bool:
        """A column holds a figure such as 100.0, and a title wraps after about 12 letters."""
        widths = (min(max(len(title), 5), 12) + 2 for title in self.header)
        return sum(widths) > _LETTERS_ACROSS_PAPER


def with_best(cells: Sequence[Cell]) -> list[Cell]:
    """The cells with their highest score marked, unless all are level at one decimal."""
    values = {round(cell.value, 1) for cell in cells if isinstance(cell, Score)}
    best = max(values) if len(values) > 1 else None
    return [
        replace(cell, is_best=round(cell.value, 1) == best) if isinstance(cell, Score) else cell
        for cell in cells
    ]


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


def _markdown(cell: Cell) -> str:
    # Between spaces, < and > start nothing, and read better in a terminal as they are.
    special = r"[\\`*|&$~]|(?<! )[<>]|[<>](?! )|\](?=[(\[:])|(?<!\w)_|_(?!\w)"
    return re.sub(special, r"\\\g<0>", _one_line(cell))


def _one_line(cell: Cell) -> str:
    return " ".join(str(cell).split())


def _latex(cell: Cell) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in _one_line(cell))
    # A pair would become a dash or a quotation mark.
    return re.sub(r"([-'])(?=\1)", r"\1{}", escaped)
