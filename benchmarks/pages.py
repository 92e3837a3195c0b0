"""Opening a report of 3,000 clips and 10 systems in Chromium, and the size of its file.

The filmstrips are those of MSVD's clips, used in turn. Each clip has 20 of MSVD's captions as its
references, and the systems' captions are others of MSVD's. The scores and curves are made up.
"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
from playwright.sync_api import Browser, sync_playwright

from benchmarks.common import Row, real_data, seconds
from vidcap.config.sections import Architecture, ReportParams
from vidcap.datasets.dataset import DataCard
from vidcap.evaluation.results import Result, Run, SplitResult
from vidcap.extraction.stores import Videos, hash_videos
from vidcap.report.previews import filmstrips
from vidcap.report.writing import write_report
from vidcap.scoring.metrics import statistic_columns
from vidcap.support.errors import VidcapError
from vidcap.training.curves import Epoch

_CLIPS, _SYSTEMS, _REFERENCES, _TURNS = 3000, 10, 20, 5
# It returns once the first cards have their pictures and the browser has drawn them.
_UNTIL_DRAWN = """async () => {
  await Promise.all([...document.querySelectorAll("article img")].map((image) => image.decode()));
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
}"""


def rows(times: int) -> Iterator[Row]:
    if not (program := shutil.which("chromium")):
        raise VidcapError("the group `pages` needs chromium on PATH")
    page = write_large_report(Path("reports"), _CLIPS * times)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=program,
            args=["--disable-gpu", "--disable-background-networking", "--disable-component-update"],
            chromium_sandbox=os.geteuid() != 0,
        )
        turns = [_turn(browser, page) for _ in range(_TURNS)]
        browser.close()
    opening, searching = map(median, zip(*turns, strict=True))
    yield Row(
        f"Open a report of {_CLIPS * times:,} clips and {_SYSTEMS} systems",
        "-",
        f"{opening:.2f} s",
        f"{page.stat().st_size / 1e6:.1f} MB; a search takes {searching:.2f} s",
    )


def write_large_report(folder: Path, count: int) -> Path:
    msvd, random = real_data() / "msvd", np.random.default_rng(0)
    real = hash_videos({path.name: path for path in sorted((msvd / "videos").iterdir())})
    hashes = [real.hashes[name] for name in sorted(filmstrips(list(real.hashes), real))]
    ids = [f"video{number}" for number in range(count)]
    # The report finds these clips' filmstrips in the cache, so it needs no paths.
    videos = Videos({id: hashes[at % len(hashes)] for at, id in enumerate(ids)}, {})
    lines = (msvd / "sents_test_lc_nopunc.txt").read_text().splitlines()
    sentences = np.array([line.split(maxsplit=1)[-1] for line in lines])
    references = {id: random.choice(sentences, _REFERENCES).tolist() for id in ids}
    results = {
        f"system_{number}": _result(ids, random.choice(sentences, count).tolist(), random)
        for number in range(_SYSTEMS)
    }
    sizes = {"train": 0, "val": 0, "test": count}
    data = DataCard(format="msvd", clips=sizes, captions=sizes, dropped={}, signature="")
    write_report(folder, results, ReportParams(against="system_0"), data, references, videos)
    return folder / "index.html"


def _result(ids: list[str], captions: list[str], random: np.random.Generator) -> Result:
    width = sum(statistic.width for statistic in statistic_columns())
    statistics = random.uniform(0.5, 1, (len(ids), width)).tolist()
    run = Run(name="seed-1", captions=captions, statistics=statistics, shuffled_cider=0.1)
    curves = [
        Epoch(
            seed=seed, epoch=epoch, loss=2 + 3 / epoch, val_cider=random.normal(1 - 1 / epoch, 0.02)
        )
        for seed in (1, 2, 3)
        for epoch in range(1, 51)
    ]
    return Result(
        model=Architecture(name="predictions", settings={}),
        recipes={},
        train_clips=0,
        curves=tuple(curves),
        val=SplitResult(),
        test=SplitResult(ids=ids, runs=[run]),
    )


def _turn(browser: Browser, file: Path) -> tuple[float, float]:
    """The seconds to open the page, and to search it. Each turn starts with nothing cached."""
    page = browser.new_page(offline=True)

    def open_page() -> None:
        page.goto(file.absolute().as_uri())
        page.evaluate(_UNTIL_DRAWN)

    def search() -> None:
        page.fill("#search", "guitar man")
        page.evaluate(_UNTIL_DRAWN)

    opening, searching = seconds(open_page), seconds(search)
    page.close()
    return opening, searching
