"""Times passes on one function that chains many linear layers.

Usage: python3 benchmarks/pass_time.py build/bin/splitk-opt [OPTION...]
"""

import re
import subprocess
import sys

X, W, SUM = "tensor<8x512xbf16>", "tensor<512x512xbf16>", "tensor<8x512xf32>"


def make_layers(count: int) -> str:
    """Like a front end, shares the fill and the empty tensors among all layers."""
    weights = ", ".join(f"%w{i}: {W}" for i in range(count))
    lines = [
        f"func.func @layers(%x0: {X}, {weights}) -> {X} {{",
        "%zero = arith.constant 0.0 : f32",
        f"%ex = tensor.empty() : {X}",
        f"%ew = tensor.empty() : {W}",
        f"%es = tensor.empty() : {SUM}",
        f"%fill = linalg.fill ins(%zero : f32) outs(%es : {SUM}) -> {SUM}",
    ]
    for i in range(count):
        lines += [
            f"%t{i} = linalg.transpose ins(%w{i} : {W}) outs(%ew : {W})",
            "    permutation = [1, 0]",
            f"%s{i} = linalg.matmul ins(%x{i}, %t{i} : {X}, {W})",
            f"    outs(%fill : {SUM}) -> {SUM}",
            f"%r{i} = linalg.copy ins(%s{i} : {SUM}) outs(%ex : {X}) -> {X}",
            f"%x{i + 1} = linalg.add ins(%x{i}, %r{i} : {X}, {X})",
            f"    outs(%ex : {X}) -> {X}",
        ]
    return "\n".join([*lines, f"return %x{count} : {X}", "}"])


def main() -> None:
    options = sys.argv[2:] or ["--convert-linalg-to-splitk"]
    for count in (100, 1000, 10000):
        report = subprocess.run(
            [sys.argv[1], *options, "--mlir-timing", "--mlir-disable-threading"],
            input=make_layers(count),
            capture_output=True,
            text=True,
            check=True,
        ).stderr
        for seconds, name in re.findall(r"([\d.]+) \(.*?\) +(\w+Pass)$", report, re.M):
            print(f"{count:6} matmuls  {seconds} s  {name}", flush=True)


if __name__ == "__main__":
    main()
