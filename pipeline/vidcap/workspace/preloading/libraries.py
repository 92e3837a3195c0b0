"""What each stage needs. Loading it must not start CUDA or a thread: a fork loses both."""

import gc
from contextlib import suppress
from importlib import import_module

FOLLOWING_STAGE = {"decode": "evaluate", "evaluate": "report"}

_MODULES = {
    "train": ["vidcap.training.experiment", "torch._dynamo"],  # an optimiser imports the second
    "decode": ["vidcap.captioning.prediction"],
    "evaluate": ["vidcap.captioning.evaluation"],
    "report": ["vidcap.report.writing"],
}


def load_for(stage: str) -> None:
    gc.disable()  # searching for garbage takes a quarter of torch's import
    with suppress(Exception):  # the stage will meet the same error, and report it
        for module in ("vidcap.workspace.stages", *_MODULES.get(stage, ())):
            import_module(module)
        if stage == "evaluate":
            _load_meteor()
    gc.freeze()  # else every fork would search, copy and free all that was loaded
    gc.enable()


def _load_meteor() -> None:
    """Its data and compiled code load on first use. Indexing is left to a stage, which says so."""
    from vidcap.scoring.alignment.phrases import index_file
    from vidcap.scoring.meteor import aligned_counts

    if index_file().exists():
        aligned_counts([("a dog", ["a cat"])])
