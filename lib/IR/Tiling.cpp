//===- Tiling.cpp - What follows from a plan ------------------------------===//

#include "splitk/IR/Tiling.h"

#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Limits.h"
#include "splitk/Mma/Family.h"

#include "llvm/ADT/bit.h"

#include <numeric>

using namespace mlir;
using namespace mlir::splitk;

static constexpr int64_t kBarrierBytes = RingLayout::kBarrierBytes;
/// A larger exchange buffer lies over the stages, at the price of one more
/// barrier.
static constexpr int64_t kLargestOwnBuffer = 16384;

static int64_t alignTo(int64_t value, int64_t alignment) {
  return llvm::divideCeilSigned(value, alignment) * alignment;
}

int64_t OperandTile::getRows() const {
  if (!isUnevenExtent(blockExtent) || isAlongK())
    return std::max<int64_t>(1, blockExtent / storage->rowSharing);
  // A line is whole boxes.
  return std::min(getPaddedExtent(blockExtent),
                  alignTo(blockExtent, 1024 / storage->elementBits));
}

LinearMap OperandTile::getSharingMap() const {
  auto divide = [](int64_t sharing, uint32_t unit) {
    sharing = std::min<int64_t>(sharing, kRow);
    return LinearMap::strided(sharing, 0) +
           LinearMap::strided(kRow / sharing, unit);
  };
  return byPosition(divide(storage->rowSharing, kRow),
                    divide(storage->depthSharing, kColumn));
}

OperandTile Tiling::getOperand(unsigned index) const {
  bool isA = (index == 1) == plan.swap;
  const Storage &storage = isA ? problem.a : problem.b;
  bool isGathered = isA && problem.grouping;
  bool isMapped = plan.pipeline.isTma() && storage.isStaged && !isGathered;
  return {.operand = !isA,
          .dim = isA ? Dim::M : Dim::N,
          .index = index,
          .storage = &storage,
          .blockExtent = index ? plan.block.n : plan.block.m,
          .warpExtent = index ? plan.mma.warp.n : plan.mma.warp.m,
          .alignment =
              isA ? plan.pipeline.alignmentA : plan.pipeline.alignmentB,
          .depth = plan.block.k,
          .isDecoded = (isA ? problem.decodeA : problem.decodeB).has_value(),
          .isGathered = isGathered && storage.rowSharing != Storage::kAll,
          .isMapped = isMapped,
          .isBoxed = isMapped || plan.mma.family->readsSharedMemory(index),
          .sharers = !isMapped ? 1
                     : isA     ? plan.schedule.multicastN
                               : plan.schedule.multicastM,
          .sharerStride =
              plan.combine.clusterSize * (isA ? plan.schedule.multicastM : 1)};
}

SmallVector<OperandTile, 4> Tiling::getStagedTiles() const {
  SmallVector<OperandTile, 4> tiles;
  std::array<OperandTile, 2> factors = getOperands();
  if (factors[1].isMapped && !factors[0].isMapped)
    std::swap(factors[0], factors[1]);
  for (OperandTile &factor : factors) {
    if (!factor.storage->isStaged)
      continue;
    tiles.push_back(factor);
    if (factor.operand && problem.sums > 1) {
      factor.operand = problem.secondB;
      tiles.push_back(factor);
    }
  }
  for (const SideInput &side : problem.sides) {
    OperandTile tile = getOperand((side.dim == Dim::M) == plan.swap);
    tile.operand = side.operand;
    tile.storage = &side.storage;
    tile.alignment = side.storage.provenAlignment;
    tile.isDecoded = true;
    tile.isGathered = problem.grouping && side.dim == Dim::M &&
                      side.storage.rowSharing != Storage::kAll;
    tile.isMapped = tile.isBoxed = tile.isFactor = false;
    tile.sharers = 1;
    tiles.push_back(tile);
  }
  return tiles;
}

Arithmetic Tiling::getMmaArithmetic() const {
  return plan.mma.folds() ? problem.getArithmeticBetweenFolds()
                          : problem.arithmetic;
}

//===----------------------------------------------------------------------===//
// Threads and registers
//===----------------------------------------------------------------------===//

int64_t Tiling::getSumThreads() const {
  int64_t units = plan.block.m / plan.mma.warp.m *
                  (plan.block.n / plan.mma.warp.n) * plan.getWarpsAlongK();
  return units * kLanes * plan.mma.family->getWarps();
}

int64_t Tiling::getThreads() const {
  return getSumThreads() + (plan.pipeline.isTma() ? kLanes : 0);
}

int64_t Tiling::getSumRegisters() const {
  int64_t bits = (1 + plan.isSerial()) * 8 * problem.getSumBytes();
  if (plan.mma.folds())
    bits += getMmaArithmetic().sum.getIntOrFloatBitWidth();
  return llvm::divideCeilSigned(getSumsPerThread() * bits, 32);
}

int64_t Tiling::getRegisterLimit() const {
  // Warps are dealt to four register files, and get registers in eights.
  int64_t threads = alignTo(getThreads(), 4 * kLanes);
  return std::min<int64_t>(255, 65536 / threads / 8 * 8);
}

//===----------------------------------------------------------------------===//
// Stages and shared memory
//===----------------------------------------------------------------------===//

bool Tiling::isCopiedAsync(const OperandTile &operand) const {
  return !operand.isMapped && plan.chip->hasAsyncCopy() &&
         operand.getCopyWidth() * operand.storage->elementBits >= 32;
}

bool Tiling::canRealign(const OperandTile &operand) const {
  const Storage &storage = *operand.storage;
  return operand.alignment * storage.elementBits < 32 && operand.isFactor &&
         storage.isStaged && storage.elementBits >= 8 && storage.contiguous &&
         storage.hasPlainStrides && !plan.pipeline.isTma() &&
         plan.chip->hasAsyncCopy() &&
         (storage.contiguous == Dim::K ||
          (storage.contiguous == operand.dim && !operand.isGathered)) &&
         operand.getLineLength() >= operand.getChunkWidth();
}

bool Tiling::hasHeads() const {
  return (canRealign(getRowOperand()) || canRealign(getColumnOperand())) &&
         getSharedMemory(/*withHeads=*/true).totalBytes <=
             plan.chip->sharedBytes;
}

int64_t Tiling::getCopies(const OperandTile &operand) const {
  if (operand.isMapped)
    return 0;
  int64_t threads = plan.pipeline.isTma() ? kLanes : getThreads();
  return llvm::divideCeilSigned(operand.getRows() * operand.getColumns(),
                                operand.getCopyWidth() * threads);
}

int64_t Tiling::getRegisterCopies(const OperandTile &operand) const {
  return isCopiedAsync(operand) || isRealigned(operand) ? 0
                                                        : getCopies(operand);
}

bool Tiling::stacksBoxes(const OperandTile &operand) const {
  int64_t size = problem.getSize(operand.isAlongK() ? Dim::K : operand.dim);
  int64_t sharing = operand.isAlongK() ? operand.storage->depthSharing
                                       : operand.storage->rowSharing;
  Boxes boxes = operand.getBoxes();
  return boxes.getCount() > 1 && operand.sharers == 1 &&
         (operand.isAlongK() || operand.blockExtent % boxes.getWidth() == 0) &&
         problem.batch == 1 && problem.groups == 1 && size > 0 &&
         size % (boxes.getWidth() * sharing) == 0;
}

bool Tiling::shiftsLastTile(Dim dim) const {
  int64_t size = problem.getSize(dim);
  int64_t extent = dim == Dim::M ? plan.getTile().m : plan.getTile().n;
  return plan.pipeline.isTma() && !problem.hasRegions() && !problem.grouping &&
         !problem.arithmetic.has(GemmFlags::ShuffledB) &&
         (dim == Dim::M ? problem.isEvenAlongM : problem.isEvenAlongN) &&
         (ShapedType::isDynamic(size) || (size > extent && size % extent != 0));
}

int64_t Tiling::getMinSteps() const {
  if (ShapedType::isDynamic(problem.k) || problem.grouping ||
      plan.schedule.slicing != Slicing::Balanced)
    return 0;
  return llvm::divideCeilSigned(problem.k, plan.block.k) /
         plan.schedule.partitions;
}

std::optional<int64_t> Tiling::getMaxSteps() const {
  if (ShapedType::isDynamic(problem.k))
    return std::nullopt;
  int64_t steps = llvm::divideCeilSigned(problem.k, plan.block.k);
  if (plan.schedule.slicing == Slicing::Cutlass)
    return steps - (plan.schedule.partitions - 1) *
                       (problem.k / plan.block.k / plan.schedule.partitions);
  return llvm::divideCeilSigned(steps, plan.schedule.partitions);
}

bool Tiling::fitsInStages() const {
  std::optional<int64_t> steps = getMaxSteps();
  return steps && *steps <= plan.pipeline.stages;
}

RingLayout Tiling::getRingLayout(bool withHeads) const {
  auto describe = [](const OperandTile &tile) -> RingLayout::Tile {
    return {tile.getBytes(), tile.isBoxed};
  };
  SmallVector<OperandTile, 4> staged = getStagedTiles();
  auto tiles = llvm::map_to_vector<4>(staged, describe);
  for (const OperandTile &tile : staged)
    if (withHeads && canRealign(tile))
      tiles.push_back({tile.getLines() * kMaxAccessBytes, /*isBoxed=*/false});
  return {tiles, plan.pipeline.stages, /*hasBarriers=*/plan.pipeline.isTma()};
}

/// The bits of a position, from the one that moves least in global memory. An
/// interleaved operand moves to the next row before it has finished K.
static LinearMap getMemoryOrder(const OperandTile &operand,
                                const Access &access) {
  LinearMap rows = LinearMap::strided(operand.getRows(), kRow);
  LinearMap depth = LinearMap::strided(operand.getColumns(), kColumn);
  if (!operand.isAlongK())
    return rows + depth;
  // Fragments are read in chunks of 16 bytes, which must stay whole.
  auto runs = access.getRuns(Dim::K);
  int64_t inner =
      runs.size() > 1
          ? std::max<int64_t>(runs[0].extent, 128 / access.getElementBits())
          : depth.getSize();
  unsigned innerBits = llvm::Log2_64(std::min(inner, depth.getSize()));
  return depth.slice(0, innerBits) + rows + depth.dropFront(innerBits);
}

/// The lanes whose vectors shared memory serves at once.
static LinearMap getLanesInPhase(const OperandTile &operand,
                                 const TileLayout &positions) {
  TileLayout stored = positions.then(operand.getSharingMap());
  int64_t bits = operand.storage->elementBits;
  bits *= stored.registers.getRunLength(operand.isAlongK() ? kColumn : kRow,
                                        128 / bits);
  return stored.lanes
      .slice(0, llvm::Log2_64(1024 / std::max<int64_t>(bits, 32)))
      .compact();
}

/// Where the choice is free, shared memory keeps the order of global memory,
/// because `cp.async` is several times slower when it spreads a cache line over
/// many lines of a stage.
SharedType Tiling::getSharedType(const OperandTile &operand,
                                 const Access &access,
                                 const TileLayout &sums) const {
  Type element = access.getElementType();
  if (operand.isBoxed)
    return SharedType::get(element, operand.getBoxes());

  unsigned bits = access.getElementBits();
  auto getType = [&](const LinearMap &together) {
    return SharedType::get(
        element.getContext(), operand.getRows(), operand.getColumns(), element,
        getSwizzledOffsets(getMemoryOrder(operand, access), bits, together),
        /*boxed=*/false, /*transposed=*/false);
  };
  if (plan.mma.family->readsSharedMemory(operand.index))
    return getType({});
  int64_t depth = std::max(plan.mma.instruction.k, getDepthOrder().getSize());
  TileLayout positions = getFactorPositions(operand, sums, depth);
  if (operand.dim == Dim::N && problem.arithmetic.has(GemmFlags::ShuffledB) &&
      !operand.isDecoded)
    positions = positions.then(permuteLowBits(getColumnShuffle(bits), kRow));
  if (operand.isDecoded ||
      (depth > plan.mma.instruction.k && operand.isAlongK()))
    return getType(getLanesInPhase(operand, positions));

  // A warp reads at once the lines that its lanes tell apart. `ldmatrix` also
  // reads eight neighbouring lines when it transposes.
  LinearMap lines = operand.isAlongK()
                        ? LinearMap::strided(operand.blockExtent, kRow)
                        : LinearMap::strided(operand.depth, kColumn);
  LinearMap lanes = positions.lanes.without(~lines.getOutputBits());
  return getType(lanes.getNumBits() >= 3
                     ? lanes
                     : lines.slice(0, std::min(3U, lines.getNumBits())));
}

static SharedType getHeadsType(const OperandTile &operand, Type element) {
  int64_t lines = operand.getLines(), width = operand.getChunkWidth();
  return SharedType::get(element.getContext(), lines, width, element,
                         byPosition(LinearMap::strided(lines, width),
                                    LinearMap::strided(width, 1)),
                         /*boxed=*/false, /*transposed=*/false);
}

RingType Tiling::getRingType(ArrayRef<Access> accesses, const TileLayout &sums,
                             bool withHeads) const {
  auto tiles =
      llvm::map_to_vector(getStagedTiles(), [&](const OperandTile &tile) {
        return getSharedType(tile, accesses[tile.operand].getUnshared(),
                             plan.swap ? sums.transpose() : sums);
      });
  for (const OperandTile &tile : getStagedTiles())
    if (withHeads && canRealign(tile))
      tiles.push_back(
          getHeadsType(tile, accesses[tile.operand].getElementType()));
  return RingType::get(problem.arithmetic.sum.getContext(), plan.pipeline.fill,
                       plan.pipeline.stages, tiles);
}

int64_t Tiling::getReductionBytes() const {
  return problem.decodeA ? problem.decodeA->reductions * plan.getTile().m *
                               getSumThreads() / kLanes * 8
                         : 0;
}

SharedMemoryMap Tiling::getSharedMemory(bool withHeads) const {
  RingLayout ring = getRingLayout(withHeads);
  SharedMemoryMap map;
  map.ringBytes = ring.totalBytes;
  map.exchangeOffset = alignTo(map.ringBytes, 128);
  if (needsExchange()) {
    map.exchangeBytes = problem.sums * plan.getPaddedElements() *
                        plan.getWarpsAlongK() *
                        std::max(4U, problem.getSumBytes()) *
                        plan.combine.clusterSize / getOwners();
    // The buffer must not reach the barriers that follow the stages.
    bool canReuse =
        !plan.repeatsMainLoop() &&
        (!plan.pipeline.isTma() || map.exchangeBytes <= ring.barrierOffset);
    if (canReuse &&
        (map.exchangeBytes > kLargestOwnBuffer ||
         map.exchangeOffset + map.exchangeBytes + 2 * kBarrierBytes >
             plan.chip->sharedBytes))
      map.exchangeOffset = 0;
  }
  map.totalBytes = alignTo(
      std::max(map.ringBytes, map.exchangeOffset + map.exchangeBytes), 16);
  map.barrierOffset = map.totalBytes;
  map.totalBytes += plan.combine.clusterSize > 1 ? kBarrierBytes : 0;
  map.combineOffset = map.totalBytes;
  map.totalBytes += plan.getCombineBytes();
  map.reductionOffset = map.totalBytes;
  map.totalBytes += getReductionBytes();
  map.routingOffset = map.totalBytes;
  if (problem.grouping)
    map.totalBytes +=
        RoutingLayout(problem.groups, plan.getTile().m, getThreads())
            .totalBytes;
  return map;
}

//===----------------------------------------------------------------------===//
// Layouts
//===----------------------------------------------------------------------===//

LinearMap Tiling::getDepthOrder() const {
  // With this many, four lanes read a line of 16-bit elements without
  // conflicts.
  constexpr int64_t kLongestRun = 16;
  int64_t bits = problem.arithmetic.getFactorBits();
  auto isPacked = [&](const Storage &stored) {
    return (stored.contiguous == Dim::K || stored.depthSharing > 1) &&
           stored.elementBits < bits * stored.depthSharing;
  };
  int64_t word = std::max<int64_t>(1, 32 / bits);
  int64_t run =
      std::min(kLongestRun, plan.mma.period.value_or(plan.mma.warp.k) / 4);
  if (!plan.mma.family->takesAnyOrder() || run <= word ||
      !((problem.decodeA && isPacked(problem.a)) ||
        (problem.decodeB && isPacked(problem.b))))
    return {};
  return LinearMap::strided(word, 1) + LinearMap::strided(4, run) +
         LinearMap::strided(run / word, word);
}

/// The same freedom along the rows of a decoded factor, which the layout of the
/// sums then records. An instruction's lanes tell eight rows apart.
LinearMap Tiling::getRowOrder() const {
  OperandTile rows = getRowOperand();
  if (!rows.isDecoded || !plan.mma.family->takesAnyOrder())
    return {};
  // Lanes that load together then have lines that the hardware's swizzle
  // spreads over all banks.
  if (rows.isAlongK())
    return {4, 2, 1};
  int64_t run =
      std::min(rows.warpExtent / 8, rows.storage->rowSharing * kMaxAccessBytes *
                                        8 / rows.storage->elementBits);
  return LinearMap::strided(8, run) + LinearMap::strided(run, 1);
}

TileLayout Tiling::getFactorPositions(const OperandTile &operand,
                                      const TileLayout &sums,
                                      int64_t depth) const {
  const Arithmetic &types = problem.arithmetic;
  Type type = operand.dim == Dim::M ? types.a : types.b;
  return plan.mma.family
      ->getFragmentLayout(plan.mma, sums, operand.index, depth,
                          type.getIntOrFloatBitWidth())
      .then(permuteLowBits(getDepthOrder(), kColumn));
}

int64_t Tiling::getLongestRun() const {
  bool alongRows = problem.getOutputDim() == getRowOperand().dim;
  return plan.mma.family->getLongestRun(*this, getOperand(!alongRows));
}

int64_t Tiling::getWarpRun() const {
  return problem.getOutputDim() == getRowOperand().dim
             ? plan.mma.warp.m / plan.mma.family->getWarps()
             : plan.mma.warp.n;
}

int64_t Tiling::getLanesAlongOutput() const {
  return problem.getOutputDim() == getRowOperand().dim ? 8 : 4;
}

int64_t Tiling::getStoreWidth() const {
  TileShape tile = plan.getTile();
  int64_t width = std::gcd(plan.alignmentD,
                           problem.getOutputDim() == Dim::M ? tile.m : tile.n);
  if (problem.kind == Problem::Kind::Gemm && plan.hasSecondKernel())
    return std::min(
        {width, getLongestRun(), kMaxAccessBytes / problem.getSumBytes()});
  return width;
}

bool Tiling::needsExchange() const {
  int64_t shuffled = std::min(getWarpRun(), getSumsPerThread() / problem.sums);
  return plan.getWarpsAlongK() > 1 || plan.combine.clusterSize > 1 ||
         getStoreWidth() > std::max(getLongestRun(), shuffled);
}

int64_t Tiling::getOwners() const {
  return std::min<int64_t>(llvm::bit_floor<uint64_t>(plan.combine.clusterSize),
                           plan.getPaddedElements() / getStoreWidth());
}

TileLayout Tiling::getSumLayout(int64_t columnRun) const {
  TileLayout layout = plan.mma.family->getAccumulatorLayout(*this);
  uint32_t covered = (layout.registers + layout.getThreads()).getOutputBits();
  LinearMap rows = LinearMap::strided(plan.mma.warp.m, kRow).without(covered);
  int64_t padded = getPaddedExtent(plan.mma.warp.n);
  LinearMap columns = LinearMap::strided(padded, kColumn).without(covered);
  layout.registers +=
      plan.mma.rowMajorAccumulators ? columns + rows : rows + columns;
  layout.warps +=
      LinearMap::strided(plan.block.m / plan.mma.warp.m,
                         plan.mma.warp.m * kRow) +
      LinearMap::strided(plan.block.n / plan.mma.warp.n, padded * kColumn) +
      LinearMap::strided(plan.getWarpsAlongK(), 0);

  layout = layout.then(
      permuteLowBits(plan.mma.family->dealColumns(columnRun), kColumn)
          .then(permuteLowBits(getRowOrder(), kRow)));
  return plan.swap ? layout.transpose() : layout;
}

TileLayout Tiling::getSumLayout() const {
  return getSumLayout(std::min(getStoreWidth(), getLongestRun()));
}

bool Tiling::canProduce(const TileLayout &layout) const {
  for (int64_t run = 1; run == 1 || run <= plan.mma.warp.n / 4; run *= 2)
    if (layout == getSumLayout(run))
      return true;
  return false;
}

TileLayout Tiling::getExchangedLayout() const {
  TileLayout sums = getSumLayout();
  unsigned elementBytes = std::max(4U, problem.getSumBytes());
  LinearMap run =
      LinearMap::strided(getStoreWidth(), getUnit(problem.getOutputDim()));
  LinearMap rest =
      getTransferOrder(sums, elementBytes).without(run.getOutputBits());
  unsigned blockBits = llvm::Log2_64(getOwners());
  unsigned ownBits = rest.getNumBits() - blockBits;

  // A thread reads whole vectors only if that leaves no other thread idle.
  unsigned threadBits = sums.getThreads().getNumBits();
  unsigned vectorBits = getVectorRegisters(sums, elementBytes)
                            .without(run.getOutputBits())
                            .getNumBits();
  unsigned spareBits = ownBits - std::min(ownBits, threadBits);
  TileLayout layout =
      TileLayout::deal(run + rest.slice(0, ownBits),
                       run.getNumBits() + std::min(vectorBits, spareBits),
                       sums.warps.getNumBits());
  layout.blocks = rest.dropFront(ownBits);
  return layout;
}

LinearMap splitk::getVectorRegisters(const TileLayout &layout,
                                     unsigned elementBytes) {
  return layout.registers.slice(
      0, std::min(layout.registers.getNumBits(),
                  llvm::Log2_64(kMaxAccessBytes / elementBytes)));
}

LinearMap splitk::getTransferOrder(const TileLayout &layout,
                                   unsigned elementBytes) {
  LinearMap vector = getVectorRegisters(layout, elementBytes);
  return (vector + layout.getThreads() +
          layout.registers.dropFront(vector.getNumBits()) + layout.blocks)
      .compact();
}
