"""First weights under which the video reaches the words.

With the usual small weights and half-open gates, each LSTM passes on a quarter of its input and
forgets half of its state at every step. Behind a few of them, a model learns the language long
before it hears of the video, and writes one caption for every clip.
"""

import torch
from torch import Tensor, nn

from vidcap.models.layers import Lstm

SHUT = 4.0  # a gate's bias at which it passes 2%, or 98%
_OPEN = 2.0


def keep_variance(layer: nn.Linear) -> None:
    nn.init.normal_(layer.weight, std=layer.in_features**-0.5)


@torch.no_grad()
def accumulate_inputs(lstm: nn.LSTM) -> None:
    """Its cells add up their inputs at full strength."""
    weight, _, bias, _ = lstm.parameters()
    nn.init.orthogonal_(weight.chunk(4)[2])
    bias.chunk(4)[1].add_(_OPEN)


@torch.no_grad()
def pass_on(lstm: Lstm, inputs: slice, cells: int) -> None:
    """Its first `cells` show those of its `inputs` at full strength, and nothing else."""
    input_bias, _, output_bias, _ = lstm.gates.bias.view(4, -1)[:, :cells]
    input_bias += _OPEN
    output_bias += _OPEN
    to_cells = lstm.gates.weight.chunk(4)[3][:cells].zero_()
    nn.init.orthogonal_(to_cells[:, inputs])


@torch.no_grad()
def hold_first_state(lstm: Lstm) -> None:
    """Half of its cells keep their first value and show it. The others are free for the words."""
    input_bias, forget_bias, output_bias, _ = holding_cells(lstm.gates.bias)
    input_bias -= SHUT
    forget_bias += SHUT
    output_bias += _OPEN


@torch.no_grad()
def hold_first_input(lstm: Lstm) -> None:
    """Half of its cells take the first input, and then hold it.

    Its last cell is on from the first step, and that shuts their input gates.
    """
    hold_first_state(lstm)
    lstm.gates.bias.view(4, -1)[:, -1] = SHUT
    to_input_gate, _, _, to_cells = holding_cells(lstm.gates.weight)
    holding_cells(lstm.gates.bias)[0].fill_(_OPEN)
    to_input_gate[:, -1] = -2 * SHUT
    nn.init.orthogonal_(to_cells[:, : -lstm.size])


def holding_cells(gates: Tensor) -> list[Tensor]:
    """Of each gate's rows, the first half."""
    return [gate[: len(gate) // 2] for gate in gates.chunk(4)]
