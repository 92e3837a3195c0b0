"""What DVC knows of the stages: which are due, and which folders they made."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from vidcap.config.params import Params, read_yaml
from vidcap.config.sections import ImportedFeature
from vidcap.planning import layout
from vidcap.support.errors import VidcapError
from vidcap.support.paths import home

# The folders that hold an output for each feature or experiment.
OUTPUT_PARENTS = (
    layout.FEATURES,
    layout.INPUTS,
    layout.TRAINED,
    layout.MODELS,
    layout.PREDICTIONS,
    layout.RESULTS,
)


def named_outputs(params: Params) -> Iterator[Path]:
    for parent in OUTPUT_PARENTS:
        names = params.features if parent == layout.FEATURES else params.experiments
        yield from (parent / name for name in names)


def locked_stages() -> dict[str, Any]:
    """`dvc.lock` goes on listing a stage after `params.yaml` has ceased to name it."""
    return dict(read_yaml(layout.LOCK).get("stages", {})) if layout.LOCK.exists() else {}


def due_stages(group: str, names: Iterable[str]) -> list[str]:
    """The names whose stage in a `foreach` group has inputs that it has never run on."""
    from dvc.repo import Repo

    due = []
    with Repo() as repo:
        for name in names:
            stage = repo.stage.load_one(name=f"{group}@{name}")
            if not stage.frozen and (
                stage.changed_stage() or any(dep.status() for dep in stage.deps)
            ):
                stage.save_deps()
                if not repo.stage_cache._load(stage):  # else DVC restores that run's outputs
                    due.append(name)
    return due


def locked_output(folder: Path, stages: dict[str, Any]) -> dict[str, Any]:
    """What `dvc.lock` records of it, if anything."""
    outs = (out for stage in stages.values() for out in stage.get("outs", ()))
    return next((out for out in outs if Path(out["path"]) == folder), {})


def is_as_a_stage_left_it(folder: Path, stages: dict[str, Any]) -> bool:
    """By its contents, since a copy or an edit leaves the names of its files the same."""
    record = locked_output(folder, stages)
    # The count takes in files that `.dvcignore` hides from the checksum.
    file_count = sum(not path.is_dir() for path in folder.rglob("*"))
    if folder.is_symlink() or record.get("nfiles") != file_count:
        return False
    from dvc.output import Output
    from dvc.repo import Repo
    from dvc.stage import Stage

    with Repo() as repo:
        output = Output(Stage(repo), str(folder), hash_name="md5")
        return bool(output.get_hash().value == record.get("md5"))


def lies_in(path: str, folder: Path) -> bool:
    """For a path from `params.yaml`. A file in an output may be a link into DVC's cache."""
    whole = home() / os.path.expanduser(path)  # noqa: PTH111 - it lets any text pass
    return any(place.resolve().is_relative_to(folder.resolve()) for place in (whole, whole.parent))


def require_free_outputs(params: Params) -> None:
    """DVC deletes whatever lies at a stage's output before it runs the stage."""
    for name, feature in params.features.items():
        store = layout.FEATURES / name
        sources = (*feature.sources, *feature.ids) if isinstance(feature, ImportedFeature) else ()
        for source in sources:
            if lies_in(source, store):
                raise VidcapError(
                    f"params.yaml: features.{name} imports {source}, which its own store would "
                    f"replace. Move that out of {layout.FEATURES}, or rename the feature"
                )
    for folder in named_outputs(params):
        # Once a name has been planned, its folder may hold what an interrupted stage left.
        stage = "extract" if folder.parent == layout.FEATURES else "train"
        is_new = not layout.plan_file(stage, folder.name).exists()
        if is_new and any(folder.glob("*")) and not is_as_a_stage_left_it(folder, locked_stages()):
            raise VidcapError(
                f"{folder} is not as a stage left it, and running {folder.name} would replace it. "
                "Move or delete that folder, or choose another name in params.yaml"
            )
