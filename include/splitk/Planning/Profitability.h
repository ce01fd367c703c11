//===- Profitability.h - Which products to take from an ordinary GEMM -----===//

#ifndef SPLITK_PLANNING_PROFITABILITY_H
#define SPLITK_PLANNING_PROFITABILITY_H

#include "splitk/Target/Chip.h"

namespace mlir::splitk {

struct ProductSizes {
  int64_t batch, m, n, k;
  /// Whether these are only one call's.
  bool isDynamic;
  /// Whether it is one dense product of f16 or bf16.
  bool isHalf;
};

/// Whether splitk is expected to beat an ordinary GEMM. For dynamic sizes of
/// one N, that holds up to one bound on M and from one bound on K, on which
/// front ends guard.
bool isWorthSplitting(const ProductSizes &sizes, const Chip &chip);

/// What a product could compute of its A, in place of a kernel before it.
struct Prologue {
  /// These two may be dynamic.
  int64_t rows, k;
  /// The scalar ops for each element, and the reductions over each row.
  double instructions;
  int64_t reductions;
};

/// Whether that is expected to be faster, although each block repeats it.
bool isWorthFusing(const Prologue &prologue);

} // namespace mlir::splitk

#endif // SPLITK_PLANNING_PROFITABILITY_H
