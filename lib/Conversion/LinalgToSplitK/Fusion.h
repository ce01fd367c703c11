//===- Fusion.h - Moves a product's consumers into its epilogue -----------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_FUSION_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_FUSION_H

#include "Epilogue.h"

namespace mlir::splitk {

/// An op whose output the product can write instead of its own.
struct Output {
  linalg::LinalgOp op;
  Indexing indexing;
  /// Its element, in the epilogue.
  Value scalar;
};

/// Defines the result of `op` in `epilogue`, if it is an elementwise op or a
/// reshape of what is defined there.
LogicalResult fuseConsumer(Epilogue &epilogue, LoopSpace &space, Operation *op);

/// Adds to `epilogue` the elementwise ops and reshapes that follow `starts`,
/// which it defines, and returns the last of them whose result is all that the
/// other ops need. `fused` gets each op that is added.
std::optional<Output> fuseConsumers(Epilogue &epilogue, LoopSpace &space,
                                    const Dimensions &dims,
                                    const Neighbourhood &neighbourhood,
                                    ValueRange starts,
                                    SmallVectorImpl<Operation *> &fused);

/// The same on memrefs, for the elementwise ops that directly follow `start`.
/// `read` has the buffers that the product reads so far.
Output fuseBufferConsumers(Epilogue &epilogue, const LoopSpace &space,
                           const Dimensions &dims,
                           const Neighbourhood &neighbourhood, Output start,
                           SmallVector<Value> read);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_FUSION_H
