//===- Siblings.cpp - Products that can share a launch --------------------===//

#include "splitk/IR/Siblings.h"

#include "splitk/IR/Buffers.h"
#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Limits.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::splitk;

/// Each adds its code to the kernel.
static constexpr size_t kMostSiblings = 4;
/// How far back a product looks, which keeps long functions quick.
static constexpr size_t kMostCandidates = 8;

/// At most, with tensor maps and the combine's buffers.
static int64_t getParameterBytes(Operation *op) {
  constexpr int64_t kWord = 8, kMostTensorMaps = 3;
  int64_t bytes = (kMostTensorMaps + 2) * kTensorMapBytes;
  for (Type type : op->getOperandTypes()) {
    auto buffer = dyn_cast<MemRefType>(type);
    bytes += kWord * (buffer ? countDescriptorWords(buffer.getRank()) : 1);
  }
  return bytes;
}

/// Whether `product` may run before `op`, or at the same time.
static bool isIndependent(Operation *product, Operation *op) {
  auto conflicts = [&](const MemoryEffects::EffectInstance &effect) {
    if (isa<MemoryEffects::Allocate>(effect.getEffect()))
      return false;
    OperandRange operands = product->getOperands();
    if (isa<MemoryEffects::Read>(effect.getEffect()))
      operands = operands.take_back();
    return !effect.getValue() || llvm::any_of(operands, [&](Value operand) {
      return isa<MemRefType>(operand.getType()) &&
             mayOverlap(operand, effect.getValue());
    });
  };
  auto effects = getEffectsRecursively(op);
  return effects && llvm::none_of(*effects, conflicts);
}

static bool tryToJoin(Siblings &siblings, Operation *product) {
  int64_t bytes = getParameterBytes(product);
  for (Operation *sibling : siblings)
    bytes += getParameterBytes(sibling);
  if (siblings.size() == kMostSiblings || bytes > kMaxParameterBytes)
    return false;
  Operation *first = siblings.front();
  BackwardSliceOptions options([&](Operation *op) {
    return op->getBlock() == first->getBlock() && first->isBeforeInBlock(op);
  });
  options.omitBlockArguments = true;
  SetVector<Operation *> needed;
  for (Operation *op = first; op != product; op = op->getNextNode()) {
    // An assertion may guard the product, and so stays ahead of it.
    bool asserts = isa<cf::AssertOp>(op);
    if (asserts ? failed(getBackwardSlice(op, &needed, options))
                : !isIndependent(product, op))
      return false;
    if (asserts)
      needed.insert(op);
  }
  if (failed(getBackwardSlice(product, &needed, options)) ||
      !llvm::all_of(needed, [](Operation *op) {
        return isa<cf::AssertOp, memref::AllocOp>(op) ||
               (isMemoryEffectFree(op) && !op->getNumRegions());
      }))
    return false;
  for (Operation *op : needed)
    op->moveBefore(first);
  product->moveAfter(siblings.back());
  siblings.push_back(product);
  return true;
}

SmallVector<Siblings>
splitk::gatherSiblings(Operation *root,
                       function_ref<bool(Operation *, Operation *)> isAlike) {
  SmallVector<Operation *> products;
  root->walk([&](Operation *op) {
    if (isProduct(op))
      products.push_back(op);
  });
  SmallVector<Siblings> launches;
  for (Operation *product : products) {
    auto takes = [&](Siblings &siblings) {
      Operation *first = siblings.front();
      return first->getBlock() == product->getBlock() &&
             first->getName() == product->getName() &&
             !first->getNumResults() && !product->getNumResults() &&
             isAlike(first, product) && tryToJoin(siblings, product);
    };
    if (llvm::none_of(
            llvm::reverse(MutableArrayRef(launches).take_back(kMostCandidates)),
            takes))
      launches.push_back({product});
  }
  return launches;
}
