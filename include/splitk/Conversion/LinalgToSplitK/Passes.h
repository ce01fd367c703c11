//===- Passes.h - Linalg contractions to splitk.gemm ----------------------===//

#ifndef SPLITK_CONVERSION_LINALGTOSPLITK_PASSES_H
#define SPLITK_CONVERSION_LINALGTOSPLITK_PASSES_H

#include "splitk/IR/GemmOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Pass/Pass.h"
#include "llvm/Support/Error.h"

namespace mlir::splitk {

/// When a product computes its A from wide floats.
enum class PrologueFusion : uint8_t { Auto, Always, Never };

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "splitk/Conversion/LinalgToSplitK/Passes.h.inc"

/// Converts one contraction, with its neighbours, as the pass does, but into a
/// product of one sum. If it cannot, says why and changes nothing.
llvm::Expected<GemmOp> convertToGemm(RewriterBase &rewriter,
                                     linalg::LinalgOp op);

} // namespace mlir::splitk

#endif // SPLITK_CONVERSION_LINALGTOSPLITK_PASSES_H
