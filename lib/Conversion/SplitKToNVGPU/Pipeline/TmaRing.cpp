//===- TmaRing.cpp - A ring that TMA fills --------------------------------===//
//
// The last warp produces, and the other warps consume. Each stage has two
// barriers: "full" counts the bytes that have landed, and "empty" the warps
// that have finished with it. One lane asks TMA for the tiles that have a
// tensor map. If there are others, all lanes copy those, and arrive at "full"
// too.
//
// Where a cluster multicasts, each block's producer writes the stages of those
// in its row and its column, so "empty" counts their warps too.
//
//===----------------------------------------------------------------------===//

#include "Barriers.h"
#include "Pipeline/ThreadCopy.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <map>

using namespace mlir;
using namespace mlir::splitk;

namespace {
class TmaRing final : public RingLowering {
public:
  TmaRing(KernelBuilder &b, RingOp ring, PipelineOp op)
      : RingLowering(b, ring, op, b.isInLoop() || !op.fitsInStages()),
        stages(type.getStages()), consumers(b.getKernel().threads / kLanes - 1),
        peers(b.getKernel().clusterTiles) {
    for (FillOp fill : op.getProducer().getOps<FillOp>()) {
      if (!isMapped(fill))
        (fill.getAsync() ? hasAsyncCopies : hasRegisterCopies) = true;
      else if (fill.getSharers() > 1)
        sharersByStride[fill.getSharerStride()] = fill.getSharers();
    }
  }

  Value emit() override;

private:
  using RingLowering::produce;
  void produce(Int step, Slot slot, Share share) override;
  void acquire(Int step, Slot slot) override;
  void release(Int step, Slot slot) override;

  Int getEmpty(Int stage) const { return stage + stages; }
  bool isMapped(FillOp fill) {
    return fill.getTileIndex() < ring.getTensorMaps().size();
  }
  bool hasCopies() const { return hasAsyncCopies || hasRegisterCopies; }
  void inOneLane(bool elects, function_ref<void()> body) {
    b.when(elects ? b.wrap(NVVM::ElectSyncOp::create(b, b.getI1Type(), nullptr))
                  : b.boolean(true),
           body);
  }
  void meetCluster() {
    NVVM::ClusterArriveRelaxedOp::create(b, nullptr);
    NVVM::ClusterWaitOp::create(b, nullptr);
  }
  Int isSharer(Int rank);
  Value setUp();
  void copy(ArrayRef<Transfer> transfers, Int stage);
  void load(const Transfer &transfer, Int stage);
  void runProducer();

  int64_t stages, consumers, peers;
  bool hasAsyncCopies = false, hasRegisterCopies = false;
  /// The groups of blocks in which this one multicasts.
  std::map<int64_t, int64_t> sharersByStride;
  /// The full barriers, by stage, and then the empty ones.
  std::optional<Barriers> barriers;
};
} // namespace

/// Whether the block of that rank writes this one's stages. Any other could
/// arrive at "empty" a phase ahead of its producer.
Int TmaRing::isSharer(Int rank) {
  Int own = b.clusterRank(), shares = rank.equals(own);
  for (auto [stride, sharers] : sharersByStride) {
    if (sharers == peers)
      return b.boolean(true);
    auto getFirst = [&](Int one) {
      return one - one / stride % sharers * stride;
    };
    shares = getFirst(rank).equals(getFirst(own)) | shares;
  }
  return shares;
}

/// Lowers the ring's own op. Returns each thread's variable for `first`, if the
/// pipeline runs more than once.
Value TmaRing::setUp() {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(ring);
  barriers.emplace(b, ring.getBuffer(), layout.barrierOffset, 2 * stages);
  b.when(b.thread().equals(consumers * kLanes), [&] {
    for (Value map : ring.getTensorMaps())
      nvgpu::TmaPrefetchOp::create(b, map, Value());
  });
  // Lanes that each set up a barrier would take turns, and a fence each.
  b.when(b.thread().equals(0), [&] {
    int64_t readers = 1;
    for (int64_t sharers : llvm::make_second_range(sharersByStride))
      readers += sharers - 1;
    for (int64_t stage : llvm::seq(stages)) {
      barriers->init(b.i32(stage),
                     1 + kLanes * (hasAsyncCopies + hasRegisterCopies));
      if (refills)
        barriers->init(getEmpty(b.i32(stage)), consumers * readers);
    }
    fenceAsyncProxy(b);
    if (peers > 1)
      NVVM::FenceMbarrierInitOp::create(b);
  });
  b.barrier();
  if (peers > 1)
    meetCluster();
  if (!b.isInLoop())
    return nullptr;
  // No block may leave while another can still hand it a stage back.
  if (peers > 1) {
    b.setInsertionPoint(ring->getBlock()->getTerminator());
    meetCluster();
  }
  return b.variable(0);
}

void TmaRing::load(const Transfer &transfer, Int stage) {
  FillOp fill = transfer.op;
  unsigned index = fill.getTileIndex();
  Value map = ring.getTensorMaps()[index];
  MemRefType box = cast<TensorMapType>(map.getType()).getTensor();
  Boxes boxes = type.getTiles()[index].getBoxes();
  Int along = transfer.origin[boxes.transposed ? Dim::M : Dim::K];
  Int line = transfer.origin[boxes.transposed ? Dim::K : Dim::M];

  Int offset = getOffset(stage, index);
  Value mask;
  if (fill.getSharers() > 1) {
    int64_t sharers = fill.getSharers(), lines = boxes.getLines() / sharers;
    auto stride = static_cast<int64_t>(fill.getSharerStride());
    Int part = b.clusterRank() / stride % sharers;
    line = line + part * lines;
    offset = offset + part * (lines * boxes.getSwizzleBytes());
    int64_t ranks = 0;
    for (int64_t sharer : llvm::seq(sharers))
      ranks |= 1 << (sharer * stride);
    mask = b.convert(b.i32(ranks) << (b.clusterRank() - part * stride),
                     b.getI16Type());
  }

  // A third axis counts all the boxes, or else is the batch.
  bool isStacked = box.getRank() == 3 && box.getDimSize(0) > 1;
  for (int64_t part = 0; part < (isStacked ? 1 : boxes.getCount()); ++part) {
    SmallVector<Int> at = {along + part * boxes.getWidth(), line};
    if (isStacked)
      at = {b.i32(0), line, along / boxes.getWidth()};
    else if (box.getRank() == 3)
      at.push_back(transfer.origin[Dim::Batch]);
    Values coordinates =
        llvm::map_to_vector(at, [](Int one) -> Value { return one.toIndex(); });
    Value target = viewBytes(b, ring.getBuffer(), box,
                             offset + part * boxes.getBytesEach());
    auto load =
        nvgpu::TmaAsyncLoadOp::create(b, target, barriers->getGroup(), map,
                                      coordinates, stage.toIndex(), mask,
                                      /*predicate=*/Value());
    if (fill.getEvictFirst())
      load->setAttr(SplitKDialect::EvictFirstAttrHelper::getNameStr(),
                    b.getUnitAttr());
  }
}

void TmaRing::copy(ArrayRef<Transfer> transfers, Int stage) {
  std::vector<ThreadCopy> copies;
  for (const Transfer &transfer : transfers)
    if (FillOp fill = transfer.op; !isMapped(fill))
      copies.emplace_back(b, transfer, getBuffer(stage, fill.getTileIndex()),
                          b.boolean(true), /*byOneWarp=*/true);
  for (ThreadCopy &started : copies)
    started.finish();
}

void TmaRing::produce(Int step, Slot slot, Share share) {
  Int stage = slot.stage;
  // A new barrier passes a wait for the phase before its first.
  if (share != Share::Rest && refills)
    barriers->wait(getEmpty(stage), slot.phase.equals(0));
  SmallVector<Transfer> transfers = getTransfers(step, share);
  inOneLane(hasCopies(), [&] {
    int64_t bytes = 0;
    for (SharedType tile :
         type.getTiles().take_front(ring.getTensorMaps().size()))
      bytes += tile.getBytes();
    if (share != Share::Rest)
      barriers->expectBytes(stage, bytes);
    for (const Transfer &transfer : transfers)
      if (isMapped(transfer.op))
        load(transfer, stage);
  });
  copy(transfers, stage);
  if (share == Share::Constant)
    return;
  if (hasAsyncCopies)
    barriers->arriveAfterCopies(stage);
  if (hasRegisterCopies)
    barriers->arrive(stage);
}

void TmaRing::runProducer() {
  Int early = op.hasConstantFills() ? steps.min(stages) : b.i32(0);
  loadRows(/*byOneWarp=*/true);
  start(early);
  produce(early, steps, Share::All);
}

void TmaRing::acquire(Int, Slot slot) {
  barriers->wait(slot.stage, slot.phase.equals(1));
  // Only a tile in boxes is read through the other proxy.
  if (hasAsyncReads &&
      llvm::any_of(type.getTiles().drop_front(ring.getTensorMaps().size()),
                   std::mem_fn(&SharedType::getBoxed)))
    fenceAsyncProxy(b);
}

void TmaRing::release(Int step, Slot slot) {
  if (!refills)
    return;
  // One lane arrives for its warp, so the others' loads must be over.
  if (hasLoads) {
    fenceAsyncProxy(b);
    b.syncWarp();
  }
  Int lane = b.thread() % kLanes, exists = step < steps;
  if (peers == 1)
    return b.when(lane.equals(0) & exists,
                  [&] { barriers->arrive(getEmpty(slot.stage)); });
  // A block that has no more to load may have left.
  if (!b.isInLoop())
    exists = (step + stages < steps) & exists;
  Int rank = lane * b.getKernel().clusterSize + b.sliceRank();
  b.when((lane < peers) & isSharer(rank) & exists,
         [&] { barriers->arriveIn(rank, getEmpty(slot.stage)); });
}

Value TmaRing::emit() {
  if (Value cursor = setUp()) {
    first = b.wrap(memref::LoadOp::create(b, cursor));
    memref::StoreOp::create(b, (first + steps) % (2 * stages), cursor);
  }
  Int isConsumer = b.warp() < consumers;
  b.when(!isConsumer, [&] {
    inOneLane(!hasCopies(), [&] { runProducer(); });
    b.syncWarp();
  });
  Value zero = b.zero(op.getType());
  auto runConsumer = [&] {
    b.waitForPreviousKernel();
    return Values{consume()};
  };
  return b.when(isConsumer, runConsumer, zero).front();
}

std::unique_ptr<RingLowering>
splitk::createTmaRing(KernelBuilder &b, RingOp ring, PipelineOp op) {
  return std::make_unique<TmaRing>(b, ring, op);
}
