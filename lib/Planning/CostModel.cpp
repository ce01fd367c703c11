//===- CostModel.cpp - How long a plan should take ------------------------===//
//
// The model counts bytes, instructions and round trips. The chip table gives
// the speeds of memory and arithmetic. The rest is in CostConstants.h, and is
// fitted to timings; docs/cost-model.md has the method.
//
//===----------------------------------------------------------------------===//

#include "CostModel.h"

#include "splitk/IR/Limits.h"
#include "splitk/Mma/Family.h"
#include "splitk/Planning/CostConstants.h"

#include <cmath>

using namespace mlir;
using namespace mlir::splitk;

/// The part of a constant B's first stages that is there when the previous
/// kernel ends. The survey cannot fit it, since it times one kernel at a time.
static constexpr double kEarlyShare = 0.4;

/// A maximum with soft corners.
static double norm(std::initializer_list<double> bounds, double power) {
  double sum = 0;
  for (double bound : bounds)
    sum += std::pow(bound, power);
  return std::pow(sum, 1 / power);
}

static double ceilDiv(double x, double y) { return std::ceil(x / y); }

static double roundUp(double x, double y) { return ceilDiv(x, y) * y; }

static double getLikelyGroups(const Problem &problem) {
  return std::max(
      1.0, std::round(problem.groups *
                      (1 - std::pow(1 - 1.0 / problem.groups, problem.m))));
}

double splitk::getLikelyRowTiles(const Problem &problem, int64_t rows) {
  if (problem.groups == 1)
    return std::max(1.0, ceilDiv(problem.m, rows));
  // Real routing is skewed, so the groups' sizes are taken to be geometric.
  double groups = getLikelyGroups(problem);
  double hasMore = std::max(0.0, 1 - groups / std::max<int64_t>(problem.m, 1));
  return std::min<double>(std::round(groups / (1 - std::pow(hasMore, rows))),
                          std::max<int64_t>(problem.getMostRowTiles(rows), 1));
}

CostModel::CostModel(const Chip &chip, const PlannerOptions &options)
    : chip(&chip), constants(options.constants ? options.constants
                                               : &CostConstants::getBuiltIn()),
      multiprocessors(chip.multiprocessors), sharedBytes(chip.sharedBytes) {
  if (options.gpu.description.empty())
    return;
  multiprocessors = options.gpu.multiprocessors;
  sharedBytes = std::min<int64_t>(sharedBytes, options.gpu.sharedBytes);
}

double CostModel::getClockMHz() const {
  return chip->clockMHz * constants->clockSpeed;
}

double CostModel::getMemoryBytesPerMicrosecond() const {
  return chip->dramBytesPerMicrosecond * constants->memorySpeed;
}

int64_t CostModel::getClusterCapacity(int64_t size, int64_t depth) const {
  // A cluster stays within one group of multiprocessors, and the last group is
  // too small for the largest.
  constexpr int64_t kGroup = 17;
  int64_t rest = multiprocessors % kGroup;
  int64_t clusters = size <= 2
                         ? multiprocessors * depth / size
                         : multiprocessors / kGroup * (kGroup * depth / size) +
                               (rest >= size ? rest * depth / size : 0);
  // An H100 has been seen to hold one fewer of four.
  clusters -= size == 4 && rest > 0;
  // `fitClusters` sees to those that have no room at all.
  return std::max<int64_t>(clusters, 1);
}

double CostModel::estimateReduction(const Problem &problem,
                                    int64_t slices) const {
  const CostConstants &c = *constants;
  double bytes = 1.0 * problem.batch * problem.m * problem.n * slices *
                 problem.getSumBytes();
  return c.secondKernel + (chip->hasDependentLaunch() ? 0 : c.noOverlap) +
         c.perReducedSlice * slices +
         bytes / (c.reduceSpeed * getMemoryBytesPerMicrosecond());
}

namespace {
class Estimator {
public:
  Estimator(const CostModel &model, const Problem &problem, const Plan &plan);
  Cost estimate() const;

private:
  /// What one K tile of a factor takes of its multiprocessor, and of the cache.
  struct Intake {
    double clocks, bytes;
  };

  double getElementsPerLoad(const OperandTile &operand) const;
  double getRegionClocks() const;
  double getCopies() const;
  double getProducerClocks() const;
  double getStepClocks() const;
  double getRowReductions() const;
  double getBytes(Dim dim) const;
  double getMemoryTime() const;
  bool isSharedByNeighbours(Dim factor) const;
  double getUnmergedShare(const OperandTile &factor) const;
  Intake getIntake(const OperandTile &factor) const;
  double getLatency(double math) const;
  double getMathTime() const;
  /// Whether a stage waits to be decoded or folded, and so is not on its way.
  bool holdsStages() const {
    return problem.hasRegions() ||
           (plan.mma.folds() && plan.mma.family->leavesInFlight());
  }
  bool hasNarrowSide() const {
    return !registerCopies &&
           llvm::any_of(staged, [&](const OperandTile &operand) {
             return tiling.getRegisterCopies(operand) > 0;
           });
  }
  void boundMainLoop(Cost &cost) const;
  double getHandOver() const;
  double getStores() const;
  double getCombine() const;

  const CostModel &model;
  const CostConstants &c;
  double clockMHz, bandwidth;
  const Problem &problem;
  const Plan &plan;
  Tiling tiling;
  TileShape tile;
  bool isTma;
  SmallVector<OperandTile, 4> staged;
  /// What a thread copies of one operand and K tile through registers, at most.
  int64_t registerCopies = 0;
  /// The 16-byte chunks of one K tile that land misaligned, heads included.
  double realignedChunks = 0;
  double tilesM, tilesN, tiles, blocks;
  /// The work items of the busiest block.
  double items = 1;
  /// The K tiles of the busiest block.
  double steps;
  /// Blocks that fit in a multiprocessor at once, and that the busiest one
  /// runs.
  double resident, load, crowdedLoad;
  double waves;
};
} // namespace

Estimator::Estimator(const CostModel &model, const Problem &problem,
                     const Plan &plan)
    : model(model), c(*model.constants), clockMHz(model.getClockMHz()),
      bandwidth(model.getMemoryBytesPerMicrosecond()), problem(problem),
      plan(plan), tiling(problem, plan), tile(plan.getTile()),
      isTma(plan.pipeline.isTma()), staged(tiling.getStagedTiles()),
      tilesM(getLikelyRowTiles(problem, tile.m)),
      tilesN(std::max(1.0, ceilDiv(problem.n, tile.n))),
      tiles(std::max<int64_t>(1, problem.batch) *
            roundUp(tilesM, plan.schedule.multicastM) *
            roundUp(tilesN, plan.schedule.multicastN)) {
  for (const OperandTile &operand : staged)
    if (operand.isFactor)
      registerCopies =
          std::max(registerCopies, tiling.getRegisterCopies(operand));
  for (const OperandTile &operand : staged)
    if (tiling.isRealigned(operand))
      realignedChunks +=
          1.0 * operand.getBytes() / kMaxAccessBytes + operand.getLines();
  double allSteps = tiles * std::max(1.0, ceilDiv(problem.k, tile.k));
  blocks = plan.isStreamK() ? allSteps : tiles * plan.getBlocksPerTile();
  steps = ceilDiv(allSteps, blocks);
  if (plan.schedule.blocks) {
    double turns = ceilDiv(blocks, *plan.schedule.blocks);
    blocks = std::min<double>(blocks, *plan.schedule.blocks);
    steps *= turns;
    items = plan.isStreamK() ? ceilDiv(tiles, blocks) + 1 : turns;
  }

  double threads = tiling.getThreads();
  double registers = tiling.getSumRegisters() + (isTma ? 32 : 56) +
                     (problem.decodeA || problem.decodeB ? 40 : 0);
  double shared = tiling.getSharedMemory().totalBytes;
  resident = std::max(
      1.0,
      std::floor(std::min({(model.sharedBytes + 1024.0) / (shared + 1024),
                           2048 / threads, 65536 / (registers * threads)})));
  int64_t clusterBlocks = plan.getClusterBlocks();
  double clusters = blocks / clusterBlocks;
  // Large clusters that share multiprocessors seldom pack without gaps.
  constexpr double kPacking = 0.94;
  double packing = clusterBlocks > 2 && resident > 1 ? kPacking : 1;
  waves = ceilDiv(clusters,
                  packing * model.getClusterCapacity(clusterBlocks, resident));
  load = ceilDiv(blocks, model.multiprocessors);
  if (model.getClusterCapacity(clusterBlocks, load) < clusters)
    ++load;
  // Blocks that start early take whatever room there is, and so crowd together.
  crowdedLoad = load;
  if (plan.overlap == Overlap::Early && !plan.hasSecondKernel())
    crowdedLoad += c.crowdingPenalty * std::clamp(resident - load, 0.0, 2.0);
}

/// The elements of the product that one load of a decoded operand serves.
double Estimator::getElementsPerLoad(const OperandTile &operand) const {
  const Storage &stored = *operand.storage;
  double perLoad = 128.0 / stored.elementBits;
  double run = std::max<int64_t>(2, tiling.getDepthOrder().getSize() / 4);
  double alongK =
      std::min(run, stored.depthSharing * (operand.isAlongK() ? perLoad : 1));
  // A group that outlasts a fragment is loaded once.
  alongK *= std::max(1.0, stored.depthSharing / (4 * run));
  bool hasRowRuns = !operand.index && plan.mma.family->takesAnyOrder() &&
                    !tiling.getRowOperand().isAlongK();
  if (!hasRowRuns)
    return alongK;
  return alongK *
         std::min(operand.warpExtent / 8.0,
                  stored.rowSharing * (operand.isAlongK() ? 1 : perLoad));
}

/// The instruction slots that a block's regions take for one K tile.
double Estimator::getRegionClocks() const {
  constexpr double kLanesPerClock = 128;
  // For each product, since warps that share an element each decode it.
  double instructions = 0;
  auto add = [&](const OperandTile &operand, double each) {
    instructions += each / (operand.index ? plan.mma.warp.m : plan.mma.warp.n);
  };
  if (problem.fold)
    instructions = problem.sums * (1 + problem.fold->cost.instructions) *
                   c.foldInstruction / problem.fold->period;
  for (const OperandTile &factor : tiling.getOperands())
    if (factor.isDecoded)
      add(factor,
          (factor.operand ? problem.sums * problem.decodeB->instructions
                          : problem.decodeA->instructions) *
              (plan.mma.family->takesAnyOrder() ? c.decodeInstruction
                                                : c.orderedDecodeInstruction));
  for (const OperandTile &operand : staged)
    if (operand.isDecoded && (operand.isFactor || !problem.fold))
      add(operand, c.decodedLoad / getElementsPerLoad(operand));
  return instructions * tile.m * tile.n * tile.k / kLanesPerClock;
}

/// The instructions with which warps copy one K tile.
double Estimator::getCopies() const {
  double copies = 0;
  for (const OperandTile &operand : staged)
    if (!operand.isMapped && !tiling.isRealigned(operand))
      copies += 1.0 * operand.getRows() * operand.getColumns() /
                (operand.isFactor ? operand.alignment : operand.getCopyWidth());
  return copies / kLanes;
}

/// How long one block occupies its multiprocessor with one K tile.
double Estimator::getStepClocks() const {
  double eachCopy = registerCopies ? c.registerCopy : c.copyInstruction;
  double copyClocks = isTma ? 0 : getCopies() * eachCopy;
  copyClocks += realignedChunks / kLanes * c.realignedCopy;
  const MmaFamily &family = *plan.mma.family;
  double clocks =
      problem.sums *
      family.getStepClocks(tiling, copyClocks / problem.sums, c.getOwn(family));
  return problem.hasRegions() ? norm({clocks, getRegionClocks()}, c.regionNorm)
                              : clocks;
}

/// How long a producer warp that also copies takes for one K tile.
double Estimator::getProducerClocks() const {
  double clocks = isTma ? getCopies() * c.producerCopy : 0;
  if (clocks == 0)
    return 0;
  for (const OperandTile &operand : staged)
    if (operand.isMapped)
      clocks +=
          c.producerBox *
          (tiling.stacksBoxes(operand) ? 1 : operand.getBoxes().getCount());
  return clocks;
}

/// How long a block's row reductions hold up its first steps.
double Estimator::getRowReductions() const {
  if (!problem.decodeA || !problem.decodeA->reductions)
    return 0;
  constexpr double kLanesPerClock = 128, kRoundTripClocks = 600;
  double runs = items * (plan.isSerial() ? plan.schedule.partitions : 1);
  double instructions = std::min(tile.m, problem.m) * problem.k *
                        problem.decodeA->reducingInstructions;
  return runs / clockMHz *
         (waves * problem.decodeA->reductions * kRoundTripClocks +
          load * instructions / kLanesPerClock);
}

/// For each element of K, with the inputs that go with that factor.
double Estimator::getBytes(Dim dim) const {
  double bits = dim == Dim::M ? problem.a.getBitsPerElement()
                              : problem.sums * problem.b.getBitsPerElement();
  for (const SideInput &side : problem.sides)
    if (side.dim == dim)
      bits += side.storage.getBitsPerElement();
  return problem.getSize(dim) * bits / 8;
}

double Estimator::getMemoryTime() const {
  int64_t lineBytes = std::numeric_limits<int64_t>::max();
  for (const OperandTile &factor : tiling.getOperands())
    lineBytes = std::min(lineBytes, factor.getLineLength() *
                                        factor.storage->elementBits / 8);
  double bytesA = getBytes(Dim::M), bytesB = getBytes(Dim::N);
  // Under stream-K, tiles that share a factor reach each line at different
  // times. The larger it is, the fewer of its lines have stayed in the cache.
  auto getReads = [&](double bytes, double sharers) {
    double size = bytes * problem.k / (c.keptMegabytes * 1e6);
    return plan.isStreamK() ? 1 + (sharers - 1) * (1 - std::exp(-size * size))
                            : 1;
  };
  // A group's row tiles are always too far apart.
  double readsOfB = problem.groups > 1 ? tilesM : getReads(bytesB, tilesM);
  // Clusters that share B are not neighbours, and drift apart.
  if (plan.getClusterBlocks() > 1 && !problem.grouping)
    readsOfB += c.rereadShare * (tilesM > plan.schedule.multicastM);
  // Memory gives whole sectors, however little of a packed line a tile has.
  if (problem.decodeB)
    readsOfB *= std::max(1.0, 32.0 / lineBytes);
  double bytes =
      problem.k * (bytesA * getReads(bytesA, tilesN) + bytesB * readsOfB) +
      c.outputShare * problem.m * problem.n * problem.d.elementBits / 8;
  // Idle multiprocessors leave some of the paths to memory unused.
  double units = plan.isStreamK() ? blocks : tiles * plan.getBlocksPerTile();
  double rounds = ceilDiv(units, model.multiprocessors);
  double idle = (1 - units / (rounds * model.multiprocessors)) / rounds;
  double time =
      problem.batch * bytes / bandwidth *
      (1 + c.shortLinePenalty * (lineBytes < 128) +
       c.narrowLinePenalty * (lineBytes < 256) +
       c.packedLinePenalty * (problem.decodeB ? 32.0 / lineBytes : 0)) *
      (1 + c.idlePenalty * idle);
  // What leaves the cache in B's place is what would be used again.
  if (!plan.pipeline.evictsB)
    time += c.displacement * std::min(1.0, bytesB * problem.k / 16e6);
  if (!plan.pipeline.constantB)
    return time;
  // The previous kernel leaves about half of a multiprocessor, and a block
  // that needs more starts late.
  double room = model.sharedBytes / 2.0 / tiling.getSharedMemory().totalBytes;
  double started = std::min(1.0, room) * std::min(1.0, room / load);
  return time * (1 - kEarlyShare * started *
                         std::min(1.0, plan.pipeline.stages / steps));
}

/// Blocks of a cluster read different slices instead, or multicast.
bool Estimator::isSharedByNeighbours(Dim factor) const {
  if (plan.getClusterBlocks() > 1 || problem.grouping || tilesM * tilesN == 1)
    return false;
  bool stepsAlongM = (plan.schedule.order == BlockOrder::MFirst) !=
                     (plan.schedule.swizzle > 1);
  return (tilesN == 1 || (stepsAlongM && tilesM > 1)) == (factor == Dim::N);
}

/// The share of the requests for a factor that reach the cache. Those of nearby
/// multiprocessors for the same line merge on their way, unless they multicast.
double Estimator::getUnmergedShare(const OperandTile &factor) const {
  if (factor.sharers > 1 || plan.isStreamK())
    return 1;
  double others = factor.dim == Dim::M ? tilesN : tilesM;
  double running = std::min(blocks, resident * model.multiprocessors);
  double streams =
      std::clamp(tiles * plan.getBlocksPerTile() / others, 1.0, running);
  double nearby =
      std::max(1.0, c.mergingGroup * running / model.multiprocessors);
  double distinct = streams * (1 - std::pow(1 - 1 / streams, nearby));
  if (isSharedByNeighbours(factor.dim))
    distinct *= c.neighbourShare;
  return std::min(1.0,
                  distinct / nearby + c.leastUnmerged +
                      c.straddlingUnmerged * factor.storage->straddlesLines +
                      c.sectorUnmerged * factor.storage->straddlesSectors +
                      c.clusterUnmerged * (plan.combine.clusterSize > 1));
}

Estimator::Intake Estimator::getIntake(const OperandTile &factor) const {
  const Storage &storage = *factor.storage;
  double count = factor.dim == Dim::M ? tilesM : tilesN;
  double whole = factor.getBytes() * (factor.operand ? problem.sums : 1);
  double bytes = tiling.shiftsLastTile(factor.dim)
                     ? whole
                     : tile.k * getBytes(factor.dim) / count;
  double asked = bytes / factor.sharers, received = bytes - asked;
  if (storage.straddlesLines)
    asked *= 1 + (isTma ? c.tmaStraddlePenalty : c.copyStraddlePenalty) +
             c.sectorPenalty * storage.straddlesSectors;
  double unmerged = getUnmergedShare(factor);
  if (!isTma)
    return {asked / c.copyRate, asked * unmerged};

  double clocks =
      asked * (unmerged / c.tmaRate + (1 - unmerged) / c.sharedTmaRate) +
      received / c.multicastRate;
  // Neighbouring multiprocessors share their way to the cache.
  clocks *= (1 + c.crowdedTma * std::min(1.0, blocks / model.multiprocessors)) /
            (1 + c.crowdedTma);
  // TMA is slower to make up a line of zeros than to load one. Most blocks may
  // wait for the last tile, which has them all.
  if (factor.isMapped)
    clocks += std::max(0.0, whole - bytes) / 128 * c.tmaZeroLine *
              (1 + c.edgeShare * (count - 1) / (load * items));
  return {clocks, asked * unmerged};
}

double Estimator::getLatency(double math) const {
  double inFlight = tiling.fitsInStages() && !plan.repeatsMainLoop()
                        ? steps
                        : plan.pipeline.stages - 1;
  // Copies through registers make a round trip for each batch.
  if (registerCopies)
    inFlight = 1 / ceilDiv(registerCopies, kMaxHeldCopies);
  // A side input that is too narrow for `cp.async` holds up each step.
  if (hasNarrowSide())
    inFlight = std::min(inFlight, c.narrowSideSteps);
  double restarts =
      plan.isSerial() && !isTma ? plan.schedule.partitions - 1 : 0;
  double time = waves * (registerCopies ? c.batchLatency : c.memoryLatency) *
                (std::max(0.0, steps / inFlight - 1) + restarts);
  if (holdsStages() && !tiling.fitsInStages())
    time += c.heldStage * math / plan.pipeline.stages;
  // Small groups draw unevenly, and a second wave would wait for the first.
  if (problem.grouping && !plan.isStreamK() && resident <= load)
    time += c.noRoom * steps;
  return std::max(time, waves * steps * getProducerClocks() / clockMHz);
}

double Estimator::getMathTime() const {
  double clocks = crowdedLoad * getStepClocks();
  double warpsPerScheduler =
      std::min(load, resident) * tiling.getSumThreads() / 128;
  if (problem.decodeA || problem.decodeB)
    clocks *= 1 + c.fewDecodersPenalty / warpsPerScheduler;
  if (problem.decodeB && !plan.swap)
    clocks *= 1 + c.columnDecodePenalty;
  bool isAsync = plan.mma.family->leavesInFlight();
  // Warps that load for themselves start each step with nothing to do.
  if (isTma && !isAsync)
    clocks += waves * (problem.hasRegions() || problem.grouping ? c.consumerStep
                                                                : c.plainStep);
  // Nor has a warpgroup anything to do while it waits for a period's sums.
  if (isAsync && plan.mma.folds())
    clocks += waves * c.foldWait * plan.mma.warp.k / *plan.mma.period;
  if (!isTma)
    clocks = clocks * (1 + c.fewWarpsPenalty / warpsPerScheduler) +
             waves * (plan.mma.family->readsSharedMemory(1) ? c.fencedStep
                                                            : c.stagedStep);
  // No warp of a block multiplies while its lines move into place.
  if (realignedChunks > 0)
    clocks += waves * c.realignedStep;
  // A block of a grouped stream-K has many short items.
  return clocks * steps / clockMHz + (problem.grouping && plan.isStreamK()
                                          ? c.groupedItem * tiles / blocks
                                          : 0);
}

void Estimator::boundMainLoop(Cost &cost) const {
  double intake = 0, traffic = 0;
  for (const OperandTile &factor : tiling.getOperands()) {
    auto [clocks, bytes] = getIntake(factor);
    intake += crowdedLoad * steps * clocks / clockMHz;
    traffic += tiles * bytes * problem.k / tile.k / bandwidth / c.cacheSpeed;
  }
  cost.memory = getMemoryTime();
  cost.cache = std::max(intake, traffic);
  cost.math = getMathTime();
  cost.latency = getLatency(cost.math);

  double loads =
      norm({cost.memory, intake, cost.latency, c.firstTrip}, c.memoryNorm);
  cost.mainLoop = norm({loads, traffic, cost.math},
                       holdsStages() ? c.regionOverlapNorm : c.overlapNorm);
  // The next kernel's blocks wait beside this one's, unless they too have a
  // constant B to load.
  if (plan.overlap == Overlap::Early && !plan.pipeline.constantB &&
      resident > 1)
    cost.mainLoop *= 1 + (problem.hasRegions() ? c.regionEarlyPenalty
                          : isTma              ? c.tmaEarlyPenalty
                                               : c.earlyPenalty);
  // The first step also fetches its instructions.
  double stepClocks = getStepClocks();
  cost.mainLoop += (c.drainSteps * stepClocks +
                    (problem.hasRegions() ? c.coldRegions * getRegionClocks() *
                                                128 / tiling.getSumThreads()
                                          : 0)) /
                   clockMHz;
}

/// A store takes as long for a part of a sector as for all of it.
double Estimator::getStores() const {
  double bits = plan.hasSecondKernel() ? 8 * problem.getSumBytes()
                                       : problem.d.elementBits;
  double width = tiling.getStoreWidth();
  double together = std::min<double>(
      {kSectorBits / bits, width * tiling.getLanesAlongOutput(),
       std::max<double>(width, tiling.getWarpRun())});
  double sectors = 1.0 * tile.m * tile.n / tiling.getOwners() / together;
  double own = load * items * sectors *
               (plan.swap                       ? c.swappedSectorStore
                : together * bits < kSectorBits ? c.partialStore
                                                : c.sectorStore) /
               clockMHz;
  double stored = std::max<int64_t>(problem.batch, 1) * problem.m * problem.n *
                  (plan.hasSecondKernel() ? plan.getParts() : 1.0);
  // Only the last blocks' stores have no loads to hide behind.
  double all = stored / together * kSectorBits / 8 /
               (c.writeSpeed * bandwidth) / (waves * items);
  double shuffles =
      tiling.needsExchange()
          ? 0
          : std::max(0.0, std::log2(width / tiling.getLongestRun()));
  return norm({own, all}, c.memoryNorm) +
         load * items * shuffles * tile.m * tile.n * c.shuffle / clockMHz;
}

double Estimator::getCombine() const {
  double elements = 1.0 * problem.sums * plan.getPaddedElements();
  double owners = tiling.getOwners(), alongK = plan.getWarpsAlongK();
  double ownedBytes = elements * problem.getSumBytes() / owners;
  double clocks = 0, time = getStores();
  if (!plan.isStreamK())
    time += c.nextItem * (items - 1);
  // The epilogue's code is fetched as it runs.
  time += c.perSum * tiling.getSumsPerThread();

  if (plan.combine.clusterSize > 1) {
    double senders = plan.combine.clusterSize * alongK;
    clocks += load * ownedBytes * senders / c.clusterRate;
    // One instruction sends 128 sums, and takes longer if they go to many
    // blocks.
    time +=
        c.perSentSum * tiling.getSumsPerThread() + c.perSender * senders +
        c.perScatteredSend * alongK * std::max(1.0, 128 * owners / elements);
    if (tiling.getSharedMemory().exchangeReusesStages())
      time += c.clusterRelease;
  } else if (tiling.needsExchange()) {
    clocks += load * ownedBytes * alongK / c.exchangeRate;
  }

  switch (plan.combine.kind) {
  case Combine::Parallel:
    if (plan.hasSecondKernel())
      time += model.estimateReduction(problem, plan.getParts());
    break;
  case Combine::LastArriver:
    if (plan.hasLastArriver()) {
      double parts =
          plan.isStreamK() ? ceilDiv(blocks, tiles) + 1 : plan.getParts();
      time +=
          problem.hasRegions() || problem.grouping ? c.slowTicket : c.ticket;
      clocks += parts * ownedBytes / c.lastArriverRate;
    }
    break;
  case Combine::Serial:
    if (plan.isSerial())
      clocks += load * items * plan.schedule.partitions * getStepClocks();
    break;
  case Combine::Cluster:
    break;
  }
  return time + clocks / clockMHz;
}

/// What it takes until the next kernel runs. Letting it start early gains
/// nothing unless its blocks find room.
double Estimator::getHandOver() const {
  bool hasRoom = plan.hasSecondKernel() || resident > load;
  if (plan.overlap == Overlap::None)
    return c.noOverlap;
  if (plan.overlap == Overlap::Early)
    return hasRoom || plan.pipeline.constantB ? 0 : c.earlyWithoutRoom;
  return (plan.hasSecondKernel() ? c.lateReduction : c.lateRelease * hasRoom) +
         c.lateCluster * (plan.combine.clusterSize > 8);
}

Cost Estimator::estimate() const {
  Cost cost;
  cost.blocks = static_cast<int64_t>(blocks);
  cost.waves = static_cast<int64_t>(waves);
  // Later blocks start while earlier ones run.
  double waitedFor = std::min(blocks, 4.0 * model.multiprocessors);
  cost.launch =
      c.launch + c.launchPerBlock * waitedFor + c.extraWave * (waves - 1) +
      c.largeCluster * (plan.combine.clusterSize > 8) +
      c.perWarp * tiling.getThreads() / kLanes +
      c.clusterStart * (plan.combine.clusterSize > 1) + c.tmaStart * isTma +
      c.fencedStart * (!isTma && plan.mma.family->readsSharedMemory(1)) +
      c.multicastStart * waves * (plan.schedule.getClusterTiles() > 1);
  cost.launch += getHandOver();
  if (problem.grouping) {
    // The grid is for the worst routing, and each block finds out for itself.
    double grid = plan.isStreamK()
                      ? blocks
                      : blocks / tilesM * problem.getMostRowTiles(tile.m);
    cost.launch += c.routing * ceilDiv(grid, resident * model.multiprocessors);
  }
  if (hasNarrowSide())
    cost.launch +=
        c.narrowSideStart * std::min<double>(steps, plan.pipeline.stages);
  cost.launch += getRowReductions();
  boundMainLoop(cost);
  cost.combine = getCombine();
  return cost;
}

Cost CostModel::estimate(const Problem &problem, const Plan &plan) const {
  return Estimator(*this, problem, plan).estimate();
}
