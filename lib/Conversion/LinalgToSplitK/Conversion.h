//===- Conversion.h - One contraction to one splitk.gemm ------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_CONVERSION_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_CONVERSION_H

#include "Neighbourhood.h"

#include "splitk/IR/GemmOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/Support/Error.h"

namespace mlir::splitk {

struct ConversionOptions {
  bool batchInvariant = false;
  /// If so, an earlier contraction may go into the product too.
  bool mayHaveTwoSums = false;
  /// If given, the product is kept only if this has no objection.
  function_ref<llvm::Error(GemmOp)> accept = nullptr;
};

/// On an error the IR is as it was. Each error for a product of floats that
/// depends on sizes is a `SizeRefusal`.
llvm::Expected<GemmOp> convertContraction(RewriterBase &rewriter,
                                          linalg::LinalgOp op,
                                          Neighbourhood &neighbourhood,
                                          const ConversionOptions &options);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_CONVERSION_H
