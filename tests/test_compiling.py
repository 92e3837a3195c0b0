import sys

from support.lab import run


def test_compiled_loops_work_where_numba_can_keep_nothing():
    """As in a read-only container: the one place that numba may try is a notebook's."""
    program = (
        "import torch\n"
        "import vidcap.scoring.alignment.search\n"
        "from vidcap.backbones.winograd import use_winograd\n"
        "layer = torch.nn.Conv2d(32, 32, 3, padding=1).requires_grad_(False)\n"
        "maps = torch.randn(1, 32, 5, 5)\n"
        "right = layer(maps)\n"
        "print(use_winograd(layer), torch.allclose(layer(maps), right, atol=1e-4))"
    )
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    assert run(".", sys.executable, "-c", program, env=nowhere).out == "1 True\n"
