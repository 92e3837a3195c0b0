"""A backbone on a device: uint8 frames in, float16 features out."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from vidcap.backbones.resolve import Extractable, family_module
from vidcap.catalog.backbones import family_of
from vidcap.media.jobs import Pixels
from vidcap.running.fusing import channels_last, fold_batch_norms, lay_out
from vidcap.running.lanes import cpu_lanes
from vidcap.running.precision import lower_precision, probes
from vidcap.support.devices import autocast, make_current, number_type, to_device
from vidcap.support.errors import VidcapError
from vidcap.support.memory import PieceLimit, memory_for
from vidcap.support.seeding import seeded

Outputs = list[NDArray[np.float16]]  # an array of (inputs, ...) for each recipe

_PIXELS_IN_A_BATCH = {"cpu": 4 * 224 * 224, "cuda": 256 * 224 * 224}


class Runner:
    """Computes, in one pass, the layers of several recipes that share a network.

    Every batch is padded to one size. Kernels are chosen by shape, so a frame's features then do
    not depend on which frames it happened to travel with.
    """

    def __init__(self, features: Sequence[Extractable], device: torch.device) -> None:
        recipe = features[0].recipe
        assert recipe.preprocess is not None
        make_current(device)
        self.preprocess, self.device = recipe.preprocess, device
        self._outputs = [(str(feature.recipe.layer), feature.recipe.grid) for feature in features]
        self._layers = {layer for layer, _ in self._outputs}
        side, window = self.preprocess.view.crop, self.preprocess.window
        self._input_shape = (window, side, side, 3)
        self.batch_size = max(1, _PIXELS_IN_A_BATCH[device.type] // (window * side * side))
        self._limit = PieceLimit("input", self.batch_size)
        std = torch.tensor(self.preprocess.std, device=device)
        self._scale, self._shift = (
            1 / (255 * std),
            -torch.tensor(self.preprocess.mean).to(std) / std,
        )
        with seeded(0):
            network = family_module(recipe.backbone).build(
                recipe.backbone, features[0].weights, side
            )
            example = torch.randint(256, (1, *self._input_shape), dtype=torch.uint8)
        if network.why_no_pool and self._layers != {"map"}:
            raise VidcapError(network.why_no_pool)
        with memory_for(recipe.backbone):
            self.network = network.eval().requires_grad_(False).to(device)
            fold_batch_norms(self.network, self.normalised(example.to(device)), self._layers)
            lay_out(self.network)
            self.dtype = lower_precision(
                self.network,
                self.normalised(probes(window, side).to(device)),
                # Every layer is judged, so that none depends on which others are asked for.
                features[0].layers,
                number_type(device, recipe.precision or "auto"),
            )
        self.in_flight = int(self._is_gpu)  # batches that run while the next one is gathered
        self._lanes = None
        # A user's own network may keep state between calls, so it takes one batch at a time.
        if not self._is_gpu and family_of(recipe.backbone) != "custom":
            self._lanes, self.in_flight = cpu_lanes()

    def submit(self, inputs: Sequence[Pixels]) -> Callable[[], Outputs]:
        """Start on windows of (frames, height, width, 3). The function returned awaits the result.

        The copies and the network run while the caller gathers the next batch.
        """
        if self._lanes:
            return self._lanes.submit(lambda: self._submit(inputs)()).result
        return self._submit(inputs)

    def _submit(self, inputs: Sequence[Pixels]) -> Callable[[], Outputs]:
        make_current(self.device)

        def start_in(pieces: list[slice]) -> list[list[Tensor]]:
            return [self._start(inputs[rows], pieces[0].stop) for rows in pieces if inputs[rows]]

        parts = self._limit.run(start_in, max(len(inputs), self.batch_size))
        done = torch.cuda.current_stream(self.device).record_event() if self._is_gpu else None

        def result() -> Outputs:
            if done:
                done.synchronize()
            return [torch.cat(pieces).numpy() for pieces in zip(*parts, strict=True)]

        return result

    @property
    def _is_gpu(self) -> bool:
        return self.device.type == "cuda"

    @torch.inference_mode()
    def _start(self, inputs: Sequence[Pixels], batch_size: int) -> list[Tensor]:
        shape = (batch_size, *self._input_shape)
        batch = torch.empty(shape, dtype=torch.uint8, pin_memory=self._is_gpu)
        np.stack(inputs, out=batch.numpy()[: len(inputs)])
        batch[len(inputs) :] = 0
        pixels = self.normalised(to_device(batch, self.device))
        with autocast(self.device, self.dtype):
            by_layer = self.network(pixels, self._layers)
        outputs = []
        for layer, grid in self._outputs:
            output = by_layer[layer][: len(inputs)].float()
            if grid:
                output = F.adaptive_avg_pool2d(output, grid).permute(0, 2, 3, 1)
            outputs.append(output.half().contiguous().to("cpu", non_blocking=True))
        return outputs

    def normalised(self, batch: Tensor) -> Tensor:
        ordered = batch.flip(-1) if self.preprocess.bgr else batch
        pixels = torch.addcmul(self._shift, ordered, self._scale).permute(0, 4, 1, 2, 3)
        return channels_last(pixels if self.preprocess.window > 1 else pixels[:, :, 0])
