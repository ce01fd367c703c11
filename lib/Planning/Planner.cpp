//===- Planner.cpp - Chooses how a product runs ---------------------------===//

#include "splitk/Planning/Planner.h"

#include "Explain.h"
#include "Pins.h"
#include "splitk/IR/Legality.h"
#include "splitk/IR/Limits.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;

static Problem getExpected(Problem problem, const PlannerOptions &options) {
  auto guess = [](int64_t &size, int64_t likely) {
    if (ShapedType::isDynamic(size))
      size = likely;
  };
  guess(problem.batch, 1);
  guess(problem.m, options.expectedM.value_or(64));
  guess(problem.n, 1024);
  guess(problem.k, 4096);
  guess(problem.slices, 8);
  // Packed elements are never read singly, so their strides must be even.
  if (options.provenAlignment)
    for (Storage *storage : {&problem.a, &problem.b, &problem.d})
      storage->possibleAlignment =
          std::min(storage->possibleAlignment,
                   std::max<int64_t>(storage->provenAlignment,
                                     8 / storage->elementBits));
  return problem;
}

/// The slices that suit a few rows on an H100, since that is where speed is at
/// stake. Other chips take the same.
static int64_t getInvariantPartitions(const Problem &problem, int64_t depth) {
  constexpr int64_t kColumnsPerBlock = 64;
  const Chip &chip = *lookupChip("sm_90a");
  int64_t steps = llvm::divideCeilSigned(problem.k, depth);
  int64_t tiles =
      llvm::divideCeilSigned(std::max<int64_t>(problem.n, 1), kColumnsPerBlock);
  // More than a cluster can add must be long enough to pay for a second kernel.
  int64_t many = std::min(chip.multiprocessors / tiles, steps / 8);
  if (many >= 2 * kMaxClusterSize)
    return many;
  int64_t partitions = std::clamp<int64_t>(steps / 2, 1, kMaxClusterSize);
  while (partitions > 1 && getClusterCapacity(chip, partitions) < tiles)
    --partitions;
  return partitions;
}

/// Fixes the order of addition from N, K and the types.
static LogicalResult makeInvariant(Operation *op, Request &request) {
  constexpr int64_t kLineBits = 2048;
  const Problem &problem = request.problem;
  if (ShapedType::isDynamic(problem.n) || ShapedType::isDynamic(problem.k))
    return op->emitOpError() << "needs a static N and K to be batch-invariant";
  PlanAttr pins = request.pins;
  int64_t depth =
      kLineBits / std::max(problem.a.elementBits, problem.b.elementBits);
  if (pins.getBlock())
    depth = pins.getBlock()->k;
  if ((pins.getWarp() && pins.getWarp()->k != depth) || pins.getBlocks() ||
      pins.getSlicing() == Slicing::StreamK ||
      (pins.getClusterSize() > 1 && pins.getCombine() != Combine::Cluster))
    return op->emitOpError() << "cannot be batch-invariant with K cut among "
                                "warps, with stream-K, "
                                "or with clusters ahead of another combine";

  int64_t partitions = getInvariantPartitions(problem, depth);
  if (problem.kind == Problem::Kind::Gemm)
    request.pins =
        mergePins(op->getContext(), pins,
                  parsePlanFields("partitions = " + std::to_string(partitions),
                                  op->getLoc()));
  request.invariantDepth = depth;
  return success();
}

FailureOr<Request> splitk::getRequest(Operation *op,
                                      const PlannerOptions &options) {
  Problem problem = Problem::get(op);
  Request request = {problem, getExpected(problem, options), options.chip,
                     mergePins(op->getContext(),
                               op->getAttrOfType<PlanAttr>("plan"),
                               options.pins),
                     std::nullopt};
  if (StringAttr name = request.pins.getChip()) {
    request.chip = lookupChip(name);
    if (!options.chip->canRun(*request.chip))
      return op->emitOpError()
             << "is planned for " << request.chip->name << ", which "
             << options.chip->name << " cannot stand in for";
  }
  if (options.batchInvariant && problem.kind != Problem::Kind::Reduce &&
      failed(makeInvariant(op, request)))
    return failure();
  return request;
}

FailureOr<SmallVector<Candidate>>
splitk::rankPlans(Operation *op, const PlannerOptions &options, size_t count) {
  FailureOr<Request> request = getRequest(op, options);
  if (failed(request))
    return failure();
  MLIRContext *context = op->getContext();
  SmallVector<Candidate> candidates;
  std::string objection;
  if (request->problem.kind == Problem::Kind::Reduce) {
    int64_t slices = request->expected.slices;
    ReducePlan plan = planReduction(*request, slices);
    if (Objection against = checkPlan(request->problem, plan))
      objection = *against;
    else
      candidates.push_back(
          {plan.getAttr(context),
           estimateReduction(request->expected, *plan.chip, slices)});
  } else {
    for (const PricedPlan &priced : searchPlans(*request, count, objection))
      candidates.push_back(
          {priced.plan.getAttr(context), priced.cost.getTotal()});
  }
  if (candidates.empty())
    return op->emitOpError() << "has no legal plan: " << objection;
  return candidates;
}

std::string splitk::getTuningKey(Operation *op, const PlannerOptions &options) {
  Problem problem = Problem::get(op);
  std::string key = options.chip->name.str() + ": " + problem.describe();
  if (ShapedType::isDynamic(problem.m) && options.expectedM)
    key += ", M near " + std::to_string(*options.expectedM);
  if (options.provenAlignment)
    key +=
        llvm::formatv(", surely by {0}, {1} and {2}", problem.a.provenAlignment,
                      problem.b.provenAlignment, problem.d.provenAlignment);
  if (options.batchInvariant)
    key += ", batch-invariant";
  std::string pins = printPlanFields(mergePins(
      op->getContext(), op->getAttrOfType<PlanAttr>("plan"), options.pins));
  return pins.empty() ? key : key + ", with " + pins;
}

bool splitk::isWorthSplitting(Operation *gemm, const Chip &chip) {
  // An ordinary GEMM gives each block a tile of this size, and all of K.
  constexpr int64_t kUsualTile = 128;
  PlannerOptions options;
  options.chip = &chip;
  Request request = {Problem::get(gemm),
                     getExpected(Problem::get(gemm), options), &chip,
                     PlanAttr::getOpen(gemm->getContext()), std::nullopt};
  const Problem &problem = request.expected;
  double tiles = 1.0 * problem.batch *
                 llvm::divideCeilSigned(problem.m, kUsualTile) *
                 llvm::divideCeilSigned(problem.n, kUsualTile);
  if (tiles >= chip.multiprocessors)
    return false;
  std::string objection;
  auto plans = searchPlans(request, 1, objection);
  if (plans.empty())
    return false;
  const Plan &best = plans.front().plan;
  return best.partitions > 1 || best.isStreamK() ||
         (best.getWarpsAlongK() > 1 && problem.k > 2 * best.block.k);
}
