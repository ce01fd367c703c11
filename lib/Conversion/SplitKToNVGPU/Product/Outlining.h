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
};

/// Builds a kernel for `planned` that belongs to no module yet. It takes the
/// op's operands, the tensor maps and the combine's buffers.
OwningOpRef<gpu::GPUFuncOp> buildKernel(const PlannedOp &planned,
                                        TypeRange parameters);

/// Builds the host's side, with `getKernel` for the kernel that takes
/// parameters of the given types. Reports a requirement that can never hold.
LogicalResult buildLaunch(const PlannedOp &planned,
                          function_ref<gpu::GPUFuncOp(TypeRange)> getKernel);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_SPLITKTONVGPU_PRODUCT_OUTLINING_H
