"""What the tables' columns mean, for a reader who has only the page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from vidcap.report.tables import Table
from vidcap.scoring.intervals import LEAST_P

_LETTERS_ACROSS_PAPER = 86
_MEANINGS = {
    "BLEU": "The share of a caption's runs of words that a reference also has, with a penalty for "
    "short captions. BLEU-4 counts runs of up to four words. From 0 to 100; higher is better.",
    "METEOR": "How well the words line up with the closest reference's, allowing stems, synonyms "
    "and paraphrases. From 0 to 100; higher is better.",
    "chrF": "The runs of up to six characters that a caption shares with its closest reference. It "
    "fits any language. From 0 to 100; higher is better.",
    "ROUGE-L": "The longest series of words that a caption and a reference have in the same "
    "order. From 0 to 100; higher is better.",
    "CIDEr-D": "Agreement with all of a clip's references, in which rare phrases count most. From "
    "0 to 1000; higher is better. Compare it only between rows with the same clips.",
    "CLIPScore": "How well a caption matches the clip's frames, by an image-text model. It uses "
    "no references. Higher is better.",
    "RefCLIPScore": "CLIPScore combined with the caption's likeness to the closest reference.",
    "Support": "How much of a caption the references bear out, whatever the wording. "
    "Higher is better. A short, vague caption can score well, so read it beside Coverage.",
    "Coverage": "How much of the references a caption tells, in meaning. Higher is better.",
    "Precision": "The share of the predicted events that overlap a true one enough.",
    "Recall": "The share of the true events that a predicted one overlaps enough.",
    "F1@0.7": "Precision and recall in one number, where two events must share 70% of their time.",
    "SODA_c": "How well the events tell the video's story: METEOR times overlap, with each true "
    "event matched once and in order. Missing and repeated events lower it.",
    "95% interval": "How far the test CIDEr-D could move with another draw of clips like these. "
    "It does not cover the luck of the seeds.",
    "p": "How often chance in the choice of clips would give so large a difference from the "
    "baseline, up or down, if the two were equally good. Below 0.05 is commonly taken as a real "
    "difference; a larger p does not show that they are equal. It is not corrected for the number "
    f"of rows. ≤ {LEAST_P:.3f} is the least that the resamples can show.",
    "Shuffled": "The test CIDEr-D when each clip is given another's features. A model that uses "
    "the video scores far lower that way.",
    "Validation": "CIDEr-D on the validation clips, with captions made as the test captions are, "
    "usually by beam search. The training curve uses greedy search, so its figure can differ.",
    "Distinct": "How many different captions were written. Very few suggest that the model "
    "ignores the video.",
    "Words": "The mean length of a caption.",
}


@dataclass(frozen=True)
class ExplainedTable:
    table: Table
    meanings: dict[str, str]  # of the terms that no earlier table has

    @property
    def is_wider_than_paper(self) -> bool:
        """A column holds a figure such as 100.0, and a title wraps after about 12 letters."""
        widths = (min(max(len(title), 5), 12) + 2 for title in self.table.header)
        return sum(widths) > _LETTERS_ACROSS_PAPER


def explained_tables(tables: Sequence[Table], baseline: str | None) -> list[ExplainedTable]:
    unexplained = dict(_MEANINGS)
    difference = f"Minus {baseline}"
    unexplained[difference] = (
        f"This row's test CIDEr-D minus that of the baseline, {baseline}, with the 95% interval "
        "of that difference. Above 0, this row did better. report.against in params.yaml chooses "
        "the baseline."
    )
    explained = []
    for table in tables:
        terms = ("BLEU" if title.startswith("BLEU-") else title for title in table.header[1:])
        meanings = {term: unexplained.pop(term) for term in terms if term in unexplained}
        if baseline and difference in table.header:
            table = _with_baseline_named(table, table.header.index(difference), baseline)
        explained.append(ExplainedTable(table, meanings))
    return explained


def _with_baseline_named(table: Table, column: int, baseline: str) -> Table:
    """The baseline has no difference from itself, and an empty cell would not say why."""
    rows = [[*row] for row in table.rows]
    for row in rows:
        if row[0].partition(" (")[0] == baseline:
            row[column] = "baseline"
    return replace(table, rows=rows)
