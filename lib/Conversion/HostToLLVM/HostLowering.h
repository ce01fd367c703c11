//===- HostLowering.h - The steps of splitk-host-to-llvm ------------------===//

#ifndef SPLITK_LIB_CONVERSION_HOSTTOLLVM_HOSTLOWERING_H
#define SPLITK_LIB_CONVERSION_HOSTTOLLVM_HOSTLOWERING_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"

namespace mlir::splitk {

/// Builds calls of `splitk-c/Host.h`, and what they take.
class HostBuilder : public ImplicitLocOpBuilder {
public:
  explicit HostBuilder(ModuleOp module);

  void moveBefore(Operation *op);

  /// Declares `name` by these arguments if it is new. `result` may be null.
  Value call(StringRef name, Type result, ValueRange arguments = {});
  Value stream() { return call("splitkHostGetStream", pointerType); }
  /// The token that upstream lowers to `stream()`.
  Value token();

  Value i64(int64_t number);
  Value toI64(Value index);
  Value toPointer(Value index);
  /// Gives `value` the `type` that is lowered to its own.
  Value disguise(Value value, Type type);

  /// Adds `symbol` to the module, under a name that is free.
  template <typename OpTy, typename... Args>
  OpTy define(Args &&...args) {
    OpBuilder detached(getContext());
    auto symbol = OpTy::create(detached, getLoc(), std::forward<Args>(args)...);
    symbols.insert(symbol);
    return symbol;
  }
  LLVM::GlobalOp defineBytes(StringRef name, StringRef bytes);

  SymbolTable symbols;
  const LLVM::LLVMPointerType pointerType;
};

/// Refuses what an earlier pass should have lowered, and names that pass.
LogicalResult checkOrder(ModuleOp module);

/// Returns the memrefs that lie on the GPU. Fails if the host touches one.
FailureOr<DenseSet<Value>> findDeviceBuffers(ModuleOp module);

/// Frees each allocation among `ops` after its last use, unless the source
/// frees or returns it.
LogicalResult freeTemporaries(HostBuilder &b, ModuleOp module,
                              ArrayRef<Operation *> ops);

/// Allocates, fills and frees the `buffers` on the GPU.
LogicalResult lowerBuffers(HostBuilder &b, ModuleOp module,
                           const DenseSet<Value> &buffers,
                           const LLVMTypeConverter &types);

/// Puts launches on the caller's stream, and makes their tensor maps.
void lowerLaunches(HostBuilder &b, ModuleOp module);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_HOSTTOLLVM_HOSTLOWERING_H
