//===- Combine.cpp - Sums through global memory ---------------------------===//

#include "BlockLowering.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace mlir::splitk;

/// Takes parts 0 to `count` - 1 into `sums` in order. The loads of `perStage`
/// parts are issued before any of them is used, which changes only the speed.
static Values reduceInOrder(KernelBuilder &b, Values sums, Int count,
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
      layout.registers, partials.getContiguousDim() == Dim::M ? kRow : kColumn,
      op.getWidth());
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
    return b.when(firstSlice.isInside(run.first, type) & holds, reduce, start);
  });
  return {b.pack(type, sums)};
}

namespace {
/// A slot of the workspace holds a tile in the order of the threads that hold
/// it, so that every access is a full and coalesced vector.
class LastArriver {
public:
  LastArriver(KernelBuilder &b, LastArriverOp op)
      : b(b), op(op), type(op.getSource().getType()), layout(type.getLayout()),
        item(WorkItem::get(b, op.getItem())),
        elementBytes(type.getElementType().getIntOrFloatBitWidth() / 8),
        indexOf(getTransferOrder(layout, elementBytes).invert()),
        runs(getRuns(layout.registers.then(indexOf), 1, 16 / elementBytes)),
        workspace(b, op.getWorkspace(), type.getElementType()) {}

  Values emit();

private:
  Int getOffset(Int part, const Run &run) {
    return item.firstSlot.toIndex() * getSlotSize() +
           b.apply(indexOf, b.position(layout)).toIndex() +
           part.toIndex() * getSlotSize() + run.first;
  }
  int64_t getSlotSize() const { return type.getRows() * type.getColumns(); }
  void publish();
  Int drawTicket();
  Value sumParts();

  KernelBuilder &b;
  LastArriverOp op;
  TileType type;
  const TileLayout &layout;
  WorkItem item;
  unsigned elementBytes;
  LinearMap indexOf;
  SmallVector<Run> runs;
  Memory workspace;
};
} // namespace

void LastArriver::publish() {
  Values elements = b.unpack(op.getSource());
  for (const Run &run : runs)
    workspace.store(getOffset(item.part, run), run.pick(elements));
}

/// The first barrier puts every thread's stores before the release, and the
/// second puts every thread's loads after the acquire.
Int LastArriver::drawTicket() {
  int64_t threads = layout.getThreads().getSize();
  Memory shared = Memory::view(b, op.getScratch(), b.getI32Type());
  b.barrier(threads);
  b.when(b.thread().equals(0), [&] {
    Memory tickets(b, op.getTickets(), b.getI32Type());
    Value counter = tickets.getPointer(item.tile * layout.blocks.getSize() +
                                       b.clusterRank());
    // The last ticket wraps the counter to zero for the next launch.
    Value ticket = b.inlinePtx(b.getI32Type(),
                               "atom.acq_rel.gpu.global.inc.u32 $0, [$1], $2;",
                               "=r,l,r,~{memory}", {counter, item.parts - 1});
    shared.store(b.i32(0), ticket);
  });
  b.barrier(threads);
  return b.wrap(shared.load(b.i32(0), 1).front());
}

Value LastArriver::sumParts() {
  constexpr int64_t kBytesInFlight = 256;
  int64_t perStage = std::clamp<int64_t>(
      kBytesInFlight / (type.getNumRegisters() * elementBytes), 1, 32);
  // Stream-K leaves few parts, and a stage that they do not fill runs slowly.
  if (!item.parts.getConstant())
    perStage = std::min<int64_t>(perStage, 2);
  auto load = [&](Int part) {
    return gather(runs, [&](const Run &run) {
      return workspace.load(getOffset(part, run), run.registers.size());
    });
  };
  Values zeros(type.getNumRegisters(), b.zero(type.getElementType()));
  return b.pack(type,
                reduceInOrder(b, zeros, item.parts, perStage, load,
                              [&](Value x, Value y) { return b.add(x, y); }));
}

Values LastArriver::emit() {
  Int holds = b.isFirstHolder(layout);
  auto combine = [&] {
    b.when(holds, [&] { publish(); });
    Int isLast = drawTicket().equals(item.parts - 1);
    // No other thread's tile is used, and zeros keep no registers alive.
    Value zero = b.zero(type);
    Value sum = b.when(
                     isLast & holds, [&] { return Values{sumParts()}; }, zero)
                    .front();
    return Values{sum, isLast};
  };
  Int isAlone = item.parts.equals(1);
  return b.when(b.isIn(layout) & !isAlone, combine,
                Values{op.getSource(), isAlone});
}

Values splitk::lower(KernelBuilder &b, LastArriverOp op) {
  return LastArriver(b, op).emit();
}
