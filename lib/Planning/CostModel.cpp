//===- CostModel.cpp - How long a plan should take ------------------------===//

#include "CostModel.h"

#include "splitk/IR/Tiling.h"

#include <cmath>

using namespace mlir;
using namespace mlir::splitk;

static double ceilDiv(double x, double y) { return std::ceil(x / y); }

int64_t splitk::getUsableMultiprocessors(const Chip &chip, int64_t size) {
  if (size <= 2)
    return chip.multiprocessors;
  return (7 * (16 / size) + 8 / size + (size <= 4 ? 2 : 0)) * size;
}

double splitk::estimateReduction(const Problem &problem, const Chip &chip,
                                 int64_t slices) {
  double bytes = 1.0 * problem.batch * problem.m * problem.n * slices *
                 problem.getSumBytes();
  return (chip.hasDependentLaunch() ? 1.3 : 2.5) + slices * 0.006 +
         bytes / chip.dramBytesPerMicrosecond;
}

Cost splitk::estimate(const Problem &problem, const Plan &plan) {
  const Chip &chip = *plan.chip;
  Tiling tiling(problem, plan);
  TileShape tile = plan.getTile();
  double clock = chip.clockMHz;
  double tilesM = ceilDiv(problem.m, tile.m),
         tilesN = ceilDiv(problem.n, tile.n);
  double tiles = std::max(1.0, problem.batch * tilesM * tilesN);
  double allSteps = ceilDiv(problem.k, tile.k);
  double slices = plan.isSerial() ? 1 : plan.partitions;
  double blocks = plan.isStreamK() ? plan.blocks : tiles * slices;
  double steps = ceilDiv(allSteps * (plan.isStreamK() ? tiles : 1),
                         plan.isStreamK() ? blocks : slices);
  bool wgmma = plan.mainLoop == MainLoop::Wgmma;
  double registers = tiling.getSumRegisters() + (wgmma ? 32 : 56);
  double resident = std::max(
      1.0,
      std::floor(std::min({(chip.sharedBytes + 1024.0) /
                               (tiling.getSharedMemory().totalBytes + 1024),
                           2048.0 / tiling.getThreads(),
                           65536 / (registers * tiling.getThreads())})));
  double perSM =
      ceilDiv(blocks, getUsableMultiprocessors(chip, plan.clusterSize));
  double waves = ceilDiv(perSM, resident);

  double aBytes = problem.a.elementBits / 8.0,
         bBytes = problem.b.elementBits / 8.0;
  double stepBytes = tile.k * (std::min(tile.m, problem.m) * aBytes +
                               std::min(tile.n, problem.n) * bBytes);
  Cost cost;
  cost.blocks = blocks;
  cost.waves = waves;
  cost.launch = 1.2 + (resident < 2 * perSM ? 0.4 : 0);
  cost.memory = 1.0 * problem.batch * problem.k *
                (problem.m * aBytes + problem.n * bBytes) /
                chip.dramBytesPerMicrosecond;
  cost.cache = std::max(perSM * steps * stepBytes / (55 * clock),
                        tiles * allSteps * stepBytes /
                            (1.8 * chip.dramBytesPerMicrosecond));
  bool isAsync = wgmma || (tiling.isCopiedAsync(tiling.getRowSide()) &&
                           tiling.isCopiedAsync(tiling.getColumnSide()));
  double ahead = !isAsync ? 1 : tiling.fitsInStages() ? steps : plan.stages - 1;
  cost.latency = waves * std::max(0.0, steps / std::max(ahead, 1.0) - 1) * 0.8;

  double rate = chip.tensorOpsPerClock * 16 / problem.a.elementBits *
                (wgmma || chip.version < 90 ? 1 : 0.6);
  if (plan.mainLoop == MainLoop::Simt)
    rate =
        problem.getSumBytes() == 8 ? chip.f64OpsPerClock : chip.f32OpsPerClock;
  else if (problem.a.elementBits == 64)
    rate = 2 * chip.f64OpsPerClock;
  double sharedBytes = 1.0 * plan.block.m * plan.block.n * tile.k * aBytes *
                       (1.0 / plan.warp.m + 1.0 / plan.warp.n);
  double copies = 0;
  if (!wgmma)
    for (Side side : {tiling.getRowSide(), tiling.getColumnSide()})
      copies += side.blockExtent * side.depth / side.getCopyWidth() / 32.0 * 4;
  double cycles = std::max(1.0 * tile.m * tile.n * tile.k / rate,
                           sharedBytes / 128 + copies);
  cost.math = (perSM * cycles + waves * (wgmma ? 30 : 80)) * steps / clock;
  cost.mainLoop =
      std::pow(std::pow(cost.memory, 4) + std::pow(cost.cache, 4) +
                   std::pow(cost.latency, 4) + std::pow(cost.math, 4),
               0.25) +
      cycles / clock;

  double tileBytes = 1.0 * tile.m * tile.n * problem.getSumBytes();
  double sent = tileBytes * plan.getWarpsAlongK();
  if (plan.clusterSize > 1)
    cost.combine += waves * 0.5 + perSM * sent / (24 * clock);
  else if (tiling.needsExchange())
    cost.combine += waves * 0.05 + perSM * sent / (64 * clock);
  if (plan.isSerial())
    cost.combine += waves * plan.partitions * (wgmma ? 0.1 : 0.7);
  double owned = tileBytes / tiling.getOwners();
  cost.combine += perSM * owned / (32 * clock);
  double parts =
      plan.isStreamK() ? ceilDiv(blocks, tiles) + 1 : plan.getParts();
  if (plan.hasLastArriver())
    cost.combine += 1.3 + parts * owned / (32 * clock);
  if (plan.hasSecondKernel())
    cost.combine += estimateReduction(problem, chip, plan.getParts());
  return cost;
}
