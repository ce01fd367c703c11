"""Prints products that give a decoded weight itself, for every code and zero point.

A is the identity, so each element of the result is one element of B.
"""

import itertools
import struct
import sys

K = 64

# Each makes %y from %q and %z, which are codes in an i32, and the scale %s.
INTEGERS = {
    "unsigned": "%f = arith.uitofp %q : i32 to !t",
    "signed": """%n = arith.trunci %q : i32 to !code
                 %f = arith.sitofp %n : !code to !t""",
    "centred": """%d = arith.subi %q, %half : i32
                  %f = arith.sitofp %d : i32 to !t""",
    "zero_point": """%d = arith.subi %q, %z : i32
                     %f = arith.sitofp %d : i32 to !t""",
    "less_one": """%p = arith.addi %z, %one : i32
                   %d = arith.subi %q, %p : i32
                   %f = arith.sitofp %d : i32 to !t""",
    "in_floats": """%a = arith.uitofp %q : i32 to !t
                    %b = arith.uitofp %z : i32 to !t
                    %f = arith.subf %a, %b : !t""",
    "wrapping": """%a = arith.trunci %q : i32 to !code
                   %b = arith.trunci %z : i32 to !code
                   %d = arith.addi %a, %b : !code
                   %f = arith.sitofp %d : !code to !t""",
}
SCALED = "\n%y = arith.mulf %f, %s : !t"
BODIES = {name: body + SCALED for name, body in INTEGERS.items()}
BODIES["through_f32"] = """%d = arith.subi %q, %z : i32
                           %f = arith.sitofp %d : i32 to f32
                           %w = arith.extf %s : !t to f32
                           %p = arith.mulf %f, %w : f32
                           %y = arith.truncf %p : f32 to !t"""
E2M1 = """%n = arith.trunci %q : i32 to i4
          %e = arith.bitcast %n : i4 to f4E2M1FN
          %f = arith.extf %e : f4E2M1FN to !t"""


def write_input(data, type_):
    dense = f'dense<"0x{data.hex()}"> : tensor<{type_}>'
    return f"memref<{type_}> {{splitk.input = {dense}}}"


def write(name, body, real, bits, packed):
    """B's words are packed along the dimension `packed`, which is contiguous."""
    count, each = 1 << bits, 32 // bits
    # Each zero point meets each code, and a nibble does so in every place of a word.
    n = 16 * each if bits == 4 else count * count // K
    sizes = {"n": n, "k": K}
    other = "n" if packed == "k" else "k"

    def get_code(at):
        return (at["n"] // count * (1 if bits == 4 else K) + at["k"]) % count

    words = b"".join(
        struct.pack(
            "<I",
            sum(
                get_code({other: line, packed: first + i}) << bits * i
                for i in range(each)
            ),
        )
        for line in range(sizes[other])
        for first in range(0, sizes[packed], each)
    )
    one = 0x3C00 if real == "f16" else 0x3F80
    identity = b"".join(
        struct.pack("<H", one * (m == k)) for m in range(K) for k in range(K)
    )
    # These round, and every seventh is subnormal.
    scales = b"".join(
        struct.pack("<H", (one - 1024 + 37 * i % 1500 if i % 7 else 1 + i % 100))
        for i in range(n)
    )
    types = [
        f"{K}x{K}x{real}",
        f"{sizes[other]}x{sizes[packed] // each}xi32",
        f"{n}xi8",
        f"{n}x{real}",
    ]
    inputs = [identity, words, bytes(i % count for i in range(n)), scales]
    arguments = ", ".join(
        f"%in{i}: {write_input(*pair)}"
        for i, pair in enumerate(zip(inputs, types, strict=True))
    )
    maps = ["m, k", f"{other}, {packed} floordiv {each}", "n", "n", "m, n"]
    text = f"""
func.func @{name}_{bits}_{packed}_{real}({arguments}, %out: memref<{K}x{n}xf32>) {{
  splitk.gemm {{indexing_maps = [
      {", ".join(f"affine_map<(m, n, k) -> ({x})>" for x in maps)}]}}
      ins(%in0, %in1, %in2, %in3 : {", ".join(f"memref<{x}>" for x in types)})
      outs(%out : memref<{K}x{n}xf32>) decode_b {{
  ^bb0(%word: i32, %zero: i8, %s: !t):
    %one = arith.constant 1 : i32
    %half = arith.constant {count // 2} : i32
    %mask = arith.constant {count - 1} : i32
    %bits = arith.constant {bits} : i32
    %each = arith.constant {each} : i32
    %at = splitk.index {packed}
    %place = arith.index_cast %at : index to i32
    %field = arith.remui %place, %each : i32
    %shift = arith.muli %field, %bits : i32
    %low = arith.shrsi %word, %shift : i32
    %q = arith.andi %low, %mask : i32
    %byte = arith.extui %zero : i8 to i32
    %z = arith.andi %byte, %mask : i32
    {body}
    splitk.yield %y : !t
  }} {{
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }}
  return
}}"""
    return text.replace("!t", real).replace("!code", f"i{bits}")


def main():
    """Takes the dimension to pack along, and the bits of the codes."""
    packed, *widths = sys.argv[1:]
    for real, bits in itertools.product(["f16", "bf16"], map(int, widths)):
        bodies = BODIES | ({"e2m1": E2M1 + SCALED} if bits == 4 else {})
        for name, body in bodies.items():
            print(write(name, body, real, bits, packed))


main()
