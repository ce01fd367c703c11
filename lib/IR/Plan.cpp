//===- Plan.cpp - A plan with nothing left open ---------------------------===//

#include "splitk/IR/Plan.h"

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
                       unless(overlap, Overlap::None), {}, {}, {}, {}, rows,
                       columns, width, partitionsPerStage);
}

std::optional<Plan> Plan::get(PlanAttr attr) {
  if (!attr || !attr.getChip())
    return std::nullopt;
  Plan plan;
  plan.chip = lookupChip(attr.getChip());
  bool complete = true;
  require(attr.getMainLoop(), plan.mainLoop, complete);
  require(attr.getSwap(), plan.swap, complete);
  require(attr.getBlock(), plan.block, complete);
  require(attr.getWarp(), plan.warp, complete);
  require(attr.getInstruction(), plan.instruction, complete);
  require(attr.getStages(), plan.stages, complete);
  require(attr.getAlignmentA(), plan.alignmentA, complete);
  require(attr.getAlignmentB(), plan.alignmentB, complete);
  require(attr.getAlignmentD(), plan.alignmentD, complete);
  require(attr.getSlicing(), plan.slicing, complete);
  require(attr.getPartitions(), plan.partitions, complete);
  require(attr.getCombine(), plan.combine, complete);
  if (plan.isStreamK())
    require(attr.getBlocks(), plan.blocks, complete);
  if (!complete)
    return std::nullopt;

  plan.clusterSize = attr.getClusterSize().value_or(
      plan.combine == Combine::Cluster ? plan.partitions : 1);
  plan.order = attr.getOrder().value_or(plan.order);
  plan.swizzle = attr.getSwizzle().value_or(plan.swizzle);
  plan.overlap = attr.getOverlap().value_or(plan.overlap);
  plan.promote = attr.getPromote().value_or(plan.promote);
  plan.nPartitions = attr.getNPartitions().value_or(plan.nPartitions);
  plan.rowMajorAccumulators = attr.getRowMajorAccumulators().value_or(false);
  plan.constantB = attr.getConstantB().value_or(plan.constantB);
  plan.reduce = ReducePlan::get(attr);
  return plan;
}

PlanAttr Plan::getAttr(MLIRContext *context) const {
  const Plan usual;
  auto ofReduce = [&](int64_t ReducePlan::*field) {
    return reduce ? std::optional(*reduce.*field) : std::nullopt;
  };
  return PlanAttr::get(
      context, StringAttr::get(context, chip->name), mainLoop, swap, block,
      warp, instruction, stages, alignmentA, alignmentB, alignmentD, slicing,
      partitions, isStreamK() ? std::optional(blocks) : std::nullopt, combine,
      unless<int64_t>(clusterSize,
                      combine == Combine::Cluster ? partitions : 1),
      unless(order, usual.order), unless(swizzle, usual.swizzle),
      unless(overlap, usual.overlap), unless(promote, usual.promote),
      unless(nPartitions, usual.nPartitions),
      unless(rowMajorAccumulators, usual.rowMajorAccumulators),
      unless(constantB, usual.constantB), ofReduce(&ReducePlan::rows),
      ofReduce(&ReducePlan::columns), ofReduce(&ReducePlan::width),
      ofReduce(&ReducePlan::partitionsPerStage));
}
