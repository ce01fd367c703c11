//===- PlannedOp.cpp - An op that is ready to become a kernel -------------===//

#include "Product/Outlining.h"
#include "splitk/IR/Legality.h"

using namespace mlir;
using namespace mlir::splitk;

/// An operand that is read beside the output's vectors takes vectors too, where
/// it is known to allow them.
static int64_t getReadWidth(const Access &access, Dim along, int64_t limit) {
  return access.getContiguousDim() == along
             ? std::min(limit, access.getProvenAlignment())
             : 1;
}

/// Blocks run in any order, so only the thread that stores an element may read
/// it. Operands that merely alias are found at launch.
static LogicalResult checkForRaces(IndexedOpInterface op) {
  OperandRange operands = op.getIndexedOperands();
  size_t factors = getFirstEpilogueInput(op);
  SmallVector<Access> accesses = op.getAccesses();
  auto placesAlike = [&](const Access &input) {
    return llvm::all_of(kDims, [&](Dim dim) {
      return input.getRuns(dim) == accesses.back().getRuns(dim);
    });
  };
  for (auto [index, operand] : llvm::enumerate(operands.drop_back()))
    if (operand == operands.back() &&
        (index < factors || !placesAlike(accesses[index])))
      return op.emitOpError()
             << "would overwrite " << op.getRoles()[index].name
             << " while other threads read it; give the output its own buffer";
  return success();
}

FailureOr<PlannedOp> PlannedOp::get(IndexedOpInterface op) {
  if (op->getNumResults())
    return op.emitOpError()
           << "is still on tensors; run splitk-bufferize first";
  PlannedOp planned = {op, Problem::get(op), op.getAccesses(), {}, {}, {}};
  auto attr = op->getAttrOfType<PlanAttr>("plan");
  if (!isComplete(planned.problem, attr))
    return op.emitOpError() << "has no complete plan; run splitk-plan first";
  if (isa<ReduceOp>(op))
    planned.reducePlan = ReducePlan::get(attr);
  else
    planned.plan = Plan::get(attr);
  const std::optional<Plan> &plan = planned.plan;
  if (isa<GemmOp>(op) && plan->hasSecondKernel())
    return op.emitOpError() << "needs two kernels; run splitk-split first";
  if (failed(checkForRaces(op)))
    return failure();

  int64_t storeWidth = plan ? Tiling(planned.problem, *plan).getStoreWidth()
                            : planned.reducePlan->width;
  for (const Access &access : planned.accesses)
    planned.widths.push_back(
        getReadWidth(access, planned.problem.getOutputDim(), storeWidth));
  planned.widths.back() = storeWidth;
  if (plan) {
    std::fill_n(planned.widths.begin(), getFirstEpilogueInput(op), 1);
    for (const OperandTile &tile :
         Tiling(planned.problem, *plan).getStagedTiles())
      planned.widths[tile.operand] = tile.alignment;
  }
  return planned;
}

KernelShape PlannedOp::getKernelShape() const {
  if (!plan)
    return {reducePlan->getThreads()};
  return {Tiling(problem, *plan).getThreads(), plan->combine.clusterSize,
          plan->schedule.getClusterTiles()};
}

TileShape PlannedOp::getTile() const {
  return plan ? plan->getTile() : reducePlan->getTile(problem.getOutputDim());
}

int64_t PlannedOp::getPartitions() const {
  if (!plan)
    return 1;
  return plan->isStreamK() ? *plan->schedule.blocks : plan->getBlocksPerTile();
}

int64_t PlannedOp::getSharedBytes() const {
  if (plan)
    return Tiling(problem, *plan).getSharedMemory().totalBytes;
  if (!problem.grouping)
    return 0;
  return RoutingLayout(problem.groups, getTile().m, reducePlan->getThreads())
      .totalBytes;
}

bool PlannedOp::canShareLaunch(const PlannedOp &other) const {
  auto takesGrid = [](const PlannedOp &op) {
    return op.plan && op.plan->schedule.blocks;
  };
  return &getChip() == &other.getChip() && getOverlap() == other.getOverlap() &&
         getKernelShape() == other.getKernelShape() && !takesGrid(*this) &&
         !takesGrid(other);
}
