//===- OutlineKernels.cpp - The splitk-outline-kernels pass ---------------===//

#include "Outlining.h"
#include "splitk/Conversion/SplitKToNVGPU/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_SPLITKOUTLINEKERNELS
#include "splitk/Conversion/SplitKToNVGPU/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

/// An operand that is read beside the output's vectors takes vectors too, where
/// it is known to allow them.
static int64_t getReadWidth(const Access &access, Dim along, int64_t limit) {
  return access.getContiguousDim() == along
             ? std::min(limit, access.getProvenAlignment())
             : 1;
}

FailureOr<PlannedOp> PlannedOp::get(IndexedOpInterface op) {
  if (op->getNumResults())
    return op.emitOpError()
           << "is still on tensors; run splitk-bufferize first";
  PlannedOp planned = {op, Problem::get(op), op.getAccesses(), {}, {}, {}};
  auto attr = op->getAttrOfType<PlanAttr>("plan");
  if (isa<ReduceOp>(op))
    planned.reducePlan = ReducePlan::get(attr);
  else
    planned.plan = Plan::get(attr);
  const std::optional<Plan> &plan = planned.plan;
  bool needsSplit = isa<GemmOp>(op) && plan && plan->hasSecondKernel();
  if (!(plan || planned.reducePlan) || (needsSplit && !plan->reduce))
    return op.emitOpError() << "has no complete plan; run splitk-plan first";
  if (needsSplit)
    return op.emitOpError() << "needs two kernels; run splitk-split first";

  int64_t storeWidth = plan ? Tiling(planned.problem, *plan).getStoreWidth()
                            : planned.reducePlan->width;
  for (const Access &access : planned.accesses)
    planned.widths.push_back(
        getReadWidth(access, planned.problem.getOutputDim(), storeWidth));
  planned.widths.back() = storeWidth;
  if (plan) {
    planned.widths[0] = plan->alignmentA;
    planned.widths[1] = plan->alignmentB;
  }
  return planned;
}

KernelShape PlannedOp::getKernelShape() const {
  if (!plan)
    return {reducePlan->getThreads()};
  return {Tiling(problem, *plan).getThreads(), plan->clusterSize};
}

TileShape PlannedOp::getTile() const {
  if (plan)
    return plan->getTile();
  if (problem.getOutputDim() == Dim::M)
    return {reducePlan->columns, reducePlan->rows, 1};
  return {reducePlan->rows, reducePlan->columns, 1};
}

int64_t PlannedOp::getPartitions() const {
  if (!plan || plan->isSerial())
    return 1;
  return plan->isStreamK() ? plan->blocks : plan->partitions;
}

namespace {
/// The kernels of one chip, each of them once.
class KernelModule {
public:
  KernelModule(SymbolTable &parent, const Chip &chip)
      : module(createModule(parent, chip)), symbols(module) {}

  gpu::GPUFuncOp intern(OwningOpRef<gpu::GPUFuncOp> kernel) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    kernel->print(stream,
                  OpPrintingFlags().useLocalScope().printGenericOpForm());
    gpu::GPUFuncOp &known = kernels[text];
    if (!known) {
      known = kernel.release();
      symbols.insert(known);
    }
    return known;
  }

private:
  static gpu::GPUModuleOp createModule(SymbolTable &parent, const Chip &chip) {
    OpBuilder b(parent.getOp()->getContext());
    Attribute target = NVVM::NVVMTargetAttr::get(b.getContext(), /*optLevel=*/3,
                                                 "nvptx64-nvidia-cuda",
                                                 chip.name, chip.getFeatures());
    auto module = gpu::GPUModuleOp::create(b, parent.getOp()->getLoc(),
                                           "splitk_kernels", ArrayRef(target));
    parent.insert(module);
    parent.getOp()->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                            b.getUnitAttr());
    return module;
  }

  gpu::GPUModuleOp module;
  SymbolTable symbols;
  llvm::StringMap<gpu::GPUFuncOp> kernels;
};

struct OutlineKernelsPass
    : splitk::impl::SplitKOutlineKernelsBase<OutlineKernelsPass> {
  void runOnOperation() override {
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (isa<GemmOp, PartialGemmOp, ReduceOp>(op))
        ops.push_back(op);
    });

    SymbolTable symbols(getOperation());
    DenseMap<const Chip *, KernelModule> modules;
    for (Operation *op : ops) {
      if (op->getParentOfType<ModuleOp>() != getOperation() ||
          op->getParentOfType<gpu::GPUModuleOp>()) {
        op->emitOpError() << "must stand in a host function of the top module";
        return signalPassFailure();
      }
      FailureOr<PlannedOp> planned =
          PlannedOp::get(cast<IndexedOpInterface>(op));
      if (failed(planned))
        return signalPassFailure();
      const Chip &chip = planned->getChip();
      KernelModule &module =
          modules.try_emplace(&chip, symbols, chip).first->second;
      buildLaunch(*planned, [&](TypeRange parameters) {
        return module.intern(buildKernel(*planned, parameters));
      });
      op->erase();
    }
  }
};
} // namespace
