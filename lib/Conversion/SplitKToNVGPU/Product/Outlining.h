//===- Outlining.h - A planned op as a kernel and its launch --------------===//

#ifndef SPLITK_LIB_CONVERSION_SPLITKTONVGPU_PRODUCT_OUTLINING_H
#define SPLITK_LIB_CONVERSION_SPLITKTONVGPU_PRODUCT_OUTLINING_H

#include "splitk/IR/BlockOps.h"
#include "splitk/IR/Tiling.h"

namespace mlir::splitk {

/// A `gemm`, `partial_gemm` or `reduce` on memrefs that needs one kernel.
struct PlannedOp {
  /// Reports why not, if `op` is not ready to be outlined.
  static FailureOr<PlannedOp> get(IndexedOpInterface op);

  IndexedOpInterface op;
  Problem problem;
  SmallVector<Access> accesses;
  /// Exactly one of these is set.
  std::optional<Plan> plan;
  std::optional<ReducePlan> reducePlan;
  /// The most elements in one access of each operand.
  SmallVector<int64_t> widths;

  const Chip &getChip() const { return plan ? *plan->chip : *reducePlan->chip; }
  Overlap getOverlap() const {
    return plan ? plan->overlap : reducePlan->overlap;
  }
  KernelShape getKernelShape() const;
  TileShape getTile() const;
  /// The blocks that share a tile, or for stream-K all tiles.
  int64_t getPartitions() const;
  int64_t getSharedBytes() const;
  bool canShareLaunch(const PlannedOp &other) const;
};

/// One op's part of a launch.
struct Share {
  const PlannedOp &planned;
  /// The op's operands, the tensor maps and the combine's buffers.
  SmallVector<Value> operands;
  Value blocks;
};

/// Builds a kernel that belongs to no module yet. It takes each share's
/// operands, and then the first block of each but the first.
OwningOpRef<gpu::GPUFuncOp> buildKernel(ArrayRef<Share> shares);

/// Builds the host's side of one launch for all `siblings`, with `intern` to
/// put its kernel in a module. Reports a requirement that can never hold.
LogicalResult
buildLaunch(ArrayRef<PlannedOp> siblings,
            function_ref<gpu::GPUFuncOp(OwningOpRef<gpu::GPUFuncOp>)> intern);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_SPLITKTONVGPU_PRODUCT_OUTLINING_H
