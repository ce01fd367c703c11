//===- Neighbourhood.h - The ops around the contractions ------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_NEIGHBOURHOOD_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_NEIGHBOURHOOD_H

#include "mlir/IR/PatternMatch.h"

#include <optional>

namespace mlir::splitk {

/// What is known of the original ops under one root. It is gathered once, since
/// asking a block for the order of its ops renumbers them after each insertion.
class Neighbourhood {
public:
  explicit Neighbourhood(Operation *root);

  /// Grows along a block. Nothing for an op that a conversion has made.
  std::optional<size_t> getPosition(Operation *op) const;

  /// Whether elementwise ops lead from a contraction to `op`, so that it is
  /// best left for that contraction's epilogue.
  bool followsProduct(Operation *op) const { return followers.contains(op); }

  /// Replaces the last of `ops` by `results` and erases the others, then erases
  /// what only they needed, and those of `fused` that nothing needs. No
  /// contraction outside `fused` is erased that way.
  void replace(RewriterBase &rewriter, ArrayRef<Operation *> ops,
               ValueRange results, ArrayRef<Operation *> fused);

private:
  void forget(Operation *op);

  DenseMap<Operation *, size_t> positions;
  DenseSet<Operation *> followers;
};

/// Whether `user` only asks for the size of a known axis.
bool isSizeQuery(Operation *user);

/// The ops of `body` that `wanted` is computed from, in their order.
SmallVector<Operation *> getOpsNeededFor(Value wanted, Block &body);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_NEIGHBOURHOOD_H
