//===- Epilogue.h - Builds an epilogue from linalg bodies -----------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_EPILOGUE_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_EPILOGUE_H

#include "Dimensions.h"
#include "Neighbourhood.h"

namespace mlir::splitk {

/// An epilogue under construction, which belongs to no op yet. Functions that
/// return a scalar return null if the epilogue cannot compute it. What they
/// built until then does no harm, since `finish` keeps only what is used.
class Epilogue {
public:
  Epilogue(LoopSpace &space, const Dimensions &dims,
           const Neighbourhood &neighbourhood, Location loc, Type accumulator,
           size_t sums);

  ImplicitLocOpBuilder &getBuilder() { return b; }
  Value getSum(size_t number) { return block().getArgument(number); }
  /// Indexes the inputs that follow by `next`, which differs only in where its
  /// fixed loop stands.
  void setDimensions(const Dimensions &next) { dims = &next; }

  /// Records that the elements of `view` are `scalar`, which depends on the
  /// sum.
  void define(const View &view, Value scalar);
  /// The view that `define` was given for `value`, or null.
  const View *lookup(Value value) const;

  /// The element of `view`, computed in place if that is cheap or saves a
  /// kernel.
  Value read(const View &view);
  /// The value `wanted` of the body of `op`, when its loops are `loops`.
  Value evaluate(linalg::LinalgOp op, const Indexing &loops, Value wanted);
  /// The element that the elementwise `op` yields.
  Value evaluate(linalg::LinalgOp op, const Indexing &loops);

  bool isWithinLimits();

  /// Ends the block with `result`. `outside` builds the inputs that it needs.
  SmallVector<Operand> finish(ImplicitLocOpBuilder &outside, Value result);
  Region &getRegion() { return region; }

private:
  Block &block() { return region.front(); }
  Value addInput(const View &view);
  Value absorbProducer(const View &view);
  Value absorbScalar(Value scalar);
  Value clone(Operation *op, function_ref<Value(Value)> getOperand);

  LoopSpace &space;
  const Dimensions *dims;
  const Neighbourhood &neighbourhood;
  Region region;
  ImplicitLocOpBuilder b;
  size_t sums;
  SmallVector<std::pair<View, const Dimensions *>> inputs;
  DenseMap<Value, std::pair<View, Value>> defined;
  /// Producers that may still be absorbed.
  int64_t budget;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_EPILOGUE_H
