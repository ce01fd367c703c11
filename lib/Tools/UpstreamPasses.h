//===- UpstreamPasses.h - Those that a host pipeline needs ----------------===//

#ifndef SPLITK_LIB_TOOLS_UPSTREAMPASSES_H
#define SPLITK_LIB_TOOLS_UPSTREAMPASSES_H

namespace mlir::splitk {

/// Upstream's `registerAllPasses` would link every back end of MLIR.
void registerUpstreamPasses();

} // namespace mlir::splitk

#endif // SPLITK_LIB_TOOLS_UPSTREAMPASSES_H
