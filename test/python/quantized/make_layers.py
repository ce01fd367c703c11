"""Writes layers.npz: real weights, as each format's own library stores and decodes them.

README.md says what it needs. Each case has the checkpoint's tensors, its
`quantization_config` as `config`, and the library's N by K matrix as `decoded`.
"""

import importlib.util
import json
import sys
import types
from functools import partial
from pathlib import Path
from unittest.mock import MagicMock, patch

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

MODEL = load_file(
    hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "model.safetensors")
)


def get_weight(n=32, k=192, dtype=torch.bfloat16):
    return MODEL["model.layers.0.self_attn.q_proj.weight"][:n, :k].to(dtype).clone()


def get_linear():
    linear = torch.nn.Linear(192, 32, bias=False)
    linear.weight.data = get_weight(dtype=torch.float16)
    return linear


def skip_imports(*packages):
    """Their `__init__` imports model code that today's transformers cannot serve."""
    for name in packages:
        if name not in sys.modules:
            spec = importlib.util.find_spec(name)
            sys.modules[name] = importlib.util.module_from_spec(spec)


def gptq(bits, group_size, sym, desc_act=False):
    skip_imports("auto_gptq", "auto_gptq.nn_modules")
    import transformers.pytorch_utils
    from auto_gptq.nn_modules.qlinear.qlinear_cuda import QuantLinear
    from auto_gptq.quantization import GPTQ

    transformers.Conv1D = transformers.pytorch_utils.Conv1D
    linear = get_linear()
    solver = GPTQ(linear)
    solver.quantizer.configure(bits, perchannel=True, sym=sym)
    solver.add_batch(MODEL["model.embed_tokens.weight"][1000:2000, :192], None)
    with patch("torch.cuda.synchronize"):
        found = solver.fasterquant(group_size=group_size, actorder=desc_act)
    layer = QuantLinear(bits, group_size, 192, 32, bias=False)
    layer.pack(linear, *found)
    config = {"quant_method": "gptq", "bits": bits, "group_size": group_size}
    return layer.state_dict(), config, layer(torch.eye(192, dtype=torch.float16)).T


def awq():
    skip_imports("awq")
    for unused in "awq.quantize.scale", "awq.utils.calib_data":
        sys.modules[unused] = MagicMock()
    from awq.modules.linear.gemm import WQLinear_GEMM
    from awq.quantize.quantizer import AwqQuantizer
    from awq.utils.packing_utils import dequantize_gemm

    linear = get_linear()
    settings = types.SimpleNamespace(group_size=64, w_bit=4, zero_point=True)
    linear.weight.data, scales, zeros = AwqQuantizer.pseudo_quantize_tensor(
        settings, linear.weight.data
    )
    layer = WQLinear_GEMM.from_linear(linear, 4, 64, scales=scales.T, zeros=zeros.T)
    decoded = dequantize_gemm(layer.qweight, layer.qzeros, layer.scales, 4, 64)
    config = {"quant_method": "awq", "version": "gemm", "group_size": 64}
    return layer.state_dict(), config, decoded.T


def compressed(format_, shape=(32, 192), **fields):
    from compressed_tensors.compressors import BaseCompressor
    from compressed_tensors.quantization import QuantizationArgs, QuantizationScheme
    from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam

    weight, args = get_weight(*shape), QuantizationArgs(**fields)
    rows, columns = {
        "tensor": shape,
        "channel": (1, shape[1]),
        "block": args.block_structure,
    }.get(fields["strategy"], (1, args.group_size))
    pool = partial(
        torch.nn.functional.max_pool2d, kernel_size=(rows, columns), ceil_mode=True
    )
    least, most = -pool(-weight[None])[0], pool(weight[None])[0]
    if fields["strategy"] == "tensor":
        least, most = least[0], most[0]
    state, outer = {"weight": weight}, None
    if fields["strategy"] == "tensor_group":
        state["weight_global_scale"] = outer = generate_gparam(least.min(), most.max())
    state["weight_scale"], state["weight_zero_point"] = calculate_qparams(
        least, most, args, global_scale=outer
    )
    scheme = QuantizationScheme(targets=["Linear"], weights=args)
    compressor = BaseCompressor.get_value_from_registry(format_)
    stored = compressor.compress(state, scheme)
    groups = {"group_0": {"weights": args.model_dump(mode="json")}}
    config = {"quant_method": "compressed-tensors", "config_groups": groups}
    return stored, config, compressor.decompress(stored, scheme)["weight"]


def fp8_blocks():
    """DeepSeek's layout, by the converters of transformers."""
    from transformers.integrations.finegrained_fp8 import Fp8Dequantize, Fp8Quantize

    config = {
        "quant_method": "fp8",
        "weight_block_size": [128, 128],
        "scale_fmt": "float",
    }
    owner = types.SimpleNamespace(quantization_config=types.SimpleNamespace(**config))
    stored = Fp8Quantize(owner).convert({"x.weight": [get_weight(128, 256)]})
    stored = {name.removeprefix("x."): x for name, x in stored.items()}
    return stored, config, Fp8Dequantize(owner).convert(stored)["weight"]


def modelopt_nvfp4():
    from modelopt.torch.quantization.qtensor import NVFP4QTensor

    tensor, scale, outer = NVFP4QTensor.quantize(get_weight(), 16)
    decoded = tensor.dequantize(scale=scale, double_scale=outer, block_sizes={-1: 16})
    stored = {
        "weight": tensor._quantized_data,
        "weight_scale": scale,
        "weight_scale_2": outer,
    }
    return stored, {"quant_method": "modelopt"}, decoded


def gpt_oss_mxfp4():
    """ModelOpt quantizes, and transformers decodes as it does for gpt-oss."""
    from modelopt.torch.quantization.qtensor import MXFP4QTensor
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    tensor, scales = MXFP4QTensor.quantize(get_weight(), 32)
    blocks, scales = tensor._quantized_data.view(2, 16, 6, 16), scales.view(2, 16, 6)
    decoded = convert_moe_packed_tensors(blocks, scales)
    return {"blocks": blocks, "scales": scales}, {}, decoded.mT


def bitsandbytes(shape=(32, 192), kind="nf4", is_nested=False):
    from bitsandbytes.functional import dequantize_4bit, quantize_4bit

    weight, state = quantize_4bit(
        get_weight(*shape), compress_statistics=is_nested, quant_type=kind
    )
    stored = {f"weight.{name}": x for name, x in state.as_dict(packed=True).items()}
    return (
        {"weight": weight, **stored},
        {"quant_method": "bitsandbytes"},
        dequantize_4bit(weight, state),
    )


def gguf_q4_0():
    from gguf import GGMLQuantizationType, quants

    kind = GGMLQuantizationType.Q4_0
    stored = quants.quantize(get_weight().float().numpy(), kind)
    return (
        {"weight": torch.tensor(stored)},
        {},
        torch.tensor(quants.dequantize(stored, kind)),
    )


packed = partial(compressed, "pack-quantized", type="int")
fp8 = partial(compressed, "float-quantized", type="float", num_bits=8)
fp4 = partial(compressed, type="float", num_bits=4)
CASES = {
    "gptq-4": partial(gptq, 4, 128, sym=True),
    "gptq-4-act-order": partial(gptq, 4, 32, sym=False, desc_act=True),
    "gptq-8": partial(gptq, 8, 64, sym=False),
    "gptq-4-channel": partial(gptq, 4, -1, sym=False),
    "awq": awq,
    "packed-4": partial(packed, num_bits=4, strategy="group", group_size=32),
    "packed-4-zeros": partial(
        packed, (27, 192), num_bits=4, strategy="group", group_size=64, symmetric=False
    ),
    "packed-8-channel-zeros": partial(
        packed, (27, 101), num_bits=8, strategy="channel", symmetric=False
    ),
    "int8-channel": partial(
        compressed, "int-quantized", type="int", num_bits=8, strategy="channel"
    ),
    "fp8-tensor": partial(fp8, strategy="tensor"),
    "fp8-channel": partial(fp8, strategy="channel"),
    "fp8-partial-blocks": partial(
        fp8, (130, 144), strategy="block", block_structure=[128, 128]
    ),
    "fp8-blocks": fp8_blocks,
    "mxfp4": partial(
        fp4,
        "mxfp4-pack-quantized",
        strategy="group",
        group_size=32,
        scale_dtype=torch.uint8,
        zp_dtype=torch.uint8,
    ),
    "mxfp4-experts": gpt_oss_mxfp4,
    "nvfp4-compressed": partial(
        fp4,
        "nvfp4-pack-quantized",
        strategy="tensor_group",
        group_size=16,
        scale_dtype=torch.float8_e4m3fn,
    ),
    "nvfp4-modelopt": modelopt_nvfp4,
    "nf4": bitsandbytes,
    "nf4-nested": partial(bitsandbytes, (96, 192), is_nested=True),
    "nf4-across-rows": partial(bitsandbytes, (27, 101), is_nested=True),
    "fp4-bitsandbytes": partial(bitsandbytes, (16, 96), kind="fp4"),
    "gguf-q4_0": gguf_q4_0,
}


def main():
    arrays = {}
    for case, make in CASES.items():
        with torch.no_grad():
            stored, config, decoded = make()
        arrays[f"{case}/config"] = np.array(json.dumps(config))
        for name, x in {**stored, "decoded": decoded}.items():
            # NumPy's files have no narrow floats.
            bits = x.detach().contiguous().view(getattr(torch, f"int{8 * x.itemsize}"))
            dtype = str(x.dtype).removeprefix("torch.")
            arrays[f"{case}/{name}:{dtype}"] = bits.numpy()
    np.savez_compressed(Path(__file__).with_name("layers.npz"), **arrays)


if __name__ == "__main__":
    main()
