//===- Workspace.cpp - Where a function's allocations go ------------------===//

#include "Workspace.h"

using namespace mlir;
using namespace mlir::splitk;
using rt::Opcode;

namespace {
/// Memory that allocations take in turn.
struct Slot {
  SmallVector<Allocation *> tenants;
  rt::Expr bytes;
};
} // namespace

/// Places `live` from byte `total` of `part` on, and returns where they end.
static rt::Expr place(MutableArrayRef<Allocation *> live, Opcode part,
                      rt::Expr total, rt::ExprBuilder &exprs) {
  llvm::sort(live, [](const Allocation *a, const Allocation *b) {
    return std::tie(a->lifetime, a) < std::tie(b->lifetime, b);
  });

  SmallVector<Slot> slots;
  for (Allocation *allocation : live) {
    Slot *slot = llvm::find_if(slots, [&](const Slot &slot) {
      return slot.tenants.back()->lifetime->second <
             allocation->lifetime->first;
    });
    if (slot == slots.end())
      slot = &slots.emplace_back();
    slot->tenants.push_back(allocation);
    slot->bytes = exprs.create(Opcode::Max, slot->bytes, allocation->bytes);
  }

  constexpr int64_t alignment = 256;
  for (const Slot &slot : slots) {
    for (Allocation *tenant : slot.tenants)
      tenant->address = exprs.add(exprs.create(part), total);
    rt::Expr units = exprs.create(Opcode::CeilDiv, slot.bytes, alignment);
    total = exprs.add(total, exprs.mul(units, alignment));
  }
  return total;
}

rt::Expr mlir::splitk::placeAllocations(MutableArrayRef<Allocation> allocations,
                                        ArrayRef<size_t> parents, Opcode part,
                                        rt::ExprBuilder &exprs) {
  SmallVector<SmallVector<Allocation *>> live(parents.size());
  for (Allocation &allocation : allocations) {
    if (allocation.result)
      allocation.address = exprs.create(Opcode::Result, *allocation.result);
    else if (allocation.part == part && allocation.lifetime)
      live[allocation.scope].push_back(&allocation);
  }
  SmallVector<rt::Expr> ends(parents.size());
  rt::Expr most = 0;
  for (auto [scope, parent] : llvm::enumerate(parents)) {
    ends[scope] = place(live[scope], part, ends[parent], exprs);
    most = scope ? exprs.create(Opcode::Max, most, ends[scope]) : ends[scope];
  }
  return most;
}
