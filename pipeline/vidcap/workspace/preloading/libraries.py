"""What each short stage needs. Loading it must not start CUDA or a thread: a fork loses both."""

import gc
from contextlib import suppress
from importlib import import_module

FOLLOWING_STAGE = {"decode": "evaluate", "evaluate": "report"}

_MODULES = {
    "decode": "vidcap.captioning.prediction",
    "evaluate": "vidcap.captioning.evaluation",
    "report": "vidcap.report.writing",
}


def load_for(stage: str) -> None:
    with suppress(Exception):  # the stage will meet the same error, and report it
        import_module("vidcap.workspace.stages")
        if stage in _MODULES:
            import_module(_MODULES[stage])
        if stage == "evaluate":
            _load_meteor()
    gc.freeze()  # else every fork would search, copy and free all that was loaded


def _load_meteor() -> None:
    """Its data and compiled code load on first use. Indexing is left to a stage, which says so."""
    from vidcap.scoring.alignment.phrases import index_file
    from vidcap.scoring.meteor import aligned_counts

    if index_file().exists():
        aligned_counts([("a dog", ["a cat"])])
