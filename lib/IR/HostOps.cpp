//===- HostOps.cpp - What a launch needs besides buffers ------------------===//

#include "splitk/IR/HostOps.h"

using namespace mlir;
using namespace mlir::splitk;

#define GET_OP_CLASSES
#include "splitk/IR/HostOps.cpp.inc"

void SplitKDialect::registerHostOps() {
  addOperations<
#define GET_OP_LIST
#include "splitk/IR/HostOps.cpp.inc"
      >();
}

LogicalResult TensorMapOp::verify() {
  MemRefType type = getSource().getType();
  if (!type.isStrided() || !type.isLastDimUnitStride() ||
      !type.getElementType().isIntOrFloat())
    return emitOpError()
           << "needs a strided view of numbers whose last axis is "
              "contiguous, got "
           << type;
  if (std::ssize(getBox()) != type.getRank() ||
      llvm::any_of(getBox(),
                   [](int64_t extent) { return extent < 1 || extent > 256; }))
    return emitOpError() << "needs a box of " << type.getRank()
                         << " extents from 1 to 256, got [" << getBox() << "]";
  uint64_t rowBytes = getBox().back() * type.getElementTypeBitWidth() / 8;
  if (!llvm::is_contained({32, 64, 128}, getSwizzle()) ||
      rowBytes != getSwizzle())
    return emitOpError()
           << "needs a swizzle of 32, 64 or 128 bytes and box rows "
              "of that length, got "
           << getSwizzle() << " and " << rowBytes;
  return success();
}
