//===- Inliner.h - Computes an element from a tensor's producers ----------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_INLINER_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_INLINER_H

#include "Input.h"
#include "Neighbourhood.h"
#include "ScalarBuilder.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::splitk {

/// Builds a `decode_a`, a `decode_b` or a `fold` by walking back from a tensor.
/// Each op on the way becomes scalar ops or a change of indices, and a tensor
/// whose producer cannot becomes an input. Functions that return a scalar
/// return null if the region cannot compute it.
class Inliner {
public:
  /// An index that data gives, into an axis of size `extent`.
  struct Gather {
    Value index;
    int64_t extent = 0;
  };

  Inliner(const Neighbourhood &neighbourhood, Location loc)
      : neighbourhood(neighbourhood), b(loc), loc(loc) {}

  ScalarBuilder &getBuilder() { return b; }

  /// The element of the tensor or scalar `value`.
  Value read(Value value, const Indices &indices);
  /// The same, if the op that defines `value` can be inlined.
  Value inlineProducer(Value value, const Indices &indices);
  /// The value `wanted` of the body of `op`, when its loops are at `loops`.
  Value evaluate(linalg::LinalgOp op, const Indices &loops, Value wanted);
  /// Makes `scalar` the element of `value`, which is read at only one place.
  void define(Value value, Value scalar) { defined[value] = scalar; }

  /// The digits of the product's coordinates that `scalar` depends on.
  SmallVector<Digit> getDependences(Value scalar) const;

  /// The gathers so far that take whole lines along K.
  ArrayRef<Gather> getGathers() const { return gathers; }
  /// From now on, the first gather that neither N nor K decides is the group of
  /// a row, and b takes its place.
  void findGroup() { group = Gather(); }
  const Gather &getGroup() const { return *group; }

  /// From now on the region is a prologue. It computes just the producers for
  /// which `takes` holds, and these may reduce over a K of `depth`.
  void makePrologue(function_ref<bool(Operation *)> takes, int64_t depth) {
    prologue = {takes, depth};
  }

  /// The input behind an argument of the block.
  const Input &getInput(Value argument) const { return inputs.at(argument); }
  /// Ends the block with `result`, and returns the inputs that it needs.
  SmallVector<Input> finish(Value result);

private:
  struct PrologueRules {
    function_ref<bool(Operation *)> takes;
    int64_t depth;
  };

  bool mayInline(Operation *op) const;
  Value addInput(const Input &input);
  Value load(Value value, const Indices &indices);
  Value clone(Operation *op, function_ref<Value(Value)> getOperand);
  Value inlineGather(tensor::ExtractOp op,
                     function_ref<Value(Value)> getOperand);
  Value inlineStructured(linalg::LinalgOp op, OpResult result,
                         const Indices &indices);
  Value inlineReduction(linalg::LinalgOp op, OpResult result,
                        const Indices &indices, Indices loops);
  Value inlineConcat(tensor::ConcatOp op, const Indices &indices);
  Value inlineInsertion(tensor::InsertSliceOp op, const Indices &indices);
  Value createIsEqual(const Index &index, int64_t number);

  const Neighbourhood &neighbourhood;
  ScalarBuilder b;
  Location loc;
  DenseMap<Value, Input> inputs;
  DenseMap<Value, Value> defined;
  DenseMap<Value, SmallVector<std::pair<Indices, Value>, 1>> known;
  SmallVector<Gather> gathers;
  std::optional<Gather> group;
  std::optional<PrologueRules> prologue;
  /// Producers that may still be inlined.
  int64_t budget = 256;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_INLINER_H
