"""`matmul`, and the functions that explain and tune it."""

import inspect
import math
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypedDict, TypeVar, Unpack

from . import _ir
from ._arrays import Array, Layout, Library, Shape, find_library, get_common_device
from ._cache import Request
from ._core import CompileError
from ._devices import Device, open_device
from ._elements import F32, F64, Element
from ._epilogue import ACTIVATIONS, Epilogue, Scale, Value, get_exact_sum_type
from ._launch import Launch, launches, remember
from ._options import Options, check_options, join_pins, read_real, write_plan
from ._product import Indexed, Input, Product, get_layout, write_product
from ._quantized import QuantizedActivations, QuantizedWeight
from ._quantized_factors import Factors, Quantization, pose_factors, unpack
from ._rules import check_out_shape, get_out_dtype, infer_element, infer_shape
from ._tuning import Measurement, Progress, print_progress, tune_if_asked, tune_request

ArrayT = TypeVar("ArrayT")


def drop_locations(text: str) -> str:
    """They point into, and quote, a source that the caller never saw."""
    return re.sub(r"(?m)^source:\d+:\d+: (error: )?|\n.*\n *\^$", "", text)


class Problem(NamedTuple):
    request: Request
    # What tuning measures: the same, for these sizes and strides alone.
    exact_request: Request
    sizes_and_strides: list[tuple[Shape, Shape]]
    device: Device
    shape: Shape
    element: Element

    def prepare(self, library: Library, like: Array) -> Launch:
        device, request = self.device, self.request
        try:
            if tune_if_asked(self.exact_request, device, library):
                request = self.exact_request
            launch = Launch(request, 0, self.sizes_and_strides, library, device, like)
        except CompileError as error:
            raise CompileError(drop_locations(str(error))) from None
        launch.allocators = [library.get_allocator(self.shape, self.element, like)]
        return launch


def pose(
    factors: tuple[Layout, Layout | Indexed],
    inputs: Sequence[Input],
    sum_type: Element,
    epilogue: str,
    shape: Shape,
    element: Element,
    batch_invariant: bool,
    plan: str = "",
    chip: str | None = None,
    regions: _ir.Regions = _ir.NO_REGIONS,
    out: Layout | None = None,
) -> Problem:
    arrays = [get_layout(x) for x in [*factors, *inputs] if not isinstance(x, Element)]
    product = *factors, inputs, sum_type, epilogue, shape, element, batch_invariant
    write = partial(write_product, *product, regions, out=out)
    arrays += [out] if out else []
    return pose_source(write, arrays, shape, element, batch_invariant, plan, chip)


def pose_source(
    write: Callable[[bool], Product],
    arrays: Sequence[Layout],
    shape: Shape,
    element: Element,
    batch_invariant: bool,
    plan: str,
    chip: str | None,
) -> Problem:
    """`write` is told whether its source may be shared with similar products."""
    if math.prod(shape) * element.bytes > sys.maxsize:
        raise ValueError(f"a result of shape {shape} is too large")
    device = open_device(get_common_device(arrays))
    source, sizes_and_strides = write(False)
    exact = Request(source, chip or device.handle.chip, plan, bool(batch_invariant))
    request = exact
    if not exact.is_tuned:
        request = exact._replace(source=write(True).source)
    return Problem(request, exact, sizes_and_strides, device, shape, element)


def get_real_type(
    sum_type: Element, output: Element, *addends: Layout | None
) -> Element:
    """What an epilogue computes in. An f32 would round an f64 or a 32-bit integer."""
    types = [output, *(addend.element for addend in addends if addend)]
    if sum_type.is_float or not output.is_float:
        types.append(sum_type)
    return F64 if any(x.bytes >= 4 and x != F32 for x in types) else F32


def write_epilogue(
    sum_type: Element,
    has_alpha: bool,
    c: Layout | None,
    bias: Layout | None,
    activation: str | None,
    output: Element,
    scales: Sequence[Scale] = (),
    weight: Layout | None = None,
) -> tuple[str, list[Layout | Element]]:
    """Its inputs are those that there are of alpha, beta, C, the bias and `weight`.

    Ahead of them it takes the `scales`.
    """
    e = Epilogue()
    value = Value("%sum", sum_type)
    inputs: list[Layout | Element] = []
    if not any([scales, has_alpha, c, bias, weight, activation]) and output == sum_type:
        return e.finish(value), inputs
    real = get_real_type(sum_type, output, c, bias)

    def read(source: Layout | Element) -> Value:
        inputs.append(source)
        element = source.element if isinstance(source, Layout) else source
        return e.cast(e.add_input(element), real)

    value = e.cast(value, real)
    for scale in scales:
        factor = e.add_input(scale.element)
        if scale.divides and scale.is_by_group:
            factor = e.replace_zero(e.cast(factor, real), 1.0)
        value = e.scale(value, factor, scale.divides)
    if has_alpha:
        value = e.apply("arith.mulf", read(real), value)
    if c:
        value = e.apply("math.fma", read(real), read(c), value)
    if bias:
        value = e.apply("arith.addf", value, read(bias))
    if weight:
        value = e.apply("arith.mulf", value, read(weight))
    if activation:
        value = ACTIVATIONS[activation](e, value)
    return e.finish(e.saturate(value, output)), inputs


def _check_out(out: Layout, shape: Shape) -> None:
    check_out_shape(out.shape, shape)
    # The runtime finds any other overlap, but is not told of a broadcast axis.
    if 0 not in shape and any(
        size > 1 and stride == 0
        for size, stride in zip(shape, out.strides, strict=True)
    ):
        raise ValueError(f"out overlaps itself: its strides are {out.strides}")


def pose_matmul(
    describe: Callable[[Array], Layout],
    arrays: tuple[Array, ...],
    alpha: float,
    beta: float,
    options: Options,
    quantization: Quantization | None = None,
    out: Layout | None = None,
) -> Problem:
    activation, out_dtype, partitions, combine, batch_invariant, chip = options
    check_options(arrays[2] is not None, beta, options)
    a, b = (describe(x) for x in arrays[:2])
    c, bias = (None if x is None else describe(x) for x in arrays[2:4])
    factors = Factors(b, b.shape, b.element)
    if quantization:
        others = [describe(x) for x in arrays[4:]]
        factors = pose_factors(quantization, a, [b, *others])
    addends = {"c": c.shape if c else None, "bias": bias.shape if bias else None}
    shape = infer_shape(a.shape, factors.shape, **addends)
    if out:
        _check_out(out, shape)
        out_dtype = get_out_dtype(out.element.name, out_dtype)
    dtype = factors.result if out_dtype is None else out_dtype
    element = infer_element(a.element, factors.element, dtype)
    sum_type = get_exact_sum_type(a.element, factors.element, a.shape[-1])
    if factors.regions.period:
        sum_type = F32
    epilogue, inputs = write_epilogue(
        sum_type,
        alpha != 1,
        c if beta != 0 else None,
        bias,
        activation,
        element,
        factors.scales,
    )
    plan = write_plan(partitions, combine)
    return pose(
        (a, factors.b),
        [*factors.inputs, *inputs],
        sum_type,
        epilogue,
        shape,
        element,
        batch_invariant,
        plan,
        chip,
        factors.regions,
        out,
    )


def list_operands(arrays: tuple[Array, ...], alpha: float, beta: float) -> list[Any]:
    """The arguments of what `pose_matmul` writes, but for the output."""
    a, b, c, bias, *others = arrays
    operands = [a, b, *others]
    if alpha != 1:
        operands.append(alpha)
    if beta != 0:
        operands += beta, c
    if bias is not None:
        operands.append(bias)
    return operands


def multiply(
    library: Library,
    arrays: tuple[Array, ...],
    alpha: float,
    beta: float,
    options: Options,
    quantization: Quantization | None = None,
) -> Array:
    """Takes A, B, C, the bias, and the other tensors of quantized factors.

    A warm call must stay within microseconds.
    """
    a = arrays[0]
    try:
        layouts = library.identify(arrays)
        key = (library, layouts, alpha == 1, beta == 0, options, quantization)
        launch = launches.get(key)
    except Exception:
        # The full checks say better what is wrong.
        pose_matmul(library.describe, arrays, alpha, beta, options, quantization)
        raise
    if launch is None:
        problem = pose_matmul(
            library.describe, arrays, alpha, beta, options, quantization
        )
        if math.prod(problem.shape) == 0:
            return library.get_allocator(problem.shape, problem.element, a)()
        launch = remember(key, problem.prepare(library, a))

    operands = list_operands(arrays, alpha, beta)
    d = launch.allocators[0]()
    operands.append(d)
    launch.run(operands)
    return d


def _name_arguments(
    message: str, arrays: tuple[Array, ...], alpha: float, beta: float
) -> str:
    """The runtime counts the kernel's arguments, which are not the caller's."""
    bias = None if arrays[3] is None else "bias"
    parts = ["a part of a factor"] * len(arrays[4:])
    names = [*list_operands(("a", "b", "c", bias, *parts), alpha, beta), "out"]
    return re.sub(r"argument (\d+)", lambda x: str(names[int(x[1])]), message)


def multiply_into(
    library: Library,
    arrays: tuple[Array, ...],
    alpha: float,
    beta: float,
    options: Options,
    quantization: Quantization | None,
    out: Array,
) -> None:
    """As `multiply`, whose warm calls should not pay for this."""

    def pose_call() -> Problem:
        arguments = arrays, alpha, beta, options, quantization
        return pose_matmul(library.describe, *arguments, library.describe(out))

    try:
        layouts = library.identify((*arrays, out))
        key = ("out", library, layouts, alpha == 1, beta == 0, options, quantization)
        launch = launches.get(key)
    except Exception:
        pose_call()
        raise
    if not library.is_writable(out):
        raise ValueError("out is read-only")
    if launch is None:
        problem = pose_call()
        if math.prod(problem.shape) == 0:
            return
        launch = remember(key, problem.prepare(library, out))
    try:
        launch.run([*list_operands(arrays, alpha, beta), out])
    except ValueError as error:
        raise ValueError(_name_arguments(str(error), arrays, alpha, beta)) from None
    library.record_write(out)


def matmul(
    a: ArrayT | QuantizedActivations,
    b: ArrayT | QuantizedWeight,
    c: ArrayT | None = None,
    alpha: float = 1.0,
    beta: float = 0.0,
    bias: ArrayT | None = None,
    activation: str | None = None,
    out_dtype: object = None,
    partitions: int | None = None,
    combine: str | None = None,
    batch_invariant: bool = False,
    chip: str | None = None,
    plan: str | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """Returns `activation(alpha * a @ b + beta * c + bias)`, rounded once.

    Arrays on a GPU run there, on the current stream, and others run on the
    emulator. They may have any strides, and batches as in `numpy.matmul`.

    Args:
        a: M by K. It may be quantized if `b` is.
        b: K by N, as an array or quantized.
        c: Broadcasts to the result. It is not read if `beta` is 0.
        bias: Broadcasts to the result, so a vector has a value for each column.
        activation: "relu", "gelu", "gelu_tanh", "silu", "sigmoid" or "tanh".
        out_dtype: By default that of `a`; float32 or int32 if that has 8 bits,
            and float32 if `b` is then quantized.
        partitions: The number of slices of K.
        combine: How their sums meet, such as "parallel" or "last_arriver".
        batch_invariant: Makes a row's bits independent of M and of its position.
        chip: Such as "sm_90a". By default the GPU's, or "sm_80" on the emulator.
        plan: Pins any fields of the plan, such as "block = 64x16x128, stages = 3".
        out: Is written and returned. It has the result's shape, and gives its type.
    """
    if type(alpha) is not float or type(beta) is not float:
        alpha, beta = read_real("alpha", alpha), read_real("beta", beta)
    arrays: tuple[Array, ...] = (a, b, c, bias)
    quantization = None
    if type(a) is QuantizedActivations or isinstance(b, QuantizedWeight):
        arrays, quantization = unpack(a, b, c, bias)
    if plan is not None:
        combine = join_pins(combine, plan)
    options = (activation, out_dtype, partitions, combine, batch_invariant, chip)
    if out is not None:
        _dispatch_into(arrays, alpha, beta, options, quantization, out)
        return out
    d: ArrayT
    # Dynamo traces this, and would fail if `sys.modules` grew while it read that.
    if hasattr(arrays[0], "__torch_dispatch__"):
        import splitk.torch

        d = splitk.torch.dispatch(arrays, alpha, beta, options, quantization)
    elif (library := find_library(arrays[0])).is_jax:
        import splitk.jax

        d = splitk.jax.dispatch(arrays, alpha, beta, options, quantization)
    else:
        d = multiply(library, arrays, alpha, beta, options, quantization)
    return d


def _dispatch_into(
    arrays: tuple[Array, ...],
    alpha: float,
    beta: float,
    options: Options,
    quantization: Quantization | None,
    out: Array,
) -> None:
    if hasattr(arrays[0], "__torch_dispatch__"):
        import splitk.torch

        splitk.torch.dispatch_into(arrays, alpha, beta, options, quantization, out)
    elif (library := find_library(arrays[0])).is_jax:
        raise TypeError("JAX's arrays cannot be written, so there can be no out")
    else:
        library.check_owns(out)
        multiply_into(library, arrays, alpha, beta, options, quantization, out)


class CommonKeywords(TypedDict, total=False):
    c: Any
    alpha: float
    beta: float
    bias: Any
    activation: str | None
    out_dtype: object
    partitions: int | None
    combine: str | None
    batch_invariant: bool
    chip: str | None
    plan: str | None


class Keywords(CommonKeywords, total=False):
    out: Any


class Arguments(NamedTuple):
    """Those of a call of `matmul`, with a layout for each array."""

    layouts: tuple[Layout | None, ...]
    alpha: float
    beta: float
    options: Options
    quantization: Quantization | None
    out: Layout | None

    def pose(self) -> Problem:
        return pose_matmul(lambda x: x, *self)


def read_arguments(a: Array, b: Array, keywords: Keywords) -> Arguments:
    bound = inspect.signature(matmul).bind(a, b, **keywords)
    bound.apply_defaults()
    _, _, c, alpha, beta, bias, activation, out_dtype = bound.args[:8]
    partitions, combine, batch_invariant, chip, plan, out = bound.args[8:]
    alpha, beta = read_real("alpha", alpha), read_real("beta", beta)
    arrays: tuple[Array, ...] = (a, b, c, bias)
    quantization = None
    if type(a) is QuantizedActivations or isinstance(b, QuantizedWeight):
        arrays, quantization = unpack(a, b, c, bias)
    library = find_library(arrays[0])
    # Autocast leaves a quantized weight as it is.
    a, b, dtype = library.autocast(
        arrays[0], arrays[0 if quantization else 1], out_dtype
    )
    factors = [library.describe(x) for x in (a, arrays[1] if quantization else b)]
    *others, out = (x if x is None else library.describe(x) for x in (*arrays[2:], out))
    pins = partitions, join_pins(combine, plan)
    options = (activation, out_dtype if out else dtype, *pins, batch_invariant, chip)
    return Arguments((*factors, *others), alpha, beta, options, quantization, out)


def explain(a: Array, b: Array, **keywords: Unpack[Keywords]) -> str:
    """Returns the plan of `matmul` for the same arguments, and the reasons."""
    problem = read_arguments(a, b, keywords).pose()
    return drop_locations(problem.request.compile(problem.device).explanation)


def tune(
    a: Array,
    b: Array,
    *,
    candidates: int | None = None,
    progress: Progress | None = print_progress,
    **keywords: Unpack[Keywords],
) -> list[Measurement]:
    """Times the best plans of `matmul` for the same arguments on their GPU.

    The arrays are neither read nor written. Returns the winner of each kernel,
    which `matmul` uses from then on, in other processes too.
    """
    problem = read_arguments(a, b, keywords).pose()
    return tune_request(problem.exact_request, problem.device, candidates, progress)
