//===- Routing.cpp - Which rows each group has ----------------------------===//

#include "Block/Schedule/Routing.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::splitk;

Routing::Routing(KernelBuilder &b, ScheduleOp op)
    : b(b), op(op),
      source(*Access::get(
          op.getGroups(),
          AffineMap::get(kDims.size(), 0, getExpr(Dim::M, b.getContext())))),
      hasOffsets(op.getGrouping() == Grouping::Offsets),
      groups(*getConstantIntValue(op.getBatch())), tileRows(op.getTile().m),
      layout(groups, tileRows, b.getKernel().threads),
      m(b.wrap(op.getM()).toI32()), lane(b.thread() % kLanes),
      firstTiles(viewList(b.i32(layout.firstTilesOffset), groups + 2)),
      firstRows(viewList(b.i32(layout.firstRowsOffset), groups + 2)),
      lastTile(b.variable(-1)), lastGroup(b.variable(0)) {
  readAll();
  b.barrier();
  b.when(b.warp().equals(0), [&] {
    // An offset that falls leaves its group empty.
    if (hasOffsets)
      scan(
          firstRows, [&](Int group) { return loadEntry(b, firstRows, group); },
          [](Int x, Int y) { return x.max(y); });
    scan(
        firstTiles,
        [&](Int group) { return countRows(group).ceilDiv(tileRows); },
        [](Int x, Int y) { return x + y; });
  });
  b.barrier();
}

Value Routing::viewList(Int firstByte, int64_t length) {
  return viewBytes(b, op.getScratch(),
                   getSharedMemoryType(length, b.getI32Type()), firstByte);
}

void Routing::store(Value list, Int index, Int value) {
  memref::StoreOp::create(b, value, list, Value(index.toIndex()));
}

/// Deals the numbers below `count` out to `workers`.
void Routing::forEachShare(Int count, Int worker, int64_t workers,
                           function_ref<void(Int)> body) {
  b.loop(count.ceilDiv(workers), {}, [&](Int turn, ValueRange) {
    Int index = turn * workers + worker;
    b.when(index < count, [&] { body(index); });
    return Values();
  });
}

Int Routing::read(Int index) {
  return b.wrap(GlobalOperand(b, source).load(index));
}

/// A negative index is a large one.
Int Routing::readGroupOf(Int row) { return read(row).min(groups).toI32(); }

void Routing::readAll() {
  int64_t threads = b.getKernel().threads;
  // No weight can be asked for until these have come.
  GlobalTile own(b, source, Dim::M, Dim::N, {{b.i32(0), b.i32(0), b.i32(0)}},
                 b.thread() * kRow);
  b.when(own.isBelow(0, Dim::M, hasOffsets ? b.i32(groups) : m),
         [&] { own.getMemory().prefetch(own.getOffset(0)); });
  if (hasOffsets) {
    b.waitForPreviousKernel();
    b.when(b.thread().equals(0), [&] { store(firstRows, b.i32(groups), m); });
    return forEachShare(b.i32(groups), b.thread(), threads, [&](Int group) {
      Value end = read(group);
      end = arith::MaxSIOp::create(b, end, b.zero(end.getType()));
      store(firstRows, group, b.wrap(end).toI64().min(m.toI64()).toI32());
    });
  }
  forEachShare(b.i32(groups + 1), b.thread(), threads,
               [&](Int group) { store(firstRows, group, b.i32(0)); });
  b.barrier();
  b.waitForPreviousKernel();
  forEachShare(m, b.thread(), threads, [&](Int row) {
    Value group = readGroupOf(row).toIndex();
    memref::AtomicRMWOp::create(b, arith::AtomicRMWKind::addi, b.i32(1),
                                firstRows, group);
  });
}

/// One warp sets each entry of `list` to all that `get` gives for the earlier
/// groups, combined. Each lane takes neighbours.
void Routing::scan(Value list, function_ref<Int(Int)> get,
                   function_ref<Int(Int, Int)> combine) {
  int64_t each = llvm::divideCeilSigned(groups + 2, kLanes);
  auto takeOwn = [&](Int start, bool stores) {
    auto take = [&](Int index, ValueRange carried) {
      Int group = lane * each + index, before = b.wrap(carried.front());
      Value zero = b.i32(0);
      Values own =
          b.when(group < groups + 1, [&] { return Values{get(group)}; }, zero);
      if (stores)
        b.when(group < groups + 2, [&] { store(list, group, before); });
      return Values{combine(before, b.wrap(own.front()))};
    };
    return b.wrap(b.loop(b.i32(each), Value(start), take).front());
  };
  auto readBelow = [&](Int value, int64_t distance) {
    Int read = b.readLane(value, lane - distance);
    return (lane < distance).select(b.i32(0), read);
  };
  Int total = takeOwn(b.i32(0), /*stores=*/false);
  for (int64_t distance = 1; distance < kLanes; distance *= 2)
    total = combine(total, readBelow(total, distance));
  takeOwn(readBelow(total, 1), /*stores=*/true);
  b.syncWarp();
}

Int Routing::countRows(Int group) {
  Int own = loadEntry(b, firstRows, group);
  return hasOffsets ? loadEntry(b, firstRows, group + 1) - own : own;
}

/// The last whose first tile is not above `tile`.
Int Routing::findGroup(Int tile) {
  Int group = b.i32(0);
  for (int64_t step = llvm::bit_floor<uint64_t>(groups); step; step /= 2) {
    Int next = (group + step).min(groups);
    group = (tile < loadEntry(b, firstTiles, next)).select(group, next);
  }
  return group;
}

/// Lists the rows of `group` in order, from the one after `skipped` on.
void Routing::listMatches(Value list, Int group, Int skipped) {
  auto take = [&](Int turn, ValueRange carried) {
    Int row = turn * kLanes + lane, before = b.wrap(carried.front());
    Int matches = readGroupOf(row.min(m - 1)).equals(group) & (row < m);
    Int votes = b.wrap(NVVM::VoteSyncOp::create(
        b, b.getI32Type(), b.i32(-1), matches, NVVM::VoteSyncKind::ballot));
    auto count = [&](Int bits) {
      return b.wrap(math::CtPopOp::create(b, bits));
    };
    Int place = before + count(votes & ((b.i32(1) << lane) - 1));
    b.when(matches & (place < tileRows), [&] { store(list, place, row); });
    return Values{before + count(votes)};
  };
  // The places of skipped rows wrap round, and so are too large.
  b.loop(m.ceilDiv(kLanes), Value(b.i32(0) - skipped), take);
}

void Routing::listRows(Value list, Int group, Int skipped) {
  Int left = countRows(group) - skipped;
  b.syncWarp();
  forEachShare(b.i32(tileRows), lane, kLanes, [&](Int place) {
    if (!hasOffsets)
      return b.when(!(place < left), [&] { store(list, place, b.i32(-1)); });
    Int row = loadEntry(b, firstRows, group) + skipped + place;
    store(list, place, (place < left).select(row, -1));
  });
  if (!hasOffsets)
    listMatches(list, group, skipped);
  b.syncWarp();
}

void Routing::route(WorkItem &item) {
  Value list =
      viewList(b.warp() * (4 * tileRows) + layout.rowsOffset, tileRows);
  // A block's items mostly lie side by side.
  Int tile = item.m / tileRows;
  b.when(!tile.equals(b.wrap(memref::LoadOp::create(b, lastTile))), [&] {
    Int group = findGroup(tile);
    listRows(list, group, (tile - loadEntry(b, firstTiles, group)) * tileRows);
    memref::StoreOp::create(b, tile, lastTile);
    memref::StoreOp::create(b, group, lastGroup);
  });
  item.batch = b.wrap(memref::LoadOp::create(b, lastGroup));
  item.m = b.i32(0);
  item.kEnd = (item.batch < groups).select(item.kEnd, 0);
  item.rowList = list;
}
