"""Which stages the next `dvc repro` will run.

`dvc status` cannot tell, since `prepare` has yet to turn an edit of `params.yaml` into new plans.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from vidcap.config.params import Params, read_yaml
from vidcap.planning.layout import LOCK
from vidcap.support.errors import VidcapError


@dataclass(frozen=True)
class Reruns:
    certain: list[str]  # their settings, code or data have changed
    possible: list[str]  # they run if an earlier stage's output comes out different


def reruns(params: Params, prepared: Mapping[Path, str]) -> Reruns:
    """The stages that will or may run, once `prepare` has written the texts in `prepared`."""
    locked, changed = read_yaml(LOCK)["stages"], _changed_by_dvcs_account()
    result = Reruns([], [])
    for stage, earlier_stages in _stages(params).items():
        checksums = {Path(dep["path"]): dep["md5"] for dep in locked.get(stage, {}).get("deps", ())}
        differs = any(
            hashlib.md5(prepared[path].encode(), usedforsecurity=False).hexdigest() != checksum
            for path, checksum in checksums.items()
            if path in prepared
        )
        reasons = changed.get(stage, set()) - set(prepared)
        if stage not in locked or differs or reasons:
            result.certain.append(stage)
        elif {*result.certain, *result.possible} & set(earlier_stages):
            result.possible.append(stage)
    return result


def _stages(params: Params) -> dict[str, list[str]]:
    """Each stage in order, with those that it reads from. Those that take no time are left out."""
    stages: dict[str, list[str]] = {f"extract@{name}": [] for name in params.features}
    for name, experiment in params.experiments.items():
        stages[f"train@{name}"] = [f"extract@{stream}" for stream in experiment.streams]
        stages[f"decode@{name}"] = [f"train@{name}"]
        stages[f"evaluate@{name}"] = [f"decode@{name}"]
    return stages | {"report": [f"evaluate@{name}" for name in params.experiments]}


def _changed_by_dvcs_account() -> dict[str, set[Path]]:
    """For each stage, the inputs and outputs on disk that are not as `dvc.lock` records them."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo() as repo:
            status = repo.status()
    except DvcException as error:  # such as a run that is going on
        raise VidcapError(f"DVC cannot say what has changed: {error}") from None
    return {
        stage: {
            Path(path)
            for change in changes
            if isinstance(change, dict)
            for paths in change.values()
            for path in paths
        }
        for stage, changes in status.items()
    }
