//===- Tiles.cpp - The main loops and tiles that are worth trying ---------===//

#include "Search.h"
#include "splitk/IR/Legality.h"
#include "splitk/IR/Limits.h"
#include "splitk/Mma/Family.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/bit.h"

using namespace mlir;
using namespace mlir::splitk;

/// The types of the instructions if the plan promotes where it may.
static Arithmetic getMmaArithmetic(const Request &request) {
  const Problem &problem = request.problem;
  return request.pins.getPromote() == false && !problem.fold
             ? problem.arithmetic
             : problem.getArithmeticBetweenFolds();
}

static SmallVector<const MmaFamily *> getFamilies(const Request &request) {
  PlanAttr pins = request.pins;
  if (pins.getMainLoop())
    return {pins.getMainLoop()};
  if (std::optional<TileShape> instruction = pins.getInstruction())
    return {*llvm::find_if(MmaFamily::getAll(), [&](const MmaFamily *family) {
      return family->hasShape(*instruction);
    })};
  return llvm::filter_to_vector(
      MmaFamily::getAll(), [&](const MmaFamily *family) {
        return family->isWorthTrying(request.problem, getMmaArithmetic(request),
                                     *request.chip,
                                     request.invariantDepth.has_value());
      });
}

/// Threads fill what a family's usual way cannot, unless it was asked for.
/// Warps that decode have better things to do than to copy.
static SmallVector<Fill, 2> getFills(const Request &request, Plan plan) {
  PlanAttr pins = request.pins;
  Fill usual = plan.mma.family->getUsualFill();
  if (pins.getFill())
    return {*pins.getFill()};
  plan.pipeline.fill = Fill::Tma;
  bool allowsTma = !checkFill(request.problem, plan);
  if (allowsTma && (request.problem.hasRegions() || request.problem.grouping) &&
      usual != Fill::Tma)
    return {Fill::Tma, usual};
  if (pins.getMulticastM() > 1 || pins.getMulticastN() > 1)
    return {Fill::Tma};
  if (pins.getMainLoop() || pins.getInstruction() || allowsTma)
    return {usual};
  return {Fill::Threads};
}

/// Tensor cores keep too few bits of a long fp8 sum, and have no sums of i64.
static std::optional<int64_t> getPeriod(const Request &request,
                                        const MmaPlan &mma) {
  PlanAttr pins = request.pins;
  const Arithmetic &arithmetic = request.problem.arithmetic;
  if (pins.getPeriod() || pins.getPromote() == false)
    return pins.getPeriod();
  if (request.problem.fold)
    return request.problem.fold->period;
  if (pins.getPromote() || arithmetic.betweenFolds().sum != arithmetic.sum)
    return mma.warp.k;
  if (arithmetic.isFp8())
    return std::min(mma.warp.k, mma.family->getLongestFp8Sum());
  return std::nullopt;
}

/// Powers of two from `least` until one covers `size` or reaches `most`.
static SmallVector<int64_t> getExtents(int64_t least, int64_t most,
                                       int64_t size) {
  SmallVector<int64_t> extents = {least};
  while (extents.back() < std::min(size, most))
    extents.push_back(2 * extents.back());
  return extents;
}

/// Extents that cut the instruction's N into few equal tiles, or into as many
/// as fill the GPU in whole waves beside `rows` of its M.
static SmallVector<int64_t> getUnevenExtents(const Request &request,
                                             const Plan &plan, int64_t rows) {
  const Problem &problem = request.expected;
  int64_t size = plan.swap ? problem.m : problem.n;
  int64_t others = plan.swap ? problem.n : problem.m;
  // A thin product is bound by memory, whatever its tiles waste.
  constexpr int64_t kThin = 32;
  if (!plan.pipeline.isTma() || !plan.mma.family->readsSharedMemory(1) ||
      problem.fold || problem.grouping || std::min(size, others) <= kThin ||
      request.pins.getWarp() || request.pins.getInstruction())
    return {};
  llvm::SmallSetVector<int64_t, 8> extents;
  auto cutInto = [&](int64_t tiles) {
    // Two blocks that multicast a tile each need a multiple of 8 lines.
    for (int64_t unit : {8, 16})
      if (int64_t extent = llvm::alignTo(
              llvm::divideCeilSigned(size, std::max<int64_t>(tiles, 1)), unit);
          extent > kThin && isUnevenExtent(extent))
        extents.insert(extent);
  };
  int64_t fewest = llvm::divideCeilSigned(size, 256);
  if (fewest <= 4)
    for (int64_t tiles : {fewest, fewest + 1, 2 * fewest, 4 * fewest})
      cutInto(tiles);
  int64_t full = request.model.multiprocessors /
                 llvm::divideCeilSigned(others, rows) /
                 std::max<int64_t>(problem.batch, 1);
  int64_t waves = llvm::divideCeilSigned(fewest, std::max<int64_t>(full, 1));
  for (int64_t tiles :
       {waves * full, (waves + 1) * full, full / 2, full / 3, full / 4})
    if (fewest > 1)
      cutInto(tiles);
  return {extents.begin(), extents.end()};
}

/// Whether tiles of half the invariant depth cut K in the same places, with
/// nothing but the sum running from one to the next.
static bool keepsOrderAtHalfDepth(const Request &request) {
  const Problem &problem = request.problem;
  PlanAttr pins = request.pins;
  if (problem.hasRegions() || problem.arithmetic.isFp8() ||
      !pins.getPartitions() || pins.getPromote() || pins.getSlicing())
    return false;
  int64_t slices = *pins.getPartitions(), whole = *request.invariantDepth;
  return llvm::all_of(llvm::seq<int64_t>(1, slices), [&](int64_t slice) {
    auto getStart = [&](int64_t depth) {
      return llvm::divideCeilSigned(problem.k, depth) * slice / slices * depth;
    };
    return getStart(whole) == getStart(whole / 2);
  });
}

static SmallVector<TileShape> getBlocks(const Request &request,
                                        const Plan &plan) {
  if (request.pins.getBlock())
    return {*request.pins.getBlock()};
  const Problem &problem = request.expected;
  const MmaFamily &family = *plan.mma.family;
  TileShape least = family.getLeastBlock(plan.mma.instruction);
  if (problem.arithmetic.has(GemmFlags::ShuffledB)) {
    int64_t &alongN = plan.swap ? least.m : least.n;
    alongN = std::max<int64_t>(alongN, 256 / problem.b.elementBits);
  }
  // A line of less than 64 bytes wastes most of a cache line.
  int64_t bits = problem.arithmetic.getFactorBits();
  if (problem.decodeA || problem.decodeB)
    bits = std::clamp<double>(
        std::min(problem.a.getBitsPerElement(), problem.b.getBitsPerElement()),
        4, bits);
  bool hasLinesAlongK =
      problem.a.contiguous == Dim::K || problem.b.contiguous == Dim::K;
  bool needsWholeLines = plan.pipeline.isTma() && hasLinesAlongK &&
                         !problem.decodeA && !problem.decodeB;
  least.k = std::max(least.k, (needsWholeLines ? 1024 : 512) / bits);
  // Rows of f32 would leave no room for a second stage.
  if (plan.mma.instruction == kScalarInstruction)
    least.k =
        std::min<int64_t>(least.k, 1024 / problem.arithmetic.getFactorBits());
  least.k = std::max({least.k, request.pins.getPeriod().value_or(1),
                      problem.fold ? problem.fold->period : 1});
  // A stage holds whole bytes of the nibbles that groups along K have.
  for (const SideInput &side : problem.sides)
    if (const Storage &stored = side.storage; stored.isStaged &&
                                              stored.elementBits == 4 &&
                                              stored.contiguous == Dim::K)
      least.k = std::max(least.k, 2 * stored.depthSharing);
  least = request.pins.getWarp().value_or(least);

  SmallVector<int64_t> depths =
      request.invariantDepth
          ? SmallVector{*request.invariantDepth}
          : getExtents(least.k, family.getMostDepth(bits), problem.k);
  if (request.invariantDepth > least.k && keepsOrderAtHalfDepth(request))
    depths.push_back(depths.front() / 2);
  SmallVector<TileShape> blocks;
  // Packed rows take less room, and more of them share the other factor.
  bool decodesRows =
      (plan.swap ? problem.decodeB : problem.decodeA).has_value();
  bool isWide =
      family.readsSharedMemory(0) && std::min(problem.m, problem.n) > 64;
  for (int64_t m : getExtents(least.m, decodesRows || isWide ? 256 : 128,
                              plan.swap ? problem.n : problem.m)) {
    SmallVector<int64_t> columns =
        getExtents(least.n, 256, plan.swap ? problem.m : problem.n);
    columns.append(getUnevenExtents(request, plan, m));
    for (int64_t n : columns)
      for (int64_t k : depths)
        blocks.push_back({m, n, k});
  }
  return blocks;
}

static SmallVector<TileShape> getWarps(const Request &request,
                                       const Plan &plan) {
  if (request.pins.getWarp())
    return {*request.pins.getWarp()};
  return plan.mma.family->cutBlock(Tiling(request.problem, plan), request.pins,
                                   request.invariantDepth ? 1 : kMaxTileExtent);
}

static void forEachMulticast(const Request &request, Plan plan,
                             function_ref<void(const Plan &)> visit) {
  const Problem &problem = request.expected;
  TileShape tile = plan.getTile();
  // It pays only where the L2 cache would serve far more than memory does.
  bool mayPay = plan.pipeline.isTma() && !problem.grouping &&
                plan.mma.family->readsSharedMemory(1) &&
                std::min(tile.m, tile.n) > 32 && !pinsStreamK(request.pins);
  auto getCounts = [&](std::optional<int64_t> pin, bool hasSeveral) {
    return pinnedOr(
        pin, ArrayRef<int64_t>({1, 2}).take_front(1 + (mayPay && hasSeveral)));
  };
  for (int64_t m : getCounts(request.pins.getMulticastM(), problem.m > tile.m))
    for (int64_t n :
         getCounts(request.pins.getMulticastN(), problem.n > tile.n)) {
      plan.schedule.multicastM = m;
      plan.schedule.multicastN = n;
      visit(plan);
    }
}

static void forEachTile(const Request &request, Plan plan,
                        function_ref<void(const Plan &)> visit) {
  for (TileShape block : getBlocks(request, plan)) {
    plan.block = block;
    for (TileShape warp : getWarps(request, plan)) {
      plan.mma.warp = warp;
      plan.mma.period = getPeriod(request, plan.mma);
      if (!request.pins.getInstruction())
        plan.mma.instruction = plan.mma.family->fitInstruction(plan.mma);
      forEachMulticast(request, plan, visit);
    }
  }
}

/// What an instruction has to fit into, if anything.
static std::optional<TileShape> getRoom(const Request &request) {
  PlanAttr pins = request.pins;
  std::optional<TileShape> room =
      pins.getWarp() ? pins.getWarp() : pins.getBlock();
  if (const std::optional<Fold> &fold = request.problem.fold) {
    room =
        room.value_or(TileShape{kMaxTileExtent, kMaxTileExtent, fold->period});
    room->k = std::min(room->k, fold->period);
  }
  return room;
}

void splitk::forEachTiling(const Request &request,
                           function_ref<void(const Plan &)> visit) {
  PlanAttr pins = request.pins;
  Plan plan;
  plan.chip = request.chip;
  plan.pipeline.alignmentA =
      pins.getAlignmentA().value_or(request.expected.a.possibleAlignment);
  plan.pipeline.alignmentB =
      pins.getAlignmentB().value_or(request.expected.b.possibleAlignment);
  plan.overlap = getFirstOverlap(request);
  plan.mma.nPartitions = pins.getNPartitions().value_or(1);
  plan.mma.rowMajorAccumulators =
      pins.getRowMajorAccumulators().value_or(false);
  plan.pipeline.constantB = pins.getConstantB().value_or(false);

  // Someone who gives a tile means it for the product as written.
  std::optional<bool> swap = pins.getSwap();
  if (!swap && (pins.getBlock() || pins.getWarp()))
    swap = false;
  // Only the instruction's columns can go to an interleaved output as vectors.
  if (!swap && !request.problem.d.hasPlainStrides &&
      request.problem.d.elementBits <= 8)
    swap = request.problem.getOutputDim() == Dim::M;

  for (const MmaFamily *family : getFamilies(request)) {
    plan.mma.family = family;
    TileShape instruction =
        pins.getInstruction().value_or(family->getInstruction(
            getMmaArithmetic(request), *request.chip, getRoom(request)));
    for (bool swapped : pinnedOr(swap, {false, true})) {
      plan.swap = swapped;
      // A decoded factor must be one that passes through registers.
      if (!swap && !swapped && request.problem.decodeB &&
          family->readsSharedMemory(1))
        continue;
      plan.mma.instruction = instruction;
      for (Fill fill : getFills(request, plan)) {
        plan.pipeline.fill = fill;
        forEachTile(request, plan, visit);
      }
    }
  }
}
