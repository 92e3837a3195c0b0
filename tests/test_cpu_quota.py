"""A container's CPU quota limits decoders and threads, on a machine that shows many more cores."""

import builtins
import os
from pathlib import Path

import pytest
import torch

from vidcap.media.pool import worker_count
from vidcap.running.lanes import cpu_lanes
from vidcap.support.devices import devices

QUOTAS = {
    "v1": {"cpu/cpu.cfs_quota_us": "150000", "cpu/cpu.cfs_period_us": "100000"},
    "v2": {"cpu.max": "200000 100000"},
}


@pytest.fixture(params=QUOTAS, autouse=True)
def two_of_64_cores(request, monkeypatch):
    for name, text in QUOTAS[request.param].items():
        Path("cgroup", name).parent.mkdir(parents=True, exist_ok=True)
        Path("cgroup", name).write_text(text)

    def redirected(function):
        def call(path, *more, **options):
            path = path.replace("/sys/fs/cgroup", "cgroup") if isinstance(path, str) else path
            return function(path, *more, **options)

        return call

    monkeypatch.setattr(builtins, "open", redirected(open))
    monkeypatch.setattr(os.path, "exists", redirected(os.path.exists))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    monkeypatch.delenv("VIDCAP_WORKERS", raising=False)
    before = torch.get_num_threads()
    torch.set_num_threads(16)
    yield
    torch.set_num_threads(before)


def test_decoders():
    assert worker_count() == 2


def test_torchs_threads():
    devices()
    assert torch.get_num_threads() == 2


def test_lanes():
    threads, count = cpu_lanes()
    with threads:
        assert (count, threads.submit(torch.get_num_threads).result()) == (2, 1)
