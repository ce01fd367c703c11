//===- Contraction.h - What the body of a linalg op computes --------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_CONTRACTION_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_CONTRACTION_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/Support/Error.h"

#include <array>

namespace mlir::splitk {

/// A value that is widened, without change, before it is multiplied.
struct Widening {
  /// Steps back through the casts that define `value` within `block`.
  Value stripCasts(Value value, Block *block);

  bool isUnsigned = false;
};

/// An op that adds `(a - zeroPointA) * (b - zeroPointB)` to its output.
struct Contraction {
  struct Factor {
    OpOperand *operand = nullptr;
    Widening widening;
    /// A value of the body that no reduction loop changes, or null.
    Value zeroPoint;
  };

  static llvm::Expected<Contraction> match(linalg::LinalgOp op);

  bool hasZeroPoint() const {
    return factors[0].zeroPoint || factors[1].zeroPoint;
  }

  linalg::LinalgOp op;
  std::array<Factor, 2> factors;
  Type accumulator;
};

/// Whether `op` sums products, so that a user may expect it to be converted.
bool looksLikeProduct(linalg::LinalgOp op);

/// Whether `op` writes one output, each element on its own, with ops that an
/// epilogue may hold.
bool isElementwise(Operation *op);

/// Whether `op` is elementwise and only moves or widens the elements of its one
/// input. If so, adds its casts to `widening`.
bool isCopy(Operation *op, Widening &widening);

/// A refusal that the same op need not meet if its sizes were others.
struct SizeRefusal : llvm::ErrorInfo<SizeRefusal, llvm::StringError> {
  using ErrorInfo::ErrorInfo;

  static llvm::Error get(llvm::Error refusal) {
    return llvm::make_error<SizeRefusal>(toString(std::move(refusal)),
                                         llvm::inconvertibleErrorCode());
  }

  // NOLINTNEXTLINE(readability-identifier-naming): LLVM asks for this name.
  static inline char ID;
};

/// Builds an error from anything that a diagnostic can print.
template <typename... Parts>
llvm::Error refuse(const Parts &...parts) {
  std::string reason;
  llvm::raw_string_ostream os(reason);
  (os << ... << parts);
  return llvm::createStringError(reason);
}

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_CONTRACTION_H
