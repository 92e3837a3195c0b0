"""Commands that make and look after feature stores."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from vidcap.support.errors import VidcapError
from vidcap.support.progress import note, size_text

store = Typer(
    help="Inspect, search, verify, export, import and prune feature stores.", no_args_is_help=True
)

Store = Annotated[Path, Argument(metavar="STORE")]
Videos = Annotated[list[Path], Argument(metavar="PATH...", help="Videos, or folders of them.")]


def extract(
    paths: Videos,
    backbone: Annotated[str, Option(help="Built in, a timm name, hf:NAME or module:factory.")],
    out: Annotated[Path, Option(metavar="STORE", help="A new store, or one to add to.")],
    layer: Annotated[str, Option(help="pool, map, or a layer's own name.")] = "pool",
    frames: Annotated[int | None, Option(help="How many of each video. By default 25.")] = None,
    fps: Annotated[float | None, Option(help="How many a second, in place of --frames.")] = None,
    window_fps: Annotated[
        float | None, Option(help="How many a second a video network sees; else as it was trained.")
    ] = None,
    frame_rate: Annotated[
        float | None, Option(help="How many a second were taken, for folders of frames.")
    ] = None,
    grid: Annotated[int, Option(help="The side of a map.")] = 7,
    size: Annotated[
        int | None, Option(help="The side of the input; else the backbone's own.")
    ] = None,
    weights: Annotated[str, Option(help="pretrained, random or a path.")] = "pretrained",
    commit: Annotated[str | None, Option(help="Of the weights, on the hub.")] = None,
    decoder: Annotated[str, Option(help="decord or pyav.")] = "decord",
    precision: Annotated[str, Option(help="auto, fp32 or int8.")] = "auto",
    on_error: Annotated[str, Option(help="fail or skip.")] = "fail",
) -> None:
    """Extract features of any videos into a store."""
    from vidcap.extraction.files import extract as extract_files

    if frames is not None and fps is not None:
        raise VidcapError("give --frames or --fps, not both")
    sampling: dict[str, Any] = {
        **({} if frames is None else {"frames": frames}),
        "fps": fps,
        "window_fps": window_fps,
        "grid": grid,
        "size": size,
        "decoder": decoder,
        "on_error": on_error,
        "commit": commit,
    }
    network = {"backbone": backbone, "layer": layer, "weights": weights, "precision": precision}
    extract_files(paths, out=out, frame_rate=frame_rate, **network | sampling)


@store.command()
def info(folder: Store) -> None:
    """Show a store's recipe, counts, shapes and size."""
    from vidcap.store.reader import FeatureStore

    opened = FeatureStore(folder)
    lengths = [entry.shape[0] for entry in opened.index.entries.values()] or [0]
    times = "-".join(map(str, sorted({min(lengths), max(lengths)})))
    facts = {
        **opened.recipe.model_dump(mode="json", exclude_none=True),
        "format": opened.index.format,
        "videos": len(opened),
        "empty": lengths.count(0) if opened else 0,
        "skipped": len(opened.index.skipped),
        "shape": " x ".join([times, *map(str, opened.feature_shape)]),
        "size": size_text(opened.size),
    }
    for name, fact in facts.items():
        print(f"{name:11} {json.dumps(fact) if isinstance(fact, dict) else fact}")


@store.command()
def verify(
    folder: Annotated[
        Path | None, Argument(metavar="STORE", help="By default, all stores and models here.")
    ] = None,
    repair: Annotated[
        bool, Option("--repair", help="Keep what is intact, and set the damaged files aside.")
    ] = False,
) -> None:
    """Read every byte of a store, and name the entries that are damaged."""
    from vidcap.workspace.repair import verify_store, verify_workspace

    if not (verify_store(folder, repair) if folder else verify_workspace(repair)):
        raise VidcapError(f"there is damage. Run: vidcap store verify --repair {folder or ''}")


@store.command()
def export(
    folder: Store,
    file: Annotated[Path | None, Argument(help="By default, the store's name with .h5.")] = None,
) -> None:
    """Write a store as one HDF5 file keyed by id."""
    from vidcap.store.exchange import export_store
    from vidcap.store.reader import FeatureStore

    opened, file = FeatureStore(folder), file or Path(f"{folder.resolve().name}.h5")
    if file.exists():
        raise VidcapError(f"{file} exists: remove it, or name another file")
    export_store(opened, file)
    note(f"wrote {len(opened)} videos to {file}")


@store.command("import")
def import_(
    folder: Store,
    sources: Annotated[
        list[Path], Argument(metavar="SOURCE...", help="HDF5, .npz, .npy or a folder of .npy.")
    ],
    ids: Annotated[list[Path] | None, Option(help="For each matrix, the ids of its rows.")] = None,
    key: Annotated[
        str | None, Option(help="The HDF5 data set to read, if there are several.")
    ] = None,
    batched: Annotated[
        bool | None, Option(help="Whether (1, n, width) is n times, or one time's n regions.")
    ] = None,
    padded: Annotated[bool, Option(help="Whether zeros at an array's ends are padding.")] = True,
) -> None:
    """Make a store of features that were extracted elsewhere."""
    from vidcap.store.exchange import import_store

    if folder.is_file() or (folder / "index.json").exists():
        raise VidcapError(f"{folder} exists. Name the new store first, and then what to import")
    import_store(folder, sources, ids or [], key, batched=batched, padded=padded, may_update=False)


@store.command()
def prune(
    dry_run: Annotated[bool, Option("--dry-run", help="Only list.")] = False,
    shared: Annotated[
        bool, Option("--shared", help="Also prune other projects' features of these videos.")
    ] = False,
) -> None:
    """Free second copies of features, and what params.yaml no longer names."""
    from vidcap.config.params import load_params
    from vidcap.planning.layout import PARAMS
    from vidcap.store.cache import WorkCache
    from vidcap.workspace.prune import removals

    params, cache = load_params(PARAMS), WorkCache()
    with cache.alone():
        planned = list(removals(params, cache, shared))
        for removal in planned:
            print(f"{size_text(removal.size):>10}  {removal.what}", flush=True)
        for removal in [] if dry_run else planned:
            removal.carry_out()
    note(f"{'would remove' if dry_run else 'removed'} {size_text(sum(r.size for r in planned))}")
