"""The command that scores captions."""

import gc
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from vidcap.cli.captions import AsJson
from vidcap.support.errors import VidcapError
from vidcap.support.files import write_text
from vidcap.support.progress import note

if TYPE_CHECKING:
    from vidcap.scoring.dense import DenseResult


def score(
    predictions: Annotated[Path, Argument(help="A file, a folder, or - for standard input.")],
    references: Annotated[list[Path], Argument(help="One file or, with --dense, several.")],
    as_json: AsJson = False,
    dense: Annotated[
        bool, Option("--dense", help="Score events that the system found, and their times.")
    ] = False,
    subset: Annotated[
        bool, Option("--subset", help="Score only the videos that have a prediction.")
    ] = False,
    language: Annotated[
        str | None,
        Option(metavar="CODE", help="Such as it. Only English gets METEOR; others get chrF."),
    ] = None,
    metric: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="One more: Support, Coverage, chrF, or module:Class."),
    ] = None,
    per_clip: Annotated[
        Path | None,
        Option(metavar="FILE", dir_okay=False, help="Write each clip's scores there, as CSV."),
    ] = None,
    java: Annotated[bool, Option("--java", help="Use pycocoevalcap's jars.")] = False,
    answers_only: Annotated[
        bool,
        Option("--answers-only", help="Cut off the prompt, reasoning and markers of a chat model."),
    ] = False,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="SIDE.KEY=VALUE",
            help="How a file is read, as for a data set: predictions.columns.caption=blip2.",
        ),
    ] = None,
) -> None:
    """Score any system's captions with BLEU, METEOR, ROUGE-L and CIDEr-D.

    Ids match when they are equal, or are one number after `vid` or `video`: 1301 is vid1301. A
    path matches the id that it ends with.
    """
    from vidcap.evaluation.files import check_options, clip_result, dense_result, readers_for
    from vidcap.scoring.metrics import metrics_of
    from vidcap.support.csv_text import to_csv

    check_options(len(references), metric or [], java, dense)
    if per_clip and dense:
        raise VidcapError("--per-clip cannot go with --dense")
    if per_clip and per_clip.resolve() in (path.resolve() for path in (predictions, *references)):
        raise VidcapError(f"--per-clip would overwrite {per_clip}, which is being scored")
    pairs = (setting.partition("=") for setting in settings or ())
    readers = readers_for({key: value for key, _, value in pairs}, answers_only)
    gc.set_threshold(10**6)  # else a quarter of the time goes on looking for cycles among n-grams
    if dense:
        _print_dense(dense_result(predictions, references, readers, subset, language), as_json)
        return
    result = clip_result(predictions, references[0], readers, metric or [], java, subset, language)
    scores, metrics = result.scores(), result.metrics
    note(f"signature: {result.signature}")
    if as_json:
        print(json.dumps(scores, indent=1))
    else:
        for key, scored in metrics.items():
            print(f"{scored.title:8}{scored.scale * scores[key]:7.2f}")
    if per_clip:
        by_clip = metrics_of(result.statistics()[0], 1, metrics).tolist()
        rows = ([id, *row] for id, row in zip(result.ids, by_clip, strict=True))
        write_text(per_clip, to_csv([["clip", *metrics], *rows]))


def _print_dense(result: "DenseResult", as_json: bool) -> None:
    from vidcap.scoring.dense import DENSE_METRICS, THRESHOLD_METRICS
    from vidcap.scoring.intervals import FEWEST_FOR_AN_INTERVAL

    scores, intervals = result.scores(), {}
    main_scores = {key: value for key, value in scores.items() if key in DENSE_METRICS}
    if len(result.ids) >= FEWEST_FOR_AN_INTERVAL:
        intervals = {key: [value.low, value.high] for key, value in result.estimates().items()}
    else:
        note(f"with fewer than {FEWEST_FOR_AN_INTERVAL} videos there are no intervals")
    note(f"signature: {result.signature}")
    if as_json:
        details = {
            "at_thresholds": {key: scores[key] for key in THRESHOLD_METRICS},
            "intervals": intervals,
            "videos": len(result.ids),
            "videos_without_prediction": len(result.missing),
            "predictions_left_out": result.left_out,
            "signature": result.signature,
        }
        print(json.dumps(main_scores | details, indent=1))
        return
    for key, value in main_scores.items():
        ends = ", ".join(f"{100 * end:.2f}" for end in intervals.get(key, ()))
        print(f"{DENSE_METRICS[key].title:10}{100 * value:7.2f}{f'  [{ends}]' if ends else ''}")
