//===- Barriers.cpp - A group of mbarriers --------------------------------===//

#include "Barriers.h"

#include "Memory.h"
#include "splitk/IR/WarpOps.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::splitk;

Barriers::Barriers(KernelBuilder &b, Value bytes, int64_t firstByte,
                   int64_t count)
    : b(b) {
  MemRefType words = getSharedMemoryType(count, b.getI64Type());
  group = BarriersOp::create(
      b, b.getType<nvgpu::MBarrierGroupType>(words.getMemorySpace(), count),
      viewBytes(b, bytes, words, b.i32(firstByte)));
}

void Barriers::init(Int index, int64_t arrivals) const {
  Value count = b.i32(arrivals).toIndex();
  nvgpu::MBarrierInitOp::create(b, group, count, index.toIndex(), Value());
}

void Barriers::arrive(Int index) const {
  nvgpu::MBarrierArriveOp::create(b, b.getType<nvgpu::MBarrierTokenType>(),
                                  group, index.toIndex());
}

Value Barriers::getAddress(Int index) const {
  return b.address(group.getDefiningOp<BarriersOp>().getWords(), index);
}

void Barriers::arriveIn(Int rank, Int index) const {
  NVVM::MBarrierArriveOp::create(b, Type(), b.inBlock(getAddress(index), rank),
                                 /*count=*/nullptr);
}

void Barriers::arriveAfterCopies(Int index) const {
  NVVM::CpAsyncMBarrierArriveOp::create(b, getAddress(index),
                                        /*noinc=*/true);
}

void Barriers::expectBytes(Int index, int64_t bytes) const {
  Value count = b.i32(bytes).toIndex();
  nvgpu::MBarrierArriveExpectTxOp::create(b, group, count, index.toIndex(),
                                          Value());
}

void Barriers::wait(Int index, Int isOddPhase) const {
  // The op tries again after this many nanoseconds, for as long as it takes.
  Value patience = b.i32(10'000'000).toIndex();
  nvgpu::MBarrierTryWaitParityOp::create(b, group, isOddPhase, patience,
                                         index.toIndex());
}
