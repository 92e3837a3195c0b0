"""The names of earlier releases, so that programs and plugins written against them keep working.

Nothing else in vidcap uses or mentions them. They are added to a module as it is imported, and a
module that has gone is made up from the tables below.
"""

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, partial, wraps
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pkgutil import resolve_name
from types import ModuleType
from typing import Any


def _get(target: str) -> Any:
    """What `module:name` names, within vidcap unless it is torch's."""
    return resolve_name(target if target.startswith("torch") else f"vidcap.{target}")


def _moved_to(module: str, names: str) -> dict[str, str]:
    return {name: f"{module}:{name}" for name in names.split()}


# Functions, classes and values that now have no counterpart.


def _evaluate(folder: Any, stores: Any, options: Any, val: Any, test: Any) -> Any:
    predictions = _get("captioning.prediction:predict")(folder, stores, options, [*val, *test])
    return _get("captioning.evaluation:score_predictions")(predictions, val, test)


def _named(values: Any) -> dict[str, float]:
    return dict(zip(_get("scoring.metrics:CAPTION_METRICS"), values.tolist(), strict=True))


def _metric_titles() -> dict[str, str]:
    return {key: metric.title for key, metric in _get("scoring.metrics:CAPTION_METRICS").items()}


def _numbered(mask: Any) -> Any:
    return mask.flatten().cumsum(0).view_as(mask) - 1


def _prefixes(forced: Any) -> Any:
    return _get("torch:arange")(len(forced.targets), device=forced.targets.device)


def _sum_gradients(rank: Any, parameters: Sequence[Any]) -> None:
    for parameter in parameters if rank.of > 1 else ():
        gradient = parameter.grad
        parameter.grad = rank.sum(
            parameter.new_zeros(parameter.shape) if gradient is None else gradient
        )


@dataclass(frozen=True)
class _Forced:
    """What `TeacherForcing` was. It held one output for each distinct prefix of the captions."""

    distinct: Any
    prefixes: Any
    targets: Any
    captions: Any
    attention: Any

    def __post_init__(self) -> None:
        """Give each word its own output, as the models' losses now expect."""
        vars(self).update(distinct=self.distinct[self.prefixes], prefixes=_prefixes(self))

    @property
    def outputs(self) -> Any:
        return self.distinct

    def losses(self, logits: Any, smoothing: float) -> Any:
        return _get("models.base:TeacherForcing").losses(self, logits, smoothing)


def _as_force(teacher_force: Callable[..., Any]) -> Callable[..., _Forced]:
    @wraps(teacher_force)
    def force(*arguments: Any, **options: Any) -> _Forced:
        new = teacher_force(*arguments, **options)
        return _Forced(new.outputs, _prefixes(new), new.targets, new.captions, new.attention)

    return force


def _additive_class() -> type:
    class Additive(_get("models.layers:AdditiveAttention")):  # type: ignore[misc]
        gain, slope = 1.0, 1.0

        def activation(self, values: Any) -> Any:
            return self.gain * (self.slope * values).tanh()

    return Additive


class _Rows:
    """A row for each caption, which is what a plugin model always got."""

    def __init__(self, words: Any, going: Any, before: Any = None) -> None:
        self.words, self.going = words, going

    def then(self, words: Any, going: Any) -> "_Rows":
        return _Rows(words, going)

    def carried(self, state: Any) -> Any:
        return state[:, : self.words.shape[1]]

    def spread(self, tensor: Any) -> Any:
        return tensor


class _Unrolling:
    def __init__(self, model: Any) -> None:
        pass

    def next_rows(self, words: Any, going: Any) -> _Rows:
        return _Rows(words, going)

    def at(self, going: Any) -> Any:
        return nullcontext()

    def weight(self, layer: Any, dtype: Any) -> Any:
        return layer.weight.to(dtype), []


# For each module, its old names. Each is a `module:name` to look up, or a function that makes it.
_NAMES: dict[str, dict[str, str | Callable[[], object]]] = {
    "captioning.evaluation": {"evaluate": "compat:_evaluate"},
    "cli.captions": {"Found": "cli.captions:Captioned"},
    "media.probe": {"Beat": "media.probe:Heartbeat"},
    "models.base": {"Forced": "compat:_Forced"},
    "models.ensemble": {**_moved_to("search.ensemble", "Ensemble")},
    "models.floors": {**_moved_to("models.baselines", "MostCommon Nearest")},
    "models.folder": {
        **_moved_to("training.model_folder", "FORMAT ModelCard ModelFolder StreamCard"),
        **_moved_to("training.model_folder", "save_tensors weights_file write_folder"),
    },
    "models.fusion": {**_moved_to("models.ma_lstm", "BasicFusion ChildSumFusion FUSIONS")},
    "models.layers": {
        "Additive": _additive_class,
        "beside": "models.layers:concat_features",
        "blank": "models.layers:zero_state",
        "several": "models.layers:module_list",
    },
    "models.prefixes": {
        "Rows": "compat:_Rows",
        "SharedRows": "compat:_Rows",
        "numbered": "compat:_numbered",
    },
    "models.region_attention": {**_moved_to("models.mam_rnn", "RegionAttention")},
    "models.search": {
        **_moved_to("search.beam", "Hypothesis beam_search"),
        **_moved_to("search.sampling", "sample"),
    },
    "models.unrolling": {
        "StepEmbedding": "torch.nn:Embedding",
        "StepLinear": "torch.nn:Linear",
        "Unrolling": "compat:_Unrolling",
    },
    "scoring.metrics": {
        "METRICS": _metric_titles,
        "named": "compat:_named",
        "BLEU_COLUMNS": lambda: slice(10),
        "METEOR_COLUMNS": lambda: slice(10, 33),
        "ROUGE_COLUMN": lambda: 33,
        "CIDER_COLUMN": lambda: 34,
    },
    "scoring.results": {
        **_moved_to("captioning.results", "Result Run SplitResult"),
        **_moved_to("training.curves", "Epoch"),
    },
    "store.entry": {"Seal": "store.entry:EntryDigest", "read_seal": "store.entry:read_digest"},
    "training.job": {"END_WORD": lambda: "<end>"},
    "workspace.plans": {"word_vectors_file": "workspace.train_plans:word_vectors_file"},
}

# For each module and class, its old attributes.
_ATTRIBUTES: dict[str, dict[str, dict[str, object]]] = {
    "models.base": {
        "TeacherForcing": {
            "distinct": property(lambda forced: forced.outputs),
            "prefixes": property(_prefixes),
        }
    },
    "training.job": {"TrainingData": {"vocabulary": property(lambda data: data.tokenizer)}},
    "training.model_folder": {
        "ModelFolder": {"vocabulary": property(lambda folder: folder.tokenizer)}
    },
    "training.ranks": {"Rank": {"sum_gradients": _sum_gradients}},
}

_MODEL_METHODS = {"watch": "encode_features", "force": "teacher_force"}


def _alias_model_methods(model_type: type) -> None:
    """A plugin or its mixins may override either name, and may call either on `super()`."""
    for old, new in _MODEL_METHODS.items():
        methods = next(vars(base) for base in model_type.__mro__ if {old, new} & vars(base).keys())
        if new not in methods:
            setattr(model_type, new, methods[old])
        elif old not in methods:
            setattr(model_type, old, _as_force(methods[new]) if old == "force" else methods[new])


def _alias_in_subclasses(base: Any) -> None:
    def init_subclass(subclass: Any, /, **options: Any) -> None:
        super(base, subclass).__init_subclass__(**options)
        _alias_model_methods(subclass)

    _alias_model_methods(base)
    base.__init_subclass__ = classmethod(init_subclass)


def successors(module: str) -> set[str]:
    """The modules that now hold the code of a module's old names."""
    targets = _NAMES.get(module.removeprefix("vidcap."), {}).values()
    names = (target.partition(":")[0] for target in targets if isinstance(target, str))
    return {f"vidcap.{name}" for name in names if not name.startswith("torch")}


@cache
def _old_name(module: str, name: str) -> object:
    if name not in _NAMES.get(module, ()):
        raise AttributeError(f"module 'vidcap.{module}' has no attribute {name!r}")
    target = _NAMES[module][name]
    return _get(target) if isinstance(target, str) else target()


def _add_old_names(module: ModuleType) -> None:
    name = module.__name__.removeprefix("vidcap.")
    vars(module)["__getattr__"] = partial(_old_name, name)
    for class_name, attributes in _ATTRIBUTES.get(name, {}).items():
        for attribute, value in attributes.items():
            setattr(getattr(module, class_name), attribute, value)
    if name == "models.base":
        _alias_in_subclasses(module.CaptionModel)


class _PresentModule(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _add_old_names(module)


class _FormerModule(Loader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__all__"] = list(_NAMES[module.__name__.removeprefix("vidcap.")])
        _add_old_names(module)


class _Finder(MetaPathFinder):
    _MODULES = frozenset(f"vidcap.{name}" for name in (*_NAMES, *_ATTRIBUTES))

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in self._MODULES:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:
            return ModuleSpec(name, _FormerModule())
        spec.loader = _PresentModule(name, spec.origin)
        return spec


def install() -> None:
    sys.meta_path.insert(0, _Finder())
