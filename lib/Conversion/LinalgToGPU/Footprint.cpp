//===- Footprint.cpp - The buffers that some ops read and write -----------===//

#include "Footprint.h"

#include "splitk/IR/Buffers.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;
using namespace mlir::splitk;

Footprint::Footprint(Operation *op) {
  op->walk([&](Operation *inner) {
    bool statesEffects = isa<MemoryEffectOpInterface>(inner);
    isUnknown |= !statesEffects &&
                 !inner->hasTrait<OpTrait::HasRecursiveMemoryEffects>();
    if (!statesEffects || isMemoryEffectFree(inner))
      return;
    for (Value operand : inner->getOperands())
      if (isa<BaseMemRefType>(operand.getType()))
        roots[getViewed(operand)] |=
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
      if ((xIsWritten || yIsWritten) && mayOverlap(x, y))
        return true;
  return isUnknown || other.isUnknown;
}

bool Footprint::sharesBufferWith(const Footprint &other) const {
  return llvm::any_of(llvm::make_first_range(roots),
                      [&](Value root) { return other.roots.contains(root); });
}
