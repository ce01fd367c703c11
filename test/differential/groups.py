"""Draws the offsets or the indices of a grouped product."""

from random import Random

from operands import Operand, Shape, chance, draw_operand


def _draw_stray(rng: Random, element: str, end: int) -> int:
    """An entry out of range. Those of 64 bits are in range if cut to 32."""
    strays = [-1, -1, -7, end, end + 1, 2**31 - 1, -(2**31)]
    if element == "i64":
        strays += [2**32, 2**32 + end // 2, -(2**32) + end // 2]
    return rng.choice(strays)


def _draw_offsets(rng: Random, rows: int, groups: int) -> list[int]:
    ends = sorted(rng.randint(0, rows) for _ in range(groups))
    first = rng.randrange(groups)
    all_in_one = [0] * first + [rows] * (groups - first)
    falling = rng.sample(ends, groups)
    return rng.choices([ends, all_in_one, falling, [0] * groups], [5, 2, 3, 0.5])[0]


def _draw_indices(rng: Random, rows: int, groups: int) -> list[int]:
    used = rng.sample(range(groups), rng.randint(1, groups))
    skewed = rng.choices(used, [0.5**i for i in range(len(used))], k=rows)
    routings = [skewed, sorted(skewed), used[:1] * rows, [-1] * rows]
    return rng.choices(routings, [5, 2, 2, 0.5])[0]


def draw_groups(rng: Random, shape: Shape) -> Operand:
    rows, groups = shape.sizes["m"], shape.sizes["b"]
    has_offsets = shape.grouping == "offsets"
    element = rng.choice(["i32", "i64"])
    operand = draw_operand(rng, shape, "groups", element, "b" if has_offsets else "m")
    # splitk-run's own routing is an even one.
    if chance(rng, 0.3):
        return operand
    draw, end = (_draw_offsets, rows) if has_offsets else (_draw_indices, groups)
    share = rng.choice([0, 0, 0.1, 0.4])
    operand.values = [
        _draw_stray(rng, element, end) if chance(rng, share) else value
        for value in draw(rng, rows, groups)
    ]
    return operand
