//===- LongReductions.h - Spreads one reduction over many blocks ----------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOGPU_LONGREDUCTIONS_H
#define SPLITK_LIB_CONVERSION_LINALGTOGPU_LONGREDUCTIONS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::splitk {

/// If `op` reduces so many elements that one block would be slow, replaces it
/// by ops that reduce parts of them, and then the parts. Where it cuts does not
/// depend on the parallel loops' sizes. Returns the ops that do its work.
SmallVector<Operation *> splitLongReduction(linalg::LinalgOp op);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOGPU_LONGREDUCTIONS_H
