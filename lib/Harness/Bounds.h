//===- Bounds.h - Whether sums of decoded values are exact ----------------===//

#ifndef SPLITK_LIB_HARNESS_BOUNDS_H
#define SPLITK_LIB_HARNESS_BOUNDS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <cmath>

namespace mlir::splitk {

/// Values from `least` to `most` that are multiples of `step`, a power of two.
/// Integers count as signed. By default there is no value at all.
struct Bound {
  static Bound of(double value);
  static Bound of(Attribute constant);
  static Bound any() { return {-HUGE_VAL, HUGE_VAL, 0}; }

  Bound join(const Bound &other) const;
  double getMagnitude() const { return std::max({-least, most, 0.0}); }

  double least = HUGE_VAL, most = -HUGE_VAL, step = HUGE_VAL;
  /// If set, these are not the values of an integer, but of the floats of this
  /// type that its bits hold.
  FloatType fields = nullptr;
};

/// Whether no float sum in `function` is ever rounded, whatever the order of
/// its terms. A sum of a dynamic length has up to `depth` of them.
bool areSumsExact(func::FuncOp function, ArrayRef<Bound> arguments,
                  double depth);

} // namespace mlir::splitk

#endif // SPLITK_LIB_HARNESS_BOUNDS_H
