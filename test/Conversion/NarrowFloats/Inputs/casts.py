"""Prints a @main that counts the software casts that disagree with MLIR's parser.

The inputs are the values of the narrow type, the ties between them, and the
f32 neighbours of those ties.
"""

import math
import struct
import sys

# Bits in all, bits of the mantissa, and the exponents of the normal numbers.
FORMATS = {
    "f8E4M3FN": (8, 3, range(-6, 9)),
    "f8E5M2": (8, 2, range(-14, 16)),
    "bf16": (16, 7, [-126, -125, -1, 0, 126, 127]),
}


def to_f32(number: float) -> float:
    return struct.unpack("f", struct.pack("f", number))[0]


narrow = sys.argv[1]
bits, mantissa, exponents = FORMATS[narrow]
steps = 2 << mantissa
points = [math.ldexp(i / steps, e) for e in exponents for i in range(2 * steps)]
nudges = (1 - 2**-23, 1, 1 + 2**-23)
values = [to_f32(s * p * n) for p in points for n in nudges for s in (1, -1)]
text = ", ".join(f"{value:.17e}" for value in values)
shape = f"{len(values)}x"

print(f"""
func.func @main() -> i32 {{
  %wide = arith.constant dense<[{text}]> : tensor<{shape}f32>
  %parsed = arith.constant dense<[{text}]> : tensor<{shape}{narrow}>
  %zero = arith.constant dense<0> : tensor<i32>
  %count = linalg.generic {{iterator_types = ["reduction"],
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>]}}
      ins(%wide, %parsed : tensor<{shape}f32>, tensor<{shape}{narrow}>) outs(%zero : tensor<i32>) {{
  ^bb0(%x: f32, %expected: {narrow}, %before: i32):
    %rounded = arith.truncf %x : f32 to {narrow}
    %back = arith.extf %expected : {narrow} to f64
    %again = arith.truncf %back : f64 to {narrow}
    %0 = arith.bitcast %expected : {narrow} to i{bits}
    %1 = arith.bitcast %rounded : {narrow} to i{bits}
    %2 = arith.bitcast %again : {narrow} to i{bits}
    %3 = arith.cmpi ne, %0, %1 : i{bits}
    %4 = arith.cmpi ne, %0, %2 : i{bits}
    %wrong = arith.ori %3, %4 : i1
    %one = arith.extui %wrong : i1 to i32
    %after = arith.addi %before, %one : i32
    linalg.yield %after : i32
  }} -> tensor<i32>
  %wrong = tensor.extract %count[] : tensor<i32>
  return %wrong : i32
}}""")
