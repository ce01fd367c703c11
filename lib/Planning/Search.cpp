//===- Search.cpp - The splits, combines and stages that are worth trying -===//
//
// The search has two rounds. The first prices every tiling with a few obvious
// splits. The second tries all the splits on the tilings that did best.
//
//===----------------------------------------------------------------------===//

#include "Search.h"

#include "splitk/IR/Legality.h"
#include "splitk/IR/Limits.h"
#include "splitk/IR/Tiling.h"
#include "splitk/Planning/Planner.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;

static constexpr size_t kTilingsKept = 12;
/// For fewer in a thread, wider stores do not make up for the shuffles.
static constexpr int64_t kFewestShuffledSums = 16;

static int64_t ceilDiv(int64_t x, int64_t y) {
  return llvm::divideCeilSigned(x, y);
}

static int64_t getTiles(const Problem &problem, const Plan &plan) {
  double tiles = problem.batch * getLikelyRowTiles(problem, plan.getTile().m) *
                 ceilDiv(problem.n, plan.getTile().n);
  return std::clamp<double>(tiles, 1, kMaxBlocks);
}

namespace {
/// The checks of a plan, in the order in which they run.
enum class Check : uint8_t {
  None,
  Operands,
  Tiles,
  Split,
  Reduction,
  Resources,
  Room
};

class Search {
public:
  explicit Search(const Request &request)
      : request(request), problem(request.expected), pins(request.pins),
        chip(*request.chip), model(request.model) {}

  SmallVector<PricedPlan, 0> run(size_t count);
  SmallVector<PricedPlan, 0> finish(Plan plan);
  const std::string &getViolation() const { return violation; }

private:
  using Visit = function_ref<void(const PricedPlan &)>;

  bool accepts(Check check, Violation against);
  Violation checkRoom(const Plan &plan) const;
  SmallVector<int64_t> getPartitions(const Plan &plan,
                                     int64_t clusterSize) const;
  SmallVector<int64_t> getStages(Plan plan) const;
  void chooseOrder(Plan &plan) const;
  void chooseEviction(Plan &plan) const;
  void chooseStores(Plan &plan) const;
  void finish(Plan plan, Visit visit);
  void forEachStreamK(Plan plan, Visit visit);
  void forEachCluster(Plan plan, Visit visit);
  void forEachGrid(Plan plan, Visit visit);
  void forEachPartCount(Plan plan, Visit visit);
  bool isWorthTrying(Combine combine) const;
  void forEachSplit(Plan plan, Visit visit);

  const Request &request;
  const Problem &problem;
  PlanAttr pins;
  const Chip &chip;
  const CostModel &model;
  bool thorough = false;
  /// The first violation among those that passed the most checks.
  std::string violation;
  Check failedCheck = Check::None;
};
} // namespace

bool Search::accepts(Check check, Violation against) {
  if (against && check > failedCheck) {
    violation = std::move(*against);
    failedCheck = check;
  }
  return !against;
}

/// A GPU may have less shared memory than is usual for its chip.
Violation Search::checkRoom(const Plan &plan) const {
  if (model.sharedBytes == chip.sharedBytes)
    return std::nullopt;
  int64_t bytes = Tiling(request.problem, plan).getSharedMemory().totalBytes;
  if (bytes <= model.sharedBytes)
    return std::nullopt;
  return llvm::formatv("block = {0} with stages = {1} takes {2} bytes of "
                       "shared memory, and this GPU has {3}",
                       plan.block, plan.pipeline.stages, bytes,
                       model.sharedBytes);
}

/// Counts that fill the chip about once or twice, and powers of two below that.
SmallVector<int64_t> Search::getPartitions(const Plan &plan,
                                           int64_t clusterSize) const {
  if (pins.getPartitions())
    return {*pins.getPartitions()};
  if (problem.kind == Problem::Kind::PartialGemm)
    return {std::max<int64_t>(problem.slices, 1) * clusterSize};
  int64_t peers = plan.schedule.getClusterTiles();
  int64_t clusters = model.getClusterCapacity(clusterSize * peers) * peers;
  int64_t tiles = getTiles(problem, plan);
  int64_t most =
      std::max<int64_t>(1, ceilDiv(problem.k, plan.block.k) / clusterSize);
  llvm::SmallSetVector<int64_t, 16> counts;
  auto add = [&](int64_t parts) {
    counts.insert(std::clamp<int64_t>(parts, 1, most) * clusterSize);
  };
  add(1);
  add(clusters / tiles);
  add(2 * clusters / tiles);
  if (thorough) {
    add(3 * clusters / tiles);
    add(4 * clusters / tiles);
    for (int64_t parts = 2; parts * tiles < 2 * clusters; parts *= 2)
      add(parts);
  }
  return {counts.begin(), counts.end()};
}

/// As many stages as fit if one, two or more blocks share a multiprocessor.
SmallVector<int64_t> Search::getStages(Plan plan) const {
  if (pins.getStages())
    return {*pins.getStages()};
  Tiling tiling(request.problem, plan);
  bool isAsync =
      plan.pipeline.isTma() ||
      llvm::any_of(tiling.getStagedTiles(), [&](const OperandTile &tile) {
        return tiling.isCopiedAsync(tile) || tiling.canRealign(tile);
      });
  // What is loaded while the previous kernel runs is never too much.
  int64_t most = !isAsync ? 2 : plan.pipeline.constantB ? 16 : 8;
  if (std::optional<int64_t> steps = tiling.getMaxSteps();
      steps && !plan.repeatsMainLoop())
    most = std::clamp<int64_t>(*steps, 1, most);

  llvm::SmallSetVector<int64_t, 4> counts;
  plan.pipeline.stages = most;
  for (int64_t sharing : {1, 2, 3, 4}) {
    // The driver keeps 1 KiB of each block's share.
    int64_t budget = (model.sharedBytes + 1024) / sharing - 1024;
    while (plan.pipeline.stages > 2 &&
           tiling.getSharedMemory(/*withHeads=*/true).totalBytes > budget)
      --plan.pipeline.stages;
    counts.insert(plan.pipeline.stages);
    if (!thorough && sharing == 2)
      break;
  }
  return {counts.begin(), counts.end()};
}

/// Blocks that run together should share as much of A and B as they can.
void Search::chooseOrder(Plan &plan) const {
  TileShape tile = plan.getTile();
  // Tiles of different groups share nothing.
  int64_t alongM = ceilDiv(problem.m,
                           tile.m * plan.schedule.multicastM * problem.groups),
          alongN = ceilDiv(problem.n, tile.n * plan.schedule.multicastN);
  bool takesBands = std::min(alongM, alongN) > 8;
  bool isMShorter = alongM > 1 && alongM < alongN;
  plan.schedule.order = pins.getOrder().value_or(
      isMShorter && !takesBands ? BlockOrder::MFirst : BlockOrder::NFirst);
  plan.schedule.swizzle = pins.getSwizzle().value_or(takesBands ? 8 : 1);
}

/// A line of B that is read only once would push A and the output out of the
/// cache. One that straddles two steps is read twice.
void Search::chooseEviction(Plan &plan) const {
  int64_t rows = plan.getTile().m * plan.schedule.multicastM;
  plan.pipeline.evictsB =
      plan.pipeline.isTma() &&
      pins.getEvictB().value_or(problem.m <= rows * problem.groups &&
                                !problem.b.straddlesLines);
}

void Search::chooseStores(Plan &plan) const {
  plan.alignmentD = problem.d.possibleAlignment;
  Tiling tiling(problem, plan);
  int64_t width = std::min(plan.alignmentD, tiling.getLongestRun());
  if (plan.getWarpsAlongK() > 1 || plan.combine.clusterSize > 1) {
    // The exchange spreads a small tile over more threads with narrow stores.
    int64_t each = tiling.getSumsPerThread() / problem.sums /
                   plan.getWarpsAlongK() / plan.combine.clusterSize;
    width = std::min<int64_t>(
        width, llvm::bit_floor<uint64_t>(std::max<int64_t>(each, 1)));
  } else if (!plan.hasSecondKernel() &&
             plan.mma.instruction != kScalarInstruction &&
             tiling.getSumsPerThread() >= kFewestShuffledSums) {
    // The L2 cache takes as long for a part of a sector as for all of it.
    int64_t sector = std::min<int64_t>(kSectorBits / problem.d.elementBits,
                                       tiling.getWarpRun());
    width = std::clamp<int64_t>(
        llvm::bit_floor<uint64_t>(sector / tiling.getLanesAlongOutput()), width,
        plan.alignmentD);
  }
  if (problem.d.elementBits < 8)
    width = std::min(std::max<int64_t>(width, 2), plan.alignmentD);
  plan.alignmentD = pins.getAlignmentD().value_or(width);
}

void Search::finish(Plan plan, Visit visit) {
  if (!accepts(Check::Split, checkSplit(request.problem, plan)))
    return;
  chooseStores(plan);
  if (plan.hasSecondKernel() && problem.kind == Problem::Kind::Gemm) {
    plan.combine.reduce = planReduction(request, plan.getParts());
    if (!accepts(Check::Reduction,
                 checkPlan(request.problem, *plan.combine.reduce)))
      return;
  }
  for (int64_t stages : getStages(plan)) {
    plan.pipeline.stages = stages;
    if (!accepts(Check::Resources, checkResources(request.problem, plan)) ||
        !accepts(Check::Room, checkRoom(plan)))
      continue;
    visit({plan, model.estimate(problem, plan)});
    // Where weights are constant, the next kernel has its own to load.
    if (plan.overlap == Overlap::Early && !pins.getOverlap() &&
        !plan.pipeline.constantB) {
      Plan late = plan;
      late.overlap = Overlap::Late;
      if (late.combine.reduce)
        late.combine.reduce->overlap = Overlap::Late;
      visit({late, model.estimate(problem, late)});
    }
  }
}

void Search::forEachStreamK(Plan plan, Visit visit) {
  plan.schedule.slicing = Slicing::StreamK;
  plan.schedule.partitions = pins.getPartitions().value_or(1);
  plan.combine.kind = pins.getCombine().value_or(Combine::LastArriver);
  plan.combine.clusterSize = pins.getClusterSize().value_or(1);
  int64_t full = model.multiprocessors;
  for (int64_t blocks : pinnedOr(pins.getBlocks(), {full, 2 * full})) {
    plan.schedule.blocks = blocks;
    finish(plan, visit);
  }
}

/// All slices in one cluster.
void Search::forEachCluster(Plan plan, Visit visit) {
  std::optional<int64_t> pinned =
      pins.getPartitions() ? pins.getPartitions() : pins.getClusterSize();
  int64_t steps = std::max<int64_t>(2, ceilDiv(problem.k, plan.block.k));
  for (int64_t size : pinnedOr(pinned, {2, 3, 4, 5, 6, 7, 8, 14, 16})) {
    if (!pinned && (size > steps || !(thorough || llvm::isPowerOf2_64(size))))
      continue;
    // A pinned combine could not give way to another on a smaller GPU.
    if (!pinned && pins.getCombine() && size > kPortableClusterSize)
      continue;
    plan.schedule.partitions = size;
    plan.combine.clusterSize = pins.getClusterSize().value_or(size);
    finish(plan, visit);
  }
}

/// A block for each item, or if those make several waves, blocks that stay.
void Search::forEachGrid(Plan plan, Visit visit) {
  finish(plan, visit);
  int64_t peers = plan.schedule.getClusterTiles();
  int64_t blocks = model.getClusterCapacity(peers) * peers;
  if (pins.getBlocks() || !plan.pipeline.isTma() || request.hasSiblings ||
      problem.grouping || plan.getBlocksPerTile() > 1 ||
      getTiles(problem, plan) <= blocks)
    return;
  plan.schedule.blocks = blocks;
  finish(plan, visit);
}

/// Any number of parts, each one slice or the sum of a cluster.
void Search::forEachPartCount(Plan plan, Visit visit) {
  bool mayCluster = thorough && chip.hasClusters() && !request.invariantDepth;
  // With one part all combines are the same, so `parallel` stands for them.
  bool isPinned = pins.getCombine() || pins.getClusterSize();
  for (int64_t size : pinnedOr(pins.getClusterSize(), {1, 2, 4, 8})) {
    if (size > 1 && !pins.getClusterSize() && !mayCluster)
      break;
    plan.combine.clusterSize = size;
    for (int64_t partitions : getPartitions(plan, size)) {
      plan.schedule.partitions = partitions;
      if (partitions > size || isPinned ||
          (size == 1 && plan.combine.kind == Combine::Parallel))
        forEachGrid(plan, visit);
    }
  }
}

bool Search::isWorthTrying(Combine combine) const {
  if (pins.getCombine())
    return combine == pins.getCombine();
  if (combine == Combine::Cluster)
    return chip.hasClusters();
  // Slices in one block only serve to repeat an order that others use too.
  return combine != Combine::Serial || request.invariantDepth;
}

void Search::forEachSplit(Plan plan, Visit visit) {
  if (pinsStreamK(pins))
    return forEachStreamK(plan, visit);
  if (int64_t tiles = getTiles(problem, plan);
      !pins.getSlicing() && !pins.getPartitions() && !pins.getCombine() &&
      !request.hasSiblings && plan.schedule.getClusterTiles() == 1 &&
      (problem.grouping || (tiles > model.multiprocessors / 8 &&
                            tiles < 2 * model.multiprocessors)))
    forEachStreamK(plan, visit);

  plan.schedule.slicing = pins.getSlicing().value_or(Slicing::Balanced);
  plan.schedule.blocks = pins.getBlocks();
  for (unsigned index = 0; index <= getMaxEnumValForCombine(); ++index) {
    plan.combine.kind = *symbolizeCombine(index);
    if (!isWorthTrying(plan.combine.kind))
      continue;
    if (plan.combine.kind == Combine::Cluster)
      forEachCluster(plan, visit);
    else
      forEachPartCount(plan, visit);
  }
}

static bool isCheaper(const PricedPlan &x, const PricedPlan &y) {
  return x.cost.getTotal() < y.cost.getTotal();
}

/// Puts the `count` cheapest first, in order, and drops the rest. Of equals,
/// the one that was found first stays first.
static void keepCheapest(SmallVectorImpl<PricedPlan> &plans, size_t count) {
  auto order = llvm::to_vector(llvm::seq<size_t>(plans.size()));
  llvm::sort(order, [&](size_t x, size_t y) {
    return std::pair(plans[x].cost.getTotal(), x) <
           std::pair(plans[y].cost.getTotal(), y);
  });
  order.truncate(std::min(count, order.size()));
  plans =
      llvm::map_to_vector<0>(order, [&](size_t index) { return plans[index]; });
}

SmallVector<PricedPlan, 0> Search::run(size_t count) {
  SmallVector<PricedPlan, 0> tilings;
  forEachTiling(request, [&](Plan plan) {
    if (!accepts(Check::Operands, checkOperands(request.problem, plan)) ||
        !accepts(Check::Tiles, checkTiles(request.problem, plan)))
      return;
    chooseOrder(plan);
    chooseEviction(plan);
    std::optional<PricedPlan> best;
    forEachSplit(plan, [&](const PricedPlan &priced) {
      if (!best || isCheaper(priced, *best))
        best = {plan, priced.cost};
    });
    if (best)
      tilings.push_back(*best);
  });
  keepCheapest(tilings, std::max(kTilingsKept, count / 3));

  // A tuner learns most from plans that differ, so no tiling takes every place.
  thorough = true;
  size_t perTiling =
      std::max<size_t>(3, ceilDiv(count, std::max<size_t>(1, tilings.size())));
  SmallVector<PricedPlan, 0> plans;
  for (const PricedPlan &tiling : tilings) {
    SmallVector<PricedPlan, 0> own;
    forEachSplit(tiling.plan,
                 [&](const PricedPlan &priced) { own.push_back(priced); });
    keepCheapest(own, perTiling);
    plans.append(own);
  }
  keepCheapest(plans, count);
  return plans;
}

SmallVector<PricedPlan, 0> Search::finish(Plan plan) {
  thorough = true;
  plan.overlap = getFirstOverlap(request);
  SmallVector<PricedPlan, 0> plans;
  finish(plan, [&](const PricedPlan &priced) { plans.push_back(priced); });
  return plans;
}

SmallVector<PricedPlan, 0> splitk::finishPlan(const Request &request,
                                              Plan plan) {
  return Search(request).finish(plan);
}

SmallVector<PricedPlan, 0> splitk::searchPlans(const Request &request,
                                               size_t count,
                                               std::string &violation) {
  Search search(request);
  SmallVector<PricedPlan, 0> plans = search.run(count);
  violation = search.getViolation();
  return plans;
}
