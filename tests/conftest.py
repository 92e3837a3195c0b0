import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

for name in list(os.environ):
    if name in ("DVC_ROOT", "RAY_ADDRESS") or (name.startswith("VIDCAP_") and "REAL" not in name):
        del os.environ[name]
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "OMP_NUM_THREADS": "1",  # the tests run side by side
    "VIDCAP_DEVICES": "cpu",
    **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}
# A shell's background job ignores Ctrl-C, and so would every command that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def dvc_state(tmp_path_factory):
    os.environ["DVC_SITE_CACHE_DIR"] = str(tmp_path_factory.mktemp("dvc-state"))


@pytest.fixture(scope="session")
def real():
    if not os.environ.get("VIDCAP_REAL_DATA"):
        pytest.skip("VIDCAP_REAL_DATA is unset")
    return Path(os.environ["VIDCAP_REAL_DATA"])


@pytest.fixture(scope="session")
def needs_ffmpeg():
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg, the oracle, is not on PATH")
