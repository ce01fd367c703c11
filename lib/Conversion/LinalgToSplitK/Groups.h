//===- Groups.h - A gathered weight as a grouped product ------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_GROUPS_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_GROUPS_H

#include "Decode.h"

#include "splitk/IR/GemmOps.h"

namespace mlir::splitk {

/// If data picks the matrices of `factor`, whose rows run along `rows`: the
/// dimensions in which that factor is B, and all that picks a matrix is in M.
std::optional<Dimensions> groupRows(LoopSpace &space, const Dimensions &dims,
                                    const Neighbourhood &neighbourhood,
                                    const View &factor, Dim rows,
                                    bool batchInvariant);

struct GroupedFactor {
  RegionParts parts;
  /// The group of each row.
  Operand indices;
  int64_t groups;
};

/// Reads such a factor from where it was gathered. `dims` are from `groupRows`,
/// and `m` is the size of M.
std::optional<GroupedFactor> ungather(ImplicitLocOpBuilder &b,
                                      const Dimensions &dims,
                                      const Neighbourhood &neighbourhood,
                                      const View &factor, OpFoldResult m);

/// The other factor as A. Several rows of the product may share one of its own.
std::optional<Operand> createSharedRows(ImplicitLocOpBuilder &b,
                                        const Dimensions &dims,
                                        const View &factor);

/// Lets those of `products` that compute the same indices do so once.
void shareIndices(RewriterBase &rewriter, ArrayRef<GemmOp> products);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_GROUPS_H
