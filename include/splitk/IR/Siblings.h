//===- Siblings.h - Products that can share a launch ----------------------===//

#ifndef SPLITK_IR_SIBLINGS_H
#define SPLITK_IR_SIBLINGS_H

#include "mlir/IR/Operation.h"

namespace mlir::splitk {

/// The products of one launch, in order.
using Siblings = SmallVector<Operation *, 4>;

/// Deals out all the products under `root`. One on memrefs joins earlier ones
/// of its kind and block if `isAlike` says so of their first and it, and if it
/// can run at the same time. It is then moved next to them.
SmallVector<Siblings>
gatherSiblings(Operation *root,
               function_ref<bool(Operation *, Operation *)> isAlike);

} // namespace mlir::splitk

#endif // SPLITK_IR_SIBLINGS_H
