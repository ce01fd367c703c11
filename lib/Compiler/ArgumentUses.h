//===- ArgumentUses.h - What a function does to its buffers ---------------===//
//
// Lowered kernels no longer show these facts, so they are read from the source.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_COMPILER_ARGUMENTUSES_H
#define SPLITK_LIB_COMPILER_ARGUMENTUSES_H

#include "mlir/IR/Value.h"

namespace mlir::splitk {

/// Whether anything may write to `buffer` or to a view of it.
bool mayBeWritten(Value buffer);

/// Whether only epilogues read `buffer`, and only under a condition, as that
/// beta is not zero.
bool mayBeNull(Value buffer);

} // namespace mlir::splitk

#endif // SPLITK_LIB_COMPILER_ARGUMENTUSES_H
