import sys
from pathlib import Path

from support.lab import run


def test_it_leaves_the_compiled_loops_on_disk():
    cache = Path("numba").absolute()
    run(".", sys.executable, "-m", "vidcap.workspace.warm_up", env={"NUMBA_CACHE_DIR": cache})
    compiled = {path.name.split("-")[0] for path in cache.rglob("*.nbc")}
    loops = {"winograd_tiles.to_points", "winograd_tiles.to_pixels", "search.count_pairs"}
    assert loops <= compiled
