"""The stages `validation` and `report`."""

from statistics import fmean

from vidcap.datasets.dataset import DataCard
from vidcap.evaluation.results import Result
from vidcap.planning import layout
from vidcap.planning.layout import ReportPlan, plan_file, read_record
from vidcap.support.files import read_json, write_json


def validation() -> None:
    """Print and write the validation scores, and nothing about the test clips."""
    from vidcap.report.dense_report import dense_tables
    from vidcap.report.results_tables import validation_table
    from vidcap.report.tables import to_markdown

    plan = read_record(ReportPlan, plan_file("report", "all"))
    results = _results(plan)
    splits = {name: result.val for name, result in results.items() if result.val}
    scores = {name: {"val": split.scores()} for name, split in splits.items()}
    write_json(layout.REPORTS / "validation.json", scores)
    if splits:
        print(to_markdown(validation_table(splits, plan.report.metrics)))
    for table in dense_tables(results, "val"):
        print(to_markdown(table))


def report() -> None:
    from vidcap.report.writing import write_report

    plan = read_record(ReportPlan, plan_file("report", "all"))
    times = {name: read_json(layout.times_file(name)).values() for name in plan.experiments}
    tables = write_report(
        layout.REPORTS,
        _results(plan),
        plan.report,
        read_record(DataCard, layout.DATA_CARD),
        layout.read_captions("test"),
        layout.read_videos(),
        training_seconds={name: fmean(seconds) for name, seconds in times.items() if seconds},
        other_references=layout.read_other_tests(),
    )
    print(tables)


def _results(plan: ReportPlan) -> dict[str, Result]:
    return {name: Result.read(layout.RESULTS / name) for name in plan.experiments}
