//===- ThreadCopy.cpp - A block's threads copy one tile -------------------===//

#include "Pipeline/ThreadCopy.h"

#include "splitk/IR/Limits.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::splitk;

void splitk::startAsyncCopy(KernelBuilder &b, const Memory &shared, Int to,
                            const Memory &global, Int from, int64_t count,
                            Int readCount) {
  count = global.getStoredCount(count);
  auto type = cast<MemRefType>(global.getBuffer().getType());
  // Only copies of 16 bytes can go past the L1 cache.
  UnitAttr bypassL1 =
      count * type.getElementTypeBitWidth() == 128 ? b.getUnitAttr() : nullptr;
  Value read = readCount.getConstant() == count ? Value() : readCount.toIndex();
  Value target = shared.getIndex(to), source = global.getIndex(from);
  nvgpu::DeviceAsyncCopyOp::create(b, shared.getBuffer(), target,
                                   global.getBuffer(), source,
                                   b.getIndexAttr(count), read, bypassL1);
}

/// The bits of a position, from the one that moves least in the tile. A swizzle
/// only adds lower bits to an offset, so it does not change their order.
static LinearMap getMemoryOrder(SharedType tile) {
  LinearMap positions = LinearMap::strided(tile.getRows(), kRow) +
                        LinearMap::strided(tile.getColumns(), kColumn);
  SmallVector<uint32_t> order(positions.getBases());
  LinearMap offsets = tile.getOffsets();
  llvm::sort(order, [&](uint32_t x, uint32_t y) {
    return offsets.apply(x) < offsets.apply(y);
  });
  return LinearMap(order);
}

/// Which thread copies what.
static TileLayout deal(KernelBuilder &b, FillOp op, bool byOneWarp) {
  return TileLayout::deal(
      getMemoryOrder(op.getTile().getType()), llvm::Log2_64(op.getWidth()),
      byOneWarp ? 0 : llvm::Log2_64(b.getKernel().threads / kLanes));
}

DenseMap<int64_t, Int> ThreadCopy::loadRows(KernelBuilder &b, FillOp op,
                                            bool byOneWarp) {
  constexpr int64_t kMostKept = 16;
  DenseMap<int64_t, Int> rows;
  if (!op.getRows() || !op.getAsync() || op.getHeads() ||
      !matchPattern(op.getRow(), m_Zero()) ||
      op.getRows().getParentRegion() == op->getParentRegion())
    return rows;
  TileLayout layout = deal(b, op, byOneWarp);
  LinearMap own = layout.registers.without(kColumnBits);
  if (own.getSize() > kMostKept)
    return rows;
  Int first = b.apply(layout.getThreads(), b.thread()) / kRow;
  for (int64_t index : llvm::seq(own.getSize())) {
    int64_t distance = getRow(own.apply(index));
    rows[distance] = loadEntry(b, op.getRows(), first + distance);
  }
  return rows;
}

ThreadCopy::ThreadCopy(KernelBuilder &b, const Transfer &transfer, Value buffer,
                       Int exists, bool byOneWarp)
    : b(b), transfer(transfer), tile(this->transfer.op.getTile().getType()),
      access(this->transfer.op.getAccess()),
      width(this->transfer.op.getWidth()),
      shared(b, buffer, tile.getElementType()), exists(exists),
      thread(byOneWarp ? b.thread() % kLanes : b.thread()) {
  bool isAsync = this->transfer.op.getAsync();
  TileLayout layout = deal(b, this->transfer.op, byOneWarp);
  unsigned bits = layout.registers.getNumBits();
  if (!isAsync)
    bits = std::min(bits, llvm::Log2_64(width * kMaxHeldCopies));
  threads = layout.getThreads();
  batches = layout.registers.dropFront(bits);
  copies = getRuns(layout.registers.slice(0, bits),
                   getUnit(access.getContiguousDim()), width);
  assert(std::ssize(copies.front().registers) == width &&
         "a copy's elements are neighbours in the tile");

  Int copiesAny = isFirst() & exists;
  if (isAsync)
    b.when(copiesAny, [&] { copyAsync(); });
  else if (!batches.getNumBits())
    held = load(b.i32(0), copiesAny);
}

GlobalTile ThreadCopy::getSource(Int batch) const {
  return {b,
          access,
          Dim::M,
          Dim::K,
          transfer.origin,
          b.apply(threads, thread) | b.apply(batches, batch)};
}

SwizzledIndex ThreadCopy::getTarget(Int batch) const {
  return {b, (threads + batches).then(tile.getOffsets()),
          thread | batch << threads.getNumBits(), b.i32(0)};
}

Int ThreadCopy::isInside(const GlobalTile &source, const Run &copy) const {
  Int inside = source.isInside(copy.first, Dim::M, tile.getRows());
  return transfer.limit
             ? source.isBelow(copy.first, Dim::K, *transfer.limit) & inside
             : inside;
}

void ThreadCopy::copyAsync() {
  GlobalTile source = getSource(b.i32(0));
  SwizzledIndex target = getTarget(b.i32(0));
  const Memory &global = source.getMemory();
  int64_t count = global.getStoredCount(width);
  for (const Run &copy : copies) {
    Int readCount = isInside(source, copy).select(b.i32(count), 0);
    Int to = target.at(tile.getOffsets().apply(copy.first));
    startAsyncCopy(b, shared, to, global, source.getOffset(copy.first), width,
                   readCount);
  }
}

Values ThreadCopy::load(Int batch, Int condition) {
  GlobalTile source = getSource(batch);
  return llvm::map_to_vector(copies, [&](const Run &copy) {
    Int offset = source.getOffset(copy.first);
    return source.getMemory().loadRawOrZero(offset, width,
                                            isInside(source, copy) & condition);
  });
}

void ThreadCopy::store(Int batch, ValueRange values) {
  SwizzledIndex target = getTarget(batch);
  for (auto [copy, value] : llvm::zip_equal(copies, values))
    shared.storeRaw(target.at(tile.getOffsets().apply(copy.first)), value);
}

void ThreadCopy::finish() {
  if (transfer.op.getAsync())
    return;
  if (!held.empty())
    return b.when(isFirst(), [&] { store(b.i32(0), held); });
  b.when(exists, [&] {
    b.loop(b.i32(batches.getSize()), {}, [&](Int batch, ValueRange) {
      b.keepLoopRolled();
      store(batch, load(batch, b.boolean(true)));
      return Values();
    });
  });
}
