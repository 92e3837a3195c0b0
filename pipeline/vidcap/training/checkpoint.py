"""A seed's state between epochs. Each epoch seeds itself, so no random state needs saving."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from torch import Tensor
from torch.optim import Optimizer

from vidcap.support.progress import note
from vidcap.training.curves import Epoch
from vidcap.training.model_folder import save_tensors

Tensors = dict[str, Tensor]


class Position(BaseModel):
    phase: int = 0
    epoch: int = 0  # how many of the phase's are done
    curves: list[Epoch] = []
    seconds: float = 0.0  # that those epochs took


@dataclass
class Checkpoint:
    position: Position = field(default_factory=Position)
    groups: dict[str, Tensors] = field(default_factory=dict)  # model, best, average, optimiser

    def save(self, path: Path) -> None:
        flat = {
            f"{group}/{name}": t
            for group, tensors in self.groups.items()
            for name, t in tensors.items()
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


def optimiser_tensors(optimiser: Optimizer) -> Tensors:
    """Its state under flat names, as safetensors wants it."""
    states = optimiser.state_dict()["state"].items()
    return {f"{number}.{name}": t for number, state in states for name, t in state.items()}


def load_optimiser(optimiser: Optimizer, tensors: Tensors) -> None:
    states: dict[int, Tensors] = {}
    for key, tensor in tensors.items():
        number, _, name = key.partition(".")
        states.setdefault(int(number), {})[name] = tensor
    optimiser.load_state_dict(optimiser.state_dict() | {"state": states})


def finished_file(work: Path, seed: int) -> Path:
    return work / f"seed-{seed}.finished"
