//===- Tiles.cpp - The main loops and tiles that are worth trying ---------===//

#include "Search.h"

#include "llvm/ADT/bit.h"

using namespace mlir;
using namespace mlir::splitk;

static SmallVector<MainLoop> getMainLoops(const Request &request) {
  PlanAttr pins = request.pins;
  if (pins.getMainLoop())
    return {*pins.getMainLoop()};
  if (std::optional<TileShape> instruction = pins.getInstruction()) {
    if (*instruction == kScalarInstruction)
      return {MainLoop::Simt};
    return {instruction->m == 64 ? MainLoop::Wgmma : MainLoop::Mma};
  }
  auto instructions = request.problem.arithmetic.getInstructions(request.chip);
  if (instructions.empty())
    return {MainLoop::Simt};
  // The two instructions keep different numbers of bits of an fp8 sum.
  bool agree = instructions.back()->input != MmaInput::FP8;
  if (request.chip->hasWgmma && (agree || !request.invariantDepth))
    return {MainLoop::Mma, MainLoop::Wgmma};
  return {MainLoop::Mma};
}

/// For `wgmma`, the narrowest.
static TileShape getInstruction(const Request &request, MainLoop mainLoop) {
  if (request.pins.getInstruction())
    return *request.pins.getInstruction();
  if (mainLoop == MainLoop::Simt)
    return kScalarInstruction;
  if (mainLoop == MainLoop::Wgmma)
    return {64, 8, 256 / request.problem.a.elementBits};
  // Take the fastest that a pinned tile has room for.
  auto rows = request.problem.arithmetic.getInstructions(request.chip);
  std::optional<TileShape> tile =
      request.pins.getWarp() ? request.pins.getWarp() : request.pins.getBlock();
  while (tile && rows.size() > 1 &&
         (rows.back()->shape.m > tile->m || rows.back()->shape.k > tile->k))
    rows.pop_back();
  return rows.empty() ? TileShape{16, 8, 16} : rows.back()->shape;
}

/// Powers of two from `least` until one covers `size` or reaches `most`.
static SmallVector<int64_t> getExtents(int64_t least, int64_t most,
                                       int64_t size) {
  SmallVector<int64_t> extents = {least};
  while (extents.back() < std::min(size, most))
    extents.push_back(2 * extents.back());
  return extents;
}

static SmallVector<TileShape> getBlocks(const Request &request,
                                        const Plan &plan) {
  if (request.pins.getBlock())
    return {*request.pins.getBlock()};
  const Problem &problem = request.expected;
  bool isSimt = plan.mainLoop == MainLoop::Simt;
  TileShape least = isSimt ? TileShape{4, 8, 1} : plan.instruction;
  if (problem.arithmetic.has(GemmFlags::ShuffledB)) {
    int64_t &alongN = plan.swap ? least.m : least.n;
    alongN = std::max<int64_t>(alongN, 256 / problem.b.elementBits);
  }
  // A line of less than 64 bytes wastes most of a cache line.
  int64_t bits = std::max(problem.a.elementBits, problem.b.elementBits);
  bool hasLinesAlongK =
      problem.a.contiguous == Dim::K || problem.b.contiguous == Dim::K;
  least.k = std::max(
      least.k,
      (plan.mainLoop == MainLoop::Wgmma && hasLinesAlongK ? 1024 : 512) / bits);
  least = request.pins.getWarp().value_or(least);

  SmallVector<int64_t> depths =
      request.invariantDepth
          ? SmallVector{*request.invariantDepth}
          : getExtents(least.k, isSimt ? 128 : 4096 / bits, problem.k);
  SmallVector<TileShape> blocks;
  for (int64_t m : getExtents(least.m, 128, plan.swap ? problem.n : problem.m))
    for (int64_t n :
         getExtents(least.n, 256, plan.swap ? problem.m : problem.n))
      for (int64_t k : depths)
        blocks.push_back({m, n, k});
  return blocks;
}

/// Cuts `block` among `warps` into the squarest tiles, which read the least.
static std::optional<TileShape> cutAmong(TileShape block, int64_t warps,
                                         TileShape least) {
  for (; warps > 1; warps /= 2) {
    if (block.m > least.m && (block.m >= block.n || block.n == least.n))
      block.m /= 2;
    else if (block.n > least.n)
      block.n /= 2;
    else
      return std::nullopt;
  }
  return block;
}

static SmallVector<TileShape> getWarps(const Request &request,
                                       const Plan &plan) {
  if (request.pins.getWarp())
    return {*request.pins.getWarp()};
  TileShape block = plan.block;
  if (plan.mainLoop == MainLoop::Wgmma)
    return {{64,
             request.pins.getInstruction() ? plan.instruction.n
                                           : std::min<int64_t>(block.n, 256),
             block.k}};

  TileShape least =
      plan.mainLoop == MainLoop::Simt ? TileShape{4, 8, 4} : plan.instruction;
  least.n *= request.pins.getNPartitions().value_or(1);
  int64_t mostAlongK = request.invariantDepth ? 1 : block.k / least.k;
  SmallVector<TileShape> tiles;
  // Fewer or more warps are only for blocks that leave no other choice.
  for (int64_t warps : {4, 8, 16, 2, 1}) {
    if (warps != 8 && !tiles.empty())
      break;
    for (int64_t alongK = 1; alongK <= std::min(warps, mostAlongK);
         alongK *= 2) {
      std::optional<TileShape> tile =
          cutAmong({block.m, block.n, block.k / alongK}, warps / alongK, least);
      int64_t mostBytes =
          (plan.mainLoop == MainLoop::Simt ? 256 : 512) * kLanes;
      if (tile &&
          tile->m * tile->n * request.problem.getSumBytes() <= mostBytes)
        tiles.push_back(*tile);
    }
  }
  if (tiles.empty())
    tiles.push_back(cutAmong(block, 8, least).value_or(block));
  return tiles;
}

void splitk::forEachTiling(const Request &request,
                           function_ref<void(const Plan &)> visit) {
  PlanAttr pins = request.pins;
  Plan plan;
  plan.chip = request.chip;
  plan.alignmentA =
      pins.getAlignmentA().value_or(request.expected.a.possibleAlignment);
  plan.alignmentB =
      pins.getAlignmentB().value_or(request.expected.b.possibleAlignment);
  plan.overlap = pins.getOverlap().value_or(
      request.chip->hasDependentLaunch() ? Overlap::Early : Overlap::None);
  plan.nPartitions = pins.getNPartitions().value_or(1);
  plan.rowMajorAccumulators = pins.getRowMajorAccumulators().value_or(false);
  plan.constantB = pins.getConstantB().value_or(false);
  // Tensor cores keep too few bits of a long fp8 sum.
  plan.promote =
      pins.getPromote().value_or(isa<FloatType>(request.problem.arithmetic.a) &&
                                 request.problem.a.elementBits == 8);

  // Someone who gives a tile means it for the product as written.
  std::optional<bool> swap = pins.getSwap();
  if (!swap && (pins.getBlock() || pins.getWarp()))
    swap = false;
  // Only the instruction's columns can go to an interleaved output as vectors.
  if (!swap && !request.problem.d.hasPlainStrides &&
      request.problem.d.elementBits <= 8)
    swap = request.problem.getOutputDim() == Dim::M;

  for (MainLoop mainLoop : getMainLoops(request)) {
    plan.mainLoop = mainLoop;
    for (bool swapped : pinnedOr(swap, {false, true})) {
      plan.swap = swapped;
      plan.instruction = getInstruction(request, mainLoop);
      for (TileShape block : getBlocks(request, plan)) {
        plan.block = block;
        for (TileShape warp : getWarps(request, plan)) {
          plan.warp = warp;
          if (mainLoop == MainLoop::Wgmma && !pins.getInstruction())
            plan.instruction.n = warp.n;
          visit(plan);
        }
      }
    }
  }
}
