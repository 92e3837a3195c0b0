"""A paper's table, with each of our scores beside its published figure."""

from types import SimpleNamespace

from vidcap.catalog.published import PublishedRow, PublishedTable
from vidcap.datasets.dataset import DataCard
from vidcap.report.results_tables import published_table
from vidcap.report.summary import Summary
from vidcap.report.tables import Table, to_latex, to_markdown
from vidcap.scoring.intervals import Estimate

METRICS = ("Bleu_4", "METEOR", "ROUGE_L", "CIDEr")
ROW = PublishedRow((), (41.3, 32.2, None, 53.9))
PAPER = PublishedTable("Theirs", "msvd", (1200, 670), METRICS, dict.fromkeys("ABCDE", ROW))
DATA = DataCard(
    format="msvd", clips={"train": 1200, "test": 670}, captions={}, dropped={}, signature=""
)


def summary(*values, marks=(), has_interval=True):
    """Each interval is the value ± 2."""
    scores = {
        metric: Estimate(has_interval, value / 100, (value - 2) / 100, (value + 2) / 100, 0)
        for metric, value in zip(METRICS, values, strict=True)
    }
    result = SimpleNamespace(recipes={}, test=SimpleNamespace(signature=""))
    return Summary(result, scores, None, None, 0, 0, 0, [*marks])


def test_each_figure_is_within_below_or_above_or_else_not_tested():
    ours = {
        "A": summary(40, 28, 60, 60),
        "B": summary(43.34, 30.16, 60, 51.8),  # the first two reach the figure once rounded
        "C": summary(41.3, 32.2, 60, 53.9, marks=["A subset."]),
        "D": summary(41.3, 10, 60, 90, has_interval=False),
    }
    table = published_table(PAPER, ours, DATA)
    assert table.header[-1] == "Within"
    assert table.rows == [
        ["A", "40.0 ≈ 41.3", "28.0 < 32.2", "60.0 (-)", "60.0 > 53.9", "1 of 3"],
        ["B", "43.3 ≈ 41.3", "30.2 ≈ 32.2", "60.0 (-)", "51.8 < 53.9", "2 of 3"],
        ["C (a)", "41.3 ≈ 41.3", "32.2 ≈ 32.2", "60.0 (-)", "53.9 ≈ 53.9", "3 of 3"],
        ["D", "41.3 (41.3)", "10.0 (32.2)", "60.0 (-)", "90.0 (53.9)", "-"],
        ["E", "- (41.3)", "- (32.2)", "- (-)", "- (53.9)", "-"],
    ]
    notes = " ".join(table.notes)
    assert "± 2.0 for BLEU-4" in notes and "no interval" in notes and "(a) A subset." in notes
    assert "| 40.0 ≈ 41.3 | 28.0 < 32.2 |" in to_markdown(table)
    assert r"40.0 $\approx$ 41.3 & 28.0 \textless{} 32.2" in to_latex(table)
    assert to_latex(table).isascii()


def test_a_tag_or_a_quotation_still_stays_text_in_markdown():
    markdown = to_markdown(Table("t", ["h"], [["a <b >c"]], ["> quoted"]))
    assert r"a \<b \>c" in markdown and r"- \> quoted" in markdown
