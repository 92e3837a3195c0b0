"""Training one seed: epochs, validation, the best weights, and resuming."""

import math
import time
from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from vidcap.models.base import CaptionModel
from vidcap.models.fitted import FittedModel
from vidcap.models.streams import Stream, videos_of
from vidcap.support.devices import autocast, number_type
from vidcap.support.errors import VidcapError
from vidcap.support.memory import PieceLimit
from vidcap.support.progress import Advance, note, progress
from vidcap.training.batches import Group, caption_owners, piece_of
from vidcap.training.checkpoint import (
    Checkpoint,
    Position,
    Tensors,
    finished_file,
    load_optimiser,
    optimiser_tensors,
)
from vidcap.training.curves import Epoch, improving
from vidcap.training.features import load, moved, read_ahead
from vidcap.training.job import TrainingData
from vidcap.training.live_curves import LiveCurves
from vidcap.training.objectives import CrossEntropy, SelfCritical
from vidcap.training.optimiser import new_optimiser, update
from vidcap.training.ranks import GradientExchange, Rank
from vidcap.training.setup import new_model
from vidcap.training.validation import Validation, validation_cider, validation_loss


class Trainer:
    def __init__(self, data: TrainingData, seed: int, rank: Rank) -> None:
        self.data, self.seed, self.rank, self.params = data, seed, rank, data.job.train
        self._clock = time.monotonic()
        self.model = new_model(data, seed).to(rank.device)
        self.dtype = number_type(rank.device, self.params.precision)
        if self.dtype == torch.float16:  # it would need loss scaling
            self.dtype = torch.float32
        self.average = None
        if decay := self.params.weight_averaging:
            self.average = AveragedModel(self.model, multi_avg_fn=get_ema_multi_avg_fn(decay))
        self.parameters = [p for p in self.model.parameters() if p.requires_grad]
        is_parallel = rank.of > 1 and self.parameters
        self._exchange = GradientExchange(self.parameters) if is_parallel else None
        self.position, self.best = Position(), _snapshot(self.model)
        self.checkpoint_file = data.job.work / f"seed-{seed}.checkpoint"
        self._first_checkpoint = self.data.job.first_work / self.checkpoint_file.name
        self._piece_limits = {item: PieceLimit(item) for item in ("caption", "video")}
        self._live_curves = None
        if data.job.live_curves and rank.number == 0:
            settings = data.job.model_dump_json(include={"model", "train"}, indent=2)
            folder = data.job.live_curves / f"seed-{seed}"
            self._live_curves = LiveCurves(folder, f"```\n{settings}\n```")

    def run(self) -> Checkpoint:
        """Give the curves, and as `best` the weights with the best validation CIDEr-D."""
        if isinstance(self.model, FittedModel):
            score = validation_cider(self.model, self.data, self.rank.device)
            curves = [Epoch(seed=self.seed, epoch=1, val_cider=score)]
            return Checkpoint(Position(curves=curves, seconds=self._lap()), {"best": self.best})
        first_phase = finished_file(self.data.job.first_work, self.seed)
        resumed = Checkpoint.load(self.checkpoint_file)
        if not resumed and (shared := Checkpoint.load(first_phase)):
            self.position = shared.position.model_copy(update={"phase": 1, "epoch": 0})
            self.best = shared.groups["best"]
            self._say("its first phase was trained before")
        elif resumed := resumed or Checkpoint.load(self._first_checkpoint):
            self.position, self.best = resumed.position, resumed.groups["best"]
            self._say(f"resuming after epoch {len(self.position.curves)}")
        for objective in [CrossEntropy(self.data), SelfCritical(self.data)][self.position.phase :]:
            self.begin(resumed.groups if resumed else {"model": self.best})
            self._phase(objective)
            self.position.phase, self.position.epoch, resumed = self.position.phase + 1, 0, None
            if self.data.job.first_phase_work and self.position.phase == 1 and not self.rank.number:
                Checkpoint(self.position, {"best": self.best}).save(first_phase)
                self._first_checkpoint.unlink(missing_ok=True)
        return Checkpoint(self.position, {"best": self.best})

    def begin(self, groups: dict[str, Tensors]) -> None:
        """Start a phase from some weights, with a new optimiser unless its state is there too."""
        self.model.load_state_dict(groups["model"])
        if self.average and "average" in groups:
            self.average.load_state_dict(groups["average"])
        elif self.average:
            self.average.n_averaged.zero_()  # so that it starts from the first step's weights
        self.optimiser = new_optimiser(self.model, self.params.weight_decay)
        load_optimiser(self.optimiser, groups.get("optimiser", {}))

    def epoch(
        self, objective: CrossEntropy, batches: Sequence[Sequence[Group]], advance: Advance
    ) -> float:
        """Train on the batches, and return the mean of the objective's measure."""
        device = self.rank.device
        shares = [batch[self.rank.number :: self.rank.of] for batch in batches]

        def read(groups: Sequence[Group]) -> list[Stream]:
            ids = [self.data.ids[group.video] for group in groups]
            return load(self.data.stores, ids, device) if ids else []

        self.model.train()
        total = torch.zeros((), device=device)
        for number, streams in enumerate(read_ahead(read, shares)):
            done = (self.position.epoch + number / len(batches)) / objective.epochs
            self.optimiser.zero_grad()
            if streams:
                # The processes' gradients will be averaged, so each divides by its share.
                divisor = objective.size(batches[number]) / self.rank.of
                total += self._backward(objective, streams, shares[number], divisor, done)
            self._update(objective.rate, self._schedule(done, objective.epochs * len(batches)))
            advance(1)
        return float(self.rank.sum(total)) / sum(map(objective.size, batches))

    def _backward(
        self,
        objective: CrossEntropy,
        streams: Sequence[Stream],
        groups: Sequence[Group],
        divisor: float,
        done: float,
    ) -> Tensor:
        """Work out the batch's gradient, and return its summed measure.

        The loss is a sum over captions, so a batch that memory cannot hold is added up in pieces.
        """
        device = self.rank.device

        def accumulate(pieces: list[slice]) -> Tensor:
            self.optimiser.zero_grad()  # an attempt that ran out of memory leaves some behind
            measures = []
            for piece in pieces:
                videos, captions = piece_of(groups, piece)
                features = moved(videos_of(streams, videos), device)
                with autocast(device, self.dtype):
                    loss, measure = objective.loss(self.model, features, captions, done)
                (loss / divisor).backward()
                measures.append(measure)
            return torch.stack(measures).sum()

        return self._piece_limits[objective.batch_item].run(accumulate, len(caption_owners(groups)))

    def _phase(self, objective: CrossEntropy) -> None:
        left = objective.epochs - self.position.epoch
        steps = left and left * len(objective.batches(np.random.default_rng(0)))
        with progress(f"seed {self.seed}", steps, quiet=self.rank.number > 0) as advance:
            while self.position.epoch < objective.epochs and not self._out_of_patience():
                number = len(self.position.curves) + 1
                random = np.random.default_rng([self.seed, number])
                torch.manual_seed(int(random.integers(2**62)) + self.rank.number)
                measure = self.epoch(objective, objective.batches(random), advance)
                weight_sum = sum(float(p.detach().sum()) for p in self.parameters)
                if not math.isfinite(measure + weight_sum):
                    raise VidcapError(
                        f"training diverged in epoch {number}: lower the learning rate"
                    )
                self._record(number, objective.measure, measure)

    def _record(self, number: int, name: str, measure: float) -> None:
        judged = cast(CaptionModel, self.average.module) if self.average else self.model
        score = self._from_first_rank(validation_cider, judged)
        has_loss = self.params.patience and not self.position.phase
        val_loss = self._from_first_rank(validation_loss, judged) if has_loss else None
        if all(score >= epoch.val_cider for epoch in self.position.curves):
            self.best = _snapshot(judged)
        self.position.curves.append(
            Epoch(
                seed=self.seed, epoch=number, val_cider=score, val_loss=val_loss, **{name: measure}
            )
        )
        self.position.epoch += 1
        self.position.seconds += self._lap()
        if self._live_curves:
            self._live_curves.update(self.position.curves)
        self._save()
        self._say(f"epoch {number}: {name} {measure:.3f}, validation CIDEr-D {100 * score:.1f}")

    def _from_first_rank(self, validate: Validation, model: CaptionModel) -> float:
        device = self.rank.device
        value = validate(model, self.data, device) if self.rank.number == 0 else 0.0
        return float(self.rank.sum(torch.tensor(value, dtype=torch.float64, device=device)))

    def _lap(self) -> float:
        """The seconds since this was last asked."""
        earlier, self._clock = self._clock, time.monotonic()
        return self._clock - earlier

    def _out_of_patience(self) -> bool:
        patience = self.params.patience
        if patience is None or self.position.epoch < patience:
            return False
        return not improving(self.position.curves, patience)

    def _schedule(self, done: float, steps: int) -> float:
        """Cosine: up over the first twentieth of the phase, then down to 0."""
        if self.params.schedule == "constant":
            return 1.0
        return min(1.0, 20 * (done + 1 / steps)) * (1 + math.cos(math.pi * done)) / 2

    def _update(self, rate: float, schedule: float) -> None:
        if self._exchange:
            self._exchange.average()
        torch.nn.utils.clip_grad_norm_(self.parameters, self.params.clip_norm)
        update(self.model, self.optimiser, rate, schedule)
        if self.average:
            self.average.update_parameters(self.model)

    def _save(self) -> None:
        if self.rank.number:
            return
        groups = {
            "model": self.model.state_dict(),
            "best": self.best,
            "optimiser": optimiser_tensors(self.optimiser),
        }
        if self.average:
            groups["average"] = self.average.state_dict()
        file = self.checkpoint_file if self.position.phase else self._first_checkpoint
        Checkpoint(self.position, groups).save(file)

    def _say(self, message: str) -> None:
        if self.rank.number == 0:
            note(f"seed {self.seed}, {message}")


def _snapshot(model: CaptionModel) -> dict[str, Tensor]:
    return {name: tensor.to("cpu", copy=True) for name, tensor in model.state_dict().items()}
