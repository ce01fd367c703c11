//===- Bufferize.cpp - Tensors to memrefs ---------------------------------===//

#include "CarriedBuffers.h"
#include "Limits.h"

#include "splitk/IR/Buffers.h"
#include "splitk/IR/Limits.h"
#include "splitk/Preparation/Passes.h"
#include "splitk/Preparation/Utils.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"
#include "mlir/Dialect/Bufferization/Transforms/Transforms.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/SubsetOpInterface.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_BUFFERIZEPASS
#include "splitk/Preparation/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::splitk;

static bool hasTensors(Operation *root) {
  auto isTensor = llvm::IsaPred<TensorType>;
  return root
      ->walk([&](Operation *op) {
        auto function = dyn_cast<FunctionOpInterface>(op);
        return llvm::any_of(op->getResultTypes(), isTensor) ||
                       (function &&
                        llvm::any_of(function.getArgumentTypes(), isTensor))
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Front ends share one fill or empty tensor among many ops. With one for each,
/// no op has to copy its destination.
template <typename OpTy>
static void unshareDestinations(Operation *root) {
  root->walk([](OpTy op) {
    OpBuilder builder(op);
    for (OpOperand &use : llvm::make_early_inc_range(op->getUses())) {
      auto user = dyn_cast<DestinationStyleOpInterface>(use.getOwner());
      if (user && user.isDpsInit(&use) && !op->hasOneUse())
        use.set(builder.clone(*op)->getResult(0));
    }
  });
}

static void copyPartlyWrittenDestinations(linalg::LinalgOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  for (OpOperand &output : op.getDpsInitsMutable())
    if (auto type = dyn_cast<RankedTensorType>(output.get().getType());
        type && keepsUnreadElements(output) &&
        !output.get().getDefiningOp<tensor::EmptyOp>())
      output.set(AllocTensorOp::create(b, type, ValueRange(), output.get()));
}

/// The allocation of which `buffer` is all, or null.
static memref::AllocOp getWholeAllocation(Value buffer) {
  while (isa_and_present<memref::CastOp, memref::ExpandShapeOp,
                         memref::CollapseShapeOp>(buffer.getDefiningOp()))
    buffer = buffer.getDefiningOp()->getOperand(0);
  return buffer.getDefiningOp<memref::AllocOp>();
}

/// Copies each result that was a tensor unless it has an allocation to itself.
static void separateResults(func::ReturnOp op, FunctionType original) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallPtrSet<Operation *, 4> taken;
  for (auto [result, type] :
       llvm::zip(op->getOpOperands(), original.getResults())) {
    if (!isa<RankedTensorType>(type))
      continue;
    Value buffer = result.get();
    if (memref::AllocOp whole = getWholeAllocation(buffer);
        whole && taken.insert(whole).second)
      continue;
    Value fresh =
        memref::AllocOp::create(b, memref::getMixedSizes(b, b.getLoc(), buffer),
                                getElementTypeOrSelf(type));
    linalg::CopyOp::create(b, buffer, fresh);
    result.set(fresh);
  }
}

static OneShotBufferizationOptions getOptions() {
  OneShotBufferizationOptions options;
  options.bufferizeFunctionBoundaries = true;
  options.allowReturnAllocsFromLoops = true;
  options.setFunctionBoundaryTypeConversion(LayoutMapOption::IdentityLayoutMap);
  options.bufferAlignment = 0;
  options.memCpyFn = [](OpBuilder &builder, Location loc, Value from,
                        Value to) {
    linalg::CopyOp::create(builder, loc, from, to);
    return success();
  };
  return options;
}

/// Whether `function` materializes a tensor in a memref that may be written
/// early. `restrict` speaks only of tensors, so no other op may touch a memref.
static bool hasEarlyDestinations(func::FuncOp function) {
  bool hasStore = false, hasOther = false;
  function.walk([&](Operation *op) {
    if (llvm::none_of(op->getOperandTypes(), llvm::IsaPred<BaseMemRefType>))
      return;
    if (auto store = dyn_cast<MaterializeInDestinationOp>(op);
        store && store.getRestrict())
      hasStore = true;
    else
      hasOther |= !isa<ToTensorOp>(op) && !isMemoryEffectFree(op);
  });
  return hasStore && !hasOther;
}

/// Makes what is materialized in a memref start there, not as an empty tensor.
static LogicalResult computeInDestinations(ModuleOp module) {
  SmallVector<func::FuncOp> functions = llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), hasEarlyDestinations);
  if (functions.empty())
    return success();
  OneShotBufferizationOptions options = getOptions();
  OneShotAnalysisState state(module, options);
  if (failed(analyzeModuleOp(module, state)))
    return failure();

  auto buildDestination = [](RewriterBase &rewriter,
                             SubsetInsertionOpInterface op,
                             tensor::EmptyOp empty, Operation *user) -> Value {
    auto store = dyn_cast<MaterializeInDestinationOp>(*op);
    auto type =
        store ? dyn_cast<MemRefType>(store.getDest().getType()) : nullptr;
    if (!type)
      return nullptr;
    // A plan that was made for a tensor needs the layout of one.
    bool isLikeTensor = type.getLayout().isIdentity() &&
                        getBufferAlignment(store.getDest()) == kMaxAccessBytes;
    if (user->hasAttr("plan") && !isLikeTensor)
      return nullptr;
    return buildSubsetExtraction(rewriter, op, empty, user);
  };
  IRRewriter rewriter(module.getContext());
  return success(llvm::all_of(functions, [&](func::FuncOp function) {
    return succeeded(
        eliminateEmptyTensors(rewriter, function, state, buildDestination));
  }));
}

/// Upstream copies what was computed in place, and leaves the rest to `cse`.
static void eraseIfOntoItself(linalg::CopyOp op) {
  Value from = op.getInputs()[0], to = op.getOutputs()[0];
  auto a = from.getDefiningOp<memref::SubViewOp>(),
       b = to.getDefiningOp<memref::SubViewOp>();
  bool isSameSlice = a && b &&
                     OperationEquivalence::isEquivalentTo(
                         a, b, OperationEquivalence::exactValueMatch, nullptr,
                         OperationEquivalence::IgnoreLocations);
  if ((from == to || isSameSlice) && op.hasPureBufferSemantics())
    op.erase();
}

static bool hasLoopOverMemrefs(ModuleOp module) {
  return module
      .walk([](scf::ForOp loop) {
        return WalkResult(failure(llvm::any_of(loop.getResultTypes(),
                                               llvm::IsaPred<BaseMemRefType>)));
      })
      .wasInterrupted();
}

namespace {
struct Bufferize : splitk::impl::BufferizePassBase<Bufferize> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (!hasTensors(module))
      return markAllAnalysesPreserved();
    if (failed(checkViewChains(module)))
      return signalPassFailure();

    SmallVector<std::pair<func::FuncOp, FunctionType>> functions;
    for (auto function : module.getOps<func::FuncOp>()) {
      functions.emplace_back(function, function.getFunctionType());
      for (BlockArgument argument : function.getArguments())
        if (isa<TensorType>(argument.getType()))
          function.setArgAttr(argument.getArgNumber(),
                              BufferizationDialect::kWritableAttrName,
                              BoolAttr::get(&getContext(), false));
    }
    module.walk(copyPartlyWrittenDestinations);
    unshareDestinations<linalg::FillOp>(module);
    unshareDestinations<tensor::EmptyOp>(module);

    // Moving a buffer is harmless only if it stands for a tensor.
    bool mayMoveCarried = !literal && !hasLoopOverMemrefs(module);
    BufferizationState state;
    if ((!literal && failed(computeInDestinations(module))) ||
        failed(runOneShotModuleBufferize(module, getOptions(), state)))
      return signalPassFailure();
    module.walk(eraseIfOntoItself);
    if (mayMoveCarried)
      module.walk(removeCarriedBuffers);
    for (auto [function, original] : functions)
      for (auto op : function.getOps<func::ReturnOp>())
        separateResults(op, original);
  }
};
} // namespace
