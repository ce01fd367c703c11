//===- AccessPatterns.h - Which buffers a plain kernel indexes alike ------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOGPU_ACCESSPATTERNS_H
#define SPLITK_LIB_CONVERSION_LINALGTOGPU_ACCESSPATTERNS_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::splitk {

/// Remembers how an op indexes its buffers, which its kernel no longer shows.
class AccessPatterns {
public:
  /// Identifies a map or a list of indices. Empty if it is like no other.
  using Pattern = SmallVector<const void *, 2>;

  AccessPatterns() = default;
  explicit AccessPatterns(Operation *op);

  void add(Value buffer, const Pattern &pattern);

  /// Sets `kAccessesAttrName` on the launch of the op's `kernel`.
  void annotate(gpu::LaunchFuncOp launch, gpu::GPUFuncOp kernel) const;

private:
  DenseMap<Value, Pattern> patterns;
  /// Operands that only give a linalg op its sizes.
  DenseSet<Value> unread;
};

struct PlainLaunch {
  gpu::LaunchOp op;
  AccessPatterns patterns;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOGPU_ACCESSPATTERNS_H
