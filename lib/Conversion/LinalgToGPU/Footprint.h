//===- Footprint.h - The buffers that some ops read and write -------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOGPU_FOOTPRINT_H
#define SPLITK_LIB_CONVERSION_LINALGTOGPU_FOOTPRINT_H

#include "mlir/IR/Operation.h"

namespace mlir::splitk {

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

#endif // SPLITK_LIB_CONVERSION_LINALGTOGPU_FOOTPRINT_H
