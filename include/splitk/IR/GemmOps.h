//===- GemmOps.h - Whole products and their epilogues ---------------------===//

#ifndef SPLITK_IR_GEMMOPS_H
#define SPLITK_IR_GEMMOPS_H

#include "splitk/IR/Access.h"
#include "splitk/IR/Dialect.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_OP_CLASSES
#include "splitk/IR/GemmOps.h.inc"

namespace mlir::splitk {

/// Whether `op` is on the top level, where ops carry plans.
inline bool isProduct(Operation *op) {
  return isa<GemmOp, PartialGemmOp, ReduceOp>(op);
}

/// For such an op: the operand after those that make its sums, the region that
/// finishes them, and how its rows are grouped.
unsigned getFirstEpilogueInput(Operation *op);
Region &getEpilogue(Operation *op);
std::optional<Grouping> getGrouping(Operation *op);
/// The arguments of that region after the sums. `op` may be a
/// `splitk.epilogue`.
Block::BlockArgListType getEpilogueInputs(Operation *op);

/// Whether `type` is anything but a memref in another memory space.
bool isInGlobalMemory(Type type);

/// The ops, in order, that compute the operand of a factor region's yield or
/// row reduction. An earlier row reduction is among them, but not what it
/// needs.
SmallVector<Operation *> getOpsForEachElement(Operation &user);

/// Whether a warp keeps the operand behind a table in one register.
bool isHeldByLanes(Value table);

/// Whether `op` may stand in an epilogue.
bool isEpilogueOp(Operation *op);

/// Replaces `splitk.linear_combination` and `splitk.saturate` in `region` by
/// `arith` and `math` ops.
void expandShorthands(Region &region);

/// Builds the tf32 value nearest to the f32 `value`, as an f32.
Value createRoundToTF32(OpBuilder &builder, Location loc, Value value);

/// For `shuffled_b`: maps the low bits of a column of B to where it is stored.
/// The map's size is that of a group of columns.
LinearMap getColumnShuffle(unsigned elementBits);

} // namespace mlir::splitk

#endif // SPLITK_IR_GEMMOPS_H
