//===- MainLoop.cpp - From a work item to a register tile -----------------===//
//
// The one main loop. Its ring knows how a stage is filled, and its instruction
// family how one is multiplied.
//
//===----------------------------------------------------------------------===//

#include "Block/MainLoop/Operands.h"
#include "splitk/IR/Buffers.h"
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
  Value multiply(const Stage &stage, unsigned sum, Value onto, int64_t first,
                 int64_t depth);
  Value wait(Value sum, int64_t pending = 0);
  void release(Int step) { ReleaseOp::create(b, op.getRing(), step); }
  Values forEachStage(function_ref<Values(Int, const Stage &, Values)> body);
  Values take(const Stage &stage, Values totals,
              function_ref<void()> afterReads);
  Values consume();

  KernelBuilder &b;
  MainLoopOp op;
  Problem problem;
  Plan plan;
  Tiling tiling;
  WorkItem item;
  /// The item's K tiles.
  Int steps;
  /// As the instructions see one sum, after any swap.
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
      layout(op.getType().getLayout().getFirstOf(problem.sums)),
      hasWholeTiles(ShapedType::isStatic(problem.k) &&
                    problem.k % plan.block.k == 0) {
  if (plan.swap)
    layout = layout.transpose();
}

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
  SmallVector<OperandTile, 4> staged = tiling.getStagedTiles();
  ValueRange allHeads = tiles.drop_front(staged.size());
  for (auto [tile, target] : llvm::zip_first(staged, tiles)) {
    Value heads;
    if (!allHeads.empty() && tiling.canRealign(tile)) {
      heads = allHeads.front();
      allHeads = allHeads.drop_front();
    }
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
        tile.isGathered ? item.rowList : Value(), heads, map,
        heads ? tile.getChunkWidth() : tile.getCopyWidth(),
        heads || tiling.isCopiedAsync(tile),
        plan.pipeline.constantB && tile.dim == Dim::N &&
            (tile.isFactor || isConstantInput(access.getValue())),
        plan.pipeline.evictsB && tile.dim == Dim::N && tile.isMapped,
        tile.sharers > 1 ? tile.sharerStride : 1);
  }
}

Value MainLoop::multiply(const Stage &stage, unsigned sum, Value onto,
                         int64_t first, int64_t depth) {
  TileType type = TileType::get(tiling.getMmaArithmetic().sum, layout);
  Values tiles;
  for (const OperandTile &factor : tiling.getOperands())
    tiles.push_back(operands->getTile(stage, factor.dim, sum));
  auto load = [&](const OperandTile &factor, int64_t from, int64_t length) {
    return operands->loadFactor(stage, factor, from, length, sum);
  };
  return plan.mma.family->build(
      b, {tiling, tiles, load, onto, type, first, depth});
}

Value MainLoop::wait(Value sum, int64_t pending) {
  if (!plan.mma.family->leavesInFlight())
    return sum;
  return MmaWaitOp::create(
      b, b.getAttr<MmaAttr>(plan.mma.family, plan.mma.instruction), sum,
      pending);
}

/// Runs `body` on each step, its stage and the totals so far.
Values
MainLoop::forEachStage(function_ref<Values(Int, const Stage &, Values)> body) {
  Value zero = b.zero(TileType::get(problem.arithmetic.sum, layout));
  auto run = [&](Int step, ValueRange totals) {
    auto acquired = AcquireOp::create(
        b, llvm::to_vector_of<Type>(op.getRing().getType().getTiles()),
        op.getRing(), step);
    Stage stage = {Values(op.getInputs().size()),
                   item.kBegin + step * plan.block.k, /*isRagged=*/false};
    for (auto [tile, value] :
         llvm::zip_first(tiling.getStagedTiles(), acquired.getTiles()))
      stage.tiles[tile.operand] = value;
    return body(step, stage, totals);
  };
  return b.loop(steps, Values(problem.sums, zero), run);
}

/// Takes all of a stage into `totals`. `afterReads` runs when the instructions
/// have read it.
Values MainLoop::take(const Stage &stage, Values totals,
                      function_ref<void()> afterReads) {
  int64_t depth = plan.mma.warp.k, period = plan.mma.period.value_or(depth);
  for (int64_t k = 0; k < depth; k += period) {
    for (auto [sum, total] : llvm::enumerate(totals)) {
      Value next = wait(
          multiply(stage, sum, plan.mma.folds() ? Value() : total, k, period));
      if (k + period == depth && sum + 1 == totals.size())
        afterReads();
      if (plan.mma.folds()) {
        Values before = b.unpack(total);
        next = b.pack(total.getType(),
                      b.add(before, operands->fold(stage, k, sum, next)));
      }
      total = next;
    }
  }
  return totals;
}

Values MainLoop::consume() {
  operands.emplace(b, op, tiling, layout);
  // A multiply can stay in flight only if its stage is not refilled at once,
  // and if no fold needs its sums.
  if (plan.mma.family->leavesInFlight() && plan.pipeline.isTma() &&
      !plan.mma.folds()) {
    Values all = forEachStage([&](Int step, const Stage &stage, Values totals) {
      for (auto [sum, total] : llvm::enumerate(totals))
        total = multiply(stage, sum, total, 0, plan.mma.warp.k);
      totals.back() = wait(totals.back(), /*pending=*/problem.sums);
      release(step - 1);
      return totals;
    });
    for (Value &total : all)
      total = wait(total);
    if (b.isInLoop())
      release(steps - 1);
    return all;
  }
  if (!problem.hasRegions())
    return forEachStage([&](Int step, const Stage &stage, Values totals) {
      return take(stage, std::move(totals), [&] { release(step); });
    });

  // A region may make anything of the zeros past the end of K. Only the last
  // tile pays for dropping that.
  return forEachStage([&](Int step, Stage stage, Values totals) {
    Int isRagged =
        hasWholeTiles ? b.boolean(false) : item.kEnd < stage.k + plan.block.k;
    for (bool ragged : {false, true}) {
      stage.isRagged = ragged;
      auto run = [&] { return take(stage, totals, [] {}); };
      totals = b.when(ragged ? isRagged : !isRagged, run, totals);
    }
    release(step);
    return totals;
  });
}

Value MainLoop::emit() {
  std::optional<int64_t> most = tiling.getMaxSteps();
  auto pipeline = PipelineOp::create(
      b, op.getType(), op.getRing(), steps, tiling.getMinSteps(),
      most ? b.getI64IntegerAttr(*most) : nullptr);

  Block *producer =
      b.createBlock(&pipeline.getProducer(), {}, b.getI32Type(), b.getLoc());
  for (SharedType tile : op.getRing().getType().getTiles())
    producer->addArgument(tile, b.getLoc());
  produce(b.wrap(producer->getArgument(0)),
          producer->getArguments().drop_front());
  YieldOp::create(b);

  b.createBlock(&pipeline.getConsumer());
  Values elements;
  for (Value total : consume())
    elements.append(b.unpack(total));
  YieldOp::create(b, b.pack(op.getType(), elements));
  return pipeline;
}

Values splitk::lower(KernelBuilder &b, MainLoopOp op) {
  return {MainLoop(b, op).emit()};
}
