//===- ArgumentUses.cpp - What a function does to its buffers -------------===//

#include "ArgumentUses.h"

#include "splitk/IR/GemmOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::splitk;

bool mlir::splitk::mayBeWritten(Value buffer) {
  if (!isa<BaseMemRefType>(buffer.getType()))
    return false;
  return llvm::any_of(buffer.getUsers(), [&](Operation *user) {
    // A terminator hands the buffer to uses that are out of sight.
    if (!isa<MemoryEffectOpInterface>(user) ||
        user->hasTrait<OpTrait::IsTerminator>())
      return true;
    return hasEffect<MemoryEffects::Write>(user, buffer) ||
           llvm::any_of(user->getResults(), mayBeWritten);
  });
}

/// Returns the element that an epilogue gets from `use`, or null.
static Value getEpilogueArgument(OpOperand &use) {
  return TypeSwitch<Operation *, Value>(use.getOwner())
      .Case<GemmOp, ReduceOp>([&](auto op) -> Value {
        OperandRange inputs = op.getInputs();
        if (inputs.empty())
          return nullptr;
        size_t index = use.getOperandNumber() - inputs.getBeginOperandIndex();
        return index < inputs.size() ? op.getEpilogue().getArgument(index + 1)
                                     : nullptr;
      })
      .Default([](Operation *) { return nullptr; });
}

/// Whether `element`, cast or not, is only ever a side that may go unchosen.
static bool isOptional(Value element) {
  return llvm::all_of(element.getUses(), [](OpOperand &read) {
    Operation *user = read.getOwner();
    if (isa<CastOpInterface>(user))
      return isOptional(user->getResult(0));
    if (auto op = dyn_cast<LinearCombinationOp>(user))
      return &read == &op.getCMutable();
    return isa<arith::SelectOp>(user) && read.getOperandNumber() != 0;
  });
}

bool mlir::splitk::mayBeNull(Value buffer) {
  return llvm::all_of(buffer.getUses(), [](OpOperand &use) {
    Value element = getEpilogueArgument(use);
    return element && isOptional(element);
  });
}
