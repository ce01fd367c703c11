//===- Buffers.cpp - Allocations and constants on the GPU -----------------===//

#include "HostLowering.h"

#include "splitk/Compiler/Elements.h"
#include "splitk/IR/HostOps.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::splitk;

namespace {
/// Copies of `memref.global`s, which last as long as upstream's modules do.
class Constants {
public:
  explicit Constants(HostBuilder &b) : b(b) {}

  /// Returns the global that holds the address of the copy.
  FailureOr<LLVM::GlobalOp> getSlot(memref::GetGlobalOp op);

private:
  template <typename ListOp>
  Operation *defineHook(StringRef name);

  HostBuilder &b;
  DenseMap<Operation *, LLVM::GlobalOp> slots;
  uint64_t totalBytes = 0;
  /// The returns of the constructor and of the destructor.
  Operation *loaded = nullptr, *unloaded = nullptr;
};
} // namespace

template <typename ListOp>
Operation *Constants::defineHook(StringRef name) {
  constexpr int32_t kPriority = 123;
  auto hook = b.define<LLVM::LLVMFuncOp>(
      name, LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), {}),
      LLVM::Linkage::Internal);
  b.setInsertionPointAfter(hook);
  ListOp::create(b, b.getArrayAttr(SymbolRefAttr::get(hook)),
                 b.getI32ArrayAttr(kPriority),
                 b.getArrayAttr(b.getAttr<LLVM::ZeroAttr>()));
  b.setInsertionPointToStart(hook.addEntryBlock(b));
  return LLVM::ReturnOp::create(b, ValueRange());
}

FailureOr<LLVM::GlobalOp> Constants::getSlot(memref::GetGlobalOp op) {
  auto global = b.symbols.lookup<memref::GlobalOp>(op.getName());
  ElementsAttr contents = global ? global.getConstantInitValue() : nullptr;
  if (!contents || !op.getType().getLayout().isIdentity())
    return op.emitOpError("must read a constant with the identity layout; pass "
                          "any other buffer as an argument");
  LLVM::GlobalOp &slot = slots[global];
  if (slot)
    return slot;
  FailureOr<std::string> bytes =
      packElements(contents, totalBytes, global.getLoc());
  if (failed(bytes))
    return failure();
  totalBytes += bytes->size();

  OpBuilder::InsertionGuard guard(b);
  if (!loaded) {
    loaded = defineHook<LLVM::GlobalCtorsOp>("splitk.load_constants");
    unloaded = defineHook<LLVM::GlobalDtorsOp>("splitk.unload_constants");
  }
  slot = b.define<LLVM::GlobalOp>(b.pointerType, /*isConstant=*/false,
                                  LLVM::Linkage::Internal, "splitk.constant",
                                  /*value=*/nullptr);
  b.setInsertionPoint(loaded);
  Value stream = b.stream(), size = b.i64(std::ssize(*bytes));
  Value isShared = LLVM::ConstantOp::create(b, b.getI8Type(), 0);
  Value copy = b.call("mgpuMemAlloc", b.pointerType, {size, stream, isShared});
  Value source =
      LLVM::AddressOfOp::create(b, b.defineBytes("splitk.bytes", *bytes));
  b.call("mgpuMemcpy", {}, {copy, source, size, stream});
  b.call("mgpuStreamSynchronize", {}, stream);
  LLVM::StoreOp::create(b, copy, LLVM::AddressOfOp::create(b, slot));
  b.setInsertionPoint(unloaded);
  copy = LLVM::LoadOp::create(b, b.pointerType,
                              LLVM::AddressOfOp::create(b, slot));
  b.call("mgpuMemFree", {}, {copy, b.stream()});
  return slot;
}

static Value buildTickets(HostBuilder &b, TicketsOp op,
                          const LLVMTypeConverter &types) {
  Value count = b.toI64(op.getCount());
  Value pointer =
      b.call("splitkHostAcquireTickets", b.pointerType, {count, b.stream()});
  auto descriptor = MemRefDescriptor::fromStaticShape(
      b, b.getLoc(), types, MemRefType::get({1}, b.getI32Type()), pointer);
  descriptor.setSize(b, b.getLoc(), 0, count);
  return b.disguise(descriptor, op.getType());
}

static LogicalResult lower(HostBuilder &b, Operation *op, Constants &constants,
                           const LLVMTypeConverter &types) {
  b.moveBefore(op);
  Type token = b.getType<gpu::AsyncTokenType>();
  SmallVector<Value, 1> results;
  if (auto alloc = dyn_cast<memref::AllocOp>(op)) {
    if (!alloc.getType().getLayout().isIdentity())
      return alloc.emitOpError(
          "must have the identity layout to lie on the GPU");
    results = {gpu::AllocOp::create(b, alloc.getType(), token, b.token(),
                                    alloc.getDynamicSizes(), ValueRange())
                   .getMemref()};
  } else if (auto dealloc = dyn_cast<memref::DeallocOp>(op)) {
    gpu::DeallocOp::create(b, token, b.token(), dealloc.getMemref());
  } else if (auto tickets = dyn_cast<TicketsOp>(op)) {
    results = {buildTickets(b, tickets, types)};
  } else if (auto global = dyn_cast<memref::GetGlobalOp>(op)) {
    FailureOr<LLVM::GlobalOp> slot = constants.getSlot(global);
    if (failed(slot))
      return failure();
    Value pointer = LLVM::LoadOp::create(b, b.pointerType,
                                         LLVM::AddressOfOp::create(b, *slot));
    results = {b.disguise(MemRefDescriptor::fromStaticShape(
                              b, b.getLoc(), types, global.getType(), pointer),
                          global.getType())};
  } else {
    return op->emitOpError("is on the host's stack, but kernels use it; run "
                           "splitk-launch-generic first");
  }
  op->replaceAllUsesWith(results);
  op->erase();
  return success();
}

LogicalResult mlir::splitk::lowerBuffers(HostBuilder &b, ModuleOp module,
                                         const DenseSet<Value> &buffers,
                                         const LLVMTypeConverter &types) {
  SmallVector<Operation *> ops;
  module.walk([&](Operation *op) {
    if (isa<TicketsOp>(op) ||
        (isa<memref::AllocOp, memref::AllocaOp, memref::GetGlobalOp>(op) &&
         buffers.contains(op->getResult(0))) ||
        (isa<memref::DeallocOp>(op) && buffers.contains(op->getOperand(0))))
      ops.push_back(op);
  });
  if (failed(freeTemporaries(b, module, ops)))
    return failure();
  Constants constants(b);
  return success(llvm::all_of(ops, [&](Operation *op) {
    return succeeded(lower(b, op, constants, types));
  }));
}
