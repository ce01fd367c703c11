"""Loads a quantized safetensors checkpoint into a model."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from .._quantized import QuantizedWeight
from ._act_order import sort_by_group
from ._linear import QuantizedLinear

ModelT = TypeVar("ModelT", bound=nn.Module)

# The modules quantize neither their inputs nor a cache of keys and values.
_UNUSED = {
    "input_scale",
    "input_global_scale",
    "input_zero_point",
    "k_scale",
    "v_scale",
}


def _read_config(folder: Path) -> dict[str, Any]:
    if (path := folder / "config.json").exists():
        if config := json.loads(path.read_bytes()).get("quantization_config"):
            return dict(config)
    if (path := folder / "quantize_config.json").exists():
        return {"quant_method": "gptq", **json.loads(path.read_bytes())}
    return {}


def _read_tensors(path: Path) -> dict[str, Tensor]:
    from safetensors.torch import load_file

    files = [path]
    if (index := path / "model.safetensors.index.json").exists():
        names = json.loads(index.read_bytes())["weight_map"].values()
        files = [path / name for name in sorted(set(names))]
    elif path.is_dir():
        files = sorted(path.glob("*.safetensors"))
        if len(files) != 1:
            raise ValueError(
                f"{path} must hold {index.name} or one safetensors file, but has "
                f"{len(files)} such files"
            )
    return {name: x for file in files for name, x in load_file(file).items()}


def _read_scheme(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings on which all of compressed-tensors' groups of layers agree."""
    groups = [x.get("weights") or {} for x in config.get("config_groups", {}).values()]
    first, *others = groups or [{}]
    return {key: x for key, x in first.items() if all(y.get(key) == x for y in others)}


def _get_block(scheme: Mapping[str, Any]) -> Sequence[int] | None:
    size = scheme.get("group_size")
    return (
        scheme.get("block_structure")
        if size in (None, -1)
        else (1, scheme["group_size"])
    )


def read_weight(
    tensors: dict[str, Tensor], config: Mapping[str, Any]
) -> QuantizedWeight:
    """Removes from a layer's `tensors` those that it uses."""

    def take(*names: str) -> list[Any]:
        if missing := [name for name in names if name not in tensors]:
            raise ValueError(f"the checkpoint lacks its {' and '.join(missing)}")
        return [tensors.pop(name) for name in names]

    def find(*names: str) -> list[Any]:
        return [tensors.pop(name, None) for name in names]

    method, scheme = config.get("quant_method"), _read_scheme(config)
    if "qweight" in tensors and method == "gptq":
        # A g_idx tells the group size, which may differ from layer to layer.
        size = None if "g_idx" in tensors else config.get("group_size")
        version = config.get("checkpoint_format") or config.get("format", "gptq")
        return QuantizedWeight.from_gptq(
            *take("qweight", "scales", "qzeros"),
            *find("g_idx"),
            group_size=size,
            checkpoint_format=version,
        )
    if "qweight" in tensors and method == "awq":
        if (version := config.get("version", "gemm")).lower() != "gemm":
            raise ValueError(f"AWQ's version must be gemm, but is {version}")
        return QuantizedWeight.from_awq(
            *take("qweight", "scales", "qzeros"), group_size=config.get("group_size")
        )
    if "weight_shape" in tensors:
        return QuantizedWeight.from_compressed_tensors(
            *take("weight_packed", "weight_scale", "weight_shape"),
            *find("weight_zero_point", "weight_g_idx"),
            num_bits=scheme.get("num_bits"),
            group_size=scheme.get("group_size"),
        )
    if "weight_global_scale" in tensors:
        weight, scale, outer = take(
            "weight_packed", "weight_scale", "weight_global_scale"
        )
        return QuantizedWeight.from_nvfp4(weight, scale, weight_global_scale=outer)
    if "weight_packed" in tensors:
        return QuantizedWeight.from_mxfp4(*take("weight_packed", "weight_scale"))
    if "weight_scale_2" in tensors:
        return QuantizedWeight.from_nvfp4(
            *take("weight", "weight_scale", "weight_scale_2")
        )
    if "weight_scale_inv" in tensors:
        return QuantizedWeight.from_fp8_blocks(
            *take("weight", "weight_scale_inv"),
            weight_block_size=config.get("weight_block_size") or (128, 128),
        )
    if "weight_scale" in tensors:
        weight, scale = take("weight", "weight_scale")
        # Some symmetric checkpoints store zeros, which would only slow a product.
        points, block = tensors.get("weight_zero_point"), _get_block(scheme)
        if points is not None and not points.float().any():
            del tensors["weight_zero_point"]
        if weight.dtype != torch.int8:
            return QuantizedWeight.from_fp8(weight, scale, block=block)
        (points,) = find("weight_zero_point")
        return QuantizedWeight.from_int8(weight, scale, points, block=block)
    for kind in "nf4", "fp4":
        if (state := f"weight.quant_state.bitsandbytes__{kind}") in tensors:
            return QuantizedWeight.from_nf4(
                *take("weight", "weight.absmax", "weight.quant_map", state),
                *find("weight.nested_absmax", "weight.nested_quant_map"),
            )
    raise ValueError(
        f"no known scheme has the tensors {', '.join(sorted(tensors))} and the "
        f"quant_method {method!r}"
    )


def _is_quantized(tensors: Mapping[str, Tensor]) -> bool:
    weight = tensors.get("weight")
    is_narrow = weight is not None and (
        weight.itemsize == 1 or not weight.is_floating_point()
    )
    return is_narrow or bool(tensors.keys() - {"weight", "bias"})


def _get_device(old: Tensor, device: torch.device | str | None) -> torch.device | str:
    return device if device is not None else "cpu" if old.is_meta else old.device


def _assign(old: Tensor, new: Tensor) -> None:
    """Keeps the object, and so tied parameters stay tied."""
    if not old.is_meta:
        old.data = new
    elif isinstance(old, nn.Parameter):
        torch.utils.swap_tensors(old, nn.Parameter(new, old.requires_grad))
    else:
        torch.utils.swap_tensors(old, new.detach())


def _make_layer(
    linear: nn.Linear,
    tensors: dict[str, Tensor],
    config: Mapping[str, Any],
    device: torch.device | str,
    batch_invariant: bool,
    sort_groups: bool,
) -> QuantizedLinear:
    tensors = {name: x for name, x in tensors.items() if name not in _UNUSED}
    bias = tensors.pop("bias", None)
    stored, order = dict(tensors), None
    weight = read_weight(tensors, config)
    if tensors:
        raise ValueError(f"{weight!r} has no use for {', '.join(sorted(tensors))}")
    if sort_groups and (in_order := sort_by_group(stored)):
        weight, order = read_weight(in_order[0], config), in_order[1]
    if weight.shape != (shape := (linear.in_features, linear.out_features)):
        raise ValueError(
            f"its K and N are {shape}, but the checkpoint's {weight.shape}"
        )
    if bias is None and linear.bias is not None:
        raise ValueError("the checkpoint lacks its bias")
    # AutoGPTQ gives every layer a bias, of zeros if it had none.
    if bias is not None and linear.bias is None and not bias.any():
        bias = None
    if bias is not None and bias.shape != shape[1:]:
        raise ValueError(
            f"its N is {shape[1]}, but its bias has shape {tuple(bias.shape)}"
        )
    layer = QuantizedLinear(weight, bias, batch_invariant=batch_invariant, order=order)
    layer.to(device, linear.weight.dtype)
    return layer


def load_quantized(
    model: ModelT,
    path: str | os.PathLike[str],
    *,
    device: torch.device | str | None = None,
    batch_invariant: bool = False,
    sort_groups: bool = False,
    strict: bool = True,
) -> ModelT:
    """Loads a checkpoint, and makes each quantized `nn.Linear` a `QuantizedLinear`.

    Returns the model, which an error in the checkpoint leaves as it was.

    Args:
        model: Its parameters may be on the meta device. They keep their types.
        path: A safetensors file or its folder, with the configuration beside it.
        device: By default each tensor stays where it is, or goes from meta to the CPU.
        sort_groups: Whether to repack act-order weights, which makes them faster.
        strict: Whether the other tensors' names must match the model's.
    """
    path = Path(path)
    state = _read_tensors(path)
    config = _read_config(path if path.is_dir() else path.parent)
    if config.get("transform_config"):
        raise ValueError(
            "the checkpoint needs its transform_config applied at run time"
        )

    linears = {
        name: module
        for name, module in model.named_modules(remove_duplicate=False)
        if isinstance(module, nn.Linear) and name
    }
    owned: dict[str, dict[str, Tensor]] = {}
    for key, tensor in state.items():
        owner = key
        while owner and owner not in linears:
            owner = owner.rpartition(".")[0]
        owned.setdefault(owner, {})[key.removeprefix(f"{owner}.")] = tensor
    layers = {}
    for name, tensors in owned.items():
        if name and _is_quantized(tensors):
            where = _get_device(linears[name].weight, device)
            try:
                layers[name] = _make_layer(
                    linears[name], tensors, config, where, batch_invariant, sort_groups
                )
            except (TypeError, ValueError) as error:
                raise type(error)(f"cannot load the layer {name}: {error}") from None
            for key in tensors:
                del state[f"{name}.{key}"]

    targets = {
        key: target
        for key, target in model.state_dict(keep_vars=True).items()
        if key.rpartition(".")[0] not in layers
    }
    _check_others(state, targets, strict)
    for name, layer in layers.items():
        model.set_submodule(name, layer)
    for key in state.keys() & targets.keys():
        old = targets[key]
        _assign(old, state[key].to(_get_device(old, device), old.dtype))
    for tensor in [*model.parameters(), *model.buffers()]:
        if not tensor.is_meta:
            _assign(tensor, tensor.data.to(_get_device(tensor, device)))
    return model


def _check_others(
    state: Mapping[str, Tensor], targets: Mapping[str, Tensor], strict: bool
) -> None:
    for key in state.keys() & targets.keys():
        given, old = state[key], targets[key]
        if given.shape != old.shape:
            raise ValueError(
                f"{key} has shape {tuple(old.shape)}, but {tuple(given.shape)} in the "
                "checkpoint"
            )
        if old.is_floating_point() and given.itemsize == 1 < old.itemsize:
            raise ValueError(f"{key} is {given.dtype}, but belongs to no nn.Linear")
    loaded = {id(target) for key, target in targets.items() if key in state}
    missing = [key for key, target in targets.items() if id(target) not in loaded]
    for names, who in (missing, "checkpoint"), (state.keys() - targets.keys(), "model"):
        if names and strict:
            more = f" and {len(names) - 4} more" if len(names) > 4 else ""
            raise ValueError(f"the {who} lacks {', '.join(sorted(names)[:4])}{more}")
