//===- Launches.cpp - Launches on the caller's stream ---------------------===//

#include "HostLowering.h"

#include "splitk/IR/HostOps.h"
#include "splitk/IR/Limits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::splitk;

/// Returns the bytes of the map that `op` would make of `source`.
static Value buildTensorMap(HostBuilder &b, TensorMapOp op, Value source) {
  auto metadata = memref::ExtractStridedMetadataOp::create(b, source);
  SmallVector<Value> words;
  for (auto [size, stride, extent] :
       llvm::zip_equal(metadata.getSizes(), metadata.getStrides(), op.getBox()))
    words.append({b.toI64(size), b.toI64(stride), b.i64(extent)});
  Type word = b.getI64Type();
  Value axes =
      LLVM::AllocaOp::create(b, b.pointerType, word, b.i64(std::ssize(words)));
  for (auto [index, value] : llvm::enumerate(words))
    LLVM::StoreOp::create(
        b, value,
        LLVM::GEPOp::create(b, b.pointerType, word, axes,
                            LLVM::GEPArg(static_cast<int32_t>(index))));

  Value elementBytes =
      b.i64(op.getSource().getType().getElementTypeBitWidth() / 8);
  Value base =
      b.toPointer(memref::ExtractAlignedPointerAsIndexOp::create(b, source));
  Value offset =
      LLVM::MulOp::create(b, b.toI64(metadata.getOffset()), elementBytes);
  Value first =
      LLVM::GEPOp::create(b, b.pointerType, b.getI8Type(), base, offset);
  Type type = LLVM::LLVMArrayType::get(word, kTensorMapBytes / sizeof(int64_t));
  Value map = LLVM::AllocaOp::create(b, b.pointerType, type, b.i64(1));
  b.call("splitkHostEncodeTensorMap", {},
         {map, first, elementBytes, b.i64(std::ssize(op.getBox())), axes,
          b.i64(static_cast<int64_t>(op.getSwizzle()))});
  return LLVM::LoadOp::create(b, type, map);
}

/// Upstream's translation of a launch takes stack space that only a return
/// gives back, so a loop calls a function for it.
static func::FuncOp outline(HostBuilder &b, gpu::LaunchFuncOp op,
                            ValueRange operands) {
  auto function = b.define<func::FuncOp>(
      "splitk.launch", b.getFunctionType(operands.getTypes(), {}));
  function.setPrivate();
  function->setAttr("llvm.linkage",
                    b.getAttr<LLVM::LinkageAttr>(LLVM::Linkage::Internal));
  b.setInsertionPointToStart(function.addEntryBlock());
  IRMapping values;
  values.map(operands, function.getArguments());
  for (Value operand : op.getKernelOperands())
    if (auto map = operand.getDefiningOp<TensorMapOp>())
      values.map(operand,
                 buildTensorMap(b, map, values.lookup(map.getSource())));

  auto get = [&](Value value) { return values.lookupOrNull(value); };
  auto getAll = [&](gpu::KernelDim3 sizes) {
    return gpu::KernelDim3{get(sizes.x), get(sizes.y), get(sizes.z)};
  };
  std::optional<gpu::KernelDim3> cluster;
  if (op.hasClusterSize())
    cluster = getAll(op.getClusterSizeOperandValues());
  if (op->hasAttr(SplitKDialect::OverlapAttrHelper::getNameStr()))
    b.call("splitkHostOverlapNextLaunch", {});
  gpu::LaunchFuncOp::create(
      b, op.getKernel(), getAll(op.getGridSizeOperandValues()),
      getAll(op.getBlockSizeOperandValues()),
      get(op.getDynamicSharedMemorySize()),
      llvm::map_to_vector(op.getKernelOperands(), get),
      b.getType<gpu::AsyncTokenType>(), b.token(), cluster);
  func::ReturnOp::create(b);
  return function;
}

static void lowerLaunch(HostBuilder &b, gpu::LaunchFuncOp op) {
  SetVector<Value> operands;
  for (Value operand : op->getOperands()) {
    auto map = operand.getDefiningOp<TensorMapOp>();
    operands.insert(map ? map.getSource() : operand);
  }
  b.setLoc(op.getLoc());
  func::FuncOp function = outline(b, op, operands.getArrayRef());

  b.setInsertionPoint(op);
  Value hasBlocks = arith::ConstantIntOp::create(b, 1, 1);
  for (Value blocks :
       {op.getGridSizeX(), op.getGridSizeY(), op.getGridSizeZ()}) {
    Value zero = arith::ConstantOp::create(b, b.getZeroAttr(blocks.getType()));
    hasBlocks = arith::AndIOp::create(
        b, hasBlocks,
        arith::CmpIOp::create(b, arith::CmpIPredicate::ne, blocks, zero));
  }
  b.setInsertionPointToStart(scf::IfOp::create(b, hasBlocks).thenBlock());
  func::CallOp::create(b, function, operands.getArrayRef());
  op.erase();
}

/// Upstream lowers these only if they have a token.
static void putOnStream(HostBuilder &b, Operation *op) {
  b.moveBefore(op);
  Type token = b.getType<gpu::AsyncTokenType>();
  if (auto alloc = dyn_cast<gpu::AllocOp>(op))
    alloc.getMemref().replaceAllUsesWith(
        gpu::AllocOp::create(b, alloc.getType(), token, b.token(),
                             alloc.getDynamicSizes(), alloc.getSymbolOperands())
            .getMemref());
  else if (auto dealloc = dyn_cast<gpu::DeallocOp>(op))
    gpu::DeallocOp::create(b, token, b.token(), dealloc.getMemref());
  else if (auto copy = dyn_cast<gpu::MemcpyOp>(op))
    gpu::MemcpyOp::create(b, token, b.token(), copy.getDst(), copy.getSrc());
  if (isa<gpu::MemcpyOp, gpu::WaitOp>(op))
    b.call("mgpuStreamSynchronize", {}, b.stream());
  op->erase();
}

void splitk::lowerLaunches(HostBuilder &b, ModuleOp module) {
  SmallVector<Operation *> ops;
  module.walk([&](gpu::AsyncOpInterface op) {
    if (!op.getAsyncToken() && op.getAsyncDependencies().empty())
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    auto launch = dyn_cast<gpu::LaunchFuncOp>(op);
    auto alloc = dyn_cast<gpu::AllocOp>(op);
    // One in an llvm.func has been lowered already.
    if (launch && launch->getParentOfType<func::FuncOp>() &&
        !launch.getAsyncObject())
      lowerLaunch(b, launch);
    else if (alloc ? !alloc.getHostShared()
                   : isa<gpu::DeallocOp, gpu::MemcpyOp, gpu::WaitOp>(op))
      putOnStream(b, op);
  }
  module.walk([](TensorMapOp map) {
    if (map.use_empty())
      map.erase();
  });
}
