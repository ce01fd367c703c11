//===- HostReader.h - Reads a manifest off host functions -----------------===//
//
// A host function is run on symbols: each integer becomes an expression over
// the arguments, each memref a view made of such expressions, and each launch
// and assertion an entry of the manifest.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_COMPILER_HOSTREADER_H
#define SPLITK_LIB_COMPILER_HOSTREADER_H

#include "Workspace.h"

#include "splitk/IR/HostOps.h"
#include "splitk/Runtime/Separations.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::splitk {

/// What the readers of one module's functions share.
struct ModuleState {
  rt::Manifest manifest;
  SymbolTableCollection symbols;
  DenseMap<Operation *, int64_t> constantIndices;
  uint64_t constantBytes = 0;
};

class HostReader {
public:
  explicit HostReader(ModuleState &state) : state(state) {}

  /// Call once. `original` is `op` before it was lowered.
  FailureOr<rt::FunctionInfo> read(func::FuncOp op, func::FuncOp original);

private:
  /// A memref's descriptor.
  struct View {
    rt::Expr base, offset;
    SmallVector<rt::Expr> sizes, strides;
    /// Indices of the allocations and the arguments that it may point into.
    SmallVector<size_t, 1> allocations = {}, arguments = {};
  };

  /// Conditions that hold once the op being read is reached.
  struct History {
    /// Whether a kernel has written each of `callerBuffers`.
    std::vector<rt::Expr> writes;
    /// Whether a kernel has needed each of the function's separations.
    std::vector<rt::Expr> separations;
  };

  /// One of the manifest's, and what it holds in this round.
  struct Variable {
    size_t index;
    rt::Expr value;
  };

  // HostReader.cpp
  LogicalResult readBody(func::FuncOp op);
  LogicalResult readArgument(BlockArgument argument);
  LogicalResult readBlock(Block &block);
  LogicalResult readOp(Operation *op);
  LogicalResult readIf(scf::IfOp op);
  LogicalResult readLaunch(gpu::LaunchFuncOp op);
  LogicalResult readReturn(func::ReturnOp op);
  LogicalResult readTensorMap(TensorMapOp op);
  LogicalResult readGlobal(memref::GetGlobalOp op);
  LogicalResult allocate(Value buffer, ValueRange dynamicSizes,
                         rt::Opcode part);
  void require(rt::Expr condition, const Twine &message);

  // HostLoops.cpp
  LogicalResult readFor(scf::ForOp op);
  Variable addVariable();
  /// Whether the op being read runs in this round.
  rt::Expr getRunning();
  rt::Expr getMostOfAllRounds(rt::Expr value);
  void extendLifetimes(size_t firstAllocation, size_t firstLaunch);

  // HostArithmetic.cpp. Returns nothing if `op` is not integer arithmetic.
  std::optional<rt::Expr> readArithmetic(Operation *op);
  rt::Expr evaluate(AffineExpr expr, unsigned numDims, ValueRange operands);
  rt::Expr get(OpFoldResult value);
  SmallVector<rt::Expr> getAll(ArrayRef<OpFoldResult> values);
  rt::Expr getUnsigned(Value value);
  rt::Expr getSigned(Value value);
  rt::Expr narrow(rt::Expr value, Type type);

  // HostViews.cpp. Returns false if `op` is not about views.
  bool readViewOp(Operation *op);
  View choose(rt::Expr condition, View view, const View &other);
  View slice(memref::SubViewOp op);
  View expand(memref::ExpandShapeOp op);
  View collapse(memref::CollapseShapeOp op);
  void define(Value buffer, View view);
  View getView(Value buffer) const { return views.lookup(buffer); }
  rt::Expr getBytes(ArrayRef<rt::Expr> sizes, const rt::ScalarType &type);

  // HostOverlaps.cpp
  LogicalResult readAccesses(gpu::LaunchFuncOp op,
                             const rt::LaunchInfo &launch);
  /// Indices of the `callerBuffers` that `view` may point into.
  SmallVector<size_t> getOwners(const View &view) const;
  void separate(const rt::ViewInfo &written, const rt::ViewInfo &other,
                bool mayCoincide, rt::Expr condition, const Twine &message);
  void separateFromEarlierWrites(const View &view);
  void separateOperands(Value written, Value other, bool mayCoincide);
  void mergeHistory(rt::Expr condition, History taken);
  /// Sums up the loop that was just read, given the history `before` it.
  void closeLoopHistory(History before, size_t firstUse, rt::Expr isInside,
                        rt::Expr repeats, rt::Expr isNonEmpty);

  ModuleState &state;
  rt::FunctionInfo function;
  rt::ExprBuilder exprs{function.steps};
  /// Whether this round is in the branches and loops around the op being read.
  rt::Expr guard = 1;
  /// If so, whether the op lies between where the round starts and ends.
  rt::Expr isInRound = 1;
  size_t nextVariable = 0;
  /// As `placeAllocations` takes them.
  SmallVector<size_t> scopeParents;
  size_t scope = 0;
  /// Integers are sign-extended, but an i1 is 0 or 1. Floats are their bits.
  DenseMap<Value, rt::Expr> scalars;
  DenseMap<Value, View> views;
  DenseMap<Value, rt::TensorMapInfo> tensorMaps;
  SmallVector<Allocation> allocations;
  size_t nextAllocation = 0;
  /// Whether the allocations have their addresses.
  bool isPlaced = false;

  std::vector<rt::CallerBuffer> callerBuffers;
  /// Whether the source took each argument as a tensor.
  SmallVector<bool> valueArguments;
  History history;
  /// The buffers of the kernels so far.
  std::vector<View> uses;
  std::map<std::tuple<size_t, size_t, bool>, size_t> separationIndices;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_COMPILER_HOSTREADER_H
