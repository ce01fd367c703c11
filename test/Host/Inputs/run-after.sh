#!/usr/bin/env bash
# usage: run-after.sh FILE PASSES...
#
# The passes take FILE to kernels in the nvvm dialect. This lowers the rest, links
# it by the script ./link, and runs the program on the mock driver.

set -euo pipefail
splitk-opt "$@" -o kernels.mlir
sed 's/func.func @/func.func private @/' kernels.mlir | splitk-compile - --chip sm_90a --emit bitcode -o kernels.bc
splitk-opt kernels.mlir --splitk-emit-binary --canonicalize --loop-invariant-code-motion --cse \
  --llvm-request-c-wrappers --splitk-host-to-llvm | mlir-translate --mlir-to-llvmir -o host.ll
sh link
MOCK_CUDA_BITCODE=kernels.bc ./program
