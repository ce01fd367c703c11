//===- Prologues.h - Moves what feeds A into the products -----------------===//
//
// Unlike a decode of codes, a prologue saves no traffic. All that it saves is a
// kernel, and only if each reader of that kernel's result takes it. So this
// waits until all products are known.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_PROLOGUES_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_PROLOGUES_H

#include "Neighbourhood.h"

#include "splitk/IR/GemmOps.h"
#include "splitk/Planning/Profitability.h"

namespace mlir::splitk {

/// Replaces some of `products` by ones that compute their A in a `decode_a`.
void fusePrologues(RewriterBase &rewriter, MutableArrayRef<GemmOp> products,
                   Neighbourhood &neighbourhood,
                   function_ref<bool(const Prologue &)> isWanted);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_PROLOGUES_H
