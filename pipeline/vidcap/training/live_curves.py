"""A seed's curves as a TensorBoard log, to watch while it trains. Nothing in vidcap reads it."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from vidcap.support.progress import note
from vidcap.training.curves import Epoch


def are_wanted() -> bool:
    """Installing the extra turns them on. It is not a params key, so that it reruns nothing."""
    return os.environ.get("VIDCAP_TENSORBOARD") != "0" and find_spec("tensorboard") is not None


class LiveCurves:
    def __init__(self, folder: Path, settings: str) -> None:
        """`settings` is Markdown for TensorBoard's Text tab, to tell the runs apart."""
        self._folder, self._settings = folder, settings
        self._writer: Any = None
        self._epochs_written = 0
        self._has_failed = False

    def update(self, curves: Sequence[Epoch]) -> None:
        """Add the epochs that are new. `curves` holds all of the seed's epochs so far."""
        if self._has_failed:
            return
        try:
            if not (self._writer and self._folder.exists()):
                self._start()
            for epoch in curves[self._epochs_written :]:
                figures = {
                    "train/loss": epoch.loss,
                    "train/reward": epoch.reward,
                    "validation/CIDEr-D": 100 * epoch.val_cider,
                }
                for tag, value in figures.items():
                    if value is not None:
                        self._writer.add_scalar(tag, value, epoch.epoch)
            self._writer.flush()
            self._epochs_written = len(curves)
        except (OSError, ImportError) as error:
            self._has_failed = True
            note(f"training goes on without live curves: {error}")

    def _start(self) -> None:
        """Replace an interrupted run's log, which may hold epochs that its checkpoint lacks."""
        from torch.utils.tensorboard import SummaryWriter

        for earlier in self._folder.glob("events.out.tfevents.*"):
            # An open TensorBoard's Python reader never gets past a log that has been deleted.
            earlier.write_bytes(b"")
        # With `purge_step`, a TensorBoard that is already open forgets the earlier log's points.
        self._writer, self._epochs_written = SummaryWriter(str(self._folder), purge_step=0), 0
        self._writer.add_text("settings", self._settings)
        note(f"live curves for TensorBoard: {self._folder}")
