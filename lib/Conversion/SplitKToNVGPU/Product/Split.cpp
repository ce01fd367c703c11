//===- Split.cpp - The splitk-split pass ----------------------------------===//

#include "splitk/Conversion/SplitKToNVGPU/Passes.h"
#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Legality.h"
#include "splitk/IR/Tiling.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_SPLITKSPLIT
#include "splitk/Conversion/SplitKToNVGPU/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

/// The partial sums lie along the same dimension as the output, so that both
/// kernels move whole vectors.
static Value createPartials(ImplicitLocOpBuilder &b, GemmOp gemm,
                            int64_t slices, Dim contiguous) {
  SmallVector<Access> accesses = IndexedOpInterface(gemm).getAccesses();
  SmallVector<OpFoldResult> sizes = {b.getIndexAttr(slices)};
  if (getStaticSize(accesses, Dim::Batch) != 1 && !gemm.getGrouping())
    sizes.push_back(createSize(b, b.getLoc(), accesses, Dim::Batch));
  for (Dim dim : {contiguous == Dim::N ? Dim::M : Dim::N, contiguous})
    sizes.push_back(createSize(b, b.getLoc(), accesses, dim));
  Value partials = memref::AllocOp::create(b, sizes, gemm.getAccumulatorType());
  if (contiguous == Dim::N)
    return partials;

  auto order = llvm::to_vector(llvm::seq<unsigned>(sizes.size()));
  std::swap(order.back(), order[order.size() - 2]);
  return memref::TransposeOp::create(
      b, partials,
      AffineMapAttr::get(AffineMap::getPermutationMap(order, b.getContext())));
}

static void split(GemmOp gemm, const Plan &plan) {
  ImplicitLocOpBuilder b(gemm.getLoc(), gemm);
  Problem problem = Problem::get(gemm);
  Value partials =
      createPartials(b, gemm, plan.getParts(), problem.getOutputDim());

  // The reduction needs the groups only for inputs that they index.
  unsigned factors = getFirstEpilogueInput(gemm);
  SmallVector<Access> accesses = IndexedOpInterface(gemm).getAccesses();
  GroupingAttr grouping;
  if (llvm::any_of(llvm::drop_begin(accesses, factors),
                   [](const Access &input) { return input.uses(Dim::Batch); }))
    grouping = gemm.getGroupingAttr();
  auto finishing = llvm::to_vector(llvm::seq(factors, gemm->getNumOperands()));
  if (grouping)
    finishing.insert(finishing.begin(), 2);

  ArrayAttr factorMaps, epilogueMaps;
  if (ArrayAttr attr = gemm.getIndexingMapsAttr()) {
    auto maps = llvm::to_vector(attr.getAsValueRange<AffineMapAttr>());
    factorMaps = b.getAffineMapArrayAttr(ArrayRef(maps).take_front(factors));
    epilogueMaps = b.getAffineMapArrayAttr(
        llvm::map_to_vector(finishing, [&](unsigned operand) {
          AffineMap map = maps[operand];
          return AffineMap::get(map.getNumDims() - 1, 0, map.getResults(),
                                map.getContext());
        }));
  }

  Plan first = plan;
  first.alignmentD = Tiling(problem, plan).getStoreWidth();
  first.combine.reduce.reset();
  auto product = PartialGemmOp::create(
      b, Type(), gemm.getA(), gemm.getB(),
      gemm.getInputs().take_front(factors - 2), partials, factorMaps,
      gemm.getFlags(), first.getAttr(b.getContext()), gemm.getPeriodAttr(),
      gemm.getGroupingAttr(), gemm.getFactorRegions().size());
  for (auto [to, from] :
       llvm::zip_equal(product.getFactorRegions(), gemm.getFactorRegions()))
    to.takeBody(from);
  auto inputs =
      llvm::map_to_vector(llvm::drop_end(finishing), [&](unsigned operand) {
        return gemm->getOperand(operand);
      });
  auto reduce = ReduceOp::create(
      b, Type(), partials, inputs, gemm.getOutput(), epilogueMaps, nullptr,
      plan.combine.reduce->getAttr(b.getContext()), grouping);
  reduce.getEpilogue().takeBody(gemm.getEpilogue());
  Block *conversion = b.createBlock(&product.getConversion(), {},
                                    problem.arithmetic.sum, b.getLoc());
  YieldOp::create(b, conversion->getArgument(0));
  if (StringRef name = SplitKDialect::SiblingAttrHelper::getNameStr();
      gemm->hasAttr(name))
    for (Operation *half : {product.getOperation(), reduce.getOperation()})
      half->setAttr(name, b.getUnitAttr());
  gemm.erase();
}

namespace {
struct SplitPass : splitk::impl::SplitKSplitBase<SplitPass> {
  void runOnOperation() override {
    getOperation()->walk([&](GemmOp gemm) {
      std::optional<Plan> plan = Plan::get(gemm.getPlanAttr());
      if (!plan || !plan->hasSecondKernel() || !plan->combine.reduce ||
          gemm.getResult())
        return;
      if (canSplitGroups(gemm))
        return split(gemm, *plan);
      gemm.emitOpError()
          << "has no legal plan with combine = parallel, for which the factors "
             "and any epilogue input by group each need a static axis of all "
             "groups; the nearest is combine = last_arriver";
      signalPassFailure();
    });
  }
};
} // namespace
