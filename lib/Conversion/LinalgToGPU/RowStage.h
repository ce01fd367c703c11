//===- RowStage.h - A linalg op as one step of a row kernel ---------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWSTAGE_H
#define SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWSTAGE_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::splitk {

/// A row is dealt out to its lanes in chunks of this many elements.
inline constexpr int64_t kChunkLength = 8;

/// The number of threads that share a reduction of `columns` elements, which
/// may be dynamic. Nothing else decides the order in which it combines them.
int64_t countLanes(int64_t columns);

/// Loops of an op, outermost first, without those of size 1.
using Loops = SmallVector<unsigned, 4>;

/// The op in the body that combines two values of an output, in any order.
struct Combiner {
  Operation *op;

  Value createNeutral(ImplicitLocOpBuilder &b) const;
  Value create(ImplicitLocOpBuilder &b, Value x, Value y) const;
};

struct RowStage {
  /// Fails for an op that needs its loops run as the source has them.
  static std::optional<RowStage> get(linalg::LinalgOp op);

  bool reduces() const { return numParallel < loops.size(); }
  ArrayRef<unsigned> getParallelLoops() const {
    return ArrayRef(loops).take_front(numParallel);
  }
  ArrayRef<unsigned> getReducedLoops() const {
    return ArrayRef(loops).drop_front(numParallel);
  }
  /// The product of the sizes of `some` loops, which may be dynamic.
  int64_t getSize(ArrayRef<unsigned> some) const;
  Value createSize(ImplicitLocOpBuilder &b, unsigned loop) const;

  /// The loop of each axis of `operand`, if the op visits all of its elements.
  std::optional<Loops> getLoopsOf(OpOperand &operand) const;

  /// Whether the neighbours in memory of the largest input belong to different
  /// results.
  bool readsAcrossRows() const;

  mutable linalg::LinalgOp op;
  SmallVector<int64_t> sizes;
  /// Those of the outputs' axes, and then the reduced ones.
  Loops loops = {};
  unsigned numParallel = 0;
  /// One for each output, or none if the body must see the elements in order.
  SmallVector<Combiner, 1> combiners = {};
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWSTAGE_H
