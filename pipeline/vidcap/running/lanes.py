"""Running several batches side by side on a CPU, each on its own share of the cores.

Threads that share one batch wait for each other after every layer, and spin while they do. Beside
another busy process, most of their time goes on that.
"""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import torch

from vidcap.support.cores import usable_cores

_MOST_LANES = 8  # each holds a batch's activations in memory


def cpu_lanes() -> tuple[ThreadPoolExecutor, int]:
    """The threads, and how many there are."""
    cores = min(torch.get_num_threads(), usable_cores())
    count = min(cores, _MOST_LANES)
    threads, together = ThreadPoolExecutor(count), Barrier(count)

    def take_a_share(lane: int) -> None:
        torch.get_num_threads()  # a thread's first call would undo the next line
        torch.set_num_threads((cores + lane) // count)
        together.wait()

    list(threads.map(take_a_share, range(count)))
    torch.set_num_threads(cores)  # it is also the default of threads that start later
    return threads, count
