import json
import os
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest

from support.lab import Lab, contents, is_gone, run, wait_for
from vidcap.scoring.alignment.phrases import paraphrase_index

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="stages are forked on Linux only")

SCRIPT = """
import os, sys, time
from pathlib import Path
from vidcap.errors import exit_on_error
from vidcap.workspace.preloading.client import run_in_a_fork

with exit_on_error():
    run_in_a_fork("inputs")
    {}
"""


def pipeline(folder, body, *commands):
    """Stages that run one script in turn."""
    lab = Lab.create(folder, 0)
    (folder / "stage.py").write_text(SCRIPT.format(body))
    stages = {f"s{number}": {"cmd": command} for number, command in enumerate(commands)}
    (folder / "dvc.yaml").write_text(json.dumps({"stages": stages}))
    return lab


def test_the_results_are_the_same_without_it(tmp_path):
    lab = Lab.create(tmp_path / "lab", 10)
    lab.run("dvc", "repro", "train")
    lab.set("decode.beam", 3)
    outputs = []
    for switch in ("1", "0"):
        shutil.rmtree(lab.folder / ".vidcap/training", ignore_errors=True)
        stages = "inputs", "train", "decode", "evaluate", "validation", "report"
        ran = lab.run("dvc", "repro", "--force", "--single-item", *stages, VIDCAP_PRELOAD=switch)
        table = [line for line in ran.out.splitlines() if line.startswith("|")]
        assert "epoch 1:" in ran.text
        folders = "models", "data/predictions", "results", "reports"
        outputs.append([table, *(contents(lab.folder / folder) for folder in folders)])
    assert all(outputs[0]) and outputs[0] == outputs[1]


@pytest.mark.parametrize(("switch", "is_loaded"), [("1", True), ("0", False)])
def test_a_stage_starts_loaded_and_leaves_nothing_for_the_next(tmp_path, switch, is_loaded):
    body = (
        "print('saw', sys.argv[1], os.environ['DVC_STAGE'], 'vidcap.workspace.stages' in "
        "sys.modules, hasattr(sys, 'mark')); sys.mark = 1"
    )
    lab = pipeline(tmp_path / "lab", body, "python stage.py a", "python stage.py b")
    lines = lab.run("dvc", "repro", VIDCAP_PRELOAD=switch).out.splitlines()
    seen = [line for line in lines if line.startswith("saw")]
    assert seen == [f"saw a s0 {is_loaded} False", f"saw b s1 {is_loaded} False"]


def test_each_stage_has_its_own_streams_and_settings(tmp_path):
    body = "print(sys.argv[1], os.environ.get('COLOUR'), sys.stdin.read())"
    commands = (
        "python stage.py a < /dev/null > a.txt",
        "echo hello | python stage.py b | tee b.txt",
        "COLOUR=red python stage.py c < /dev/null > c.txt",
        "python stage.py d < a.txt > d.txt",
    )
    lab = pipeline(tmp_path / "lab", body, *commands)
    lab.run("dvc", "repro")
    written = [(lab.folder / f"{name}.txt").read_text().strip() for name in "abcd"]
    assert written == ["a None", "b None hello", "c red", "d None a None"]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("sys.exit(7)", "exited with 7"),
        ("open('absent')", "error: absent: No such file"),
        ("os.kill(os.getpid(), 9)", "exited with 137"),
    ],
)
def test_a_failure_stops_dvc(tmp_path, body, said):
    lab = pipeline(tmp_path / "lab", body, "python stage.py")
    assert said in lab.run("dvc", "repro", fails=True).text


def test_a_bug_shows_its_traceback_and_exit_handlers_run(tmp_path):
    body = "import atexit; atexit.register(print, 'tidied up'); 1 / 0"
    lab = pipeline(tmp_path / "lab", body, "python stage.py")
    assert lab.start("dvc", "repro").wait(60) != 0
    log = (tmp_path / "lab.log").read_text()
    assert "ZeroDivisionError" in log and log.splitlines().count("tidied up") == 1


@pytest.mark.parametrize("shell", ["/bin/sh", "/bin/bash"])
def test_stages_share_one_server_whatever_the_shell(tmp_path, shell):
    body = "import psutil; print('server', psutil.Process().parent().ppid())"
    lab = pipeline(tmp_path / "lab", body, "python stage.py a", "python stage.py b")
    lines = lab.run("dvc", "repro", SHELL=shell).out.splitlines()
    first, second = (line for line in lines if line.startswith("server"))
    assert first == second


def test_a_plugin_finds_an_ordinary_python_and_an_ordinary_exit(tmp_path):
    body = "from vidcap.plugins import load_plugin; load_plugin('mine:pool')"
    lab = pipeline(tmp_path / "lab", body, "python stage.py")
    (lab.folder / "mine.py").write_text(
        "import concurrent.futures, multiprocessing, sys\n"
        "multiprocessing.set_start_method('fork')\n"
        "sys.stdout.reconfigure(encoding='utf-8')\n"
        "pool, log = concurrent.futures.ProcessPoolExecutor(1), open('log.txt', 'w')\n"
        "print(pool.submit(abs, -3).result(), file=log)"
    )
    lab.run("dvc", "repro")
    assert (lab.folder / "log.txt").read_text() == "3\n"


def test_one_of_vidcaps_own_models_does_not_cost_the_ordinary_exit(tmp_path):
    body = (
        "import atexit; atexit.register(print, 'the slow way'); "
        "from vidcap.plugins import load_plugin; "
        "print('loaded', load_plugin('vidcap.models.mean_pool:MeanPool').__name__)"
    )
    lab = pipeline(tmp_path / "lab", body, "python stage.py")
    out = lab.run("dvc", "repro").out
    assert "loaded MeanPool" in out and "the slow way" not in out


@pytest.mark.parametrize("how", ["finish", "ctrl-c", "kill"])
def test_no_process_outlives_dvc(tmp_path, how):
    body = "Path('started').touch()\n    while not Path('finish').exists(): time.sleep(0.01)"
    lab = pipeline(tmp_path / "lab", body, "python stage.py")
    process = lab.start("dvc", "repro")
    wait_for((lab.folder / "started").exists)
    family = psutil.Process(process.pid).children(recursive=True)
    assert any("vidcap.workspace.preloading.server" in member.cmdline() for member in family)
    if how == "finish":
        (lab.folder / "finish").touch()
    elif how == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        [member for member in family if "stage.py" in member.cmdline()][-1].kill()
    assert bool(process.wait(30)) == (how != "finish")
    wait_for(lambda: all(map(is_gone, family)), 10)
    log = (tmp_path / "lab.log").read_text()
    assert "Traceback" not in log and log.count("finished work is kept") == (how == "ctrl-c")


def test_a_run_that_ignores_ctrl_c_goes_on(tmp_path):
    body = "import signal; os.kill(os.getpid(), signal.SIGINT); time.sleep(0.1); print('went on')"
    lab = pipeline(tmp_path / "lab", body, "python stage.py")
    assert "went on" in lab.run("sh", "-c", "trap '' INT; exec dvc repro").out


def test_loading_starts_nothing_that_a_fork_would_lose():
    """Even asking for GPUs starts the driver. OpenBLAS stops its own threads before a fork."""
    paraphrase_index()
    Path("load.py").write_text(
        "import psutil, sys, torch\n"
        "torch._C._cuda_getDeviceCount = torch._C._cuda_init = lambda: print('CUDA') or 0\n"
        "from vidcap.workspace.preloading.libraries import load_for\n"
        "for stage in ('inputs', 'train', 'decode', 'evaluate', 'report'):\n"
        "    load_for(stage)\n"
        "print(psutil.Process().num_threads(), {'numba', 'matplotlib'} <= set(sys.modules))"
    )
    threads = {"OMP_NUM_THREADS": 2, "OPENBLAS_NUM_THREADS": 1}
    assert run(".", sys.executable, "load.py", env=threads).out == "1 True\n"
