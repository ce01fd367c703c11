//===- Numerics.h - How far two correct results may be apart --------------===//

#ifndef SPLITK_LIB_HARNESS_NUMERICS_H
#define SPLITK_LIB_HARNESS_NUMERICS_H

#include "splitk/IR/Access.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::splitk {

/// Hopper's tensor cores keep about this many bits of a sum of fp8 products.
inline constexpr unsigned fp8SumBits = 14;

/// Of a float or of a buffer's floats. Zero for integers.
unsigned getSignificantBits(Type type);

/// What in a function makes its results depend on how it is compiled.
class Numerics {
public:
  /// No sum in `function` has more than `depth` terms.
  Numerics(func::FuncOp function, int64_t depth);

  /// Whether every correct compilation gives the same values on any input.
  bool isAlwaysExact() const { return !approximates && sumBits == 0; }

  /// Whether it does on random integers up to `range` in magnitude.
  bool isExactOnIntegers(double range) const;

  /// Whether a product has regions for its factors.
  bool hasRegions() const { return sawRegions; }

  /// The relative error that rounding explains otherwise.
  double getTolerance() const;

private:
  void visit(Operation *op);
  void visitProduct(ProductOpInterface op);
  void visitSum(Operation *op, Type factor, Type accumulator);

  double depth;
  /// An op's result is only specified to within some error.
  bool approximates = false;
  /// Integer inputs may have become fractions, or large, by now.
  bool leftIntegers = false;
  bool sumsFractions = false;
  bool sawRegions = false;
  /// Significant bits of the narrowest float that is summed in, or zero.
  unsigned sumBits = 0;
  /// And of the narrowest one that is rounded to.
  unsigned roundingBits = 53;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_HARNESS_NUMERICS_H
