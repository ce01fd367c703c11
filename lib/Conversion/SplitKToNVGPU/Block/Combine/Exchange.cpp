//===- Exchange.cpp - Sums through shared memory --------------------------===//
//
// The buffer of a block has one section for each sender: each warp along K of
// each block in the cluster. In a cluster the senders use `st.async`, which
// counts its bytes on the receiver's barrier, so a block goes on as soon as its
// own data is there and nobody needs a fence.
//
//===----------------------------------------------------------------------===//

#include "Barriers.h"
#include "Block/BlockLowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::splitk;

namespace {
class Exchange {
public:
  Exchange(KernelBuilder &b, ExchangeOp op)
      : b(b), op(op), source(op.getSource().getType().getLayout()),
        target(op.getType().getLayout()),
        element(getExchangedElementType(op.getType().getElementType())),
        elementBytes(element.getIntOrFloatBitWidth() / 8),
        order(getTransferOrder(source, elementBytes)
                  .without(target.blocks.getOutputBits())),
        slotOf(order.invert()),
        warpsAlongK(1 << llvm::popcount(source.warps.getFreeBits())),
        clusterSize(b.getKernel().clusterSize),
        buffer(Memory::view(b, op.getBuffer(), element)) {}

  Value emit();

private:
  Barriers getBarriers() { return {b, op.getBarrier(), 0, 1}; }
  Value getBarrier() { return b.address(op.getBarrier(), b.i32(0)); }
  SmallVector<Run> getVectors(const TileLayout &layout) {
    return getRuns(layout.registers.then(slotOf), 1, 16 / elementBytes);
  }
  void setUpCluster();
  void sendToBlock(Int owner, Int offset, ValueRange values);
  void send();
  void waitForSenders();
  Values receive();

  KernelBuilder &b;
  ExchangeOp op;
  const TileLayout &source, &target;
  Type element;
  unsigned elementBytes;
  /// From a slot of a section to the position in it, and back.
  LinearMap order, slotOf;
  int64_t warpsAlongK, clusterSize;
  Memory buffer;
};
} // namespace

void Exchange::setUpCluster() {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfterValue(op.getBarrier());
  b.when(b.thread().equals(0), [&] {
    getBarriers().init(b.i32(0), 1);
    NVVM::FenceMbarrierInitOp::create(b);
  });
  // Arriving this early makes the wait before the first send free.
  if (!op.getReusesStages())
    NVVM::ClusterArriveRelaxedOp::create(b, nullptr);
}

void Exchange::sendToBlock(Int owner, Int offset, ValueRange values) {
  if (b.getKernel().clusterTiles > 1)
    owner = b.clusterRank() - b.sliceRank() + owner;
  auto inOwner = [&](Value pointer) -> Value {
    return LLVM::PtrToIntOp::create(b, b.getI32Type(),
                                    b.inBlock(pointer, owner));
  };
  Values operands = {b.wrap(inOwner(buffer.getPointer(b.i32(0)))) +
                     offset.toI32() * elementBytes};
  for (Value value : values) {
    Int bits = b.wrap(b.createOrFold<arith::BitcastOp>(
        b.getIntegerType(8 * elementBytes), value));
    for (unsigned shift = 0; shift < 8 * elementBytes; shift += 32)
      operands.push_back((bits >> shift).toI32());
  }
  size_t words = operands.size() - 1;
  operands.push_back(inOwner(getBarrier()));

  StringRef form = words == 1   ? "b32 [$0], $1, [$2]"
                   : words == 2 ? "v2.b32 [$0], {$1, $2}, [$3]"
                                : "v4.b32 [$0], {$1, $2, $3, $4}, [$5]";
  b.inlinePtx(Type(),
              ("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes." +
               form + ";")
                  .str(),
              llvm::join(SmallVector<StringRef>(operands.size(), "r"), ",") +
                  ",~{memory}",
              operands);
}

void Exchange::send() {
  // The free bits of a warp's index, packed, number it along K.
  LinearMap alongK = LinearMap::strided(kLanes, 0);
  uint32_t next = 1;
  for (uint32_t basis : source.warps.getBases())
    alongK += {basis ? 0 : std::exchange(next, 2 * next)};
  Int sender = b.sliceRank() * warpsAlongK + b.apply(alongK, b.thread());
  SwizzledIndex slot(b, source.getThreads().then(slotOf),
                     sender * order.getSize());
  LinearMap ownerOf = target.blocks.invert();
  Int owner = b.apply(source.getThreads().then(ownerOf), b.thread());

  Values elements = b.unpack(op.getSource());
  for (const Run &run : getVectors(source)) {
    Values values;
    for (unsigned index : run.registers)
      values.push_back(b.convert(elements[index], element));
    uint32_t position = source.registers.apply(run.registers.front());
    if (clusterSize > 1)
      sendToBlock(owner | ownerOf.apply(position), slot.at(run.first), values);
    else
      buffer.store(slot.at(run.first), values);
  }
}

/// The wait must acquire from the whole cluster, which nvgpu's does not.
void Exchange::waitForSenders() {
  Value barrier = getBarrier(), firstPhase = b.i32(0);
  auto tryWait = [&](OpBuilder &, Location, ValueRange) {
    Int isDone = b.wrap(NVVM::MBarrierTryWaitOp::create(
        b, b.getI1Type(), barrier, firstPhase, /*ticks=*/nullptr,
        NVVM::MemScopeKind::CLUSTER));
    scf::ConditionOp::create(b, !isDone, ValueRange());
  };
  scf::WhileOp::create(
      b, TypeRange(), ValueRange(), tryWait,
      [&](OpBuilder &, Location, ValueRange) { scf::YieldOp::create(b); });
}

Values Exchange::receive() {
  if (clusterSize > 1)
    waitForSenders();
  Type sumType = op.getType().getElementType();
  SwizzledIndex slot(b, target.getThreads().then(slotOf), b.i32(0));
  Values sums(target.registers.getSize());
  for (const Run &run : getVectors(target)) {
    auto load = [&](int64_t sender) {
      return llvm::map_to_vector(
          buffer.load(slot.at(run.first) + sender * order.getSize(),
                      run.registers.size()),
          [&](Value value) { return b.convert(value, sumType); });
    };
    auto sumBlock = [&](int64_t rank) {
      Values sum = load(rank * warpsAlongK);
      for (int64_t warp = 1; warp < warpsAlongK; ++warp)
        sum = b.add(sum, load(rank * warpsAlongK + warp));
      return sum;
    };
    // Blocks are added to +0, as the other combines add them.
    Values total(run.registers.size(), b.zero(sumType));
    for (int64_t rank = 0; rank < clusterSize; ++rank)
      total = clusterSize > 1 ? b.add(total, sumBlock(rank)) : sumBlock(rank);
    for (auto [index, value] : llvm::zip_equal(run.registers, total))
      sums[index] = value;
  }
  return sums;
}

Value Exchange::emit() {
  if (clusterSize > 1) {
    setUpCluster();
    // The release puts this thread's reads of the stages before the sends.
    if (op.getReusesStages())
      NVVM::ClusterArriveOp::create(b, nullptr);
    NVVM::ClusterWaitOp::create(b, nullptr);
    b.when(b.thread().equals(0), [&] {
      getBarriers().expectBytes(b.i32(0), clusterSize * warpsAlongK *
                                              order.getSize() * elementBytes);
    });
  } else if (op.getReusesStages() || b.isInLoop()) {
    b.barrier();
  }

  b.when(b.isIn(source.getThreads()), [&] { send(); });
  if (clusterSize == 1)
    b.barrier();

  Value zero = b.zero(op.getType());
  auto receiveTile = [&] { return Values{b.pack(op.getType(), receive())}; };
  return b.when(b.isFirstHolder(target), receiveTile, zero).front();
}

Values splitk::lower(KernelBuilder &b, ExchangeOp op) {
  return {Exchange(b, op).emit()};
}
