//===- Verification.h - Checks that ops on several levels share -----------===//

#ifndef SPLITK_LIB_IR_VERIFICATION_H
#define SPLITK_LIB_IR_VERIFICATION_H

#include "splitk/IR/Access.h"
#include "splitk/IR/Dialect.h"

namespace mlir::splitk {

/// How diagnostics name an operand, and the dimensions that it must and may
/// use.
struct OperandRole {
  std::string name;
  SmallVector<Dim, 4> required;
  SmallVector<Dim, 4> optional;
};

/// Checks each indexed operand against its map and its role, and that they all
/// agree on the sizes.
LogicalResult verifyAccesses(IndexedOpInterface op,
                             ArrayRef<OperandRole> roles);

SmallVector<OperandRole> getFactorRoles();
OperandRole getPartialsRole();
/// The roles of `inputs` epilogue inputs and of the output.
SmallVector<OperandRole> getEpilogueRoles(size_t inputs);

/// Checks that `region` is pure and scalar, takes an accumulator and then
/// elements of `inputs`, and yields an element of `result`.
LogicalResult verifyScalarRegion(Operation *op, Region &region, StringRef name,
                                 TypeRange inputs, Type result);

/// Checks that `combiner`, or an addition if it is empty, takes `partial` into
/// `sum`, and that `initial` is null or a `sum`.
LogicalResult verifyCombiner(Operation *op, Region &combiner, TypedAttr initial,
                             Type partial, Type sum);

/// Checks that factors of types `a` and `b` can be multiplied into `sum`.
LogicalResult verifyArithmetic(Operation *op, Type a, Type b, Type sum,
                               GemmFlags flags);

} // namespace mlir::splitk

#endif // SPLITK_LIB_IR_VERIFICATION_H
