"""What other programs and people on the machine see of a run."""

import os
import subprocess
import sys

import pytest

from support.lab import wait_for
from vidcap.support import progress


@pytest.mark.skipif(sys.platform != "linux", reason="it asks GNU OpenMP")
@pytest.mark.parametrize(
    ("settings", "spins"),
    [({}, 800), ({"OMP_WAIT_POLICY": "PASSIVE"}, 0), ({"GOMP_SPINCOUNT": "5"}, 5)],
)
def test_torchs_threads_spin_briefly_unless_the_user_has_chosen(settings, spins):
    ours = ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT")
    env = {name: value for name, value in os.environ.items() if name not in ours}
    ran = subprocess.run(
        [sys.executable, "-c", "import vidcap.support.devices"],
        env=env | settings | {"OMP_DISPLAY_ENV": "VERBOSE"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert f"GOMP_SPINCOUNT = '{spins}'" in ran.stderr


def test_work_without_progress_says_that_it_goes_on(monkeypatch, capsys):
    monkeypatch.setattr(progress, "LONGEST_SILENCE", 0.05)
    with progress.recorded_notes() as notes, progress.never_silent():
        wait_for(lambda: "still working" in capsys.readouterr().err, 30)
    assert not notes
