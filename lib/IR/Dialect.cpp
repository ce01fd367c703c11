//===- Dialect.cpp - The splitk dialect -----------------------------------===//

#include "splitk/IR/Dialect.h"

#include "splitk/IR/FoldGuards.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/FoldInterfaces.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;
using namespace mlir::splitk;

#include "splitk/IR/Dialect.cpp.inc"

namespace {
struct SplitKInlinerInterface : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  using DialectInlinerInterface::isLegalToInline;

  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};

/// Upstream's drivers come to an op before they come to what it holds.
struct SplitKFoldInterface : DialectFoldInterface {
  using DialectFoldInterface::DialectFoldInterface;

  LogicalResult fold(Operation *op, ArrayRef<Attribute>,
                     SmallVectorImpl<OpFoldResult> &) const final {
    return success(op->getNumRegions() && guardAgainstFolds(op));
  }
};
} // namespace

void SplitKDialect::initialize() {
  registerAttributes();
  registerBytecode();
  registerTypes();
  registerGemmOps();
  registerHostOps();
  registerBlockOps();
  registerPipelineOps();
  registerWarpOps();
  addInterfaces<SplitKFoldInterface, SplitKInlinerInterface>();
}

LogicalResult
SplitKDialect::verifyRegionArgAttribute(Operation *op, unsigned, unsigned index,
                                        NamedAttribute attribute) {
  if (attribute.getName() == getConstantAttrHelper().getName() &&
      !isa<UnitAttr>(attribute.getValue()))
    return op->emitError() << "the splitk.constant of argument " << index
                           << " takes no value; got " << attribute.getValue();
  if (attribute.getName() != getAlignmentAttrHelper().getName())
    return success();
  auto bytes = dyn_cast<IntegerAttr>(attribute.getValue());
  if (!bytes || !bytes.getValue().isPowerOf2() || bytes.getValue().isNegative())
    return op->emitError() << "the splitk.alignment of argument " << index
                           << " must be a power of two, such as 16; got "
                           << attribute.getValue();
  return success();
}
