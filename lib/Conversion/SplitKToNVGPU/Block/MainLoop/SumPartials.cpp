//===- SumPartials.cpp - Adding partial sums from global memory -----------===//

#include "Block/BlockLowering.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace mlir::splitk;

Values splitk::reduceInOrder(KernelBuilder &b, Values sums, Int count,
                             int64_t perStage, function_ref<Values(Int)> load,
                             function_ref<Value(Value, Value)> combine) {
  auto takeStage = [&](Int first, int64_t parts, Values running) {
    SmallVector<Values> loaded;
    for (int64_t part = 0; part < parts; ++part)
      loaded.push_back(load(first + part));
    for (const Values &part : loaded)
      for (auto [sum, value] : llvm::zip_equal(running, part))
        sum = combine(sum, value);
    return running;
  };
  auto takeStages = [&](Int first, Int stages, int64_t parts) {
    if (stages.getConstant() == 0)
      return;
    sums = b.loop(stages, sums, [&](Int stage, ValueRange running) {
      return takeStage(first + stage * parts, parts, running);
    });
  };

  takeStages(b.i32(0), count / perStage, perStage);
  Int left = count % perStage;
  if (std::optional<int64_t> known = left.getConstant())
    return takeStage(count - left, *known, sums);
  takeStages(count - left, left, 1);
  return sums;
}

Values splitk::lower(KernelBuilder &b, SumPartialsOp op) {
  TileType type = op.getType();
  const TileLayout &layout = type.getLayout();
  Access partials = IndexedOpInterface(op).getAccesses().front();
  Point origin = WorkItem::get(b, op.getItem()).getOrigin();
  expandShorthands(op.getCombiner());
  auto combine = [&](Value sum, Value partial) {
    if (!op.getCombiner().empty())
      return b.call(op.getCombiner(), {sum, partial});
    return b.add(sum, b.convert(partial, sum.getType()));
  };
  Value initial = op.getInitial()
                      ? arith::ConstantOp::create(b, *op.getInitial())
                      : b.zero(type.getElementType());
  Int count =
      b.wrap(getValueOrCreateConstantIndexOp(
                 b, b.getLoc(), partials.createSize(b, b.getLoc(), Dim::Slice)))
          .toI32();

  Int position = b.position(layout);
  origin[Dim::Slice] = b.i32(0);
  GlobalTile firstSlice(b, partials, Dim::M, Dim::N, origin, position);
  SmallVector<Run> runs = getRuns(
      layout.registers, getUnit(partials.getContiguousDim()), op.getWidth());
  Int holds = b.isFirstHolder(layout);
  b.waitForPreviousKernel();

  Values sums = gather(runs, [&](const Run &run) {
    auto load = [&](Int slice) {
      origin[Dim::Slice] = slice;
      GlobalTile tile(b, partials, Dim::M, Dim::N, origin, position);
      return tile.getMemory().load(tile.getOffset(run.first),
                                   run.registers.size());
    };
    Values start(run.registers.size(), initial);
    auto reduce = [&] {
      return reduceInOrder(b, start, count, op.getPerStage(), load, combine);
    };
    return b.when(
        firstSlice.isInside(run.first, {type.getRows(), type.getColumns()}) &
            holds,
        reduce, start);
  });
  return {b.pack(type, sums)};
}
