//===- ZeroPoints.h - Quantized products ----------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_ZEROPOINTS_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_ZEROPOINTS_H

#include "Contraction.h"
#include "Epilogue.h"

namespace mlir::splitk {

/// Returns the sum of `(a - za) * (b - zb)`, given the `sum` of `a * b`, or
/// null if the epilogue cannot read a zero point. A zero point that may not be
/// zero costs a sum of the other factor along K, which `b` builds as a linalg
/// op and which is added to `temporaries`.
Value applyZeroPoints(ImplicitLocOpBuilder &b, Epilogue &epilogue,
                      const Dimensions &dims, const Contraction &contraction,
                      const Indexing &loops, ArrayRef<Operand> factors,
                      Value sum, SmallVectorImpl<Value> &temporaries);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_ZEROPOINTS_H
