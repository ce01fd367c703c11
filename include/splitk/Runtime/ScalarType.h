//===- ScalarType.h - The types of scalars and buffer elements ------------===//

#ifndef SPLITK_RUNTIME_SCALARTYPE_H
#define SPLITK_RUNTIME_SCALARTYPE_H

#include "llvm/ADT/StringRef.h"

#include <cstdint>

namespace splitk {

/// A row of the table of types. Rows are unique, so compare their addresses.
struct ScalarType {
  enum class Kind : uint8_t { Bool, Signed, Unsigned, Float };

  /// Returns the type that MLIR spells `name`, or null.
  static const ScalarType *lookup(llvm::StringRef name);

  bool isFloat() const { return kind == Kind::Float; }

  /// Returns the bytes that `count` consecutive elements occupy.
  uint64_t getBytes(uint64_t count) const {
    return bits < 8 ? (count + 1) / 2 : count * (bits / 8);
  }

  llvm::StringLiteral name;
  Kind kind;
  /// In memory: an `i1` takes a byte, and two 4-bit elements share one, low
  /// half first.
  unsigned bits;
};

} // namespace splitk

#endif // SPLITK_RUNTIME_SCALARTYPE_H
