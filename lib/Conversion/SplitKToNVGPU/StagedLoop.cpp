//===- StagedLoop.cpp - The mma.sync and SIMT main loop -------------------===//
//
// All threads copy and all threads multiply, with a block barrier between them.
//
//===----------------------------------------------------------------------===//

#include "StagedOperand.h"
#include "splitk/IR/WarpOps.h"

#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;
using namespace mlir::splitk;

namespace {
class StagedLoop {
public:
  StagedLoop(KernelBuilder &b, Value buffer, const MainLoopContext &loop)
      : b(b), loop(loop), plan(loop.plan),
        operands{StagedOperand(b, loop, buffer, /*isColumnSide=*/false),
                 StagedOperand(b, loop, buffer, /*isColumnSide=*/true)} {}

  Value emit();

private:
  Int hasStep(Int step);
  Values startCopy(const StagedOperand &operand, Int step);
  void finishCopy(const StagedOperand &operand, Int step, ValueRange loaded);
  Value commitCopies();
  Value fillStages(int64_t count);
  int64_t getFragmentDepth() const;
  Value multiplyAdd(Int stage, Value sum);

  KernelBuilder &b;
  const MainLoopContext &loop;
  const Plan &plan;
  std::array<StagedOperand, 2> operands;
};
} // namespace

Int StagedLoop::hasStep(Int step) {
  std::optional<int64_t> known = step.getConstant();
  return known && *known < loop.tiling.getMinSteps() ? b.boolean(true)
                                                     : step < loop.steps;
}

Values StagedLoop::startCopy(const StagedOperand &operand, Int step) {
  Values idle = operand.getIdleCopy();
  auto start = [&] {
    const WorkItem &item = loop.item;
    Int k = item.kBegin + step * plan.block.k;
    Int limit = item.kEnd;
    if (plan.slicing == Slicing::Cutlass) {
      // The short tile comes first.
      Int missing = loop.steps * plan.block.k - (item.kEnd - item.kBegin);
      limit = k + plan.block.k - missing;
      k = step.equals(0).select(k, k - missing);
    }
    return operand.startCopy(k, limit, step % plan.stages);
  };
  return b.when(hasStep(step), start, idle);
}

void StagedLoop::finishCopy(const StagedOperand &operand, Int step,
                            ValueRange loaded) {
  operand.finishCopy(loaded, step % plan.stages);
}

/// A step past the end of the slice commits an empty group, so that the number
/// of groups in flight is always the same. Returns null if there are no groups.
Value StagedLoop::commitCopies() {
  if (llvm::none_of(operands, [&](const StagedOperand &operand) {
        return loop.tiling.isCopiedAsync(operand.getSide());
      }))
    return nullptr;
  auto group = nvgpu::DeviceAsyncCreateGroupOp::create(
      b, b.getType<nvgpu::DeviceAsyncTokenType>(), ValueRange());
  // With neither operands nor attributes, the printed op would not parse back.
  group->setAttr("all_pending", b.getUnitAttr());
  return group;
}

/// Copies the first `count` K tiles, and returns the last group.
Value StagedLoop::fillStages(int64_t count) {
  auto copyAll = [&](int64_t step, bool constants) {
    std::array<Values, 2> loaded;
    for (auto [operand, values] : llvm::zip(operands, loaded))
      if (loop.isConstant(operand.getSide()) == constants)
        values = startCopy(operand, b.i32(step));
    for (auto [operand, values] : llvm::zip(operands, loaded))
      finishCopy(operand, b.i32(step), values);
  };
  for (int64_t step = 0; step < count; ++step)
    copyAll(step, /*constants=*/true);
  b.waitForPreviousKernel();
  Value group;
  for (int64_t step = 0; step < count; ++step) {
    copyAll(step, /*constants=*/false);
    group = commitCopies();
  }
  return group;
}

/// How much of K to load at once: enough for the widest loads, but not so much
/// that the fragments crowd out the sums.
int64_t StagedLoop::getFragmentDepth() const {
  int64_t wanted = plan.instruction.k;
  if (plan.mainLoop == MainLoop::Simt)
    wanted = std::min<int64_t>(4, 128 / loop.problem.a.elementBits);
  else if (plan.warp.n == plan.instruction.n)
    wanted *= 2;
  return std::min(wanted, plan.warp.k);
}

Value StagedLoop::multiplyAdd(Int stage, Value sum) {
  Value product = plan.promote ? b.zero(loop.sumType) : sum;
  int64_t depth = getFragmentDepth();
  for (int64_t k = 0; k < plan.warp.k; k += depth) {
    Value rows = operands[0].loadFragments(stage, k, depth);
    Value columns = operands[1].loadFragments(stage, k, depth);
    for (int64_t part = 0; part < plan.nPartitions; ++part)
      product =
          WarpMmaOp::create(b, plan.instruction, rows, columns, product,
                            loop.arithmetic.flags, plan.nPartitions, part);
  }
  if (!plan.promote)
    return product;
  Values added = b.unpack(product);
  return b.pack(loop.sumType, b.add(b.unpack(sum), added));
}

Value StagedLoop::emit() {
  // Slower warps may still be reading the last item's stages.
  if (b.isInLoop())
    b.barrier();
  bool refills = !loop.tiling.fitsInStages();
  int64_t ahead = refills ? plan.stages - 1 : *loop.tiling.getMaxSteps();
  Value group = fillStages(ahead);

  Value zero = b.zero(loop.sumType);
  auto body = [&](Int step, ValueRange carried) {
    if (group)
      nvgpu::DeviceAsyncWaitOp::create(b, group,
                                       b.getI32IntegerAttr(ahead - 1));
    b.barrier(); // Publishes this step's stage and frees the previous one.

    Int next = step + ahead;
    std::array<Values, 2> loaded;
    if (refills)
      for (auto [operand, values] : llvm::zip(operands, loaded))
        values = startCopy(operand, next);
    commitCopies();
    Value sum = multiplyAdd(step % plan.stages, carried.front());
    for (auto [operand, values] : llvm::zip(operands, loaded))
      finishCopy(operand, next, values);
    return Values{sum};
  };
  return b.loop(loop.steps, zero, body).front();
}

Value splitk::emitStagedLoop(KernelBuilder &b, MainLoopOp op,
                             const MainLoopContext &loop) {
  return StagedLoop(b, op.getBuffer(), loop).emit();
}
