"""A seed's state between epochs. Each epoch seeds itself, so no random state needs saving."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from torch import Tensor

from vidcap.models.folder import save_tensors
from vidcap.progress import note
from vidcap.scoring.results import Epoch

Tensors = dict[str, Tensor]


class Position(BaseModel):
    phase: int = 0
    epoch: int = 0  # how many of the phase's are done
    curves: list[Epoch] = []


@dataclass
class Checkpoint:
    position: Position = field(default_factory=Position)
    groups: dict[str, Tensors] = field(default_factory=dict)  # model, best, average, optimiser

    def save(self, path: Path) -> None:
        flat = {
            f"{group}/{name}": t for group, own in self.groups.items() for name, t in own.items()
        }
        save_tensors(path, flat, self.position.model_dump_json())

    @classmethod
    def load(cls, path: Path) -> "Checkpoint | None":
        if not path.exists():
            return None
        try:
            with safe_open(path, "pt") as file:
                loaded = cls(Position.model_validate_json(file.metadata()["about"]))
                for key in file.keys():  # noqa: SIM118
                    group, _, name = key.partition("/")
                    loaded.groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
        except (SafetensorError, ValueError):
            note(f"{path} is damaged: training starts again")
            return None
        return loaded


def finished_file(work: Path, seed: int) -> Path:
    return work / f"seed-{seed}.finished"
