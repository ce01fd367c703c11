//===- Buffers.cpp - How values flow through memrefs ----------------------===//

#include "Buffers.h"

#include "mlir/Analysis/AliasAnalysis/LocalAliasAnalysis.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::splitk;

static constexpr int kMaxDistance = 64;

bool splitk::areDisjoint(Value x, Value y) {
  return !isa<MemRefType>(x.getType()) || !isa<MemRefType>(y.getType()) ||
         LocalAliasAnalysis().alias(x, y).isNo();
}

static linalg::LinalgOp
findAccess(Operation *op, function_ref<Operation *(Operation *)> step) {
  for (int distance = 0; distance < kMaxDistance && (op = step(op)); ++distance)
    if (!isMemoryEffectFree(op) && !isa<memref::AllocOp, memref::AllocaOp>(op))
      return dyn_cast<linalg::LinalgOp>(op);
  return nullptr;
}

linalg::LinalgOp splitk::getPreviousAccess(Operation *op) {
  return findAccess(op, [](Operation *at) { return at->getPrevNode(); });
}

linalg::LinalgOp splitk::getNextAccess(Operation *op) {
  return findAccess(op, [](Operation *at) { return at->getNextNode(); });
}

/// Adds the buffers that `op` writes or frees. Fails if they are not known.
static LogicalResult addChanged(Operation *op,
                                SmallVectorImpl<Value> &changed) {
  auto effects = getEffectsRecursively(op);
  if (!effects)
    return failure();
  for (const MemoryEffects::EffectInstance &effect : *effects) {
    if (!isa<MemoryEffects::Write, MemoryEffects::Free>(effect.getEffect()))
      continue;
    if (!effect.getValue() || !isa<MemRefType>(effect.getValue().getType()))
      return failure();
    changed.push_back(effect.getValue());
  }
  return success();
}

linalg::LinalgOp splitk::findRepeatableWriter(Value buffer, Operation *reader) {
  SmallVector<Value> changed;
  auto isUnchanged = [&](Value value) {
    return llvm::all_of(changed,
                        [&](Value other) { return areDisjoint(value, other); });
  };
  Operation *op = reader;
  for (int distance = 0; op && distance < kMaxDistance;
       ++distance, op = op->getPrevNode()) {
    auto writer = dyn_cast<linalg::LinalgOp>(op);
    if (op != reader && writer && writer.getNumDpsInits() == 1 &&
        writer.getDpsInits().front() == buffer) {
      bool isFresh = isUnchanged(buffer);
      changed.push_back(buffer);
      return isFresh && llvm::all_of(writer.getDpsInputs(), isUnchanged)
                 ? writer
                 : nullptr;
    }
    if (failed(addChanged(op, changed)))
      break;
  }
  return nullptr;
}

bool splitk::isPrivateTo(Value buffer, function_ref<bool(Operation *)> isUser) {
  return buffer.getDefiningOp<memref::AllocOp>() &&
         llvm::all_of(buffer.getUsers(), [&](Operation *user) {
           return isa<memref::DeallocOp>(user) || isUser(user);
         });
}
