//===- Aliasing.h - Which buffers may share memory ------------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOGPU_ALIASING_H
#define SPLITK_LIB_CONVERSION_LINALGTOGPU_ALIASING_H

#include "mlir/IR/Operation.h"

namespace mlir::splitk {

/// What `buffer` is a view of, or else `buffer` itself.
Value getRootBuffer(Value buffer);

/// The buffer that has the same elements as `buffer`, in the same row-major
/// order, and is no reshape.
Value getUnreshaped(Value buffer);

/// Whether `buffer` is a view of an allocation, a constant or an argument.
bool hasKnownOrigin(Value buffer);

bool mayAlias(Value x, Value y);

/// The buffers that some ops read and write.
class Footprint {
public:
  explicit Footprint(Operation *op);

  void add(const Footprint &other);
  /// Whether the order of the two matters.
  bool conflictsWith(const Footprint &other) const;
  bool sharesBufferWith(const Footprint &other) const;

private:
  /// Whether each root is written.
  llvm::SmallDenseMap<Value, bool> roots;
  bool isUnknown = false;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOGPU_ALIASING_H
