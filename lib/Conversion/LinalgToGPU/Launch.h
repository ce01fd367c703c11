//===- Launch.h - Moves one host op into a gpu.launch ---------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOGPU_LAUNCH_H
#define SPLITK_LIB_CONVERSION_LINALGTOGPU_LAUNCH_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::splitk {

/// In a block of a plain kernel, unless a reduction needs more.
inline constexpr int64_t kPlainThreads = 128;

/// Whether each point of `loop` gets its own threads. A loop that an output
/// does not follow visits its elements again, whatever its iterator type says.
bool isSharedAmongThreads(linalg::LinalgOp op, unsigned loop);

/// Leaves `b` in the launch's body.
gpu::LaunchOp createLaunch(ImplicitLocOpBuilder &b, Value blocks,
                           int64_t threads, int64_t sharedBytes = 0);

/// Replaces `op`, which has no results, by a launch that does its work. Each
/// point of its parallel loops gets a thread, which runs the others in order.
gpu::LaunchOp moveToLaunch(RewriterBase &rewriter, Operation *op);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOGPU_LAUNCH_H
