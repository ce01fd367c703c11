//===- Schedule.cpp - Which block takes which work ------------------------===//

#include "Block/Schedule/Routing.h"

using namespace mlir;
using namespace mlir::splitk;

namespace {
/// The output's tiles, numbered in the schedule's order. Those of a cluster
/// count as one.
class TileGrid {
public:
  TileGrid(KernelBuilder &b, ScheduleOp op)
      : b(b), op(op), batches(b.wrap(op.getBatch()).toI32()),
        tilesM(b.wrap(op.getM()).toI32().ceilDiv(op.getTile().m)),
        tilesN(b.wrap(op.getN()).toI32().ceilDiv(op.getTile().n)),
        alongM(tilesM.ceilDiv(op.getMulticastM())),
        alongN(tilesN.ceilDiv(op.getMulticastN())) {
    if (!op.getGroups())
      return;
    routing.emplace(b, op);
    batches = b.i32(1);
    alongM = routing->getTilesBefore(routing->getGroups() + 1);
  }

  Int getCount() const { return batches * alongM * alongN; }
  /// The tiles that have a K to sum, which stream-K takes first.
  Int getCountWithK() const {
    return routing ? routing->getTilesBefore(routing->getGroups()) * alongN
                   : getCount();
  }

  /// The item that is all of tile number `tile`.
  WorkItem getItem(Int tile) {
    bool goesByGroup = routing && op.getSlicing() == Slicing::StreamK;
    bool nFirst = op.getOrder() == BlockOrder::NFirst || goesByGroup;
    Int fast = nFirst ? alongN : alongM;
    Int slow = nFirst ? alongM : alongN;
    auto [batch, inBatch] = split(tile, batches, fast * slow);

    // The order sweeps the fast dimension with a band of the slow one.
    int64_t width = goesByGroup ? 1 : op.getSwizzle();
    auto limit = [&](Int left) {
      return width == 1 ? b.i32(1) : left.min(width);
    };
    auto [band, inBand] =
        split(inBatch, slow.ceilDiv(width), fast * limit(slow));
    auto [fastIndex, across] = split(inBand, fast, limit(slow - band * width));
    Int slowIndex = band * width + across;

    Int row = nFirst ? slowIndex : fastIndex;
    Int column = nFirst ? fastIndex : slowIndex;
    Value isSpare;
    if (int64_t peers = b.getKernel().clusterTiles; peers > 1) {
      Int peer = b.clusterRank() / b.getKernel().clusterSize;
      auto [right, down] =
          split(peer, b.i32(op.getMulticastN()), b.i32(op.getMulticastM()));
      row = row * op.getMulticastM() + down;
      column = column * op.getMulticastN() + right;
      isSpare = !((row < tilesM) & (column < tilesN));
      row = row.min(tilesM - 1);
      column = column.min(tilesN - 1);
      tile = tile * peers + peer;
    }

    Int zero = b.i32(0);
    WorkItem item = {batch,
                     row * op.getTile().m,
                     column * op.getTile().n,
                     /*kBegin=*/zero,
                     /*kEnd=*/b.wrap(op.getK()).toI32(),
                     tile,
                     /*part=*/zero,
                     /*parts=*/b.i32(1),
                     /*firstSlot=*/tile,
                     /*rowList=*/nullptr,
                     isSpare};
    if (routing)
      routing->route(item);
    if (op.getShiftM())
      item.ownM = shiftBack(item.m, op.getM(), op.getTile().m);
    if (op.getShiftN())
      item.ownN = shiftBack(item.n, op.getN(), op.getTile().n);
    return item;
  }

  /// The two digits of `index`, which is below `high` times `low`.
  std::pair<Int, Int> split(Int index, Int high, Int low) {
    if (high.getConstant() == 1)
      return {b.i32(0), index};
    return {hideIfBit(index / low, high), hideIfBit(index % low, low)};
  }

private:
  /// Returns where the tile would have started.
  Int shiftBack(Int &first, Value size, int64_t extent) {
    Int last = b.wrap(size).toI32().max(extent) - extent;
    return std::exchange(first, first.min(last));
  }

  /// LLVM turns a stride times a digit that is 0 or 1 into a select of
  /// constants. To save a register, ptxas may compute such a select again at
  /// the end of the kernel, after it has overwritten the predicate.
  Int hideIfBit(Int digit, Int radix) {
    return radix.getConstant() == 2 ? b.wrap(b.launder(digit)) : digit;
  }

  KernelBuilder &b;
  ScheduleOp op;
  Int batches, tilesM, tilesN, alongM, alongN;
  std::optional<Routing> routing;
};
} // namespace

static void emitStreamK(KernelBuilder &b, ScheduleOp op, Int block) {
  // All K tiles of all output tiles stand in one line. A tile without any K
  // still takes a place, so that some block stores it.
  TileGrid grid(b, op);
  int64_t depth = op.getTile().k;
  Int steps = b.wrap(op.getK()).toI32().ceilDiv(depth).max(1).toI64();
  Int summed = grid.getCountWithK();
  Int total = summed.toI64() * steps;
  Int blocks = total.min(op.getPartitions());
  Int own = block.toI64(), next = (block + 1).toI64();
  // A grouped product's grid is for the most work that there could be.
  bool isGrouped = static_cast<bool>(op.getGroups());
  if (isGrouped) {
    std::tie(own, next) = std::pair(own.min(blocks), next.min(blocks));
    blocks = blocks.max(1);
  }
  Int begin = own * total / blocks;
  Int end = next * total / blocks;
  auto getOwner = [&](Int step) {
    return (((step + 1) * blocks - 1) / (isGrouped ? total.max(1) : total))
        .toI32();
  };

  Int firstTile = (begin / steps).toI32();
  Int tiles = end.ceilDiv(steps).toI32() - firstTile;
  // The tiles of rows without a group are dealt out afterwards, whole.
  Int gridSize = b.wrap(gpu::GridDimOp::create(b, gpu::Dimension::x)).toI32();
  Int unsummed =
      isGrouped ? (grid.getCount() - summed + (gridSize - 1) - block) / gridSize
                : b.i32(0);
  b.loop(tiles + unsummed, {}, [&](Int index, ValueRange) {
    Int isSummed = isGrouped ? index < tiles : b.boolean(true);
    WorkItem item = grid.getItem(isSummed.select(
        firstTile + index, summed + block + (index - tiles) * gridSize));
    Int tileBegin = item.tile.toI64() * steps;
    Int from = begin.max(tileBegin);
    item.kBegin = isSummed.select((from - tileBegin).toI32() * depth, 0);
    item.kEnd = item.kEnd.min((end - tileBegin).min(steps).toI32() * depth);
    // Only a block's first and last tiles are worth the divisions.
    Int isShared = ((tileBegin < begin) | (end < tileBegin + steps)) & isSummed;
    auto getOwners = [&] {
      return Values{getOwner(tileBegin), getOwner(tileBegin + steps - 1)};
    };
    Values owners = b.when(isShared, getOwners, Values(2, block));
    Int firstOwner = b.wrap(owners[0]);
    item.part = block - firstOwner;
    item.parts = b.wrap(owners[1]) - firstOwner + 1;
    // Each further item starts a new tile or a new block, so no two share a
    // sum.
    item.firstSlot = item.tile + firstOwner;
    return item.inlineBody(b, op.getRegion());
  });
}

Values splitk::lower(KernelBuilder &b, ScheduleOp op) {
  Int block = b.wrap(gpu::BlockIdOp::create(b, gpu::Dimension::x)).toI32();
  if (op.getFirst())
    block = block - b.wrap(op.getFirst()).toI32();
  if (op.getSlicing() == Slicing::StreamK) {
    emitStreamK(b, op, block);
    return {};
  }
  int64_t partitions = op.getPartitions();
  int64_t clusterSize = b.getKernel().clusterSize;
  // Neighbouring clusters take the same slices of neighbouring tiles, so they
  // read the same lines of A or B at the same time.
  TileGrid grid(b, op);
  Int parts = b.i32(partitions / clusterSize), count = grid.getCount() * parts;
  auto runItem = [&](Int index) {
    auto [part, tile] = grid.split(index, parts, grid.getCount());
    WorkItem item = grid.getItem(tile).getSlice(
        part * clusterSize + block % clusterSize, partitions, op.getTile().k,
        op.getSlicing());
    item.part = part;
    item.parts = parts;
    item.firstSlot = item.tile * item.parts;
    return item.inlineBody(b, op.getRegion());
  };
  int64_t blocksEach = b.getKernel().getClusterBlocks();
  Int cluster = block / blocksEach;
  if (op.getPersistent()) {
    Int clusters =
        b.wrap(gpu::GridDimOp::create(b, gpu::Dimension::x)).toI32() /
        blocksEach;
    b.loop((count - cluster).ceilDiv(clusters), {}, [&](Int turn, ValueRange) {
      return runItem(cluster + turn * clusters);
    });
    return {};
  }
  // A grouped product's grid is for the most tiles that there could be.
  b.when(op.getGroups() ? cluster < count : b.boolean(true),
         [&] { runItem(cluster); });
  return {};
}
