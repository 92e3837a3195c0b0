"""The command that writes captions."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from vidcap.cli.features import Videos
from vidcap.support.errors import VidcapError, unknown

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]

_FIGURES = (".html", ".png", ".pdf", ".svg")
# Asked about "this video in detail", a small model tells of changes that its frames do not show.
_LONG_PROMPT = "Describe in a few sentences what can be seen."
_LONG = {"prompt": _LONG_PROMPT, "one_sentence": False, "max_words": 200}


def caption(
    paths: Videos,
    model: Annotated[
        Path | None, Option(metavar="FOLDER", help="Such as models/best. Else a pretrained one.")
    ] = None,
    as_json: AsJson = False,
    out: Annotated[
        Path | None, Option(metavar="FILE.jsonl", help="Or .csv. A rerun goes on with it.")
    ] = None,
    sidecars: Annotated[
        bool, Option("--sidecars", help="Write NAME.txt, or subtitles, beside each video.")
    ] = False,
    replace: Annotated[
        bool, Option("--replace", help="Redo captions written with another model or settings.")
    ] = False,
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
    every: Annotated[
        float | None, Option(metavar="SECONDS", help="Caption equal stretches.")
    ] = None,
    srt: Annotated[bool, Option("--srt", help="Subtitles as SRT, not WebVTT.")] = False,
    scenes: Annotated[bool, Option("--scenes", help="Caption each shot.")] = False,
    events: Annotated[bool, Option("--events", help="Find the events, and caption each.")] = False,
    shortest: Annotated[
        float | None, Option(metavar="SECONDS", help="The least length of an event.")
    ] = None,
    chapters: Annotated[bool, Option("--chapters", help="Chapters in place of subtitles.")] = False,
    ffmetadata: Annotated[bool, Option("--ffmetadata", help="Chapters in ffmpeg's form.")] = False,
    prompt: Annotated[str | None, Option(help="What to ask the pretrained model.")] = None,
    frames: Annotated[int | None, Option(help="How many the pretrained model sees.")] = None,
    precision: Annotated[
        str | None, Option(help="Of the pretrained model's vision tower: auto, fp32 or int8.")
    ] = None,
    long: Annotated[bool, Option("--long", help="Describe in detail, with no --model.")] = False,
    checkpoint: Annotated[
        str | None, Option(help="Another pretrained model: a folder, or OWNER/NAME.")
    ] = None,
    speech: Annotated[
        bool, Option("--speech", help="Tell the pretrained model what is said, and record it.")
    ] = False,
    speech_model: Annotated[
        str | None, Option(metavar="NAME", help="Another Whisper for --speech.")
    ] = None,
    server: Annotated[
        str | None, Option(metavar="URL", help="Send the frames to this OpenAI-style server.")
    ] = None,
    key_env: Annotated[
        str | None, Option(metavar="VARIABLE", help="The variable that holds the server's key.")
    ] = None,
    concurrency: Annotated[
        int | None, Option(help="How many requests the server gets at once.")
    ] = None,
    reasoning_tokens: Annotated[int | None, Option(help="How long its model may think.")] = None,
) -> None:
    """Caption videos with a pretrained video-language model, or with one that you trained."""
    from vidcap.media.finding import videos_at

    files = list(dict.fromkeys(file for path in paths for file in videos_at(path)))
    is_timed = every is not None or scenes or events
    flags = {"srt": srt, "chapters": chapters, "ffmetadata": ffmetadata}
    forms = [form for form, is_asked in flags.items() if is_asked]
    if bool(explain) + (every is not None) + scenes + events > 1:
        raise VidcapError("give only one of --explain, --every, --scenes and --events")
    if bool(explain) + bool(out) + sidecars > 1:
        raise VidcapError("give only one of --explain, --out and --sidecars")
    if explain and len(files) != 1:
        raise VidcapError(f"--explain takes one video, not {len(files)}")
    if is_timed and len(files) > 1 and not (out or sidecars or as_json):
        raise VidcapError(f"the stretches of {len(files)} videos need --out, --sidecars or --json")
    if replace and not (out or sidecars):
        raise VidcapError("--replace needs --out or --sidecars")
    if shortest is not None and not events:
        raise VidcapError("--shortest needs --events")
    for form in forms:
        if not is_timed:
            raise VidcapError(f"--{form} needs --every, --scenes or --events")
        rivals = {"out": out} | flags
        rivals |= {} if form == "srt" else {"json": as_json, "sidecars": sidecars}
        if rival := next((flag for flag, given in rivals.items() if given and flag != form), None):
            raise VidcapError(f"--{rival} cannot go with --{form}")
    for target in explain or []:
        if target.suffix.lower() not in _FIGURES:
            raise VidcapError("--explain: " + unknown("suffix", target.suffix, _FIGURES))

    of_folders = _given(seed=seed, ensemble=ensemble, retrieved_consensus=retrieved_consensus)
    of_pretrained = _given(prompt=prompt, checkpoint=checkpoint, frames=frames, long=long or None)
    of_pretrained |= _given(precision=precision)
    if speech or speech_model:
        from vidcap.catalog.settings import DEFAULT_SPEECH

        of_pretrained["speech"] = speech_model or DEFAULT_SPEECH
    for flag in of_pretrained if model else of_folders | _given(weights=weights, explain=explain):
        verb = "cannot go with" if model else "needs"
        raise VidcapError(f"--{flag.replace('_', '-')} {verb} --model")
    if of_pretrained.pop("long", False):
        of_pretrained = _LONG | of_pretrained

    from vidcap.captioning.bulk import Outcome
    from vidcap.captioning.record_file import RecordFile
    from vidcap.captioning.sidecars import Sidecars
    from vidcap.captioning.spec import CaptionerSpec
    from vidcap.cli.caption_lists import Printer, caption_list
    from vidcap.media.stretches import Cutting

    settings = of_folders | of_pretrained | _given(beam=beam, consensus=consensus)
    settings |= _given(server=server, key_env=key_env, concurrency=concurrency)
    settings |= _given(reasoning_tokens=reasoning_tokens)
    known = [*(weights or []), *_known_weights()] if model else []
    cutting = Cutting(every, scenes, events, shortest) if is_timed else None
    weight_files = tuple(path.absolute() for path in known)
    spec = CaptionerSpec(model and model.absolute(), settings, weight_files, best, cutting)
    form = forms[0] if forms else "vtt"
    as_subtitles = None
    if is_timed:
        from vidcap.captioning.subtitles import subtitles_of

        # Two events stay two, even if they get the same words.
        as_subtitles = partial(subtitles_of, form=form, merges=not events)
    if explain:
        from vidcap.explain.explanation import explain as explanation_of
        from vidcap.explain.writing import write_explanation

        explanation = explanation_of(spec.load(), files[0])
        for target in explain:
            write_explanation(explanation, target)
        Printer(files, best, as_json).add(Outcome.of(0, explanation.captions[:best]))
    elif out:
        with RecordFile(out, spec, replace) as output:
            caption_list(spec, files, output, as_json)
    elif sidecars and as_subtitles:
        caption_list(spec, files, Sidecars(spec, replace, f".{form}", as_subtitles), as_json)
    elif sidecars:
        caption_list(spec, files, Sidecars(spec, replace), as_json)
    else:
        caption_list(spec, files, None, as_json, as_subtitles)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _known_weights() -> list[Path]:
    """In a workspace, the files that its features name."""
    from vidcap.config.params import load_params
    from vidcap.support.paths import user_path

    with suppress(VidcapError):
        features = load_params(user_path("params.yaml")).features.values()
        return [user_path(path) for f in features if (path := getattr(f, "weights_path", None))]
    return []
