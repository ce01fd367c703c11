//===- BlockLowering.h - Lowering the parts of a kernel -------------------===//
//
// Each `lower` emits the code for one op before it, and returns what replaces
// the op's results.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BLOCK_BLOCKLOWERING_H
#define SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BLOCK_BLOCKLOWERING_H

#include "Memory.h"
#include "Runs.h"
#include "splitk/IR/Tiling.h"

namespace mlir::splitk {

/// The operands of a `splitk.work_item`.
struct WorkItem {
  Int batch, m, n, kBegin, kEnd, tile, part, parts, firstSlot;
  Value rowList = nullptr, isSpare = nullptr, ownM = nullptr, ownN = nullptr;

  /// `item` must come from a `splitk.work_item`.
  static WorkItem get(KernelBuilder &b, Value item);
  Value build(KernelBuilder &b) const;

  /// Moves the body of `region` to where `b` stands, with this item as its
  /// argument, and returns what it yields.
  Values inlineBody(KernelBuilder &b, Region &region) const;

  /// Slice `index` of the item's K, which is cut at multiples of `depth`.
  WorkItem getSlice(Int index, int64_t partitions, int64_t depth,
                    Slicing slicing) const;

  /// The first element of the item's tile, at the start of its K.
  Point getOrigin() const { return {{batch, m, n, kBegin, part}, rowList}; }
};

/// Takes parts 0 to `count` - 1 into `sums` in order. The loads of `perStage`
/// parts are issued before any of them is used, which changes only the speed.
Values reduceInOrder(KernelBuilder &b, Values sums, Int count, int64_t perStage,
                     function_ref<Values(Int)> load,
                     function_ref<Value(Value, Value)> combine);

Values lower(KernelBuilder &b, ScheduleOp op);
Values lower(KernelBuilder &b, SerialOp op);
Values lower(KernelBuilder &b, MainLoopOp op);
Values lower(KernelBuilder &b, SumPartialsOp op);
Values lower(KernelBuilder &b, ExchangeOp op);
Values lower(KernelBuilder &b, LastArriverOp op);
Values lower(KernelBuilder &b, ShuffleOp op);
Values lower(KernelBuilder &b, EpilogueOp op);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BLOCK_BLOCKLOWERING_H
