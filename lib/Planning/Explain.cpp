//===- Explain.cpp - A plan and its reasons, in words ---------------------===//

#include "Explain.h"

#include "splitk/IR/Tiling.h"
#include "splitk/Mma/Family.h"
#include "splitk/Planning/Planner.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;
using llvm::formatv;

static constexpr size_t kRunnersUp = 4;

static std::string describeSplit(const Plan &plan) {
  if (plan.isStreamK())
    return formatv("stream-K over {0} blocks", *plan.schedule.blocks);
  if (plan.schedule.partitions == 1)
    return "K not split";
  std::string text = formatv("K in {0} slices, ", plan.schedule.partitions);
  if (plan.combine.clusterSize > 1 && plan.getParts() > 1)
    text += formatv("clusters of {0} then ", plan.combine.clusterSize);
  return text + stringifyCombine(plan.combine.kind).str();
}

static std::string summarize(const Plan &plan) {
  std::string schedule = describeSplit(plan);
  if (plan.schedule.getClusterTiles() > 1)
    schedule += formatv(", multicast among {0}x{1} tiles",
                        plan.schedule.multicastM, plan.schedule.multicastN);
  if (plan.schedule.blocks && !plan.isStreamK())
    schedule += ", persistent";
  bool isUsual = plan.pipeline.fill == plan.mma.family->getUsualFill();
  return formatv(
      "{0}{1} {2}{3} by {4}, {5} stages, {6}", plan.mma.family->getName(),
      isUsual ? "" : " from " + stringifyFill(plan.pipeline.fill).str(),
      plan.swap ? "swapped " : "", plan.block, plan.mma.warp,
      plan.pipeline.stages, schedule);
}

static void explainCost(raw_ostream &os, const Request &request,
                        const Plan &plan) {
  Cost cost = request.model.estimate(request.expected, plan);
  Tiling tiling(request.problem, plan);
  os << formatv("\n  kernel:    {0}", summarize(plan));
  os << formatv(
      "\n  grid:      {0} blocks of {1} threads with {2} bytes of shared "
      "memory, in {3} wave(s) on {4} multiprocessors",
      cost.blocks, tiling.getThreads(), tiling.getSharedMemory().totalBytes,
      cost.waves, request.model.multiprocessors);
  os << formatv("\n  predicted: {0:F2} us = {1:F2} launch + {2:F2} main loop + "
                "{3:F2} combine",
                cost.getTotal(), cost.launch, cost.mainLoop, cost.combine);
  os << formatv(
      "\n  bounds:    {0:F2} us memory, {1:F2} cache, {2:F2} latency, "
      "{3:F2} math",
      cost.memory, cost.cache, cost.latency, cost.math);
}

static void explainAlternatives(raw_ostream &os, Request request,
                                PlanAttr chosen) {
  std::string violation;
  for (const PricedPlan &other :
       searchPlans(request, kRunnersUp + 1, violation))
    if (other.plan.getAttr(chosen.getContext()) != chosen)
      os << formatv("\n  runner-up: {0:F2} us, {1}", other.cost.getTotal(),
                    summarize(other.plan));

  if (Plan::get(chosen)->schedule.partitions == 1 ||
      request.pins.getPartitions())
    return;
  request.pins = request.pins.withPartitions(1);
  for (const PricedPlan &whole : searchPlans(request, 1, violation))
    os << formatv("\n  unsplit:   {0:F2} us, {1}", whole.cost.getTotal(),
                  summarize(whole.plan));
}

std::string splitk::explainPlan(const Request &request, PlanAttr chosen,
                                StringRef source) {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << "plan for " << request.problem.describe() << " on "
     << request.chip->name;
  if (ShapedType::isDynamic(request.problem.m))
    os << ", for M near " << request.expected.m;
  if (request.hasSiblings)
    os << ", with siblings of " << request.expected.n << " columns in all";
  os << "\n  plan:      " << printPlanFields(chosen);
  os << "\n  source:    " << source;
  if (std::optional<Plan> plan = Plan::get(chosen);
      plan && request.problem.kind != Problem::Kind::Reduce) {
    explainCost(os, request, *plan);
    explainAlternatives(os, request, chosen);
  }
  return text;
}
