"""A network's computation as JSON, and running it from that, without the class that defined it.

The JSON lists torch's own layers with their arguments, and then the operations in order. Each is
[kind, name, arguments, keywords], where {"value": n} stands for the result of operation n.
Only layers and functions on tensors can be named, so a stored network cannot run anything else.
"""

import inspect
import json
import operator
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import fx, nn

from asc.base.arrays import Array
from asc.base.device import Device
from asc.base.errors import AscError
from asc.nnet import onednn

_OPERATORS = "add sub mul truediv floordiv mod pow neg matmul getitem lt le gt ge".split()
_NOT_METHODS = "cat concat stack einsum zeros_like ones_like conv1d conv2d avg_pool1d".split()
_ATTRIBUTES = ("shape", "ndim", "T", "mT", "dtype", "device", "values", "indices")
_CONSTANTS = (torch.dtype, torch.memory_format)


def _function(name: str) -> Callable[..., Any] | None:
    space, _, own = name.partition(".")
    if own.startswith("_"):
        return None
    if space == "operator" and own in _OPERATORS:
        return getattr(operator, own)
    if space == "torch" and (hasattr(torch.Tensor, own) or own in _NOT_METHODS):
        found = getattr(torch, own, None)
    else:
        found = getattr(nn.functional, own, None) if space == "functional" else None
    return found if inspect.isroutine(found) else None


def _cannot_store(what: str) -> AscError:
    return AscError(
        f"the network cannot be stored: {what}. Its forward pass may use torch's layers and "
        "functions on tensors, and must not branch on their values."
    )


class _Tracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return isinstance(m, onednn.Linear) or super().is_leaf_module(m, module_qualified_name)


def describe(module: nn.Module) -> tuple[dict[str, Array], str]:
    """A copy of its weights, and what it computes in evaluation mode."""
    was_training = module.training
    try:
        nodes = list(_Tracer().trace(module.eval()).nodes)
    except (fx.proxy.TraceError, TypeError, RuntimeError) as error:
        raise _cannot_store(str(error).split(". ")[0]) from error
    finally:
        module.train(was_training)
    numbers = {node: number for number, node in enumerate(nodes)}
    tensors, layers, operations = dict(module.state_dict()), {}, []
    for node in nodes:
        kind, name = node.op, node.target
        if kind == "call_module":
            layers[name] = _describe_layer(module.get_submodule(str(name)))
        elif kind == "get_attr":
            tensors[str(name)] = operator.attrgetter(str(name))(module)
        elif name is getattr:
            kind, name = "attribute", ""
        elif callable(name):
            names = (f"{space}.{name.__name__}" for space in ("functional", "torch", "operator"))
            if not (name := next((one for one in names if _function(one) is node.target), "")):
                raise _cannot_store(f"it calls {node.name}")
        operations.append([kind, name, _encode(node.args, numbers), _encode(node.kwargs, numbers)])
    weights = {name: one.detach().cpu().numpy().copy() for name, one in tensors.items()}
    return weights, json.dumps({"layers": layers, "operations": operations})


def _describe_layer(layer: nn.Module) -> list[Any]:
    kind = nn.Linear if isinstance(layer, onednn.Linear) else type(layer)
    signature = inspect.signature(nn.RNNBase if isinstance(layer, nn.RNNBase) else kind)
    arguments = {}
    for name in signature.parameters.keys() - {"mode" * isinstance(layer, nn.RNNBase)}:
        if name == "bias" and not isinstance(getattr(layer, name, True), bool):
            arguments[name] = layer.bias is not None
        elif hasattr(layer, name) and (name, getattr(layer, name)) != ("proj_size", 0):
            arguments[name] = _encode(getattr(layer, name), {})
    described: list[Any] = [kind.__name__, dict(sorted(arguments.items()))]
    try:
        rebuilt = _build_layer(*described)
    except TypeError as error:
        raise _cannot_store(f"it has a {kind.__name__}") from error
    if (repr(rebuilt), rebuilt.state_dict().keys()) != (repr(layer), layer.state_dict().keys()):
        raise _cannot_store(f"it has a {kind.__name__} with unusual arguments")
    return described


def _build_layer(name: str, arguments: Mapping[str, Any]) -> nn.Module:
    kind = getattr(nn, name, None)
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise AscError(f"the stored network names '{name}', which is no layer of torch.")
    with torch.random.fork_rng([]):  # its first weights must not use up the caller's numbers
        return kind(**{key: _decode(value, []) for key, value in arguments.items()})


def _encode(value: Any, numbers: Mapping[fx.Node, int]) -> Any:
    if isinstance(value, fx.Node):
        return {"value": numbers[value]}
    if isinstance(value, list | tuple):
        return [_encode(item, numbers) for item in value]
    if isinstance(value, Mapping):
        return {"keywords": {key: _encode(item, numbers) for key, item in value.items()}}
    if isinstance(value, slice):
        return {"slice": _encode([value.start, value.stop, value.step], numbers)}
    if isinstance(value, _CONSTANTS):
        return {"constant": str(value).removeprefix("torch.")}
    if isinstance(value, np.generic):
        return value.item()
    if value is Ellipsis:
        return {"ellipsis": True}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise _cannot_store(f"it uses a {type(value).__name__}")


def _decode(stored: Any, values: list[Any]) -> Any:
    match stored:
        case {"value": number}:
            return values[number]
        case [*items]:
            return tuple(_decode(item, values) for item in items)
        case {"keywords": items}:
            return {key: _decode(item, values) for key, item in items.items()}
        case {"slice": bounds}:
            return slice(*_decode(bounds, values))
        case {"constant": name} if isinstance(getattr(torch, name, None), _CONSTANTS):
            return getattr(torch, name)
        case {"ellipsis": _}:
            return Ellipsis
    return stored


def _values_in(stored: Any) -> list[int]:
    if isinstance(stored, dict) and "value" in stored:
        return [stored["value"]]
    items = stored.values() if isinstance(stored, dict) else stored
    return (
        [n for item in items for n in _values_in(item)] if isinstance(stored, dict | list) else []
    )


class Graph:
    """A stored network, ready to run on one device."""

    def __init__(self, graph: str, weights: Mapping[str, Array], device: Device) -> None:
        stored = json.loads(graph)
        self._device = device
        self._operations: list[list[Any]] = stored["operations"]
        layers = {name: _build_layer(*layer).eval() for name, layer in stored["layers"].items()}
        for name, layer in layers.items():
            own = {key: torch.tensor(weights[f"{name}.{key}"]) for key in layer.state_dict()}
            layer.load_state_dict(own)
        self._fuse_normalisations(layers)
        self._layers = {
            name: onednn.packed(layer.requires_grad_(False).to(device.place, device.dtype))
            for name, layer in layers.items()
        }
        self._tensors = {
            name: self._on_device(torch.tensor(weights[name]))
            for kind, name, *_ in self._operations
            if kind == "get_attr"
        }

    def _on_device(self, tensor: torch.Tensor) -> torch.Tensor:
        dtype = self._device.dtype if tensor.is_floating_point() else tensor.dtype
        return tensor.to(self._device.place, dtype)

    def _fuse_normalisations(self, layers: dict[str, nn.Module]) -> None:
        """Into the convolutions before them, where nothing else uses either."""
        uses = Counter(_values_in([operation[2:] for operation in self._operations]))
        calls = Counter(name for kind, name, *_ in self._operations if kind == "call_module")
        for kind, name, arguments, _ in self._operations:
            if kind == "call_module" and isinstance(norm := layers[name], nn.BatchNorm2d):
                for source in _values_in(arguments):
                    earlier_kind, earlier = self._operations[source][:2]
                    convolution = layers[earlier] if earlier_kind == "call_module" else None
                    is_alone = uses[source] == calls[earlier] == calls[name] == 1
                    if isinstance(convolution, nn.Conv2d) and is_alone and norm.track_running_stats:
                        layers[earlier] = nn.utils.fuse_conv_bn_eval(convolution, norm)
                        layers[name] = nn.Identity()

    def __call__(self, inputs: torch.Tensor | Array) -> list[torch.Tensor]:
        """Its outputs, in float32."""
        values: list[Any] = []
        with torch.inference_mode():
            for kind, name, arguments, keywords in self._operations:
                if kind == "placeholder":
                    values.append(self._on_device(torch.as_tensor(inputs)))
                else:
                    given = _decode(arguments, values), _decode(keywords, values)
                    values.append(self._operate(kind, name, *given))
            last = values[-1]
            return [one.float() for one in (last if isinstance(last, tuple) else [last])]

    def _operate(self, kind: str, name: str, arguments: Any, keywords: dict[str, Any]) -> Any:
        match kind, arguments:
            case "call_module", _:
                return self._layers[name](*arguments, **keywords)
            case "call_function", _ if function := _function(name):
                return function(*arguments, **keywords)
            case "call_method", [torch.Tensor() as tensor, *rest] if not name.startswith("_"):
                return getattr(tensor, name)(*rest, **keywords)
            case "attribute", [owner, attribute] if attribute in _ATTRIBUTES:
                return getattr(owner, attribute)
            case "get_attr", _:
                return self._tensors[name]
            case "output", [result]:
                return result
        raise AscError(f"the stored network asks for '{name or kind}', which it may not.")
