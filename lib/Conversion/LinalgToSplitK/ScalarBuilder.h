//===- ScalarBuilder.h - Scalar ops with known ranges ---------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_SCALARBUILDER_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_SCALARBUILDER_H

#include "Index.h"

#include "mlir/Interfaces/InferIntRangeInterface.h"

namespace mlir::splitk {

/// Builds a block of scalar ops. It makes no op twice, and drops the integer
/// ops that the ranges of their operands settle. No float op is folded.
class ScalarBuilder {
public:
  explicit ScalarBuilder(Location loc);

  template <typename OpTy, typename... Args>
  Value create(Args &&...args) {
    return simplify(OpTy::create(b, std::forward<Args>(args)...));
  }
  /// `op` must have one result. The copy's has `type`, if that is given.
  Value clone(Operation *op, ValueRange operands, Type type = nullptr);
  Value createInteger(Type type, int64_t number);

  /// Returns a value of type `index`.
  Value createIndex(const Index &index);
  /// The inverse, for an index into an axis of size `extent`. What is not made
  /// of the product's coordinates becomes a computed digit.
  Index getIndex(Value scalar, int64_t extent);
  /// The index that `createIndex` made `scalar` for, or null.
  const Index *lookupIndex(Value scalar) const;

  ConstantIntRanges getRange(Value integer) const;

  Block &getBlock() { return region->front(); }
  /// Ends the block with `result`, and erases the ops that it does not need.
  void finish(Value result);
  std::unique_ptr<Region> takeRegion() { return std::move(region); }

private:
  Value simplify(Operation *op);
  Value createDigit(const Digit &digit);
  std::optional<Index> decompose(Value scalar, unsigned depth);
  std::optional<Index> decomposeOp(Operation *op, unsigned depth);

  std::unique_ptr<Region> region = std::make_unique<Region>();
  ImplicitLocOpBuilder b;
  DenseMap<Value, ConstantIntRanges> ranges;
  DenseMap<Value, Index> indices;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_SCALARBUILDER_H
