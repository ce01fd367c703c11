//===- Index.h - An index as a sum of digits ------------------------------===//
//
// Reshapes cut an index into digits and join digits again. Kept as a sum of
// them, an index comes out of any such round trip in its plainest form:
//
//   4096         [k]
//   32x128       [k / 128, k % 128]
//   4096         [k / 128 * 128 + k % 128], which is [k]
//   512x8        [k / 8, k % 8]
//
// Unlike the loops of a `LoopSpace`, the cuts need not divide a dimension or
// each other, and an index may depend on data.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_INDEX_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_INDEX_H

#include "splitk/IR/Access.h"

#include <variant>

namespace mlir::splitk {

/// `variable / divisor % modulus`, where a modulus of zero stands for none.
struct Digit {
  /// A coordinate of the product, or an integer that a region computes.
  std::variant<Dim, Value> variable;
  /// The variable is below this, which may be `ShapedType::kDynamic`.
  int64_t limit;
  int64_t divisor = 1;
  int64_t modulus = 0;

  bool isOf(Dim dim) const { return variable == decltype(variable)(dim); }
  bool isComputed() const { return std::holds_alternative<Value>(variable); }
  /// How many values it takes. May be `ShapedType::kDynamic`.
  int64_t getSize() const;

  bool operator==(const Digit &) const = default;
};

/// A constant plus multiples of digits. None of them is negative.
class Index {
public:
  struct Term {
    Digit digit;
    int64_t weight;

    bool operator==(const Term &) const = default;
  };

  Index(int64_t offset = 0) : offset(offset) {}
  Index(const Digit &digit) : Index({{digit, 1}}, 0) {}

  int64_t getOffset() const { return offset; }
  /// The lightest comes first.
  ArrayRef<Term> getTerms() const { return terms; }
  /// A number above all its values. May be `ShapedType::kDynamic`.
  int64_t getLimit() const;
  bool isDynamic() const { return ShapedType::isDynamic(getLimit()); }

  Index operator+(const Index &other) const;
  Index operator*(int64_t factor) const;
  bool operator==(const Index &) const = default;

  /// The quotient and the remainder, if they are sums of digits too.
  std::optional<std::pair<Index, Index>> divide(int64_t divisor) const;

private:
  Index(SmallVector<Term, 1> terms, int64_t offset);

  SmallVector<Term, 1> terms;
  int64_t offset;
};

/// One for each axis of a tensor.
using Indices = SmallVector<Index, 2>;

SmallVector<Digit> getDigits(ArrayRef<Index> indices);

/// How many neighbours along `dim` have the same `digits`, or nothing if all
/// do.
std::optional<int64_t> getSharing(ArrayRef<Digit> digits, Dim dim);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_INDEX_H
