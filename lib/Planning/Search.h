//===- Search.h - The plans that are worth pricing ------------------------===//

#ifndef SPLITK_LIB_PLANNING_SEARCH_H
#define SPLITK_LIB_PLANNING_SEARCH_H

#include "CostModel.h"

namespace mlir::splitk {

struct PricedPlan {
  Plan plan;
  Cost cost;
};

/// What a search is for.
struct Request {
  /// As the op has it, which decides what is legal.
  Problem problem;
  /// With a likely value for each dynamic size, which decides what is fast.
  Problem expected;
  const Chip *chip;
  /// Never null.
  PlanAttr pins;
  /// Set if every plan must add in the same order: K tiles of this depth, whole
  /// in each warp, in partitions that are added one after another.
  std::optional<int64_t> invariantDepth;
  CostModel model{*chip};
  /// If so, `expected` has the columns of all.
  bool hasSiblings = false;
};

/// The pinned value if there is one, and otherwise `choices`.
template <typename T>
SmallVector<T> pinnedOr(std::optional<T> pin,
                        std::type_identity_t<ArrayRef<T>> choices) {
  return pin ? SmallVector<T>{*pin} : SmallVector<T>(choices);
}

/// `blocks` means stream-K, unless the slicing says otherwise.
inline bool pinsStreamK(PlanAttr pins) {
  return pins.getSlicing() ? pins.getSlicing() == Slicing::StreamK
                           : pins.getBlocks().has_value();
}

/// The overlap to start from: the pinned one, or the earliest that the chip
/// has.
inline Overlap getFirstOverlap(const Request &request) {
  return request.pins.getOverlap().value_or(
      request.chip->hasDependentLaunch() ? Overlap::Early : Overlap::None);
}

/// Fixes the order of addition of `request` from N, K and the types, or reports
/// at `op` why it cannot.
LogicalResult makeInvariant(Operation *op, Request &request);

/// Calls `visit` on plans that have a main loop, tiles and operand alignments,
/// but no split yet. They need not be legal, and there is at least one.
void forEachTiling(const Request &request,
                   function_ref<void(const Plan &)> visit);

/// Returns `chosen`, or if its clusters exceed `limit` and their size is not
/// pinned, the cheapest plan without any that adds in the same order. If there
/// is none, returns nothing.
std::optional<PricedPlan> fitClusters(const Request &request,
                                      const PricedPlan &chosen, int64_t limit);
std::string describeUnfitClusters(const Plan &plan, int64_t limit);

ReducePlan planReduction(const Request &request, int64_t slices);

/// The legal ways to choose stages, stores and overlap anew for `plan`.
SmallVector<PricedPlan, 0> finishPlan(const Request &request, Plan plan);

/// Returns up to `count` legal plans, the cheapest first. If there is none,
/// `violation` is that of the plan that came closest.
SmallVector<PricedPlan, 0> searchPlans(const Request &request, size_t count,
                                       std::string &violation);

} // namespace mlir::splitk

#endif // SPLITK_LIB_PLANNING_SEARCH_H
