//===- Verification.h - Checks that ops on several levels share -----------===//

#ifndef SPLITK_LIB_IR_VERIFICATION_H
#define SPLITK_LIB_IR_VERIFICATION_H

#include "splitk/IR/BlockOps.h"
#include "splitk/IR/Problem.h"

namespace mlir::splitk {

/// Checks each indexed operand against its map and its role, and that they all
/// agree on the sizes.
LogicalResult verifyAccesses(IndexedOpInterface op);

OperandRole getGroupsRole(Grouping grouping);
/// A grouped product's partial sums and output have no batch.
OperandRole getPartialsRole(bool isGrouped = false);
/// The roles of `inputs` epilogue inputs and of the output.
SmallVector<OperandRole> getEpilogueRoles(size_t inputs, bool isGrouped);

/// Checks the operand that `getGroupsRole` describes, if there is a `grouping`.
LogicalResult verifyGroups(IndexedOpInterface op,
                           std::optional<Grouping> grouping, unsigned operand);

/// Checks that sums can be held in `type`.
LogicalResult verifyAccumulator(Operation *op, Type type);

/// Checks that `region` is pure and scalar, takes `sums` accumulators and then
/// elements of `inputs`, and yields an element of `result`.
LogicalResult verifyScalarRegion(Operation *op, Region &region, StringRef name,
                                 TypeRange inputs, Type result,
                                 size_t sums = 1);

/// Checks that `combiner`, or an addition if it is empty, takes `partial` into
/// `sum`, and that `initial` is null or a `sum`.
LogicalResult verifyCombiner(Operation *op, Region &combiner, StringRef name,
                             TypedAttr initial, Type partial, Type sum);

/// Checks that the factors widen to the sum, and that the flags suit them.
LogicalResult verifyArithmetic(Operation *op, const Arithmetic &arithmetic);

/// Checks that `op` has the operands that its factors call for, and `others`. A
/// `gemm` may have more, for its epilogue. Roles rely on this.
LogicalResult verifyFactorOperands(ProductOpInterface op, size_t others);
LogicalResult verifyFactorRegions(ProductOpInterface op);
/// Checks those regions, the groups and the arithmetic of `op`, and that a
/// shuffled B has whole groups of columns.
LogicalResult verifyFactors(ProductOpInterface op);

/// Checks that `op` stands in a kernel that has the threads for the sums in
/// `tile`.
FailureOr<KernelShape> verifyKernel(Operation *op, TileType tile = {});

LogicalResult verifyBytes(Operation *op, StringRef name,
                          TypedValue<MemRefType> buffer, int64_t bytes);

/// Checks that one access may take `width` elements.
LogicalResult verifyWidth(Operation *op, const Access &access, int64_t width);

/// Whether `body` ends in a `splitk.yield` of `types`.
bool yields(Block &body, TypeRange types);

} // namespace mlir::splitk

#endif // SPLITK_LIB_IR_VERIFICATION_H
