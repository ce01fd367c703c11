"""Quantized factors, which stay in the tensors that a checkpoint stores."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from . import _schemes
from ._arrays import Array, Library, Shape, find_library, get_common_device
from ._cache import Request
from ._decoding import check_parts, write_dequantize
from ._devices import open_device
from ._elements import get_element
from ._format import Format, parse_format, parse_shape
from ._launch import Launch, launches, remember
from ._options import read_integer

_FP8 = ("float8_e4m3fn", "float8_e5m2")


class QuantizedActivations(NamedTuple):
    """8-bit `values` of shape (..., K), each of which stands for value * scale.

    `scale` is one number, or has the shape (..., 1) for one in each row, or
    (..., ceil(K / block)) for one in each `block` of a row.
    """

    values: Any
    scale: Any
    block: int = 128


class QuantizedWeight:
    """Stands for a K by N matrix, or for one such matrix of each of G experts.

    The constructors take a checkpoint's tensors, which all may have the experts as
    a first axis. They are neither copied nor repacked. A `group_size` is needed
    only if the shapes fit several.
    """

    def __init__(self, description: str, tensors: Sequence[Array]) -> None:
        """Takes the attributes of another weight, or those tensors on another device."""
        self.description = description
        self.tensors = tuple(tensors)

    @classmethod
    def _make(cls, stored: tuple[Format, Sequence[Array]]) -> Self:
        return cls(stored[0].serialize(), stored[1])

    @classmethod
    def from_gptq(
        cls,
        qweight: Array,
        scales: Array,
        qzeros: Array | None,
        g_idx: Array | None = None,
        *,
        bits: int | None = None,
        group_size: int | None = None,
        checkpoint_format: str = "gptq",
    ) -> Self:
        """GPTQ of 2, 4 or 8 bits. Without `qzeros` it is symmetric.

        The format "gptq" stores each zero point less one, and "gptq_v2" as it is.
        """
        return cls._make(
            _schemes.read_gptq(
                qweight, scales, qzeros, g_idx, bits, group_size, checkpoint_format
            )
        )

    @classmethod
    def from_awq(
        cls,
        qweight: Array,
        scales: Array,
        qzeros: Array,
        *,
        group_size: int | None = None,
    ) -> Self:
        """AWQ's GEMM version."""
        return cls._make(_schemes.read_awq(qweight, scales, qzeros, group_size))

    @classmethod
    def from_compressed_tensors(
        cls,
        weight_packed: Array,
        weight_scale: Array,
        weight_shape: Array | Sequence[int],
        weight_zero_point: Array | None = None,
        weight_g_idx: Array | None = None,
        *,
        num_bits: int | None = None,
        group_size: int | None = None,
    ) -> Self:
        """The `pack-quantized` format, of 2, 4 or 8 bits."""
        return cls._make(
            _schemes.read_pack_quantized(
                weight_packed,
                weight_scale,
                weight_shape,
                weight_zero_point,
                weight_g_idx,
                num_bits,
                group_size,
            )
        )

    @classmethod
    def from_int8(
        cls,
        weight: Array,
        weight_scale: Array,
        weight_zero_point: Array | None = None,
        *,
        block: Sequence[int] | None = None,
    ) -> Self:
        """N by K, with a scale for the tensor, each channel or each `block`.

        The zero points have the scales' shape, and are subtracted first.
        """
        return cls._make(
            _schemes.read_bytes(
                weight, "weight_scale", weight_scale, ["int8"], block, weight_zero_point
            )
        )

    @classmethod
    def from_fp8(
        cls, weight: Array, weight_scale: Array, *, block: Sequence[int] | None = None
    ) -> Self:
        """N by K, with a scale for the tensor, each channel or each `block`."""
        return cls._make(
            _schemes.read_bytes(weight, "weight_scale", weight_scale, _FP8, block)
        )

    @classmethod
    def from_fp8_blocks(
        cls,
        weight: Array,
        weight_scale_inv: Array,
        *,
        weight_block_size: Sequence[int] = (128, 128),
    ) -> Self:
        """As DeepSeek-V3 stores it. Despite its name, the scale multiplies."""
        return cls._make(
            _schemes.read_bytes(
                weight, "weight_scale_inv", weight_scale_inv, _FP8, weight_block_size
            )
        )

    @classmethod
    def from_mxfp4(cls, blocks: Array, scales: Array) -> Self:
        """`blocks` is N by K/32 by 16, as in gpt-oss, or N by K/2."""
        return cls._make(_schemes.read_mxfp4(blocks, scales))

    @classmethod
    def from_nvfp4(
        cls,
        weight: Array,
        weight_scale: Array,
        weight_scale_2: Array | None = None,
        *,
        weight_global_scale: Array | None = None,
    ) -> Self:
        """ModelOpt's `weight_scale_2` multiplies; compressed-tensors' divides."""
        return cls._make(
            _schemes.read_nvfp4(
                weight, weight_scale, weight_scale_2, weight_global_scale
            )
        )

    @classmethod
    def from_nf4(
        cls,
        weight: Array,
        absmax: Array,
        quant_map: Array,
        quant_state: Array | Mapping[str, Any],
        nested_absmax: Array | None = None,
        nested_quant_map: Array | None = None,
    ) -> Self:
        """The NF4 or FP4 of bitsandbytes. `quant_state` is its JSON, parsed or not."""
        return cls._make(
            _schemes.read_nf4(
                weight, absmax, quant_map, quant_state, nested_absmax, nested_quant_map
            )
        )

    @classmethod
    def from_region(
        cls, shape: Sequence[int], decode: str, /, **tensors: tuple[Array, str | None]
    ) -> Self:
        """Any other format, given as the ops of a `decode_b` region.

        Each tensor comes with its indices, such as "n, k floordiv 32", or with None
        if it is a table. The ops call its element `%name`. The codes come first.
        """
        return cls._make(_schemes.read_region(shape, decode, tensors))

    @property
    def shape(self) -> Shape:
        return parse_shape(self.description)

    def __repr__(self) -> str:
        return f"<QuantizedWeight {self.shape}: {parse_format(self.description).name}>"

    def __getitem__(self, expert: int) -> "QuantizedWeight":
        """One expert's matrix, in views of these tensors."""
        format_ = parse_format(self.description)
        if format_.experts is None:
            raise TypeError(f"{self!r} has no experts to choose from")
        index = range(format_.experts)[read_integer("an expert", expert)]
        pairs = zip(format_.parts, self.tensors, strict=True)
        views = [x[index, ...] if part.get_indices("b") else x for part, x in pairs]
        return self._make((format_.drop_experts(), views))

    def dequantize(self, dtype: object = None) -> Array:
        """Returns the matrix on the weight's device, by default in the format's type."""
        library = find_library(self.tensors[0])
        name = None if dtype is None else get_element(dtype).name
        key = (library, library.identify(self.tensors), self.description, name)
        launch = launches.get(key) or remember(key, self._prepare(library, name))
        matrix = launch.allocators[0]()
        launch.run([*self.tensors, matrix])
        return matrix

    def _prepare(self, library: Library, dtype: str | None) -> Launch:
        format_, like = parse_format(self.description), self.tensors[0]
        element = get_element(dtype) if dtype else format_.element
        if not element.is_float or element.bytes not in (2, 4):
            raise TypeError(f"dtype must be float16, bfloat16 or float32, not {dtype}")
        layouts = [library.describe(tensor) for tensor in self.tensors]
        check_parts(format_, layouts)
        device = open_device(get_common_device(layouts))
        source, arguments = write_dequantize(format_, layouts, element)
        request = Request(source, device.handle.chip, "", False)
        launch = Launch(request, 0, arguments, library, device, like)
        launch.allocators = [library.get_allocator(format_.shape, element, like)]
        return launch
