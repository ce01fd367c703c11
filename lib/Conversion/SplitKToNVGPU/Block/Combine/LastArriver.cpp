//===- LastArriver.cpp - The last block to finish adds all parts ----------===//

#include "Block/BlockLowering.h"
#include "Block/Combine/Combine.h"
#include "splitk/IR/HostOps.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::splitk;

namespace {
struct LastArriverBuilder : CombineBuilder {
  Values allocate(ImplicitLocOpBuilder &b, const PlannedOp &planned, Int tiles,
                  Int blocks) const override {
    const Plan &plan = *planned.plan;
    Int slots = plan.isStreamK() ? tiles + blocks : tiles * plan.getParts();
    Value sums = slots * (planned.problem.sums * plan.getPaddedElements());
    Value workspace = memref::AllocOp::create(b, getAsOpFoldResult(sums),
                                              planned.problem.arithmetic.sum);
    Value tickets = TicketsOp::create(
        b, MemRefType::get(ShapedType::kDynamic, b.getI32Type()),
        tiles * Tiling(planned.problem, plan).getOwners());
    return {workspace, tickets};
  }

  Value build(ImplicitLocOpBuilder &b,
              const CombineContext &context) const override {
    Value part = context.buildSum(context.item);
    auto op = LastArriverOp::create(b, part.getType(), b.getI1Type(),
                                    context.item, part, context.buffers[0],
                                    context.buffers[1], context.scratch);
    b.setInsertionPointToStart(
        scf::IfOp::create(b, op.getIsLast()).thenBlock());
    return op.getResult();
  }
};
} // namespace

std::unique_ptr<CombineBuilder> splitk::createLastArriverBuilder() {
  return std::make_unique<LastArriverBuilder>();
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
    Value counter =
        tickets.getPointer(item.tile * layout.blocks.getSize() + b.sliceRank());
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
