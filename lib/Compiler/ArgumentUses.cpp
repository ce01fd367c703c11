//===- ArgumentUses.cpp - What a function assumes of its buffers ----------===//

#include "ArgumentUses.h"

#include "splitk/IR/EpilogueUses.h"
#include "splitk/IR/GemmOps.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"

using namespace mlir;
using namespace mlir::splitk;

/// Returns the element that an epilogue gets from `use`, or null.
static Value getEpilogueArgument(OpOperand &use) {
  Operation *op = use.getOwner();
  if (!isProduct(op))
    return nullptr;
  auto arguments = getEpilogueInputs(op);
  size_t index = use.getOperandNumber() - getFirstEpilogueInput(op);
  return index < arguments.size() ? arguments[index] : nullptr;
}

bool mlir::splitk::isReadAsTensor(Value argument) {
  return isa<TensorType>(argument.getType()) ||
         llvm::any_of(argument.getUsers(), [](Operation *user) {
           return isa<ViewLikeOpInterface, UnrealizedConversionCastOp,
                      bufferization::ToTensorOp>(user) &&
                  llvm::any_of(user->getResults(), isReadAsTensor);
         });
}

bool mlir::splitk::mayBeNull(Value buffer) {
  return llvm::all_of(buffer.getUses(), [](OpOperand &use) {
    Value element = getEpilogueArgument(use);
    return element && EpilogueUses(cast<IndexedOpInterface>(use.getOwner()))
                          .getChosenUses(element);
  });
}
