//===- UpstreamModels.h - Upstream interfaces that the way in uses --------===//

#ifndef SPLITK_LIB_PIPELINES_UPSTREAMMODELS_H
#define SPLITK_LIB_PIPELINES_UPSTREAMMODELS_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::splitk {

/// Registers what inlining and bufferization need to know of upstream's ops.
void registerUpstreamModels(DialectRegistry &registry);

} // namespace mlir::splitk

#endif // SPLITK_LIB_PIPELINES_UPSTREAMMODELS_H
