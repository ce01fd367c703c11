//===- RowKernel.h - Launches a row program -------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWKERNEL_H
#define SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWKERNEL_H

#include "AccessPatterns.h"
#include "RowProgram.h"

namespace mlir::splitk {

/// Replaces the ops of `program` by a launch. If wide accesses need something
/// of dynamic sizes or strides, the host chooses between two. A kernel that
/// `overlaps` may prefetch, and then has its own wait for the previous one.
SmallVector<PlainLaunch, 0> launchRowProgram(const RowProgram &program,
                                             bool overlaps);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWKERNEL_H
