"""A pytest plugin that stands in for a GPU: `pytest -p support.stand_in_cuda -m gpu`.

Its tensors say that they are on `cuda:0`, so vidcap's CUDA branches and torch's CUDA autocast rules
run, but they keep their numbers on the CPU. Like real ones, they refuse to mix with CPU tensors or
to become NumPy arrays. This shows nothing about kernels, memory, streams or speed.

It patches torch for good, so it needs a process of its own.
"""

import threading
from collections import defaultdict
from contextlib import ExitStack, nullcontext
from graphlib import TopologicalSorter
from types import SimpleNamespace

import torch
from torch.autograd.function import BackwardCFunction
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

CUDA, CPU = torch.device("cuda:0"), torch.device("cpu")
MIXED = "Expected all tensors to be on the same device"

aten = torch.ops.aten
_COPIES = (aten.copy_, aten._to_copy, aten.to)
_TAKE_CPU_INDICES = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
_FROM_PYTHON_DATA = (torch.tensor, torch.as_tensor)
# These choose among CUDA's own kernels before the dispatcher sees them.
_NEED_CUDA_KERNELS = (torch.lstm, torch.nn.functional.scaled_dot_product_attention)


class CudaTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, on_cpu):
        with torch.inference_mode(on_cpu.is_inference()):
            tensor = torch.Tensor._make_wrapper_subclass(
                cls,
                on_cpu.shape,
                strides=on_cpu.stride(),
                storage_offset=on_cpu.storage_offset(),
                dtype=on_cpu.dtype,
                device=CUDA,
            )
        tensor.on_cpu = on_cpu
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _run_on_the_cpu(operation, args, kwargs or {})

    def __repr__(self):
        return f"CudaTensor({self.on_cpu})"

    def __deepcopy__(self, memo):
        copy = self.detach().clone().requires_grad_(self.requires_grad)
        copy._is_param = getattr(self, "_is_param", False)
        return memo.setdefault(id(self), copy)

    @property
    def data(self):
        return self.detach()

    @data.setter
    def data(self, other):
        torch.Tensor.data.__set__(self, other)
        self.on_cpu = other.on_cpu

    def tolist(self):
        return self.on_cpu.tolist()

    def numpy(self, **options):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    def record_stream(self, stream):
        pass


def _is_cuda(device):
    return device is not None and torch.device(device).type == "cuda"


def _require_one_device(operation, tensors):
    """CUDA takes a CPU tensor only as a single number."""
    if any(not isinstance(tensor, CudaTensor) and tensor.ndim for tensor in tensors):
        raise RuntimeError(f"{MIXED}, but {operation} was given cuda:0 and cpu")


def _tensors(nested):
    return [leaf for leaf in tree_leaves(nested) if isinstance(leaf, torch.Tensor)]


def _run_on_the_cpu(operation, args, kwargs):
    tensors, family = _tensors((args, kwargs)), operation.overloadpacket
    has_cuda_input = any(isinstance(tensor, CudaTensor) for tensor in tensors)
    target = kwargs.get("device")
    if not has_cuda_input and not _is_cuda(target):
        return operation(*args, **kwargs)
    if operation.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd):
        with _Operations():  # inference mode hands these over whole
            return operation.decompose(*args, **kwargs)
    if family in _TAKE_CPU_INDICES:
        _require_one_device(operation, _tensors((args[0], args[2:])))
    elif family is aten._pack_padded_sequence:  # its lengths stay on the CPU
        packed, batch_sizes = operation(args[0].on_cpu, *args[1:])
        return CudaTensor(packed), batch_sizes
    elif family not in _COPIES and has_cuda_input:
        _require_one_device(operation, tensors)
    if family in (aten._softmax, aten._log_softmax) and args[2]:  # only CUDA widens as it goes
        args = (args[0].float(), args[1], False)
    if family in (aten._softmax_backward_data, aten._log_softmax_backward_data):
        gradient = operation(args[0].on_cpu, args[1].on_cpu, args[2], args[0].dtype)
        return CudaTensor(gradient.to(args[3]))
    cpu_args, cpu_kwargs = tree_map_only(CudaTensor, lambda t: t.on_cpu, (args, kwargs))
    result = operation(*cpu_args, **cpu_kwargs | ({"device": CPU} if target else {}))
    if target and not _is_cuda(target):
        return result
    wrapped = tree_map_only(torch.Tensor, CudaTensor, result)
    if result is None or not operation._schema.is_mutable:
        return wrapped
    return return_and_correct_aliasing(operation, args, kwargs, wrapped)


class _Operations(TorchDispatchMode):
    """Also sees operations that have no tensor among their arguments, such as `torch.zeros`."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return _run_on_the_cpu(operation, args, kwargs or {})


class _Functions(TorchFunctionMode):
    """For the functions that would reach the driver without passing the dispatcher."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = {key: value for key, value in (kwargs or {}).items() if key != "pin_memory"}
        if function in _FROM_PYTHON_DATA and _is_cuda(kwargs.get("device")):
            return function(*args, **kwargs | {"device": CPU}).to(CUDA)
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            index = tuple(torch.tensor(i) if isinstance(i, list) else i for i in index)
            return function(args[0], index, *args[2:])
        if function in _NEED_CUDA_KERNELS and any(t.is_cuda for t in _tensors(args)):
            return _differentiably_on_the_cpu(function, args, kwargs)
        return function(*args, **kwargs)


def _differentiably_on_the_cpu(function, args, kwargs):
    _require_one_device(function, [t for t in _tensors((args, kwargs)) if t.is_floating_point()])
    args, kwargs = tree_map_only(torch.Tensor, torch.Tensor.cpu, (args, kwargs))
    return tree_map_only(torch.Tensor, lambda t: t.to(CUDA), function(*args, **kwargs))


def _intercepting():
    """torch keeps each of these for one thread."""
    stack = ExitStack()
    for context in (_Functions(), _Operations()):
        stack.enter_context(context)
    return stack


def _patch_queries():
    event = SimpleNamespace(synchronize=lambda: None)
    stream = SimpleNamespace(wait_stream=lambda other: None, record_event=lambda: event)
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": (9, 0),
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "current_stream": stream,
        "stream": nullcontext(),
        **dict.fromkeys(("init", "_lazy_init", "manual_seed_all", "set_device", "synchronize")),
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *args, answer=answer, **kwargs: answer)
    # Libraries name this one in annotations, so it must stay a class.
    torch.cuda.Stream = type("Stream", (), {"__new__": lambda *args, **kwargs: stream})


@torch.no_grad()
def _backward(loss):
    """torch's engine asks the driver for streams, so its graph's nodes are called from here."""
    consumers, unseen = defaultdict(set), [loss.grad_fn]
    while unseen:
        node = unseen.pop()
        for producer, _ in node.next_functions:
            if producer is not None:
                unseen += [producer] * (producer not in consumers)
                consumers[producer].add(node)
    gradients = defaultdict(dict, {loss.grad_fn: {0: torch.ones_like(loss)}})
    order = TopologicalSorter({node: sorted(c, key=_age) for node, c in consumers.items()})
    for node in order.static_order():
        received = gradients.pop(node, {})
        call = node.apply if isinstance(node, BackwardCFunction) else node
        results = call(*map(received.get, range(len(node._input_metadata))))
        results = results if isinstance(results, tuple) else (results,)
        for (producer, place), gradient in zip(node.next_functions, results, strict=False):
            if producer is not None and gradient is not None:
                wanted = producer._input_metadata[place]
                gradient = gradient.sum_to_size(wanted.shape).to(wanted.dtype)
                earlier = gradients[producer].get(place)
                gradients[producer][place] = gradient if earlier is None else earlier + gradient


def _age(node):
    return node._sequence_nr()


def _move_module(model):
    """torch moves a parameter in place, which cannot change its class. Tied ones stay tied."""
    moved = {}
    for module in model.modules():
        for name, parameter in list(module.named_parameters(recurse=False)):
            new = torch.nn.Parameter(parameter.detach().to(CUDA), parameter.requires_grad)
            setattr(module, name, moved.setdefault(parameter, new))
        for name, buffer in list(module.named_buffers(recurse=False)):
            setattr(module, name, buffer.to(CUDA))
    return model


def pytest_configure(config):
    import torch._dynamo  # optimisers import it, and it must meet torch's real classes

    torch._C._ensureCUDADeviceGuardSet()  # the guard that torch's own fake tensors use
    torch.Tensor.backward = _backward
    torch.accelerator.current_accelerator = lambda check_available=False: None
    torch.backends.cudnn.enabled = False
    move = torch.nn.Module.to
    torch.nn.Module.to = lambda model, *args, **kwargs: (
        _move_module(model) if args == (CUDA,) else move(model, *args, **kwargs)
    )
    _patch_queries()
    run_thread = threading.Thread.run

    def run_intercepted(thread):
        with _intercepting():
            run_thread(thread)

    threading.Thread.run = run_intercepted
    config.add_cleanup(_intercepting().close)
