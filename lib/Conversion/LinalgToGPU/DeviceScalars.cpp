//===- DeviceScalars.cpp - Scalars that the host cannot compute -----------===//

#include "DeviceScalars.h"

#include "splitk/IR/GemmOps.h"
#include "splitk/IR/KernelAccesses.h"

#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::splitk;

/// Whether `op` holds something that no thread can do.
static bool needsHost(Operation *op) {
  return op
      ->walk([](Operation *inner) {
        return isa<IndexedOpInterface, CallOpInterface, gpu::LaunchFuncOp,
                   gpu::LaunchOp, memref::AllocOp, memref::DeallocOp>(inner) ||
                       inner->hasAttr(kHostLoopAttrName)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

bool splitk::isDeviceWork(Operation *op) {
  if (!llvm::all_of(op->getResultTypes(),
                    [](Type type) { return type.isIntOrIndexOrFloat(); }))
    return false;
  bool choosesFloats =
      isa<scf::IfOp>(op) &&
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<FloatType>);
  return (choosesFloats ||
          isa<linalg::LinalgOp, LoopLikeOpInterface, memref::LoadOp,
              memref::StoreOp, affine::AffineLoadOp, affine::AffineStoreOp>(
              op)) &&
         !needsHost(op);
}

SmallVector<Operation *> splitk::getHostOps(func::FuncOp function) {
  SmallVector<Operation *> ops;
  function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    ops.push_back(op);
    return isa<affine::AffineForOp, scf::ForOp, scf::IfOp, scf::IndexSwitchOp,
               scf::WhileOp>(op) &&
                   !isDeviceWork(op)
               ? WalkResult::advance()
               : WalkResult::skip();
  });
  return ops;
}

static Value createCell(ImplicitLocOpBuilder &b, Value scalar) {
  return memref::AllocOp::create(b, MemRefType::get({}, scalar.getType()));
}

Operation *splitk::snapshot(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  SmallVector<Value> cells = llvm::map_to_vector(
      op->getResults(), [&](Value result) { return createCell(b, result); });
  auto step = scf::ExecuteRegionOp::create(b, TypeRange());
  for (auto [result, cell] : llvm::zip_equal(op->getResults(), cells))
    result.replaceAllUsesWith(memref::LoadOp::create(b, cell));
  Block *body = b.createBlock(&step.getRegion());
  op->moveBefore(body, body->end());
  for (auto [result, cell] : llvm::zip_equal(op->getResults(), cells))
    memref::StoreOp::create(b, result, cell);
  scf::YieldOp::create(b);
  return step;
}

static bool isScalarOp(Operation *op) {
  return isEpilogueOp(op) || isa<affine::AffineApplyOp>(op);
}

static bool isBeyondHost(Operation *op) {
  auto isFloat = llvm::IsaPred<FloatType>;
  return llvm::any_of(op->getOperandTypes(), isFloat) ||
         llvm::any_of(op->getResultTypes(), isFloat) ||
         isa<math::MathDialect>(op->getDialect()) || op->getNumResults() > 1;
}

/// Device work, the scalar ops that are beyond the host, and whatever depends
/// on them.
static DenseSet<Operation *> findDeviceScalars(func::FuncOp function) {
  DenseSet<Operation *> found;
  for (Operation *op : getHostOps(function)) {
    auto isFound = [&](Value operand) {
      return found.contains(operand.getDefiningOp());
    };
    if (isDeviceWork(op) ||
        (isScalarOp(op) &&
         (isBeyondHost(op) || llvm::any_of(op->getOperands(), isFound))))
      found.insert(op);
  }
  return found;
}

void splitk::storeScalarsOfProducts(func::FuncOp function) {
  DenseSet<Operation *> deviceScalars = findDeviceScalars(function);
  function.walk([&](IndexedOpInterface product) {
    ImplicitLocOpBuilder b(product.getLoc(), product);
    for (OpOperand &operand : product->getOpOperands()) {
      Value scalar = operand.get();
      if (!deviceScalars.contains(scalar.getDefiningOp()) ||
          matchPattern(scalar, m_Constant()))
        continue;
      operand.set(createCell(b, scalar));
      memref::StoreOp::create(b, scalar, operand.get());
    }
  });
}

void splitk::sinkScalars(RewriterBase &rewriter, func::FuncOp function,
                         ArrayRef<Region *> bodies) {
  DenseSet<Operation *> deviceScalars = findDeviceScalars(function);
  for (Region *body : bodies) {
    SetVector<Value> captured;
    getUsedValuesDefinedAbove(*body, captured);
    SetVector<Operation *> producers;
    for (size_t next = 0; next < captured.size(); ++next) {
      Operation *producer = captured[next].getDefiningOp();
      if (producer &&
          (producer->hasTrait<OpTrait::ConstantLike>() ||
           deviceScalars.contains(producer)) &&
          producers.insert(producer))
        captured.insert_range(producer->getOperands());
    }
    IRMapping copies;
    rewriter.setInsertionPointToStart(&body->front());
    for (Operation *producer : topologicalSort(producers))
      rewriter.clone(*producer, copies);
    body->walk([&](Operation *user) {
      for (OpOperand &operand : user->getOpOperands())
        operand.set(copies.lookupOrDefault(operand.get()));
    });
  }
}

LogicalResult splitk::checkHostReadsNothing(func::FuncOp function) {
  SmallVector<Operation *> ops = getHostOps(function);
  auto *found = llvm::find_if(ops, [](Operation *op) {
    return isa<memref::LoadOp>(op) && !op->use_empty();
  });
  if (found == ops.end())
    return success();
  Operation *load = *found;
  Operation *user = *load->user_begin();
  while (isScalarOp(user) && !user->use_empty())
    user = *user->user_begin();
  InFlightDiagnostic error =
      user->emitOpError("runs on the host, and so cannot use a scalar that "
                        "only the GPU has; keep it in a buffer, or pass it as "
                        "an argument");
  // Upstream's deallocation may keep track of owners in buffers.
  if (user->walk([](memref::DeallocOp) { return WalkResult::interrupt(); })
          .wasInterrupted())
    error << ". If buffer-deallocation-pipeline made this, leave that out: "
             "splitk frees what the source does not";
  error.attachNote(load->getLoc()) << "the scalar comes from here";
  return error;
}
