//===- MainLoop.cpp - From a work item to a register tile -----------------===//
//
// The one main loop. Its ring knows how a stage is filled, and its instruction
// family how one is multiplied.
//
//===----------------------------------------------------------------------===//

#include "Block/MainLoop/Operands.h"
#include "splitk/IR/PipelineOps.h"
#include "splitk/Mma/Family.h"

using namespace mlir;
using namespace mlir::splitk;

namespace {
class MainLoop {
public:
  MainLoop(KernelBuilder &b, MainLoopOp op);
  Value emit();

private:
  void produce(Int step, ValueRange tiles);
  Value multiply(const Stage &stage, Value sum, int64_t first, int64_t depth);
  Value wait(Value sum, int64_t pending = 0);
  void release(Int step) { ReleaseOp::create(b, op.getRing(), step); }
  Value forEachStage(function_ref<Value(Int, const Stage &, Value)> body);
  Value take(const Stage &stage, Value total, function_ref<void()> afterReads);
  Value consume();

  KernelBuilder &b;
  MainLoopOp op;
  Problem problem;
  Plan plan;
  Tiling tiling;
  WorkItem item;
  /// The item's K tiles.
  Int steps;
  /// As the instructions see the sums, after any swap.
  TileLayout layout;
  bool hasWholeTiles;
  std::optional<Operands> operands;
};
} // namespace

MainLoop::MainLoop(KernelBuilder &b, MainLoopOp op)
    : b(b), op(op), problem(Problem::get(op)), plan(*Plan::get(op.getPlan())),
      tiling(problem, plan), item(WorkItem::get(b, op.getItem())),
      steps(tiling.getMinSteps() == tiling.getMaxSteps()
                ? b.i32(tiling.getMinSteps())
                : (item.kEnd - item.kBegin).ceilDiv(plan.block.k)),
      layout(plan.swap ? op.getType().getLayout().transpose()
                       : op.getType().getLayout()),
      hasWholeTiles(ShapedType::isStatic(problem.k) &&
                    problem.k % plan.block.k == 0) {}

void MainLoop::produce(Int step, ValueRange tiles) {
  Int k = item.kBegin + step * plan.block.k;
  Int limit = item.kEnd;
  if (plan.schedule.slicing == Slicing::Cutlass) {
    // The short tile comes first.
    Int missing = steps * plan.block.k - (item.kEnd - item.kBegin);
    limit = k + plan.block.k - missing;
    k = step.equals(0).select(k, k - missing);
  }

  AffineExpr batch, row, depth, none = b.getAffineConstantExpr(0);
  bindDims(b.getContext(), batch, row, depth);
  SmallVector<Access> accesses = IndexedOpInterface(op).getAccesses();
  for (auto [tile, target] : llvm::zip_equal(tiling.getStagedTiles(), tiles)) {
    const Access &access = accesses[tile.operand];
    const Storage &storage = *tile.storage;
    SmallVector<Dim, 2> counted = {Dim::K};
    if (!tile.isGathered)
      counted.push_back(tile.dim);
    AffineMap map = access.getUnsharedMap(counted).replaceDimsAndSymbols(
        {batch, row, row, depth, none}, {}, /*numResultDims=*/3, 0);
    Int firstRow = storage.rowSharing == Storage::kAll
                       ? b.i32(0)
                       : item.getOrigin()[tile.dim] / storage.rowSharing;
    Int firstColumn = k / storage.depthSharing;
    FillOp::create(
        b, target, access.getValue(), item.batch, firstRow, firstColumn,
        hasWholeTiles ? Value() : limit.ceilDiv(storage.depthSharing),
        tile.isGathered ? item.rowList : Value(), map, tile.getCopyWidth(),
        tiling.isCopiedAsync(tile),
        plan.pipeline.constantB && tile.operand == 1);
  }
}

Value MainLoop::multiply(const Stage &stage, Value sum, int64_t first,
                         int64_t depth) {
  TileType type = TileType::get(tiling.getMmaArithmetic().sum, layout);
  Values tiles = {stage.tiles[plan.swap], stage.tiles[!plan.swap]};
  auto load = [&](const OperandTile &factor, int64_t from, int64_t length) {
    return operands->loadFactor(stage, factor, from, length);
  };
  return plan.mma.family->build(b,
                                {tiling, tiles, load, sum, type, first, depth});
}

Value MainLoop::wait(Value sum, int64_t pending) {
  if (!plan.mma.family->leavesInFlight())
    return sum;
  return MmaWaitOp::create(
      b, b.getAttr<MmaAttr>(plan.mma.family, plan.mma.instruction), sum,
      pending);
}

/// Runs `body` on each step, its stage and the total so far.
Value MainLoop::forEachStage(
    function_ref<Value(Int, const Stage &, Value)> body) {
  Value zero = b.zero(TileType::get(problem.arithmetic.sum, layout));
  auto run = [&](Int step, ValueRange total) {
    auto acquired = AcquireOp::create(
        b, llvm::to_vector_of<Type>(op.getRing().getType().getTiles()),
        op.getRing(), step);
    Stage stage = {Values(op.getInputs().size()),
                   item.kBegin + step * plan.block.k, /*isRagged=*/false};
    for (auto [tile, value] :
         llvm::zip_equal(tiling.getStagedTiles(), acquired.getTiles()))
      stage.tiles[tile.operand] = value;
    return Values{body(step, stage, total.front())};
  };
  return b.loop(steps, zero, run).front();
}

/// Takes all of a stage into `total`. `afterReads` runs when the instructions
/// have read it.
Value MainLoop::take(const Stage &stage, Value total,
                     function_ref<void()> afterReads) {
  int64_t depth = plan.mma.warp.k, period = plan.mma.period.value_or(depth);
  for (int64_t k = 0; k < depth; k += period) {
    Value sum =
        wait(multiply(stage, plan.mma.folds() ? Value() : total, k, period));
    if (k + period == depth)
      afterReads();
    if (!plan.mma.folds())
      return sum;
    Values before = b.unpack(total);
    total =
        b.pack(total.getType(), b.add(before, operands->fold(stage, k, sum)));
  }
  return total;
}

Value MainLoop::consume() {
  operands.emplace(b, op, tiling, layout);
  // A multiply can stay in flight only if its stage is not refilled at once,
  // and if no fold needs its sums.
  if (plan.mma.family->leavesInFlight() && plan.pipeline.isTma() &&
      !plan.mma.folds()) {
    Value total =
        wait(forEachStage([&](Int step, const Stage &stage, Value sum) {
          sum = wait(multiply(stage, sum, 0, plan.mma.warp.k), /*pending=*/1);
          release(step - 1);
          return sum;
        }));
    if (b.isInLoop())
      release(steps - 1);
    return total;
  }
  if (!problem.hasRegions())
    return forEachStage([&](Int step, const Stage &stage, Value total) {
      return take(stage, total, [&] { release(step); });
    });

  // A region may make anything of the zeros past the end of K. Only the last
  // tile pays for dropping that.
  return forEachStage([&](Int step, Stage stage, Value total) {
    Int isRagged =
        hasWholeTiles ? b.boolean(false) : item.kEnd < stage.k + plan.block.k;
    for (bool ragged : {false, true}) {
      stage.isRagged = ragged;
      auto run = [&] { return Values{take(stage, total, [] {})}; };
      total = b.when(ragged ? isRagged : !isRagged, run, total).front();
    }
    release(step);
    return total;
  });
}

Value MainLoop::emit() {
  std::optional<int64_t> most = tiling.getMaxSteps();
  auto pipeline = PipelineOp::create(
      b, TileType::get(problem.arithmetic.sum, layout), op.getRing(), steps,
      tiling.getMinSteps(), most ? b.getI64IntegerAttr(*most) : nullptr);

  Block *producer =
      b.createBlock(&pipeline.getProducer(), {}, b.getI32Type(), b.getLoc());
  for (SharedType tile : op.getRing().getType().getTiles())
    producer->addArgument(tile, b.getLoc());
  produce(b.wrap(producer->getArgument(0)),
          producer->getArguments().drop_front());
  YieldOp::create(b);

  b.createBlock(&pipeline.getConsumer());
  YieldOp::create(b, consume());

  b.setInsertionPointAfter(pipeline);
  return plan.swap ? b.transpose(pipeline) : pipeline.getResult();
}

Values splitk::lower(KernelBuilder &b, MainLoopOp op) {
  return {MainLoop(b, op).emit()};
}
