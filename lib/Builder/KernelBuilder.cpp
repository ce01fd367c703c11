//===- KernelBuilder.cpp - Small builders for kernels ---------------------===//

#include "splitk/Builder/KernelBuilder.h"

#include "splitk/IR/WarpOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

#include <map>

using namespace mlir;
using namespace mlir::splitk;

KernelBuilder::KernelBuilder(Operation *op, Listener *listener)
    : ImplicitLocOpBuilder(op->getLoc(), op, listener),
      kernel(KernelShape::get(op).value_or(KernelShape{})),
      inLoop(op->getParentOfType<LoopLikeOpInterface>()) {
  auto function = op->getParentOfType<gpu::GPUFuncOp>();
  overlaps = function &&
             function->hasAttr(SplitKDialect::OverlapAttrHelper::getNameStr());
}

Value KernelBuilder::zero(Type type) {
  if (isa<TileType>(type))
    return ZeroOp::create(*this, type);
  return arith::ConstantOp::create(*this, getZeroAttr(type));
}

Value KernelBuilder::variable(int64_t initial) {
  // LLVM keeps it in a register only if it comes before any branch.
  InsertionGuard guard(*this);
  setInsertionPointToStart(&getInsertionBlock()
                                ->getParent()
                                ->getParentOfType<gpu::GPUFuncOp>()
                                .front());
  Value place =
      memref::AllocaOp::create(*this, MemRefType::get({}, getI32Type()));
  memref::StoreOp::create(*this, i32(initial), place);
  return place;
}

//===----------------------------------------------------------------------===//
// Where a thread stands
//===----------------------------------------------------------------------===//

Int KernelBuilder::thread() {
  return wrap(gpu::ThreadIdOp::create(*this, gpu::Dimension::x)).toI32();
}

Int KernelBuilder::warp() { return wrap(WarpIdOp::create(*this)); }

Int KernelBuilder::clusterRank() {
  if (kernel.getClusterBlocks() == 1)
    return i32(0);
  return wrap(NVVM::ClusterId::create(*this, getI32Type()));
}

Int KernelBuilder::sliceRank() {
  return kernel.clusterTiles == 1 ? clusterRank()
                                  : clusterRank() % kernel.clusterSize;
}

Value KernelBuilder::inBlock(Value pointer, Int rank) {
  auto type = getType<LLVM::LLVMPointerType>(
      llvm::to_underlying(NVVM::NVVMMemorySpace::SharedCluster));
  return NVVM::MapaOp::create(*this, type, pointer, rank);
}

Int KernelBuilder::apply(const LinearMap &map, Int input) {
  // All the bits that move by the same distance take one mask and one shift.
  std::map<int, uint32_t> masks;
  for (int from = 0, end = map.getNumBits(); from < end; ++from)
    for (uint32_t rest = map[from]; rest; rest &= rest - 1)
      masks[llvm::countr_zero(rest) - from] |= 1U << from;

  Int output = i32(0);
  uint32_t setBits = 0;
  for (auto [distance, mask] : masks) {
    Int moved =
        distance < 0 ? (input & mask) >> -distance : (input & mask) << distance;
    uint32_t bits = distance < 0 ? mask >> -distance : mask << distance;
    output = (setBits & bits) ? moved ^ output : moved | output;
    setBits |= bits;
  }
  return output;
}

Int KernelBuilder::position(const TileLayout &layout) {
  return apply(layout.getThreads(), thread()) |
         apply(layout.blocks, sliceRank());
}

Int KernelBuilder::isIn(const LinearMap &threads) {
  return threads.getSize() < kernel.threads ? thread() < threads.getSize()
                                            : boolean(true);
}

Int KernelBuilder::isFirstIn(const LinearMap &threads) {
  return (thread() & threads.getFreeBits()).equals(0) & isIn(threads);
}

Int KernelBuilder::isIn(const TileLayout &layout) {
  Int result = isIn(layout.getThreads());
  if (int64_t blocks = layout.blocks.getSize(); blocks < kernel.clusterSize)
    result = (sliceRank() < blocks) & result;
  return result;
}

Int KernelBuilder::isFirstHolder(const TileLayout &layout) {
  return isIn(layout) & isFirstIn(layout.getThreads());
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

void KernelBuilder::when(Int condition, function_ref<void()> body) {
  when(condition,
       [&] {
         body();
         return Values();
       },
       {});
}

Values KernelBuilder::when(Int condition, function_ref<Values()> body,
                           ValueRange otherwise) {
  if (std::optional<int64_t> known = condition.getConstant())
    return *known ? body() : Values(otherwise);
  auto branch = scf::IfOp::create(*this, otherwise.getTypes(), condition,
                                  /*addThenBlock=*/true,
                                  /*addElseBlock=*/!otherwise.empty());
  InsertionGuard guard(*this);
  setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(*this, body());
  if (!otherwise.empty()) {
    setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(*this, otherwise);
  }
  return branch.getResults();
}

Values KernelBuilder::loop(Int count, ValueRange initial,
                           function_ref<Values(Int, ValueRange)> body) {
  Value first = i32(0);
  auto forOp =
      scf::ForOp::create(*this, first, count, i32(1), initial,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  InsertionGuard guard(*this);
  setInsertionPointToStart(forOp.getBody());
  scf::YieldOp::create(
      *this, body(wrap(forOp.getInductionVar()), forOp.getRegionIterArgs()));
  return forOp.getResults();
}

void KernelBuilder::keepLoopRolled() {
  auto unroll = LLVM::LoopUnrollAttr::get(
      getContext(), /*disable=*/getBoolAttr(true), {}, {}, {}, {}, {}, {});
  getInsertionBlock()->getParentOp()->setAttr(
      "loop_annotation",
      LLVM::LoopAnnotationAttr::get(getContext(), {}, {}, {}, unroll, {}, {},
                                    {}, {}, {}, {}, {}, {}, {}, {}, {}));
}

//===----------------------------------------------------------------------===//
// Synchronisation
//===----------------------------------------------------------------------===//

void KernelBuilder::barrier(int64_t threads) {
  if (threads == kernel.threads) {
    gpu::BarrierOp::create(*this);
    return;
  }
  Value name = i32(1);
  NVVM::BarrierOp::create(*this, Type(), name, i32(threads), nullptr, nullptr);
}

void KernelBuilder::syncWarp() { NVVM::SyncWarpOp::create(*this, i32(-1)); }

Int KernelBuilder::readLane(Value value, Int lane, int64_t width) {
  Value allLanes = i32(-1);
  return wrap(NVVM::ShflOp::create(*this, getI32Type(), allLanes, value, lane,
                                   i32((kLanes - width) << 8 | (kLanes - 1)),
                                   NVVM::ShflKind::idx, nullptr));
}

Value KernelBuilder::swapLanes(Value value, int64_t distance) {
  Type type = value.getType();
  Type bits = getIntegerType(type.getIntOrFloatBitWidth());
  Int own = wrap(createOrFold<arith::BitcastOp>(bits, value));
  auto swap = [&](Int word) {
    Value allLanes = i32(-1), mask = i32(distance);
    return wrap(NVVM::ShflOp::create(*this, getI32Type(), allLanes, word, mask,
                                     i32(kLanes - 1), NVVM::ShflKind::bfly,
                                     nullptr));
  };
  Int other = swap(own.toI32());
  if (bits.isInteger(64))
    other = swap((own >> 32).toI32()).toI64() << 32 | other.toI64();
  return createOrFold<arith::BitcastOp>(type, convert(other, bits));
}

void KernelBuilder::waitForPreviousKernel() {
  if (overlaps)
    NVVM::GriddepcontrolOp::create(*this, NVVM::GridDepActionKind::wait);
}

Value KernelBuilder::address(Value buffer, Int index) {
  auto space = gpu::GPUDialect::hasWorkgroupMemoryAddressSpace(
                   cast<MemRefType>(buffer.getType()))
                   ? NVVM::NVVMMemorySpace::Shared
                   : NVVM::NVVMMemorySpace::Global;
  return AddressOp::create(
      *this, getType<LLVM::LLVMPointerType>(llvm::to_underlying(space)), buffer,
      index.toIndex());
}

Value KernelBuilder::inlinePtx(Type result, StringRef instruction,
                               StringRef constraints, ValueRange operands) {
  return LLVM::InlineAsmOp::create(
             *this, result, operands, instruction, constraints,
             /*has_side_effects=*/true, /*is_align_stack=*/false,
             LLVM::tailcallkind::TailCallKind::None, nullptr, nullptr)
      .getRes();
}

Value KernelBuilder::launder(Value value) {
  return inlinePtx(value.getType(), "",
                   value.getType().isF32() ? "=f,0" : "=r,0", value);
}

//===----------------------------------------------------------------------===//
// Tiles and their elements
//===----------------------------------------------------------------------===//

Values KernelBuilder::unpack(Value tile) {
  auto type = cast<TileType>(tile.getType());
  Values elements;
  createOrFold<UnpackOp>(
      elements,
      SmallVector<Type>(type.getNumRegisters(), type.getElementType()), tile);
  return elements;
}

Value KernelBuilder::pack(Type tile, ValueRange elements) {
  return PackOp::create(*this, tile, elements);
}

Value KernelBuilder::add(Value x, Value y) {
  if (isa<FloatType>(x.getType()))
    return arith::AddFOp::create(*this, x, y);
  return arith::AddIOp::create(*this, x, y);
}

Values KernelBuilder::add(ValueRange x, ValueRange y) {
  Values sums;
  for (auto [left, right] : llvm::zip_equal(x, y))
    sums.push_back(add(left, right));
  return sums;
}

Value KernelBuilder::convert(Value value, Type type) {
  // No single op goes from bf16 to f16.
  if (value.getType().isBF16() && type.isF16())
    value = arith::ExtFOp::create(*this, getF32Type(), value);
  return convertScalarToDtype(*this, getLoc(), value, type,
                              /*isUnsignedCast=*/false);
}

Value KernelBuilder::call(Region &region, ValueRange arguments) {
  IRMapping mapping;
  mapping.map(region.getArguments(), arguments);
  for (Operation &op : region.front().without_terminator())
    clone(op, mapping);
  return mapping.lookup(region.front().getTerminator()->getOperand(0));
}
