//===- Shortcuts.h - Cheaper ways to the same bits ------------------------===//
//
// Front ends lack narrow floats and bit fields, and spell them with tables and
// powers. Each function returns null where it knows no shortcut.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_SHORTCUTS_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_SHORTCUTS_H

#include "ScalarBuilder.h"

namespace mlir::splitk {

/// An element of a constant `table`, without reading memory.
Value computeEntry(ScalarBuilder &b, Value table, ArrayRef<Index> indices);

/// `scalar` as an exponent's bits, if it is 2 to the power of an integer.
Value computePowerOfTwo(ScalarBuilder &b, Value scalar);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_SHORTCUTS_H
