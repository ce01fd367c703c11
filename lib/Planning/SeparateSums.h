//===- SeparateSums.h - Two sums as two products --------------------------===//

#ifndef SPLITK_LIB_PLANNING_SEPARATESUMS_H
#define SPLITK_LIB_PLANNING_SEPARATESUMS_H

#include "splitk/IR/GemmOps.h"

namespace mlir::splitk {

/// Replaces a product of two sums by two. The first leaves its sums in a
/// temporary for the second's epilogue.
void separateSums(GemmOp op);

} // namespace mlir::splitk

#endif // SPLITK_LIB_PLANNING_SEPARATESUMS_H
