//===- PackedAccesses.h - Loads of i4 in plain kernels --------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOGPU_PACKEDACCESSES_H
#define SPLITK_LIB_CONVERSION_LINALGTOGPU_PACKEDACCESSES_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::splitk {

/// Buffers of i4 hold two elements in a byte, where upstream expects one. This
/// rewrites their loads under `root`, and refuses any other access, since two
/// threads would write one byte.
LogicalResult lowerPackedAccesses(RewriterBase &rewriter, Operation *root);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOGPU_PACKEDACCESSES_H
