"""Commands that write and score captions."""

import gc
import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from vidcap.cli.features import Videos
from vidcap.support.errors import VidcapError, unknown
from vidcap.support.progress import note

if TYPE_CHECKING:
    from vidcap.captioning.captioner import Captioner, Cue
    from vidcap.captioning.system import Caption

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]

_FIGURES = (".html", ".png", ".pdf", ".svg")


def score(
    predictions: Annotated[Path, Argument(help="A file, or - for JSON on standard input.")],
    references: Path,
    as_json: AsJson = False,
    java: Annotated[bool, Option("--java", help="Use pycocoevalcap's jars.")] = False,
) -> None:
    """Score any system's captions with BLEU, METEOR, ROUGE-L and CIDEr-D.

    Ids match when they are equal, or are one number after `vid` or `video`: 1301 is vid1301. A
    path matches the id that it ends with.
    """
    from vidcap.scoring.metrics import CAPTION_METRICS
    from vidcap.scoring.scores import signed_scores

    gc.set_threshold(10**6)  # else a quarter of the time goes on looking for cycles among n-grams
    scores, signature = signed_scores(predictions, references, java=java)
    note(f"signature: {signature}")
    if as_json:
        print(json.dumps(scores, indent=1))
    else:
        for key, value in scores.items():
            print(f"{CAPTION_METRICS[key].title:8}{100 * value:7.2f}")


def caption(
    paths: Videos,
    model: Annotated[
        Path | None, Option(metavar="FOLDER", help="Such as models/best. Else a pretrained one.")
    ] = None,
    as_json: AsJson = False,
    best: Annotated[int, Option(min=1, help="How many captions of each video to give.")] = 1,
    beam: Annotated[int | None, Option(help="By default, as the model was scored.")] = None,
    seed: Annotated[int | None, Option(help="By default, the best on validation.")] = None,
    ensemble: Annotated[bool | None, Option(help="Use all seeds together.")] = None,
    consensus: Annotated[int | None, Option(help="Rank the beam against so many samples.")] = None,
    retrieved_consensus: Annotated[
        bool | None, Option(help="Rank the beam against retrieved captions.")
    ] = None,
    weights: Annotated[
        list[Path] | None, Option(help="A backbone's weights, if not published.")
    ] = None,
    explain: Annotated[
        list[Path] | None,
        Option(metavar="PAGE.html", help="Show the attention; or .png, .pdf, .svg."),
    ] = None,
    every: Annotated[float | None, Option(metavar="SECONDS", help="Print subtitles.")] = None,
    srt: Annotated[bool, Option("--srt", help="Subtitles as SRT, not WebVTT.")] = False,
    scenes: Annotated[bool, Option("--scenes", help="Print a subtitle for each shot.")] = False,
    chapters: Annotated[bool, Option("--chapters", help="Chapters in place of subtitles.")] = False,
    ffmetadata: Annotated[bool, Option("--ffmetadata", help="Chapters in ffmpeg's form.")] = False,
    prompt: Annotated[str | None, Option(help="What to ask the pretrained model.")] = None,
    checkpoint: Annotated[
        str | None, Option(help="Another pretrained model: a folder, or OWNER/NAME.")
    ] = None,
) -> None:
    """Caption videos with a pretrained video-language model, or with one that you trained."""
    from vidcap.media.finding import videos_at

    files = list(dict.fromkeys(file for path in paths for file in videos_at(path)))
    is_timed = every is not None or scenes
    flags = {"json": as_json, "srt": srt, "chapters": chapters, "ffmetadata": ffmetadata}
    forms = [form for form, is_asked in flags.items() if is_asked]
    if (explain or is_timed) and len(files) > 1:
        raise VidcapError(f"--explain, --every and --scenes take one video, not {len(files)}")
    if bool(explain) + (every is not None) + scenes > 1:
        raise VidcapError("give only one of --explain, --every and --scenes")
    if forms[as_json:] and not is_timed:
        raise VidcapError(f"--{forms[-1]} needs --every or --scenes")
    if len(forms) > 1 and forms != ["json", "srt"]:  # that pair has always given JSON
        raise VidcapError(f"--{forms[-2]} cannot go with --{forms[-1]}")
    for target in explain or []:
        if target.suffix.lower() not in _FIGURES:
            raise VidcapError("--explain: " + unknown("suffix", target.suffix, _FIGURES))

    decode = _given(
        beam=beam, ensemble=ensemble, consensus=consensus, retrieved_consensus=retrieved_consensus
    )
    of_folders = _given(best=best > 1 or None, seed=seed, weights=weights, explain=explain)
    settings = _given(prompt=prompt, checkpoint=checkpoint)
    for flag in settings if model else decode | of_folders:
        verb = "cannot go with" if model else "needs"
        raise VidcapError(f"--{flag.replace('_', '-')} {verb} --model")

    from vidcap.captioning.captioner import Captioner, PretrainedCaptioner

    if model:
        known = [*(weights or []), *_known_weights()]
        decode |= _beam_for_ranking(model, best, beam, consensus)
        captioner = Captioner.load(model, seed=seed, weights=known, **decode)
    else:
        captioner = PretrainedCaptioner(**settings)
    if is_timed:
        cues = captioner.scenes(files[0]) if every is None else captioner.cues(files[0], every)
        _print_cues(cues, files[0], next(iter(forms), "vtt"), best)
        return
    if explain:
        by_file, errors = {files[0]: _explained(captioner, files[0], explain)}, list[str]()
    else:
        by_file, errors = captioner.rank_files(files)
    if as_json:
        _print_json(
            [{"video": str(file), **_described(ranked, best)} for file, ranked in by_file.items()]
        )
    else:
        for file, ranked in by_file.items():
            for candidate in ranked[:best]:
                print(
                    *[file] * (len(files) > 1),
                    *[f"{candidate.score:.3f}"] * (best > 1),
                    candidate.text,
                    sep="\t",
                )
    if errors:
        raise VidcapError(
            "\n  ".join([f"{len(errors)} of {len(files)} videos cannot be used:", *errors])
        )


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _beam_for_ranking(
    model: Path, best: int, beam: int | None, consensus: int | None
) -> dict[str, int]:
    """The folder's beam is kept if it is wide enough, so the first caption is the scored one."""
    from vidcap.training.model_folder import ModelFolder

    if beam is not None and beam < best:
        raise VidcapError(f"--best {best} needs a beam at least as wide")
    is_too_narrow = ModelFolder(model).decode.beam < max(best, 2 if consensus else 1)
    return {"beam": max(best, 5)} if beam is None and is_too_narrow else {}


def _explained(captioner: "Captioner", file: Path, targets: list[Path]) -> "list[Caption]":
    from vidcap.captioning.explanation import explain
    from vidcap.report.explanation import write_explanation

    explanation = explain(captioner, file)
    for target in targets:
        write_explanation(explanation, target)
    return explanation.captions


def _print_cues(cues: "list[Cue]", file: Path, form: str, best: int) -> None:
    from vidcap.media.playback import playback_of
    from vidcap.report.subtitles import delayed, merged, to_chapters, to_ffmetadata, to_subtitles

    cues = merged(cues)
    if form == "json":
        _print_json(
            [
                {
                    "video": str(file),
                    "start": cue.start,
                    "end": cue.end,
                    **_described(cue.captions, best),
                }
                for cue in cues
            ]
        )
        return
    cues = delayed(cues, playback_of(file).delay)  # players count from the container's start
    if form in ("vtt", "srt"):
        print(to_subtitles(cues, form), end="")
    else:
        print((to_chapters if form == "chapters" else to_ffmetadata)(cues), end="")


def _described(captions: "list[Caption]", best: int) -> dict[str, object]:
    ranked = [{"caption": caption.text, "score": caption.score} for caption in captions[:best]]
    return {"caption": captions[0].text, "best": ranked}


def _print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=1))


def _known_weights() -> list[Path]:
    """In a workspace, the files that its features name."""
    from vidcap.config.params import load_params
    from vidcap.support.paths import user_path

    with suppress(VidcapError):
        features = load_params(user_path("params.yaml")).features.values()
        return [user_path(path) for f in features if (path := getattr(f, "weights_path", None))]
    return []
