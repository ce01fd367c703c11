//===- Pairs.h - Two sums for one product ---------------------------------===//
//
// A gated layer multiplies its input by two weights. They are two contractions,
// or one whose result is cut in two.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_PAIRS_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_PAIRS_H

#include "Sum.h"

namespace mlir::splitk {

/// An earlier contraction with the loops of `op` and one of its factors, whose
/// result meets `result` in an elementwise op. Null if there is none.
linalg::LinalgOp findPartner(linalg::LinalgOp op, Value result,
                             const Neighbourhood &neighbourhood);

/// Elementwise ops and reshapes follow a result, and then two slices take the
/// halves of one axis, or its even and its odd elements.
struct Halves {
  static std::optional<Halves> match(LoopSpace &space, const View &result);

  /// Computes one of the slices, in an `epilogue` that has the result where
  /// `loop` is `half`. Returns that slice, or null. `fused` gets the ops.
  Value fuse(Epilogue &epilogue, LoopSpace &space, size_t half,
             SmallVectorImpl<Operation *> &fused) const;

  /// Of size two.
  Loop loop;
  SmallVector<Operation *> steps;
  /// The last step's result, and its slices.
  View whole;
  std::array<View, 2> slices;
};

/// Whether two finished sums have one A and the same groups, and Bs that one
/// kernel reads alike.
bool canShareProduct(const Sum &x, const Sum &y);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_PAIRS_H
