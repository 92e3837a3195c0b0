from contextlib import closing
from pathlib import Path

import psutil
import pytest

from support.lab import is_gone
from support.videos import write_video
from vidcap.media.jobs import FrameRequest, Job
from vidcap.media.pool import Finished, Part, decode


def workers():
    return [
        p
        for p in psutil.Process().children()
        if not is_gone(p) and "vidcap.media.worker" in p.cmdline()
    ]


@pytest.mark.parametrize("fault", ["kill", "suspend"])
def test_a_killed_or_hung_worker_is_replaced_and_nothing_is_lost(fault, monkeypatch):
    monkeypatch.setenv("VIDCAP_DECODE_DEADLINE", "4")
    job = Job(write_video(Path("a.mp4"), width=192), (FrameRequest((2,)),))

    def jobs():
        yield 0, job
        (worker,) = workers()
        getattr(worker, fault)()
        yield from ((number, job) for number in (1, 2))

    events = list(decode(jobs(), workers=1))
    assert [e for e in events if isinstance(e, Finished)] == [Finished(n, None) for n in range(3)]
    assert {e.tag for e in events if isinstance(e, Part)} == {0, 1, 2}
    assert not workers()


def test_workers_load_neither_torch_nor_cuda_and_end_with_the_consumer():
    job = Job(write_video(Path("a.mp4"), width=192), (FrameRequest((100,)),))  # every frame
    with closing(decode(((number, job) for number in range(1000)), workers=1)) as events:
        next(events)
        (worker,) = workers()
        libraries = " ".join(Path(mapped.path).name for mapped in worker.memory_maps())
    assert "libdecord" in libraries
    assert "libtorch" not in libraries and "libcublas" not in libraries
    assert not workers()
