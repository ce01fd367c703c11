//===- Temporaries.cpp - Frees what the source does not -------------------===//
//
// Upstream's deallocation refuses launches, and modules that free some buffers
// themselves. Here an allocation leaves its address in a slot on the stack, so
// that it can be freed wherever branches and loops have taken it.
//
//===----------------------------------------------------------------------===//

#include "HostLowering.h"

#include "splitk/IR/HostOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::splitk;
using ValueSet = BufferViewFlowAnalysis::ValueSetT;

namespace {
struct Temporary {
  Operation *alloc;
  /// The op that holds its last use. It is a terminator only if it returns.
  Operation *last;
  /// What the loops around it may carry over from its earlier iterations.
  SmallVector<Value> carried;
};
} // namespace

static SmallVector<Operation *> getUsers(const ValueSet &aliases) {
  SmallVector<Operation *> users;
  for (Value alias : aliases) {
    for (Operation *user : alias.getUsers()) {
      users.push_back(user);
      if (isa<TensorMapOp>(user))
        llvm::append_range(users, user->getUsers());
    }
  }
  return users;
}

/// Returns null if a use leaves the block of `first`.
static Operation *findLastUse(Operation *first, ArrayRef<Operation *> users) {
  Operation *last = first;
  for (Operation *user : users) {
    Operation *ancestor = first->getBlock()->findAncestorOpInBlock(*user);
    if (!ancestor || (ancestor->hasTrait<OpTrait::IsTerminator>() &&
                      !isa<func::ReturnOp>(ancestor)))
      return nullptr;
    if (last->isBeforeInBlock(ancestor))
      last = ancestor;
  }
  return last;
}

static FailureOr<Temporary> trace(Operation *alloc, const ValueSet &aliases,
                                  ArrayRef<Operation *> users) {
  SmallVector<Value> carried;
  for (Operation *first = alloc;; first = first->getParentOp()) {
    if (Operation *last = findLastUse(first, users))
      return Temporary{alloc, last, std::move(carried)};
    if (!first->getParentRegion()->hasOneBlock())
      return alloc->emitOpError("is used across blocks and never freed; run "
                                "splitk-host-to-llvm before convert-scf-to-cf");
    if (!isa<RegionBranchOpInterface>(first->getParentOp()))
      return alloc->emitOpError()
             << "leaves its " << first->getParentOp()->getName()
             << " and is never freed; lower that op first";
    for (Value argument : first->getBlock()->getArguments())
      if (aliases.contains(argument))
        carried.push_back(argument);
  }
}

static void buildFrees(HostBuilder &b, const Temporary &temporary) {
  Operation *alloc = temporary.alloc;
  b.setLoc(alloc->getLoc());
  b.setInsertionPointToStart(
      &alloc->getParentOfType<FunctionOpInterface>().front());
  Value null = arith::ConstantIndexOp::create(b, 0);
  SmallVector<Value> slots(temporary.carried.size() + 1);
  for (Value &slot : slots) {
    slot = memref::AllocaOp::create(b, MemRefType::get({}, b.getIndexType()));
    memref::StoreOp::create(b, null, slot);
  }

  auto getAddress = [&](Value buffer) -> Value {
    return memref::ExtractAlignedPointerAsIndexOp::create(b, buffer);
  };
  auto ifEqual = [&](Value x, Value y, Value then, Value otherwise) -> Value {
    return arith::SelectOp::create(
        b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, x, y), then,
        otherwise);
  };
  // Frees what `slot` holds unless it is among `live`, and returns what is
  // left.
  auto freeUnless = [&](Value slot, ValueRange live) {
    Value held = memref::LoadOp::create(b, slot), dead = held;
    for (Value buffer : live)
      if (isa<BaseMemRefType>(buffer.getType()))
        dead = ifEqual(held, getAddress(buffer), null, dead);
    b.call(isa<TicketsOp>(alloc) ? "splitkHostReleaseTickets" : "mgpuMemFree",
           {}, {b.toPointer(dead), b.stream()});
    return ifEqual(dead, null, held, null);
  };

  // The new address takes the first slot that is empty, as one always is.
  b.setInsertionPointAfter(alloc);
  bool staysInBlock = temporary.last->getBlock() == alloc->getBlock();
  Value fresh = getAddress(alloc->getResult(0));
  for (Value slot : slots) {
    Value kept = staysInBlock ? null : freeUnless(slot, temporary.carried);
    memref::StoreOp::create(b, ifEqual(kept, null, fresh, kept), slot);
    fresh = ifEqual(kept, null, null, fresh);
  }

  auto exit = dyn_cast<func::ReturnOp>(temporary.last);
  if (exit)
    b.setInsertionPoint(exit);
  else if (temporary.last != alloc)
    b.setInsertionPointAfter(temporary.last);
  for (Value slot : slots) {
    freeUnless(slot, exit ? ValueRange(exit.getOperands()) : ValueRange());
    memref::StoreOp::create(b, null, slot);
  }
}

LogicalResult splitk::freeTemporaries(HostBuilder &b, ModuleOp module,
                                      ArrayRef<Operation *> ops) {
  BufferViewFlowAnalysis flow(module);
  SmallVector<Temporary> temporaries;
  for (Operation *op : ops) {
    if (!isa<memref::AllocOp, TicketsOp>(op))
      continue;
    ValueSet aliases = flow.resolve(op->getResult(0));
    SmallVector<Operation *> users = getUsers(aliases);
    auto isReturn = [&](Operation *user) {
      return isa<func::ReturnOp>(user) && user->getBlock() == op->getBlock();
    };
    if (llvm::any_of(users, llvm::IsaPred<memref::DeallocOp, gpu::DeallocOp>) ||
        llvm::any_of(op->getUsers(), isReturn))
      continue;
    FailureOr<Temporary> temporary = trace(op, aliases, users);
    if (failed(temporary))
      return failure();
    temporaries.push_back(std::move(*temporary));
  }
  for (const Temporary &temporary : temporaries)
    buildFrees(b, temporary);
  return success();
}
