"""Prints a model with other sizes, and with inputs that tell each bit and index apart.

Usage: shrink.py FILE [SIZE=SMALLER]... [%ARGUMENT=LOW:HIGH]...

Integers take all their values unless a range is given. Other floats than codes are
small and differ from their neighbours.
"""

import random
import re
import sys
from pathlib import Path

FLOATS = [-2.0, -1.0, -0.5, 0.5, 1.0, 1.5]
E2M1 = [sign * x for sign in (1, -1) for x in (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)]


def resize(source: str, sizes: dict[str, str]) -> str:
    def replace(match: re.Match[str]) -> str:
        return re.sub(
            r"(?<![a-wyzA-Z\d_%.])\d+", lambda n: sizes.get(n[0], n[0]), match[0]
        )

    # A constant of i64 is the size that a negative index wraps around.
    return re.sub(
        r"tensor<[\dx?]+|output_shape \[.*?\]|constant \d+ : i64", replace, source
    )


def draw(element: str, bounds: str | None) -> float:
    if bounds:
        return random.randint(*map(int, bounds.split(":")))
    if element[0] == "i":
        half = 1 << int(element[1:]) - 1
        return random.randrange(-half, half)
    choices = {"f4E2M1FN": E2M1, "f8E8M0FNU": [0.25, 0.5, 1.0, 2.0]}
    return random.choice(choices.get(element, FLOATS))


def nest(shape: list[int], element: str, bounds: str | None) -> object:
    if not shape:
        return draw(element, bounds)
    return [nest(shape[1:], element, bounds) for _ in range(shape[0])]


def main() -> None:
    options = dict(option.split("=") for option in sys.argv[2:])

    def add_input(match: re.Match[str]) -> str:
        name, tensor, extents, element = match.groups()
        shape = [int(extent) for extent in extents.split("x")[:-1]]
        values = nest(shape, element, options.get(name))
        return f"{match[0]} {{splitk.input = dense<{values}> : {tensor}}}"

    random.seed(0)
    source = resize(Path(sys.argv[1]).read_text(), options)
    print(re.sub(r"(%\w+): (tensor<((?:\d+x)+)(\w+)>)", add_input, source))


if __name__ == "__main__":
    main()
