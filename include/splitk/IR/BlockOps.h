//===- BlockOps.h - The parts of a kernel ---------------------------------===//

#ifndef SPLITK_IR_BLOCKOPS_H
#define SPLITK_IR_BLOCKOPS_H

#include "splitk/IR/GemmOps.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

#define GET_OP_CLASSES
#include "splitk/IR/BlockOps.h.inc"

namespace mlir::splitk {

/// The launch that a kernel is written for.
struct KernelShape {
  int64_t threads = 1;
  /// A cluster has this many slices of each of so many tiles. Slices have
  /// neighbouring ranks.
  int64_t clusterSize = 1, clusterTiles = 1;

  int64_t getClusterBlocks() const { return clusterSize * clusterTiles; }
  bool operator==(const KernelShape &) const = default;

  /// Reads it off the `gpu.func` around `op`. Fails if there is none, or if it
  /// does not state a one-dimensional `known_block_size`.
  static std::optional<KernelShape> get(Operation *op);
};

/// The type of an element of `type` while it waits in an exchange's buffer. A
/// cluster sends whole words, so f16 travels as f32.
Type getExchangedElementType(Type type);

} // namespace mlir::splitk

#endif // SPLITK_IR_BLOCKOPS_H
