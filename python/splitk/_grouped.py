"""`grouped_matmul`, and the functions that explain and tune it."""

import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

from ._arrays import Array, Layout, Library, find_library
from ._elements import Element
from ._format import parse_shape
from ._grouped_product import write_grouped_product, write_sums_by_group
from ._grouped_rules import Operands, Settings, get_expert_format, infer_result
from ._launch import launches, remember
from ._matmul import ArrayT, CommonKeywords, Problem, drop_locations, pose_source
from ._options import check_activation, check_options, join_pins, read_real, write_plan
from ._quantized import QuantizedActivations, QuantizedWeight
from ._quantized_factors import Factors, pose_factors, unpack
from ._tuning import Measurement, Progress, print_progress, tune_request


def check_grouped_options(arrays: Operands[Array], settings: Settings) -> None:
    options = (
        settings.activation,
        settings.out_dtype,
        settings.partitions,
        settings.combine,
        settings.batch_invariant,
        settings.chip,
    )
    check_options(arrays.c is not None, settings.beta, options)
    check_activation("gate_activation", settings.gate_activation)
    if settings.gate_activation and arrays.gate is None:
        raise ValueError(
            f"gate_activation is {settings.gate_activation!r}, but there is no gate"
        )


def autocast_groups(
    library: Library, arrays: Operands[Array], settings: Settings
) -> tuple[Operands[Array], Settings]:
    """Leaves a quantized weight as it is."""
    x, w, gate = arrays.x, arrays.w, arrays.gate
    x, cast, dtype = library.autocast(
        x, x if settings.description else w, settings.out_dtype
    )
    if gate is not None:
        _, gate, _ = library.autocast(x, gate, None)
    arrays = arrays._replace(x=x, w=w if settings.description else cast, gate=gate)
    return arrays, settings._replace(out_dtype=dtype)


def _pose_factors(layouts: Operands[Layout], settings: Settings) -> Factors:
    x, w = layouts.x, layouts.w
    if not settings.description:
        return Factors(w, w.shape, w.element)
    expert = get_expert_format(settings.description).serialize()
    quantization = expert, settings.block, settings.transposes
    factors = pose_factors(quantization, x, [w, *layouts.others])
    return factors._replace(
        shape=(parse_shape(settings.description)[0], *factors.shape)
    )


def pose_groups(
    describe: Callable[[Array], Layout], arrays: Operands[Array], settings: Settings
) -> Problem:
    check_grouped_options(arrays, settings)
    layouts = arrays.map(describe)
    shapes, elements = layouts.map(lambda x: x.shape), layouts.map(lambda x: x.element)
    shape, element = infer_result(shapes, elements, settings)
    if settings.beta == 0:
        layouts = layouts._replace(c=None)
    factors = _pose_factors(layouts, settings)
    return pose_source(
        partial(write_grouped_product, layouts, factors, settings, shape, element),
        [x for x in layouts.flatten() if x],
        shape,
        element,
        settings.batch_invariant,
        write_plan(settings.partitions, settings.combine),
        settings.chip,
    )


def pose_sums_by_group(
    a: Layout,
    b: Layout,
    indices: Layout,
    groups: int,
    element: Element,
    chip: str | None,
) -> Problem:
    shape = groups, a.shape[1], b.shape[1]
    write = partial(write_sums_by_group, a, b, indices, shape, element)
    return pose_source(write, [a, b, indices], shape, element, False, "", chip)


def list_grouped_operands(
    arrays: Operands[Array], alpha: float, beta: float
) -> list[Any]:
    """The arguments of what `pose_groups` writes, but for the output."""
    x, w, offsets, indices, routing_weights, gate, c, bias, others = arrays
    operands = [x, w, offsets, indices, gate, *others]
    if alpha != 1:
        operands.append(alpha)
    if beta != 0:
        operands += beta, c
    operands += bias, routing_weights
    return [each for each in operands if each is not None]


def multiply_groups(
    library: Library, arrays: Operands[Array], settings: Settings
) -> Array:
    """A warm call must stay within microseconds."""
    x = arrays.x
    dtype, alpha, beta = settings[:3]
    try:
        layouts = library.identify(arrays.flatten())
        key = (library, layouts, dtype, alpha == 1, beta == 0, settings[3:])
        launch = launches.get(key)
    except Exception:
        # The full checks say better what is wrong.
        pose_groups(library.describe, arrays, settings)
        raise
    if launch is None:
        problem = pose_groups(library.describe, arrays, settings)
        if math.prod(problem.shape) == 0:
            return library.get_allocator(problem.shape, problem.element, x)()
        launch = remember(key, problem.prepare(library, x))

    d = launch.allocators[0]()
    launch.run([*list_grouped_operands(arrays, alpha, beta), d])
    return d


def _unpack(
    arrays: Operands[Array], settings: Settings
) -> tuple[Operands[Array], Settings]:
    """Turns what the caller gave into floats and plain arrays."""
    alpha, beta = settings.alpha, settings.beta
    if type(alpha) is not float or type(beta) is not float:
        alpha, beta = read_real("alpha", alpha), read_real("beta", beta)
        settings = settings._replace(alpha=alpha, beta=beta)
    x, w = arrays[:2]
    if type(x) is not QuantizedActivations and not isinstance(w, QuantizedWeight):
        return arrays, settings
    (x, w, _, _, *others), (description, block, _) = unpack(x, w, None, None)
    arrays = arrays._replace(x=x, w=w, others=others)
    return arrays, settings._replace(description=description, block=block)


def grouped_matmul(
    x: ArrayT | QuantizedActivations,
    w: ArrayT | QuantizedWeight,
    offsets: ArrayT | None = None,
    *,
    indices: ArrayT | None = None,
    routing_weights: ArrayT | None = None,
    gate: ArrayT | None = None,
    gate_activation: str | None = None,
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
) -> ArrayT:
    """Multiplies each row of `x` by the matrix of its group, `w[g]`.

    A row without a group has a product and a bias of zero. The host never reads
    the groups. The arguments that are not listed here are as in `matmul`.

    Args:
        x: T by K. With indices of T by top, it may also be T by top by K.
        w: G by K by N, as an array or quantized.
        offsets: Where each group's rows end, as in `torch._grouped_mm`.
        indices: Instead, each row's group: T of them, or T by top. The result has
            a row for each.
        routing_weights: T by top. A token's rows are multiplied by them and added
            in order, before `c` and the activation. The result is T by N.
        gate: Shaped like `x`, which `gate_activation(gate) * x` then replaces.
        bias: Broadcasts to G by N, so that each group may have its own.
    """
    pins = partitions, join_pins(combine, plan), batch_invariant, chip
    arrays, settings = _unpack(
        Operands(x, w, offsets, indices, routing_weights, gate, c, bias),
        Settings(out_dtype, alpha, beta, gate_activation, activation, *pins),
    )
    d: ArrayT
    if hasattr(arrays.x, "__torch_dispatch__"):
        import splitk.torch

        d = splitk.torch.dispatch_groups(arrays, settings)
    elif (library := find_library(arrays.x)).is_jax:
        import splitk.jax

        d = splitk.jax.dispatch_groups(arrays, settings)
    else:
        d = multiply_groups(library, arrays, settings)
    return d


class GroupedKeywords(CommonKeywords, total=False):
    indices: Any
    routing_weights: Any
    gate: Any
    gate_activation: str | None


def _pose_keywords(
    x: Array, w: Array, offsets: Array | None, keywords: GroupedKeywords
) -> Problem:
    given = inspect.signature(grouped_matmul).bind(x, w, offsets, **keywords).arguments
    given["combine"] = join_pins(given.get("combine"), given.get("plan"))
    arrays, settings = _unpack(
        Operands(**{name: given[name] for name in Operands._fields if name in given}),
        Settings(**{name: given[name] for name in Settings._fields if name in given}),
    )
    library = find_library(arrays.x)
    return pose_groups(library.describe, *autocast_groups(library, arrays, settings))


def explain_grouped(
    x: Array,
    w: Array,
    offsets: Array | None = None,
    **keywords: Unpack[GroupedKeywords],
) -> str:
    """Returns the plan of `grouped_matmul` for the same arguments, and the reasons."""
    problem = _pose_keywords(x, w, offsets, keywords)
    return drop_locations(problem.request.compile(problem.device).explanation)


def tune_grouped(
    x: Array,
    w: Array,
    offsets: Array | None = None,
    *,
    candidates: int | None = None,
    progress: Progress | None = print_progress,
    **keywords: Unpack[GroupedKeywords],
) -> list[Measurement]:
    """As `tune`, for `grouped_matmul`. It makes up the routing too."""
    problem = _pose_keywords(x, w, offsets, keywords)
    return tune_request(problem.exact_request, problem.device, candidates, progress)
