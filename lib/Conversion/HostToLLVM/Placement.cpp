//===- Placement.cpp - Which buffers lie on the GPU -----------------------===//

#include "HostLowering.h"

#include "splitk/IR/HostOps.h"

#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::splitk;

/// On an argument of a declaration: the buffer lies on the GPU.
static constexpr StringLiteral kDeviceAttrName = "splitk.device";

namespace {
/// Joins buffers that may be the same memory, even across calls.
class Aliases {
public:
  Aliases(ModuleOp module, SymbolTable &symbols);

  /// Adds `buffer` and all that is joined to it to `found`.
  void collect(Value buffer, DenseSet<Value> &found) const;

private:
  void join(Value a, Value b);

  DenseMap<Value, SmallVector<Value, 2>> neighbours;
};
} // namespace

void Aliases::join(Value a, Value b) {
  if (!isa<BaseMemRefType>(a.getType()) || !isa<BaseMemRefType>(b.getType()))
    return;
  neighbours[a].push_back(b);
  neighbours[b].push_back(a);
}

Aliases::Aliases(ModuleOp module, SymbolTable &symbols) {
  for (const auto &[source, views] : BufferViewFlowAnalysis(module))
    for (Value view : views)
      // Upstream takes a call to return any of its operands.
      if (!view.getDefiningOp<func::CallOp>())
        join(source, view);
  module.walk([&](func::CallOp call) {
    auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
    if (!callee || callee.isDeclaration())
      return;
    for (auto [a, b] :
         llvm::zip_equal(call.getOperands(), callee.getArguments()))
      join(a, b);
    for (auto exit : callee.getOps<func::ReturnOp>())
      for (auto [a, b] : llvm::zip_equal(call.getResults(), exit.getOperands()))
        join(a, b);
  });
}

void Aliases::collect(Value buffer, DenseSet<Value> &found) const {
  SmallVector<Value> work = {buffer};
  while (!work.empty())
    if (Value next = work.pop_back_val();
        isa<BaseMemRefType>(next.getType()) && found.insert(next).second)
      work.append(neighbours.lookup(next));
}

static func::FuncOp getCalledDeclaration(Operation *op, SymbolTable &symbols) {
  auto call = dyn_cast<func::CallOp>(op);
  auto callee = call ? symbols.lookup<func::FuncOp>(call.getCallee()) : nullptr;
  return callee && callee.isDeclaration() ? callee : nullptr;
}

namespace {
enum class Side : uint8_t { Either, Host, Device };
} // namespace

/// Where the buffer of `use` has to lie.
static Side getSide(OpOperand &use, SymbolTable &symbols) {
  Operation *op = use.getOwner();
  if (isa<gpu::LaunchFuncOp, gpu::DeallocOp, TensorMapOp>(op))
    return Side::Device;
  if (func::FuncOp callee = getCalledDeclaration(op, symbols))
    return callee.getArgAttr(use.getOperandNumber(), kDeviceAttrName)
               ? Side::Device
               : Side::Host;
  bool touches = hasEffect<MemoryEffects::Read>(op, use.get()) ||
                 hasEffect<MemoryEffects::Write>(op, use.get());
  return touches && !isa<gpu::GPUDialect>(op->getDialect()) ? Side::Host
                                                            : Side::Either;
}

FailureOr<DenseSet<Value>> splitk::findDeviceBuffers(ModuleOp module) {
  SymbolTable symbols(module);
  Aliases aliases(module, symbols);
  DenseSet<Value> device, used;
  SmallVector<OpOperand *> hostUses;
  module.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands()) {
      if (!isa<BaseMemRefType>(use.get().getType()))
        continue;
      Side side = getSide(use, symbols);
      if (side == Side::Device)
        aliases.collect(use.get(), device);
      if (side == Side::Host)
        hostUses.push_back(&use);
      if (side == Side::Host || isa<gpu::MemcpyOp>(op))
        aliases.collect(use.get(), used);
    }
  });
  // The caller frees a result that nothing has touched as it does the others.
  module.walk([&](func::ReturnOp exit) {
    for (Value result : exit.getOperands())
      if (!used.contains(result))
        aliases.collect(result, device);
  });

  for (OpOperand *use : hostUses) {
    if (!device.contains(use->get()))
      continue;
    Operation *op = use->getOwner();
    InFlightDiagnostic error =
        op->emitOpError() << "runs on the host, but kernels use its operand "
                          << use->getOperandNumber()
                          << "; copy that with gpu.memcpy, or ";
    if (isa<func::CallOp>(op))
      return error << "mark the callee's argument " << kDeviceAttrName;
    return error << "let splitk-launch-generic make a kernel of this op";
  }
  return device;
}
