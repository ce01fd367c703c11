//===- Buffers.h - How values flow through memrefs ------------------------===//
//
// A tensor names the op that made it. For a memref that op has to be found, and
// folding it is right only if no buffer in play changes in the meantime. All
// these searches stay in one block and give up after a fixed distance.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_BUFFERS_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_BUFFERS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::splitk {

/// Whether two values surely share no memory. Two arguments may share some.
bool areDisjoint(Value x, Value y);

/// The nearest op before or after `op` that touches an existing buffer, if it
/// is a linalg op.
linalg::LinalgOp getPreviousAccess(Operation *op);
linalg::LinalgOp getNextAccess(Operation *op);

/// The linalg op that wrote `buffer` last before `reader`, provided that its
/// inputs are unchanged since, and that `reader` does not change them either.
linalg::LinalgOp findRepeatableWriter(Value buffer, Operation *reader);

/// Whether `buffer` is an allocation with no other users than those for which
/// `isUser` holds, and perhaps a dealloc.
bool isPrivateTo(Value buffer, function_ref<bool(Operation *)> isUser);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_BUFFERS_H
