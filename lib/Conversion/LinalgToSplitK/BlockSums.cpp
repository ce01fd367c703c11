//===- BlockSums.cpp - A sum of scaled products as a fold -----------------===//

#include "BlockSums.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::splitk;

/// A period must hold an instruction of any type, and fit in a K tile.
static constexpr int64_t kLeastPeriod = 32, kMostPeriod = 256;
static constexpr size_t kMaxSteps = 32;

/// The one use of `value` that reads its elements, or null.
static OpOperand *getOnlyRead(Value value) {
  OpOperand *read = nullptr;
  for (OpOperand &use : value.getUses()) {
    auto user = dyn_cast<linalg::LinalgOp>(use.getOwner());
    if (isSizeQuery(use.getOwner()) ||
        (user && !user.payloadUsesValueFromOperand(&use)))
      continue;
    if (read || use.getOwner()->getBlock() != value.getParentBlock())
      return nullptr;
    read = &use;
  }
  return read;
}

/// What the body of `op` adds to its float output, if that is all it does.
static Value getTerm(linalg::LinalgOp op) {
  if (op.getNumDpsInits() != 1 || !op.hasPureTensorSemantics() ||
      looksLikeProduct(op))
    return nullptr;
  Value total = op.getBlock()->getArguments().back();
  auto addition = op.getBlock()
                      ->getTerminator()
                      ->getOperand(0)
                      .getDefiningOp<arith::AddFOp>();
  if (!addition || !total.hasOneUse() || *total.user_begin() != addition)
    return nullptr;
  return addition->getOperand(addition.getLhs() == total);
}

std::optional<BlockSums> BlockSums::match(LoopSpace &space,
                                          const Dimensions &dims,
                                          const Contraction &contraction,
                                          const Indexing &output) {
  int64_t period = dims.getSize(Dim::K);
  if (period < kLeastPeriod || period > kMostPeriod ||
      !llvm::isPowerOf2_64(period) || dims.getSize(Dim::Batch) == 1)
    return std::nullopt;
  SmallVector<View> steps = {{contraction.op->getResult(0), output}};
  OpOperand *use = nullptr;
  std::optional<Indexing> result;
  linalg::LinalgOp reduction;
  while (!reduction || !reduction.getNumReductionLoops()) {
    if (use)
      steps.push_back({use->getOwner()->getResult(0), *result});
    use = getOnlyRead(steps.back().value);
    result =
        use ? stepForward(space, *use, steps.back().indexing) : std::nullopt;
    if (!result || steps.size() > kMaxSteps)
      return std::nullopt;
    reduction = dyn_cast<linalg::LinalgOp>(use->getOwner());
  }
  Value term = getTerm(reduction);
  if (!term || reduction.isDpsInit(use) || !isStorable(term.getType()))
    return std::nullopt;

  Axis kept = space.getLeaves(*result), batch, k;
  for (Loop leaf : dims.getLeaves(Dim::Batch))
    (llvm::is_contained(kept, leaf) ? batch : k).push_back(leaf);
  if (k.empty() || kept.size() + k.size() != space.getLeaves(output).size())
    return std::nullopt;
  k.append(dims.getLeaves(Dim::K));
  Type total = term.getType().isF64() ? term.getType()
                                      : Float32Type::get(term.getContext());
  return BlockSums{dims.with(Dim::Batch, batch).with(Dim::K, k),
                   period,
                   steps,
                   reduction,
                   *solveLoops(reduction, *use, steps.back().indexing),
                   *result,
                   term,
                   total};
}

std::optional<RegionParts>
BlockSums::createFold(ImplicitLocOpBuilder &b, const Dimensions &final,
                      const Neighbourhood &neighbourhood,
                      const Contraction &contraction) const {
  Inliner inliner(neighbourhood, b.getLoc());
  ScalarBuilder &body = inliner.getBuilder();
  Value sum = body.getBlock().addArgument(contraction.accumulator, b.getLoc());
  linalg::LinalgOp op = contraction.op;
  for (const View &step : steps) {
    std::optional<Indices> indices = final.getIndices(step.indexing);
    if (!indices)
      return std::nullopt;
    Value element = sum;
    if (step.value.getDefiningOp() == op) {
      Value first = inliner.read(op.getDpsInits().front(), *indices);
      if (!first || !(matchPattern(first, m_AnyZeroFloat()) ||
                      matchPattern(first, m_Zero())))
        return std::nullopt;
      if (Type type = first.getType(); type != sum.getType())
        element = isa<FloatType>(type)
                      ? body.create<arith::TruncFOp>(type, sum)
                      : body.create<arith::TruncIOp>(type, sum);
    } else {
      element = inliner.inlineProducer(step.value, *indices);
    }
    if (!element)
      return std::nullopt;
    inliner.define(step.value, element);
  }
  std::optional<Indices> place = final.getIndices(loops);
  Value added = place ? inliner.evaluate(reduction, *place, term) : nullptr;
  if (!added)
    return std::nullopt;
  if (added.getType() != accumulator)
    added = body.create<arith::ExtFOp>(accumulator, added);

  RegionParts parts;
  for (const Input &input : inliner.finish(added))
    parts.operands.push_back(input.createOperand(b));
  if (!isWithinLimits(body.getBlock()))
    return std::nullopt;
  parts.region = body.takeRegion();
  return parts;
}
