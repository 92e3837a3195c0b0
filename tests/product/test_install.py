"""The package away from the checkout. Its dependencies are those of this environment."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.lab import Lab, run

REPOSITORY = Path(__file__).parents[2]


def install(source, target):
    run(
        ".",
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--target",
        target,
        source,
    )
    return {"PYTHONPATH": target}


def assert_runs_from(env, tmp_path, *targets):
    """Return a workspace that the installed package made and ran."""
    program = env["PYTHONPATH"] / "bin/vidcap"
    where = run(".", sys.executable, "-c", "import vidcap; print(vidcap.__file__)", env=env).out
    assert where.startswith(str(env["PYTHONPATH"])) and Path(where).with_name("py.typed").exists()
    run(".", program, "init", "lab", env=env)
    for path in [REPOSITORY / "dvc.yaml", *REPOSITORY.glob("stages/*.py")]:
        assert Path("lab", path.relative_to(REPOSITORY)).read_text() == path.read_text()
    tiny, lab = Lab.create(tmp_path / "tiny", 5), Lab(tmp_path / "lab", **env)
    (lab.folder / "params.yaml").write_text((tiny.folder / "params.yaml").read_text())
    lab.set("dataset.root", str(tiny.root))
    lab.run("dvc", "repro", *targets)
    return lab


def test_a_wheel_runs_the_pipeline_and_upgrades_make_the_right_stages_stale(tmp_path):
    run(".", sys.executable, "-m", "build", "--wheel", "--outdir", "dist", REPOSITORY)
    lab = assert_runs_from(install(next(Path("dist").glob("*.whl")), tmp_path / "site"), tmp_path)
    assert (lab.folder / "reports/index.html").exists()
    plans = lab.folder / "data/prepared/plan"
    package = tmp_path / "site/vidcap"

    def stale_after(addition, modules):
        before = {path: path.read_text() for path in plans.glob("*/*.json")}
        for module in modules:
            module.write_text(module.read_text() + addition)
        lab.run("python", "stages/prepare.py")
        return {path.parent.name for path, plan in before.items() if path.read_text() != plan}

    assert stale_after("\n\n# a comment\n", package.rglob("*.py")) == set()
    for module, stale in {
        "models/ma_lstm.py": set(),
        "models/mean_pool.py": {"train", "decode"},
        "models/layers.py": {"train", "decode"},
        "training/ranks.py": {"train", "decode"},
        "decoding/beam.py": {"decode"},
        "models/sampling.py": {"train", "decode"},
        "scoring/meteor.py": {"evaluate", "report"},
        "report/tables.py": {"report"},
        "media/flow.py": {"extract", "report"},
    }.items():
        assert stale_after("UPGRADED = True\n", [package / module]) == stale, module


@pytest.mark.slow
def test_a_git_address(tmp_path):
    if subprocess.run(
        ["git", "-C", REPOSITORY, "diff", "--quiet", "HEAD", "dvc.yaml", "stages"]
    ).returncode:
        pytest.skip("the pipeline files have uncommitted changes")
    lab = assert_runs_from(install(f"git+{REPOSITORY.as_uri()}", tmp_path / "site"), tmp_path)
    assert (lab.folder / "reports/results.md").exists()
