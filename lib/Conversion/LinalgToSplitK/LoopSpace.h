//===- LoopSpace.h - Indexing that survives reshapes ----------------------===//
//
// Every tensor near a contraction is described by the loops that run along each
// of its axes. Take a matmul with loops m = 4, n = 512 and k:
//
//   its result                 4x512    [[m], [n]]
//   expanded                   4x8x64   [[m], [h], [d]]    n is split into h, d
//   then transposed            8x4x64   [[h], [m], [d]]
//   then collapsed             32x64    [[h, m], [d]]
//
// A loop of size one is never named, so an axis of size one lists nothing.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_LOOPSPACE_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_LOOPSPACE_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"

#include <optional>

namespace mlir::splitk {

using Loop = unsigned;
/// The loops along one axis, the most significant first.
using Axis = SmallVector<Loop, 2>;
using Indexing = SmallVector<Axis, 4>;

/// A tensor, a memref or a scalar, and how the loops run over it.
struct View {
  Value value;
  Indexing indexing;
};

class LoopSpace {
public:
  /// Adds the loops of `op`, and returns an axis for each.
  Indexing addLoops(linalg::LinalgOp op);

  /// Replaces each loop that has been split by its parts.
  Axis getLeaves(ArrayRef<Loop> loops) const;
  Axis getLeaves(const Indexing &indexing) const;
  bool areEqual(const Indexing &x, const Indexing &y) const;

  /// May be `ShapedType::kDynamic`.
  int64_t getSize(ArrayRef<Loop> loops) const;

  /// The indexing after each axis is cut into a group of the axes of `shape`.
  /// Splits loops as needed, and fails if their sizes do not allow it.
  std::optional<Indexing> expand(const Indexing &indexing,
                                 ArrayRef<ReassociationIndices> groups,
                                 ArrayRef<int64_t> shape);

private:
  struct Node {
    int64_t size;
    Axis parts;
  };

  Loop addLoop(int64_t size);
  Loop splitLast(Axis &loops, int64_t majorSize, int64_t minorSize);
  std::optional<Axis> takeMinor(Axis &loops, int64_t size,
                                ArrayRef<int64_t> rest);

  SmallVector<Node> nodes;
};

/// The indexing after each group of axes is joined.
Indexing collapse(const Indexing &indexing,
                  ArrayRef<ReassociationIndices> groups);

/// The source of the tensor reshape that defines `view`, if one does.
std::optional<View> stepOverReshape(LoopSpace &space, const View &view);

/// The indexing of `operand` when the loops of `op` are `loops`. Fails unless
/// each result of its map is a loop, or 0 along an axis of size one.
std::optional<Indexing> getIndexing(linalg::LinalgOp op, OpOperand &operand,
                                    const Indexing &loops);

/// The inverse of `getIndexing`. Fails unless `op` visits each element of
/// `operand` once.
std::optional<Indexing> solveLoops(linalg::LinalgOp op, OpOperand &operand,
                                   const Indexing &indexing);

/// The indexing of the result of the reshape or linalg op that has `use`, which
/// `indexing` is for.
std::optional<Indexing> stepForward(LoopSpace &space, OpOperand &use,
                                    const Indexing &indexing);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_LOOPSPACE_H
