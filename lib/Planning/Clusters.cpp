//===- Clusters.cpp - The same sums on a GPU with less room ---------------===//

#include "Search.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;

std::optional<PricedPlan> splitk::fitClusters(const Request &request,
                                              const PricedPlan &chosen,
                                              int64_t limit) {
  const Plan &plan = chosen.plan;
  PlanAttr pins = request.pins;
  if (plan.getClusterBlocks() > limit && plan.schedule.getClusterTiles() > 1 &&
      !pins.getMulticastM() && !pins.getMulticastN()) {
    PricedPlan alone = chosen;
    alone.plan.schedule.multicastM = alone.plan.schedule.multicastN = 1;
    return fitClusters(request, alone, limit);
  }
  if (plan.combine.clusterSize <= limit || pins.getClusterSize() ||
      (pins.getCombine() == Combine::Cluster && pins.getPartitions()))
    return chosen;
  // Nothing else adds the slices in groups.
  if (plan.getParts() > 1)
    return std::nullopt;

  std::optional<PricedPlan> best;
  for (Combine combine :
       {Combine::Parallel, Combine::LastArriver, Combine::Serial}) {
    Plan twin = plan;
    twin.combine = {combine, /*clusterSize=*/1, std::nullopt};
    for (const PricedPlan &priced : finishPlan(request, twin))
      if (!best || priced.cost.getTotal() < best->cost.getTotal())
        best = priced;
  }
  return best;
}

std::string splitk::describeUnfitClusters(const Plan &plan, int64_t limit) {
  return llvm::formatv("its clusters of {0} exceed the limit of {1}, and no "
                       "other plan adds in the same order; pin a cluster_size",
                       plan.combine.clusterSize, limit);
}
