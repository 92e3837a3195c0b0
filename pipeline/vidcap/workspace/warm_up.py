"""`python -m vidcap.workspace.warm_up`: compile now what a new installation compiles on first use.

`make run` starts it at a low priority, on the core that the demo's first stages leave idle. All of
it is kept on disk, and a stage that comes sooner does the same for itself.
"""

from importlib import import_module

import torch

from vidcap.backbones.winograd import use_winograd
from vidcap.scoring.meteor import aligned_counts


def warm_up() -> None:
    """In the order in which the stages need it."""
    import_module("timm")
    convolution = torch.nn.Conv2d(32, 32, 3, padding=1).requires_grad_(False)
    use_winograd(convolution)
    convolution(torch.zeros(1, 32, 4, 4))
    aligned_counts([("a dog", ["a cat"])])
    import_module("matplotlib.figure")


if __name__ == "__main__":
    warm_up()
