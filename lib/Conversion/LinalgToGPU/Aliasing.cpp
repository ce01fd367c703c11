//===- Aliasing.cpp - Which buffers may share memory ----------------------===//

#include "Aliasing.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::splitk;

Value splitk::getRootBuffer(Value buffer) {
  while (isa_and_present<ViewLikeOpInterface, memref::TransposeOp>(
      buffer.getDefiningOp()))
    buffer = buffer.getDefiningOp()->getOperand(0);
  return buffer;
}

Value splitk::getUnreshaped(Value buffer) {
  while (isa_and_present<memref::CastOp, memref::CollapseShapeOp,
                         memref::ExpandShapeOp>(buffer.getDefiningOp()))
    buffer = buffer.getDefiningOp()->getOperand(0);
  return buffer;
}

/// Whether no other root of known origin shares memory with `root`.
static bool isPrivate(Value root) {
  if (auto read = root.getDefiningOp<memref::GetGlobalOp>())
    return SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
               read, read.getNameAttr())
        .getConstant();
  return root.getDefiningOp<memref::AllocOp>();
}

bool splitk::hasKnownOrigin(Value buffer) {
  Value root = getRootBuffer(buffer);
  if (Operation *op = root.getDefiningOp())
    return isa<memref::AllocOp, memref::GetGlobalOp>(op);
  Block *block = root.getParentBlock();
  return block->isEntryBlock() && isa<func::FuncOp>(block->getParentOp());
}

bool splitk::mayAlias(Value x, Value y) {
  x = getRootBuffer(x);
  y = getRootBuffer(y);
  return x == y || !hasKnownOrigin(x) || !hasKnownOrigin(y) ||
         (!isPrivate(x) && !isPrivate(y));
}

Footprint::Footprint(Operation *op) {
  op->walk([&](Operation *inner) {
    bool statesEffects = isa<MemoryEffectOpInterface>(inner);
    isUnknown |= !statesEffects &&
                 !inner->hasTrait<OpTrait::HasRecursiveMemoryEffects>();
    if (!statesEffects || isMemoryEffectFree(inner))
      return;
    for (Value operand : inner->getOperands())
      if (isa<BaseMemRefType>(operand.getType()))
        roots[getRootBuffer(operand)] |=
            hasEffect<MemoryEffects::Write, MemoryEffects::Free>(inner,
                                                                 operand);
  });
}

void Footprint::add(const Footprint &other) {
  for (auto [root, isWritten] : other.roots)
    roots[root] |= isWritten;
  isUnknown |= other.isUnknown;
}

bool Footprint::conflictsWith(const Footprint &other) const {
  for (auto [x, xIsWritten] : roots)
    for (auto [y, yIsWritten] : other.roots)
      if ((xIsWritten || yIsWritten) && mayAlias(x, y))
        return true;
  return isUnknown || other.isUnknown;
}

bool Footprint::sharesBufferWith(const Footprint &other) const {
  return llvm::any_of(llvm::make_first_range(roots),
                      [&](Value root) { return other.roots.contains(root); });
}
