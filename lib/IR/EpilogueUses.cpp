//===- EpilogueUses.cpp - Which inputs an epilogue may leave unread -------===//

#include "splitk/IR/EpilogueUses.h"

#include "splitk/IR/GemmOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::splitk;

/// What decides whether `use` is chosen, or null if it always counts.
static Value getCondition(OpOperand &use) {
  if (auto select = dyn_cast<arith::SelectOp>(use.getOwner()))
    return &use == &select.getConditionMutable() ? Value()
                                                 : select.getCondition();
  auto sum = dyn_cast<LinearCombinationOp>(use.getOwner());
  return sum && &use == &sum.getCMutable() ? sum.getBeta() : Value();
}

static void collectUses(Value value, SmallVectorImpl<OpOperand *> &uses) {
  for (OpOperand &use : value.getUses()) {
    if (isa<CastOpInterface>(use.getOwner()))
      collectUses(use.getOwner()->getResult(0), uses);
    else
      uses.push_back(&use);
  }
}

static SmallVector<OpOperand *> getUsesPastCasts(Value value) {
  SmallVector<OpOperand *> uses;
  collectUses(value, uses);
  return uses;
}

EpilogueUses::EpilogueUses(IndexedOpInterface op) {
  Block &body = getEpilogue(op).front();
  auto arguments = getEpilogueInputs(op);
  SmallVector<Access> accesses = op.getAccesses();
  for (auto [argument, access] : llvm::zip_equal(
           arguments,
           ArrayRef(accesses).drop_back().take_back(arguments.size()))) {
    auto isChosen = [](OpOperand *use) {
      return getCondition(*use) != nullptr;
    };
    if (!isa<ShapedType>(access.getValue().getType()) ||
        (!access.uses(Dim::M) && !access.uses(Dim::N) &&
         !llvm::all_of(getUsesPastCasts(argument), isChosen)))
      uniform.insert(argument);
  }
  for (Operation &inner : body.without_terminator())
    if (llvm::all_of(inner.getOperands(),
                     [&](Value value) { return isUniform(value); }))
      uniform.insert_range(inner.getResults());
}

std::optional<SmallVector<OpOperand *>>
EpilogueUses::getChosenUses(Value input) const {
  SmallVector<OpOperand *> uses = getUsesPastCasts(input);
  if (llvm::all_of(
          uses, [&](OpOperand *use) { return isUniform(getCondition(*use)); }))
    return uses;
  return std::nullopt;
}
