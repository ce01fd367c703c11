//===- Input.h - What a factor's region reads -----------------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_INPUT_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_INPUT_H

#include "Dimensions.h"

namespace mlir::splitk {

/// An element of a tensor, a scalar, or a whole table.
struct Input {
  /// Whether some view of the value has an indexing map for these indices.
  bool hasMap() const;
  /// Builds that view.
  Operand createOperand(ImplicitLocOpBuilder &b) const;

  bool operator==(const Input &) const = default;

  Value value;
  Indices indices;
  bool isTable = false;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_INPUT_H
