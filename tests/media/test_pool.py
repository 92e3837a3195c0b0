import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from support.lab import is_gone, wait_for
from support.videos import write_video
from vidcap import VidcapError, read_frames
from vidcap.media.jobs import FrameRequest, Job
from vidcap.media.pool import Finished, Part, decode, kept_workers


@pytest.fixture(autouse=True)
def with_no_idle_workers():
    kept_workers.stop()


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


def frame_count(path):
    return len(read_frames(path, 100).pixels)


def test_threads_share_a_bounded_number_of_workers(monkeypatch):
    monkeypatch.setenv("VIDCAP_WORKERS", "2")
    videos = [write_video(Path(f"{count}.mp4"), frames=count) for count in range(2, 14)]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(frame_count, videos)) == list(range(2, 14))
    kept = workers()
    with pytest.raises(VidcapError):
        read_frames(videos[0], start=50, end=60)
    assert frame_count(videos[1]) == 3
    assert len(kept) == 2 and workers() == kept


def test_a_kept_worker_is_not_used_once_dead_or_from_another_folder_or_a_fork(monkeypatch):
    assert frame_count(write_video(Path("a.mp4"), frames=3)) == 3
    write_video(Path("other/a.mp4"), frames=5)
    monkeypatch.chdir("other")
    assert frame_count("a.mp4") == 5
    (worker,) = workers()

    def in_a_child():
        assert frame_count("a.mp4") == 5 and len(workers()) == 1
        kept_workers.stop()

    child = multiprocessing.get_context("fork").Process(target=in_a_child)
    child.start()
    child.join()
    assert child.exitcode == 0 and frame_count("a.mp4") == 5 and workers() == [worker]
    worker.kill()
    wait_for(lambda: is_gone(worker))
    assert frame_count("a.mp4") == 5
