//===- WgmmaLoop.cpp - The TMA and wgmma main loop ------------------------===//
//
// One thread of a producer warp fills a ring of stages, and the warpgroups
// multiply them. Each stage has two barriers: "full" counts the bytes that have
// landed, and "empty" the warps that have finished with it. The ring goes on
// from one work item to the next, so the producer can run ahead of an epilogue.
//
//===----------------------------------------------------------------------===//

#include "BlockLowering.h"
#include "splitk/IR/WarpOps.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::splitk;

static constexpr int64_t kAllLanes = -1;

namespace {
/// One factor's tile in a stage. TMA writes it as a row of boxes, each with
/// lines of `Side::getBoxBytes`.
struct BoxedTile {
  Side side;
  int64_t firstByte;

  int64_t getElementBytes() const { return side.storage->elementBits / 8; }

  int64_t getBoxTotal() const { return side.getTileBytes() / side.getBoxes(); }

  /// From a position (M or N, K) to its byte before the swizzle, which the
  /// hardware applies to the address.
  LinearMap getBytes() const {
    LinearMap inLine =
        LinearMap::strided(side.getBoxWidth(), getElementBytes()) +
        LinearMap::strided(side.getBoxes(), getBoxTotal());
    LinearMap lines = LinearMap::strided(getBoxTotal() / side.getBoxBytes(),
                                         side.getBoxBytes());
    return side.isAlongK() ? byPosition(lines, inLine)
                           : byPosition(inLine, lines);
  }

  /// The matrix descriptor for the shared address `start`. Both count in 16
  /// bytes.
  Value getDescriptor(KernelBuilder &b, Int start) const {
    int64_t toNextBox = side.isAlongK() ? 1 : getBoxTotal() / 16;
    int64_t toNextEightLines = 8 * side.getBoxBytes() / 16;
    uint32_t swizzle = 8 - llvm::Log2_64(side.getBoxBytes());
    // The halves are joined as a vector, so that LLVM does no 64-bit arithmetic
    // on them: ptxas 13.0 can drop the high half of such a sum.
    Values halves = {
        start + (toNextBox << 16),
        b.i32(static_cast<int32_t>(toNextEightLines | swizzle << 30))};
    return LLVM::BitcastOp::create(
        b, b.getI64Type(),
        vector::FromElementsOp::create(b, VectorType::get(2, b.getI32Type()),
                                       halves));
  }
};

class WgmmaLoop {
public:
  WgmmaLoop(KernelBuilder &b, MainLoopOp op, const MainLoopContext &loop)
      : b(b), op(op), loop(loop), plan(loop.plan),
        tiles{BoxedTile{loop.tiling.getRowSide(), 0},
              BoxedTile{loop.tiling.getColumnSide(),
                        loop.tiling.getColumnSideOffset()}},
        bytes(b, op.getBuffer(), b.getI8Type()),
        refills(b.isInLoop() || !loop.tiling.fitsInStages()) {}

  Value emit();

private:
  Int getStage(Int step) { return (loop.item.priorSteps + step) % plan.stages; }
  Int getPhase(Int step) {
    return ((loop.item.priorSteps + step) / plan.stages) & 1;
  }
  Value getBarrier(Int index) {
    return bytes.getPointer(index * 8 +
                            plan.stages * loop.tiling.getStageBytes());
  }
  Value getFull(Int stage) { return getBarrier(stage); }
  Value getEmpty(Int stage) { return getBarrier(stage + plan.stages); }
  Value getTensorMap(const BoxedTile &tile);

  void setUp();
  void load(const BoxedTile &tile, Int step);
  void produce();
  std::array<Int, 2> getStarts(Int warp);
  Value multiplyAdd(Int stage, const std::array<Int, 2> &starts, Value sum);
  void release(Int step);
  Value consume(Int warp, Value zero);

  KernelBuilder &b;
  MainLoopOp op;
  const MainLoopContext &loop;
  const Plan &plan;
  std::array<BoxedTile, 2> tiles;
  Memory bytes;
  bool refills;
};
} // namespace

Value WgmmaLoop::getTensorMap(const BoxedTile &tile) {
  Value map = op.getTensorMaps()[tile.side.dim == Dim::N];
  return UnrealizedConversionCastOp::create(
             b, LLVM::LLVMPointerType::get(b.getContext()), map)
      .getResult(0);
}

/// Runs once, however many items the block takes.
void WgmmaLoop::setUp() {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfterValue(op.getBuffer());
  b.when(b.thread().equals(loop.tiling.getSumThreads()), [&] {
    for (const BoxedTile &tile : tiles)
      NVVM::PrefetchOp::create(b, nullptr, nullptr, getTensorMap(tile), nullptr,
                               /*tensormap=*/true);
  });
  b.when(b.thread() < plan.stages, [&] {
    b.initBarrier(getFull(b.thread()), 1);
    if (refills)
      b.initBarrier(getEmpty(b.thread()), loop.tiling.getSumThreads() / kLanes);
    NVVM::FenceProxyOp::create(
        b, NVVM::ProxyKind::async_shared,
        b.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
  });
  b.barrier();
}

void WgmmaLoop::load(const BoxedTile &tile, Int step) {
  Int stage = getStage(step);
  Int k = loop.item.kBegin + step * plan.block.k;
  Int own = loop.item.getOrigin()[tile.side.dim];
  auto inCluster = LLVM::LLVMPointerType::get(
      b.getContext(),
      llvm::to_underlying(NVVM::NVVMMemorySpace::SharedCluster));
  bool alongK = tile.side.isAlongK();
  bool isStacked = loop.tiling.stacksBoxes(tile.side);
  for (int64_t box = 0; box < (isStacked ? 1 : tile.side.getBoxes()); ++box) {
    Values coordinates = {(alongK ? k : own) + box * tile.side.getBoxWidth(),
                          alongK ? own : k};
    if (isStacked)
      coordinates = {b.i32(0), coordinates[1],
                     b.wrap(coordinates[0]) / tile.side.getBoxWidth()};
    else if (!loop.getAccess(tile.side).getRuns(Dim::Batch).empty())
      coordinates.push_back(loop.item.batch);
    Value target = LLVM::AddrSpaceCastOp::create(
        b, inCluster,
        bytes.getPointer(stage * loop.tiling.getStageBytes() +
                         (tile.firstByte + box * tile.getBoxTotal())));
    Value map = getTensorMap(tile);
    NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
        b, target, map, coordinates, getFull(stage), ValueRange(), nullptr,
        nullptr, NVVM::TMALoadMode::TILE, /*isCTAOnly=*/false, nullptr,
        nullptr);
  }
}

void WgmmaLoop::produce() {
  auto open = [&](Int step) {
    // A new barrier passes a wait for the phase before its first.
    if (refills)
      b.waitForPhase(getEmpty(getStage(step)), getPhase(step) ^ 1);
    b.expectBytes(getFull(getStage(step)),
                  tiles[0].side.getTileBytes() + tiles[1].side.getTileBytes());
  };
  auto loadAll = [&](Int step, bool constants) {
    for (const BoxedTile &tile : tiles)
      if (loop.isConstant(tile.side) == constants)
        load(tile, step);
  };
  auto forSteps = [&](Int begin, Int end, function_ref<void(Int)> body) {
    if (begin.getConstant() && begin.getConstant() == end.getConstant())
      return;
    // Unrolled, the first load would wait for the addresses of all the others.
    b.loop(end - begin, {}, [&](Int index, ValueRange) {
      b.keepLoopRolled();
      body(begin + index);
      return Values();
    });
  };

  // A constant B fills the ring while the previous kernel still runs.
  Int early = plan.constantB ? loop.steps.min(plan.stages) : b.i32(0);
  forSteps(b.i32(0), early, [&](Int step) {
    open(step);
    loadAll(step, /*constants=*/true);
  });
  b.waitForPreviousKernel();
  forSteps(b.i32(0), early,
           [&](Int step) { loadAll(step, /*constants=*/false); });
  forSteps(early, loop.steps, [&](Int step) {
    open(step);
    loadAll(step, /*constants=*/true);
    loadAll(step, /*constants=*/false);
  });
}

/// Where this warpgroup's parts of the first stage start, in 16 bytes.
std::array<Int, 2> WgmmaLoop::getStarts(Int warp) {
  constexpr int64_t kAddressBits = 0x3ffff;
  Int first = b.wrap(LLVM::PtrToIntOp::create(b, b.getI32Type(),
                                              bytes.getPointer(b.i32(0)))) &
              kAddressBits;
  std::array<Int, 2> starts;
  for (auto [index, tile] : llvm::enumerate(tiles)) {
    LinearMap groups =
        getFactorLayout(loop.sumType.getLayout(), kScalarInstruction,
                        /*isB=*/index == 1, plan.warp.k,
                        tile.side.storage->elementBits)
            .warps.dropFront(2);
    Int address = first + b.apply(groups.then(tile.getBytes()), warp >> 2) +
                  tile.firstByte;
    starts[index] = address >> 4;
  }
  return starts;
}

Value WgmmaLoop::multiplyAdd(Int stage, const std::array<Int, 2> &starts,
                             Value sum) {
  Int stageOffset = stage * (loop.tiling.getStageBytes() / 16);
  NVVM::WgmmaFenceAlignedOp::create(b);
  for (int64_t k = 0; k < plan.warp.k; k += plan.instruction.k) {
    Values operands;
    for (auto [tile, start] : llvm::zip(tiles, starts))
      operands.push_back(tile.getDescriptor(
          b, start + stageOffset + tile.getBytes().apply(k) / 16));
    sum = WarpgroupMmaOp::create(
        b, operands[0], operands[1], sum, loop.arithmetic.a, loop.arithmetic.b,
        loop.arithmetic.flags, !tiles[0].side.isAlongK(),
        !tiles[1].side.isAlongK(),
        /*overwrite=*/plan.promote && k == 0);
  }
  NVVM::WgmmaGroupSyncAlignedOp::create(b);
  return sum;
}

/// Hands the stage of `step` back to the producer. A step before the first is
/// ignored.
void WgmmaLoop::release(Int step) {
  if (!refills)
    return;
  b.when((b.thread() % kLanes).equals(0) & (step < loop.steps), [&] {
    NVVM::MBarrierArriveOp::create(b, Type(), getEmpty(getStage(step)),
                                   nullptr);
  });
}

Value WgmmaLoop::consume(Int warp, Value zero) {
  std::array<Int, 2> starts = getStarts(warp);
  auto body = [&](Int step, ValueRange carried) {
    b.waitForPhase(getFull(getStage(step)), getPhase(step));
    Value sum = multiplyAdd(getStage(step), starts, carried.back());
    if (!plan.promote) {
      // This step's multiply stays in flight, and the one before has finished.
      NVVM::WgmmaWaitGroupSyncOp::create(b, 1);
      release(step - 1);
      return Values{sum};
    }
    sum = WarpgroupWaitOp::create(b, sum);
    release(step);
    Values added = b.unpack(sum);
    return Values{b.pack(loop.sumType, b.add(b.unpack(carried.front()), added)),
                  sum};
  };
  Value sum =
      b.loop(loop.steps, Values(plan.promote ? 2 : 1, zero), body).front();
  if (plan.promote)
    return sum;
  sum = WarpgroupWaitOp::create(b, sum);
  if (b.isInLoop())
    release(loop.steps - 1);
  return sum;
}

Value WgmmaLoop::emit() {
  setUp();
  // The shuffle shows ptxas that a whole warp takes the same branch.
  Value mask = b.i32(kAllLanes);
  Value own = b.thread() / kLanes;
  Value firstLane = b.i32(0);
  Int warp = b.wrap(NVVM::ShflOp::create(b, b.getI32Type(), mask, own,
                                         firstLane, b.i32(kLanes - 1),
                                         NVVM::ShflKind::idx, nullptr));
  Int isConsumer = warp < loop.tiling.getSumThreads() / kLanes;
  b.when(!isConsumer, [&] {
    b.when(b.wrap(NVVM::ElectSyncOp::create(b, b.getI1Type(), nullptr)),
           [&] { produce(); });
    NVVM::SyncWarpOp::create(b, mask);
  });
  Value zero = b.zero(loop.sumType);
  auto asConsumer = [&] {
    b.waitForPreviousKernel();
    return Values{consume(warp, zero)};
  };
  return b.when(isConsumer, asConsumer, zero).front();
}

Value splitk::emitWgmmaLoop(KernelBuilder &b, MainLoopOp op,
                            const MainLoopContext &loop) {
  return WgmmaLoop(b, op, loop).emit();
}
