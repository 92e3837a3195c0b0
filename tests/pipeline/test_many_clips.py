"""Stores that are large enough for shards, through DVC."""

import shutil

import numpy as np

from support.lab import Lab, contents
from vidcap.store.writer import MOST_ENTRIES_WITHOUT_SHARDS as MANY


def add_rows(lab, numbers):
    with (lab.root / "captions.csv").open("a") as table:
        table.writelines(f"copy{number},it slides up,train\n" for number in numbers)


def written(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.iterdir()}


def test_a_colleague_without_the_videos_grows_and_renames_a_pulled_store(tmp_path):
    """The many clips are links to one video, so that there is little to extract."""
    owner = Lab.create(tmp_path / "owner", 5)
    add_rows(owner, range(MANY))
    for number in range(MANY):
        (owner.root / f"copy{number}.mp4").symlink_to("clip0.mp4")
    assert owner.extract().extracted == 5
    owner.run("dvc", "remote", "add", "--default", "shelf", tmp_path / "shelf")
    owner.run("dvc", "push", "prepare", "extract")
    owner.commit()
    lab = owner.clone(tmp_path / "colleague")
    lab.run("dvc", "pull", "--allow-missing")
    lab.root.mkdir()
    for name in ("captions.csv", "clip1.mp4"):
        shutil.copy(owner.root / name, lab.root)
    before = written(lab.store().folder)
    assert len(before) == 257
    next(lab.store().folder.glob("*.shard")).unlink()  # as after a pull that was cut short
    lab.extract()
    damaged = lab.store().path("clip3")
    damaged.chmod(0o644)
    damaged.write_bytes(bytes(damaged.stat().st_size))
    assert "verify --repair" in lab.extract(fails=True).text
    advice = lab.run("vidcap", "store", "verify", "--repair").text
    assert "`dvc pull --force extract@motion`" in advice
    assert "`dvc pull` this store" in lab.extract(fails=True).text
    lab.run("dvc", "pull", "--force", "extract@motion")
    assert lab.store().is_intact("clip3")
    shutil.rmtree(lab.folder / ".vidcap/cache")
    before = written(lab.store().folder)

    lab.add([5])
    assert lab.extract().extracted == len(lab.cached()) == 1  # and no shard was unpacked
    store = lab.store()
    changed = {name for name, time in written(store.folder).items() if before.get(name) != time}
    assert changed == {"index.json", store.path("clip5").name} and len(store) == MANY + 6
    assert "that the shards of" in lab.run("vidcap", "store", "prune").out and not lab.cached()

    grown = contents(store.folder)
    lab.run("dvc", "repro", "--force", "--single-item", "extract@motion")
    assert contents(store.folder) == grown
    lab.set("features", {"renamed": {"backbone": "flow", "frames": 3, "size": 32}})
    lab.set("experiments.one.streams", ["renamed"])
    assert lab.extract().extracted == 0
    assert contents(lab.store("renamed").folder) == grown

    lab.set("features.renamed.frames", 2)
    assert "are not on this machine" in lab.extract(fails=True).text
    assert len(lab.cached()) == 6  # what the store was about to lose


def test_an_import_is_brought_up_to_date_even_after_a_failure(tmp_path):
    def save(name, numbers, width=2):
        np.save(lab.folder / f"{name}.npy", np.outer(numbers, np.ones(width)) % 1000 + 1)
        (lab.folder / f"{name}.txt").write_text("".join(f"copy{n}\n" for n in numbers))

    lab = Lab.create(tmp_path / "lab", 5)
    add_rows(lab, range(MANY + 3))
    save("first", range(MANY + 1))
    lab.set("features.motion", {"import": "first.npy", "ids": "first.txt"})
    assert f"{MANY + 1} imported, 0 kept" in lab.extract().text
    before = written(lab.store().folder)

    lab.set(
        "features.motion", {"import": ["first.npy", "more.npy"], "ids": ["first.txt", "more.txt"]}
    )
    save("more", [MANY + 1, MANY + 2], width=3)
    assert "Time must come first" in lab.extract(fails=True).text
    save("more", [MANY + 1, MANY + 2])
    assert f"2 imported, {MANY + 1} kept" in lab.extract().text
    after = written(lab.store().folder)
    assert len(after) == 257 and len(after.keys() - before.keys()) == 2
    assert lab.store()[f"copy{MANY + 2}"].tolist() == [[3, 3]]
    assert lab.extract().stages == {"prepare"}
