//===- Plan.cpp - A plan with nothing left open ---------------------------===//

#include "splitk/IR/Plan.h"

#include "splitk/Mma/Family.h"

using namespace mlir;
using namespace mlir::splitk;

template <typename T>
static std::optional<T> unless(T value, T usual) {
  return value == usual ? std::nullopt : std::optional(value);
}

/// Copies `field` to `to`, and clears `complete` if it is open.
template <typename T>
static void require(std::optional<T> field, T &to, bool &complete) {
  if (field)
    to = *field;
  else
    complete = false;
}

std::optional<ReducePlan> ReducePlan::get(PlanAttr attr) {
  if (!attr || !attr.getChip())
    return std::nullopt;
  ReducePlan plan;
  plan.chip = lookupChip(attr.getChip());
  plan.overlap = attr.getOverlap().value_or(plan.overlap);
  bool complete = true;
  require(attr.getReduceRows(), plan.rows, complete);
  require(attr.getReduceColumns(), plan.columns, complete);
  require(attr.getReduceWidth(), plan.width, complete);
  require(attr.getPartitionsPerStage(), plan.partitionsPerStage, complete);
  return complete ? std::optional(plan) : std::nullopt;
}

PlanAttr ReducePlan::getAttr(MLIRContext *context) const {
  return PlanAttr::get(context, StringAttr::get(context, chip->name), {}, {},
                       {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
                       {}, {}, {}, unless(overlap, Overlap::None), {}, {}, {},
                       {}, {}, {}, rows, columns, width, partitionsPerStage);
}

static SchedulePlan getSchedule(PlanAttr attr, bool &complete) {
  SchedulePlan schedule;
  require(attr.getSlicing(), schedule.slicing, complete);
  require(attr.getPartitions(), schedule.partitions, complete);
  schedule.blocks = attr.getBlocks();
  complete &= schedule.slicing != Slicing::StreamK || schedule.blocks;
  schedule.multicastM = attr.getMulticastM().value_or(1);
  schedule.multicastN = attr.getMulticastN().value_or(1);
  schedule.order = attr.getOrder().value_or(schedule.order);
  schedule.swizzle = attr.getSwizzle().value_or(schedule.swizzle);
  return schedule;
}

static PipelinePlan getPipeline(PlanAttr attr, bool &complete) {
  PipelinePlan pipeline;
  require(attr.getStages(), pipeline.stages, complete);
  require(attr.getAlignmentA(), pipeline.alignmentA, complete);
  require(attr.getAlignmentB(), pipeline.alignmentB, complete);
  pipeline.fill = attr.getFill().value_or(attr.getMainLoop()->getUsualFill());
  pipeline.constantB = attr.getConstantB().value_or(false);
  pipeline.evictsB = attr.getEvictB().value_or(false);
  return pipeline;
}

static MmaPlan getMma(PlanAttr attr, bool &complete) {
  MmaPlan mma;
  mma.family = attr.getMainLoop();
  require(attr.getWarp(), mma.warp, complete);
  require(attr.getInstruction(), mma.instruction, complete);
  if (attr.getPeriod() || attr.getPromote() == true)
    mma.period = attr.getPeriod().value_or(mma.warp.k);
  mma.nPartitions = attr.getNPartitions().value_or(mma.nPartitions);
  mma.rowMajorAccumulators = attr.getRowMajorAccumulators().value_or(false);
  return mma;
}

/// The size of a cluster where none is given.
static int64_t getUsualClusterSize(const Plan &plan) {
  return plan.combine.kind == Combine::Cluster ? plan.schedule.partitions : 1;
}

std::optional<Plan> Plan::get(PlanAttr attr) {
  if (!attr || !attr.getChip() || !attr.getMainLoop())
    return std::nullopt;
  Plan plan;
  bool complete = true;
  plan.chip = lookupChip(attr.getChip());
  require(attr.getSwap(), plan.swap, complete);
  require(attr.getBlock(), plan.block, complete);
  plan.overlap = attr.getOverlap().value_or(plan.overlap);
  plan.schedule = getSchedule(attr, complete);
  plan.pipeline = getPipeline(attr, complete);
  plan.mma = getMma(attr, complete);
  require(attr.getCombine(), plan.combine.kind, complete);
  plan.combine.clusterSize =
      attr.getClusterSize().value_or(getUsualClusterSize(plan));
  plan.combine.reduce = ReducePlan::get(attr);
  require(attr.getAlignmentD(), plan.alignmentD, complete);
  return complete ? std::optional(plan) : std::nullopt;
}

PlanAttr Plan::getAttr(MLIRContext *context) const {
  const Plan usual;
  auto ofReduce = [&](int64_t ReducePlan::*field) {
    return combine.reduce ? std::optional(*combine.reduce.*field)
                          : std::nullopt;
  };
  return PlanAttr::get(
      context, StringAttr::get(context, chip->name), mma.family,
      unless(pipeline.fill, mma.family->getUsualFill()), swap, block, mma.warp,
      mma.instruction, pipeline.stages, pipeline.alignmentA,
      pipeline.alignmentB, alignmentD, schedule.slicing, schedule.partitions,
      schedule.blocks, combine.kind,
      unless(combine.clusterSize, getUsualClusterSize(*this)),
      unless(schedule.multicastM, usual.schedule.multicastM),
      unless(schedule.multicastN, usual.schedule.multicastN),
      unless(schedule.order, usual.schedule.order),
      unless(schedule.swizzle, usual.schedule.swizzle),
      unless(overlap, usual.overlap), unless(mma.folds(), false),
      unless(mma.period.value_or(mma.warp.k), mma.warp.k),
      unless(mma.nPartitions, usual.mma.nPartitions),
      unless(mma.rowMajorAccumulators, false),
      unless(pipeline.constantB, false), unless(pipeline.evictsB, false),
      ofReduce(&ReducePlan::rows), ofReduce(&ReducePlan::columns),
      ofReduce(&ReducePlan::width), ofReduce(&ReducePlan::partitionsPerStage));
}
