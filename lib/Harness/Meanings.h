//===- Meanings.h - What a function takes its integers for ----------------===//

#ifndef SPLITK_LIB_HARNESS_MEANINGS_H
#define SPLITK_LIB_HARNESS_MEANINGS_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

namespace mlir::splitk {

/// Scales from 1/8 to 1 keep sums both finite and exact.
inline constexpr int64_t exponentChoices = 4;

/// What the elements of an argument stand for, and so which values suit them.
struct Meaning {
  /// If an argument has several uses, the later kind wins.
  enum class Kind : uint8_t {
    Numbers,
    /// Any bits will do.
    Codes,
    /// Each field has the bits of a `real`.
    Floats,
    /// Each field is an index or an exponent, from `least` to `most`.
    Range,
    /// The offsets or indices of `product`.
    Groups,
  };

  /// Follows `argument` through its function. `getSize` gives the size of a
  /// dynamic axis.
  static Meaning find(BlockArgument argument,
                      function_ref<int64_t(Value, unsigned)> getSize);

  Kind kind = Kind::Numbers;
  /// An element is cut into fields of this width, or is a single one.
  unsigned fieldBits = 64;
  FloatType real = nullptr;
  int64_t least = 0, most = 0;
  Operation *product = nullptr;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_HARNESS_MEANINGS_H
