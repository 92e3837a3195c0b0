"""AdamW, with a limit on how fast the weights that read the video may move.

Adam moves every weight about as far in a step, so it moves a layer's output in proportion to the
number of inputs. At a rate that suits the words, 4,096 features saturate the gates within a few
steps, and all the videos come to look like one of two or three.
"""

import torch

from vidcap.models.base import CaptionModel

_MOST_FOR_A_ROW = 0.25  # the limit on the learning rate times the number of inputs


def new_optimiser(model: CaptionModel, weight_decay: float) -> torch.optim.AdamW:
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    return torch.optim.AdamW(trained, weight_decay=weight_decay, fused=True)


@torch.no_grad()
def update(
    model: CaptionModel, optimiser: torch.optim.AdamW, rate: float, schedule: float = 1.0
) -> None:
    """Take a step at `rate` x `schedule`, and take back a part of it for the video's weights.

    Those may be some columns of a matrix, which an optimiser cannot give a rate of their own.
    """
    limited = [
        (weights, weights.clone(), share)
        for weights in model.video_weights()
        if (share := _MOST_FOR_A_ROW / (rate * weights[0].numel())) < 1
    ]
    optimiser.param_groups[0]["lr"] = rate * schedule
    optimiser.step()
    for weights, before, share in limited:
        weights.lerp_(before, 1 - share)
