//===- Grouping.h - Chooses the ops that share a kernel -------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOGPU_GROUPING_H
#define SPLITK_LIB_CONVERSION_LINALGTOGPU_GROUPING_H

#include "RowProgram.h"

namespace mlir::splitk {

/// Covers those ops of `work` that can be stages with few programs. Each may
/// run in the place of its last op.
SmallVector<std::unique_ptr<RowProgram>>
findRowPrograms(ArrayRef<Operation *> work);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOGPU_GROUPING_H
