//===- StagedOperand.cpp - One factor's way to the registers --------------===//

#include "StagedOperand.h"

#include "splitk/IR/WarpOps.h"

#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;
using namespace mlir::splitk;

StagedOperand::StagedOperand(KernelBuilder &b, const MainLoopContext &loop,
                             Value buffer, bool isColumnSide)
    : b(b), loop(loop), isColumnSide(isColumnSide),
      side(isColumnSide ? loop.tiling.getColumnSide()
                        : loop.tiling.getRowSide()),
      access(loop.getAccess(side)),
      shared(
          Memory::view(b, buffer, access.getElementType(),
                       isColumnSide ? loop.tiling.getColumnSideOffset() : 0)),
      offsets(getSharedOffsets()), copyLayout(getCopyLayout()),
      copies(getRuns(copyLayout.registers, side.isAlongK() ? kColumn : kRow,
                     side.getCopyWidth())) {}

TileLayout StagedOperand::getFragmentLayout(int64_t depth) const {
  return getFactorLayout(loop.sumType.getLayout(), loop.plan.instruction,
                         isColumnSide, depth, access.getElementBits());
}

/// From an element's position to the position at which memory has it.
LinearMap StagedOperand::getStoredPositions() const {
  bool isShuffled =
      side.dim == Dim::N && loop.problem.arithmetic.has(GemmFlags::ShuffledB);
  return permuteLowBits(isShuffled ? getColumnShuffle(access.getElementBits())
                                   : LinearMap(),
                        kRow);
}

/// The bits of a position, from the one that moves least in global memory. An
/// interleaved operand moves to the next row before it has finished K.
LinearMap StagedOperand::getMemoryOrder() const {
  LinearMap rows = LinearMap::strided(side.blockExtent, kRow);
  LinearMap depth = LinearMap::strided(side.depth, kColumn);
  if (!side.isAlongK())
    return rows + depth;
  // Fragments are read in chunks of 16 bytes, which must stay whole.
  auto runs = access.getRuns(Dim::K);
  int64_t inner =
      runs.size() > 1
          ? std::max<int64_t>(runs[0].extent, 128 / access.getElementBits())
          : side.depth;
  unsigned innerBits = llvm::Log2_64(std::min(inner, side.depth));
  return depth.slice(0, innerBits) + rows + depth.dropFront(innerBits);
}

/// Shared memory keeps the order of global memory, because `cp.async` is
/// several times slower when it spreads a cache line over many lines of a
/// stage.
LinearMap StagedOperand::getSharedOffsets() const {
  // A warp reads at once the lines that its lanes tell apart. `ldmatrix` also
  // reads eight neighbouring lines when it transposes.
  LinearMap lines = side.isAlongK() ? LinearMap::strided(side.blockExtent, kRow)
                                    : LinearMap::strided(side.depth, kColumn);
  LinearMap lanes = getFragmentLayout(loop.plan.instruction.k)
                        .lanes.then(getStoredPositions())
                        .without(~lines.getOutputBits());
  LinearMap together = lanes.getNumBits() >= 3
                           ? lanes
                           : lines.slice(0, std::min(3U, lines.getNumBits()));
  return getSwizzledOffsets(getMemoryOrder(), access.getElementBits(),
                            together);
}

TileLayout StagedOperand::getCopyLayout() const {
  return TileLayout::deal(getMemoryOrder(), llvm::Log2_64(side.getCopyWidth()),
                          llvm::Log2_64(loop.tiling.getThreads() / kLanes));
}

Int StagedOperand::getStageOffset(Int stage) const {
  return stage * (loop.tiling.getStageBytes() * 8 / access.getElementBits());
}

Values StagedOperand::getIdleCopy() const {
  if (loop.tiling.isCopiedAsync(side))
    return {};
  return Values(copies.size(), b.zero(shared.getRawType(side.getCopyWidth())));
}

Values StagedOperand::startCopy(Int k, Int kLimit, Int stage) const {
  Point origin = loop.item.getOrigin();
  origin[Dim::K] = k;
  GlobalTile source(b, access, side.dim, Dim::K, origin,
                    b.position(copyLayout));
  const Memory &global = source.getMemory();
  int64_t width = side.getCopyWidth();
  bool kDivides =
      ShapedType::isStatic(loop.problem.k) && loop.problem.k % side.depth == 0;
  auto isInside = [&](const Run &copy) {
    Int inside = source.isInside(copy.first, side.dim, side.blockExtent);
    return kDivides ? inside
                    : source.isBelow(copy.first, Dim::K, kLimit) & inside;
  };

  Int copiesAny = b.isFirstIn(copyLayout.getThreads());
  Values loaded = getIdleCopy();
  for (auto [copy, value] : llvm::zip(copies, loaded)) {
    Int offset = source.getOffset(copy.first);
    value = b.when(
                 isInside(copy) & copiesAny,
                 [&] { return Values{global.loadRaw(offset, width)}; }, value)
                .front();
  }
  if (!loaded.empty())
    return loaded;

  b.when(copiesAny, [&] {
    SwizzledIndex target(b, copyLayout.getThreads().then(offsets),
                         getStageOffset(stage));
    int64_t count = global.getStoredCount(width);
    // Only copies of 16 bytes can go past the L1 cache.
    UnitAttr bypassL1 =
        width * access.getElementBits() == 128 ? b.getUnitAttr() : nullptr;
    for (const Run &copy : copies) {
      Int inside = isInside(copy);
      Value readCount;
      if (inside.getConstant() != 1)
        readCount = inside.select(b.i32(count), 0).toIndex();
      Value to = shared.getIndex(target.at(offsets.apply(copy.first)));
      Value from = global.getIndex(source.getOffset(copy.first));
      nvgpu::DeviceAsyncCopyOp::create(
          b, shared.getBuffer(), to, global.getBuffer(), from,
          b.getIndexAttr(count), readCount, bypassL1);
    }
  });
  return {};
}

void StagedOperand::finishCopy(ValueRange loaded, Int stage) const {
  if (loaded.empty())
    return;
  b.when(b.isFirstIn(copyLayout.getThreads()), [&] {
    SwizzledIndex target(b, copyLayout.getThreads().then(offsets),
                         getStageOffset(stage));
    for (auto [copy, value] : llvm::zip_equal(copies, loaded))
      shared.storeRaw(target.at(offsets.apply(copy.first)), value);
  });
}

Value StagedOperand::loadFragments(Int stage, int64_t first,
                                   int64_t depth) const {
  LinearMap toOffset = getStoredPositions().then(offsets);
  auto getOffsets = [&](const LinearMap &positions) {
    return b.getDenseI32ArrayAttr(
        llvm::to_vector_of<int32_t>(positions.then(toOffset).getBases()));
  };
  // Each warp along K starts a whole warp tile after the one before.
  LinearMap columns =
      LinearMap::strided(depth, kColumn) +
      LinearMap::strided(loop.plan.getWarpsAlongK(), loop.plan.warp.k);
  return LoadFragmentsOp::create(
      b, TileType::get(access.getElementType(), getFragmentLayout(depth)),
      shared.getBuffer(), getStageOffset(stage),
      getOffsets(LinearMap::strided(side.blockExtent, kRow)),
      getOffsets(columns), toOffset.apply(first));
}
