//===- Utils.cpp - Linalg ops on tensors and memrefs alike ---------------===//

#include "splitk/Preparation/Utils.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

SmallVector<OpFoldResult> splitk::createSizes(ImplicitLocOpBuilder &b,
                                              Value shaped) {
  if (isa<TensorType>(shaped.getType()))
    return tensor::getMixedSizes(b, b.getLoc(), shaped);
  return memref::getMixedSizes(b, b.getLoc(), shaped);
}

Value splitk::createTemporary(ImplicitLocOpBuilder &b, Value like,
                              ArrayRef<OpFoldResult> sizes, Type element) {
  if (isa<TensorType>(like.getType()))
    return tensor::EmptyOp::create(b, sizes, element);
  return memref::AllocOp::create(b, sizes, element);
}

void splitk::releaseTemporary(ImplicitLocOpBuilder &b, Value temporary) {
  if (isa<MemRefType>(temporary.getType()))
    memref::DeallocOp::create(b, temporary);
}

Value splitk::getWritten(DestinationStyleOpInterface op) {
  return op->getNumResults() ? op->getResult(0) : op.getDpsInits().front();
}

SmallVector<Type, 1> splitk::getResultTypesFor(Value output) {
  if (isa<TensorType>(output.getType()))
    return {output.getType()};
  return {};
}

linalg::GenericOp splitk::generalize(RewriterBase &rewriter,
                                     linalg::LinalgOp op) {
  if (auto generic = dyn_cast<linalg::GenericOp>(*op))
    return generic;
  rewriter.setInsertionPoint(op);
  return *linalg::generalizeNamedOp(rewriter, op);
}
