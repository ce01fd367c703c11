//===- RowReductions.cpp - What a block learns of whole rows --------------===//

#include "Block/MainLoop/RowReductions.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace mlir::splitk;

/// A thread takes runs of this many neighbours, whatever their alignment.
static constexpr int64_t kRun = 8;
/// The runs, of all rows, that it loads before it waits for any.
static constexpr int64_t kRunsInFlight = 8;

RowReductions::RowReductions(const RegionContext &context)
    : context(context), b(context.b), op(context.op),
      problem(context.tiling.getProblem()),
      threads(context.tiling.getSumThreads()),
      tileRows(context.tiling.getPlan().getTile().m) {}

static Int getSize(const RegionContext &context, Dim dim) {
  KernelBuilder &b = context.b;
  OpFoldResult size = createSize(b, b.getLoc(), context.accesses, dim);
  return b.wrap(getValueOrCreateConstantIndexOp(b, b.getLoc(), size)).toI32();
}

Int RowReductions::getRows() {
  // A group has no more rows than there are, and they come first in its list.
  return (getSize(context, Dim::M) - context.item.m).min(tileRows);
}

Memory RowReductions::getScratch(RowReduceOp reduction) {
  return Memory::view(b, op.getScratch(), reduction.getType());
}

/// Where the first warp's part is.
Int RowReductions::getSlot(RowReduceOp reduction, Int row) {
  auto all = reduction->getBlock()->getOps<RowReduceOp>();
  int64_t number = std::distance(all.begin(), llvm::find(all, reduction));
  int64_t perSlot = 64 / reduction.getType().getIntOrFloatBitWidth();
  return (row + number * tileRows * perSlot) * (threads / kLanes);
}

Value RowReductions::getResult(RowReduceOp reduction, Int row) {
  Memory scratch = getScratch(reduction);
  Int slot = getSlot(reduction, row.min(getRows() - 1));
  Value result = scratch.load(slot, 1).front();
  for (int64_t warp = 1; warp < threads / kLanes; ++warp)
    result = reduction.createCombination(b, result,
                                         scratch.load(slot + warp, 1).front());
  return result;
}

Values RowReductions::reduceInThread(RowReduceOp reduction, Int firstRow,
                                     int64_t rows) {
  int64_t runs = kRunsInFlight / rows;
  bool isStatic = ShapedType::isStatic(problem.k);
  while (isStatic && runs > 1 && runs / 2 * threads * kRun >= problem.k)
    runs /= 2;
  int64_t depth = runs * threads * kRun;
  TileLayout layout = TileLayout::deal(
      LinearMap::strided(depth, kColumn) + LinearMap::strided(rows, kRow),
      llvm::Log2_64(kRun), llvm::Log2_64(threads / kLanes));

  Int k = getSize(context, Dim::K);
  Value identity = reduction.createIdentity(b);
  CallSite site = {.spread = {layout, Dim::M, Dim::K},
                   .origin = context.item.getOrigin(),
                   .padding = identity};
  site.origin[Dim::M] = context.item.m + firstRow;
  site.preamble = Value(b.i32(0)).getDefiningOp();
  if (!isStatic || problem.k % depth)
    site.limit = k;
  auto takeStep = [&](Int step, ValueRange before) {
    site.origin[Dim::K] = step * depth;
    Values terms =
        RegionCall(context, site).run(FactorRegion::DecodeA, *reduction);
    Values totals;
    for (auto [row, total] : llvm::enumerate(before)) {
      // As a tree, whose levels do not wait for each other's terms.
      Values level(ArrayRef(terms).slice(row * runs * kRun, runs * kRun));
      for (size_t half = level.size() / 2; half; half /= 2)
        for (size_t index : llvm::seq(half))
          level[index] = reduction.createCombination(b, level[2 * index],
                                                     level[2 * index + 1]);
      totals.push_back(reduction.createCombination(b, total, level.front()));
    }
    return totals;
  };
  return b.loop(k.ceilDiv(depth), Values(rows, identity), takeStep);
}

Value RowReductions::reduceInWarp(RowReduceOp reduction, Value own) {
  for (int64_t distance = 1; distance < kLanes; distance *= 2)
    own = reduction.createCombination(b, own, b.swapLanes(own, distance));
  return own;
}

void RowReductions::emit() {
  if (!op.getScratch())
    return;
  int64_t rows = std::min(tileRows, kRunsInFlight);
  while (ShapedType::isStatic(problem.m) && rows > 1 && rows / 2 >= problem.m)
    rows /= 2;
  // Slower warps may not have read the last item's results yet.
  if (b.isInLoop())
    b.barrier(threads);
  Block *body = ProductOpInterface(op).getBody(FactorRegion::DecodeA);
  for (RowReduceOp reduction : body->getOps<RowReduceOp>()) {
    b.loop(getRows().ceilDiv(rows), {}, [&](Int batch, ValueRange) {
      Values totals = reduceInThread(reduction, batch * rows, rows);
      for (Value &total : totals)
        total = reduceInWarp(reduction, total);
      b.when((b.thread() % kLanes).equals(0), [&] {
        for (auto [row, total] : llvm::enumerate(totals))
          getScratch(reduction).store(getSlot(reduction, batch * rows + row) +
                                          b.thread() / kLanes,
                                      total);
      });
      return Values();
    });
    b.barrier(threads);
  }
}
