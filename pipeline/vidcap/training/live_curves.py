"""A seed's curves as a TensorBoard log, to watch while it trains. Nothing in vidcap reads it."""

import os
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from vidcap.support.progress import note
from vidcap.training.curves import Epoch

_PREFIX = "events.out.tfevents"  # how TensorBoard knows a log


def are_wanted() -> bool:
    """Installing the extra turns them on. It is not a params key, so that it reruns nothing."""
    return os.environ.get("VIDCAP_TENSORBOARD") != "0" and find_spec("tensorboard") is not None


class LiveCurves:
    """It writes the records itself. torch's SummaryWriter would write them in another thread,
    whose errors, such as a full disk, cannot be caught here."""

    def __init__(self, folder: Path, settings: str) -> None:
        """`settings` is Markdown for TensorBoard's Text tab, to tell the runs apart."""
        self._folder, self._settings = folder, settings
        # TensorBoard reads a folder's logs in the order of their names.
        self._file = folder / f"{_PREFIX}.{time.time_ns()}"
        self._epochs_written = 0
        self._has_failed = False

    def update(self, curves: Sequence[Epoch]) -> None:
        """Add the epochs that are new. `curves` holds all of the seed's epochs so far."""
        if self._has_failed:
            return
        try:
            if not self._file.exists():
                self._start()
            self._append([_points(epoch) for epoch in curves[self._epochs_written :]])
            self._epochs_written = len(curves)
        except (OSError, ImportError) as error:
            self._has_failed = True
            note(f"training goes on without live curves: {error}")

    def _start(self) -> None:
        """Replace an interrupted run's log, which may hold epochs that its checkpoint lacks."""
        self._folder.mkdir(parents=True, exist_ok=True)
        for earlier in self._folder.glob(f"{_PREFIX}.*"):
            # An open TensorBoard's Python reader never gets past a log that has been deleted.
            earlier.write_bytes(b"")
        self._epochs_written = 0
        settings = {
            "tag": "settings",
            "metadata": {"plugin_data": {"plugin_name": "text"}},
            "tensor": {"dtype": "DT_STRING", "string_val": [self._settings.encode()]},
        }
        self._append(
            [
                {"file_version": "brain.Event:2"},
                # A TensorBoard that is already open forgets the earlier log's points on this.
                {"step": 0, "session_log": {"status": "START"}},
                {"step": 0, "summary": {"value": [settings]}},
            ]
        )
        note(f"live curves for TensorBoard: {self._folder}")

    def _append(self, events: Sequence[dict[str, Any]]) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        with self._file.open("ab") as file:
            for fields in events:
                RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())


def _points(epoch: Epoch) -> dict[str, Any]:
    """The epoch's figures, on the scale on which they are printed."""
    figures = {
        "train/loss": epoch.loss,
        "train/reward": epoch.reward,
        "validation/CIDEr-D": 100 * epoch.val_cider,
    }
    values = [
        {"tag": tag, "simple_value": value} for tag, value in figures.items() if value is not None
    ]
    return {"step": epoch.epoch, "summary": {"value": values}}
