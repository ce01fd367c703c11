//===- Launch.cpp - The host's side of a kernel ---------------------------===//

#include "Int.h"
#include "Outlining.h"
#include "splitk/IR/HostOps.h"
#include "splitk/IR/Limits.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;

namespace {
class Launch {
public:
  explicit Launch(const PlannedOp &planned)
      : planned(planned), b(planned.op->getLoc(), planned.op) {}

  void build(function_ref<gpu::GPUFuncOp(TypeRange)> getKernel);

private:
  Int toInt(OpFoldResult value) {
    return {b, getValueOrCreateConstantIndexOp(b, b.getLoc(), value)};
  }
  Int constant(int64_t value) { return {b, b.getIndexType(), value}; }
  Int getSize(Dim dim) {
    return toInt(createSize(b, b.getLoc(), planned.accesses, dim));
  }
  std::string getOperandName(size_t index) const;
  void require(Int condition, const Twine &message);
  void requireSizes();
  void requireAlignments();
  Value buildTensorMap(const Side &side);

  const PlannedOp &planned;
  ImplicitLocOpBuilder b;
};
} // namespace

std::string Launch::getOperandName(size_t index) const {
  size_t firstInput = planned.plan ? 2 : 1;
  if (index + 1 == planned.accesses.size())
    return "the output";
  if (index >= firstInput)
    return "epilogue input " + std::to_string(index - firstInput);
  if (!planned.plan)
    return "the partial sums";
  return index == 0 ? "A" : "B";
}

void Launch::require(Int condition, const Twine &message) {
  if (condition.getConstant() != 1)
    cf::AssertOp::create(b, condition, message.str());
}

void Launch::requireSizes() {
  for (Dim dim : kDims) {
    Int size = getSize(dim);
    require(size < kMaxDimension + 1,
            getName(dim) + " must be at most " + Twine(kMaxDimension));
    for (auto [index, access] : llvm::enumerate(planned.accesses))
      if (access.uses(dim))
        require(toInt(access.createSize(b, b.getLoc(), dim)).equals(size),
                getOperandName(index) +
                    " must agree with the other operands on " + getName(dim));
  }
}

void Launch::requireAlignments() {
  for (auto [index, access, width] :
       llvm::enumerate(planned.accesses, planned.widths)) {
    if (!isa<MemRefType>(access.getValue().getType()) || width == 1)
      continue;
    if (Value aligned = access.createIsAligned(b, b.getLoc(), width))
      require({b, aligned},
              llvm::formatv("the offset, strides and contiguous extent of {0} "
                            "must be multiples of {1} elements",
                            getOperandName(index), width));
    int64_t bytes = width * access.getElementBits() / 8;
    Int address(b, memref::ExtractAlignedPointerAsIndexOp::create(
                       b, access.getValue()));
    require((address % bytes).equals(0),
            llvm::formatv("the address of {0} must be a multiple of {1} bytes; "
                          "splitk.alignment on the argument allows less",
                          getOperandName(index), bytes));
  }
}

Value Launch::buildTensorMap(const Side &side) {
  const Access &access = planned.accesses[side.dim == Dim::N];
  auto metadata =
      memref::ExtractStridedMetadataOp::create(b, access.getValue());
  Dim inner = side.isAlongK() ? Dim::K : side.dim;
  Dim outer = side.isAlongK() ? side.dim : Dim::K;
  SmallVector<Dim, 3> dims = {outer, inner};
  SmallVector<int64_t, 3> box = {
      side.isAlongK() ? side.blockExtent : side.depth, side.getBoxWidth()};
  if (!access.getRuns(Dim::Batch).empty()) {
    dims.insert(dims.begin(), Dim::Batch);
    box.insert(box.begin(), 1);
  }

  // TMA wants a size and a stride even where there is nothing to step over.
  SmallVector<OpFoldResult> sizes, strides;
  for (Dim dim : dims) {
    auto runs = access.getRuns(dim);
    sizes.push_back(getAsOpFoldResult(getSize(dim).max(1)));
    strides.push_back(
        runs.empty() ? getAsOpFoldResult(getSize(inner).max(side.alignment))
                     : metadata.getConstifiedMixedStrides()[runs[0].axis]);
  }
  if (Tiling(planned.problem, *planned.plan).stacksBoxes(side)) {
    sizes = {getAsOpFoldResult(getSize(inner) / side.getBoxWidth()), sizes[0],
             b.getIndexAttr(side.getBoxWidth())};
    strides.insert(strides.begin(), sizes.back());
    box.insert(box.begin(), side.getBoxes());
  }
  Value view = memref::ReinterpretCastOp::create(
      b, metadata.getBaseBuffer(), metadata.getConstifiedMixedOffset(), sizes,
      strides);
  return TensorMapOp::create(b, b.getType<TensorMapType>(), view, box,
                             side.getBoxBytes());
}

void Launch::build(function_ref<gpu::GPUFuncOp(TypeRange)> getKernel) {
  requireSizes();
  requireAlignments();

  const std::optional<Plan> &plan = planned.plan;
  TileShape tile = planned.getTile();
  Int tiles = getSize(Dim::Batch) * getSize(Dim::M).ceilDiv(tile.m) *
              getSize(Dim::N).ceilDiv(tile.n);
  bool isStreamK = plan && plan->isStreamK();
  Int blocks = tiles * (isStreamK ? 1 : planned.getPartitions());
  require(blocks < kMaxBlocks + 1, "the output must have at most " +
                                       Twine(kMaxBlocks) + " tiles and slices");
  if (isStreamK)
    blocks = (tiles * getSize(Dim::K).ceilDiv(tile.k).max(1)).min(plan->blocks);

  SmallVector<Value> operands = planned.op->getOperands();
  int64_t sharedBytes = 0;
  if (plan) {
    Tiling tiling(planned.problem, *plan);
    sharedBytes = tiling.getSharedMemory().totalBytes;
    if (plan->mainLoop == MainLoop::Wgmma) {
      std::array sides = {tiling.getRowSide(), tiling.getColumnSide()};
      operands.push_back(buildTensorMap(sides[plan->swap]));
      operands.push_back(buildTensorMap(sides[!plan->swap]));
    }
    if (plan->hasLastArriver()) {
      Int slots = isStreamK ? tiles + blocks : tiles * plan->getParts();
      operands.push_back(memref::AllocOp::create(
          b, getAsOpFoldResult(ValueRange{slots * (tile.m * tile.n)}),
          planned.problem.arithmetic.sum));
      operands.push_back(TicketsOp::create(
          b, MemRefType::get(ShapedType::kDynamic, b.getI32Type()),
          tiles * tiling.getOwners()));
    }
  }

  KernelShape shape = planned.getKernelShape();
  Value one = constant(1);
  std::optional<gpu::KernelDim3> cluster;
  if (shape.clusterSize > 1)
    cluster = {constant(shape.clusterSize), one, one};
  gpu::KernelDim3 threads = {constant(shape.threads), one, one};
  auto launch = gpu::LaunchFuncOp::create(
      b, getKernel(ValueRange(operands).getTypes()), {blocks, one, one},
      threads, Int(b, b.getI32Type(), sharedBytes), operands, nullptr, {},
      cluster);
  if (planned.getOverlap() != Overlap::None)
    launch->setAttr(SplitKDialect::OverlapAttrHelper::getNameStr(),
                    b.getUnitAttr());
}

void splitk::buildLaunch(const PlannedOp &planned,
                         function_ref<gpu::GPUFuncOp(TypeRange)> getKernel) {
  Launch(planned).build(getKernel);
}
