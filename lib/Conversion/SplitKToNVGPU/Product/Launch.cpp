//===- Launch.cpp - The host's side of a kernel ---------------------------===//

#include "Block/Combine/Combine.h"
#include "splitk/IR/HostOps.h"
#include "splitk/IR/KernelAccesses.h"
#include "splitk/IR/Limits.h"
#include "splitk/Preparation/Utils.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;

namespace {
class Launch {
public:
  Launch(ImplicitLocOpBuilder &b, const PlannedOp &planned)
      : planned(planned), roles(IndexedOpInterface(planned.op).getRoles()),
        b(b) {}

  /// Checks what the op requires, and builds what its kernel takes.
  FailureOr<Share> prepare();

private:
  Int toInt(OpFoldResult value) {
    return {b, getValueOrCreateConstantIndexOp(b, b.getLoc(), value)};
  }
  Int constant(int64_t value) { return {b, b.getIndexType(), value}; }
  Int getSize(Dim dim) {
    return toInt(createSize(b, b.getLoc(), planned.accesses, dim));
  }

  void require(Int condition, const Twine &message);
  Int agrees(const Access &access, Dim dim, Int size);
  void requireSizes();
  void requireAlignments();
  void requireDistinctOutputs();
  Value buildTensorMap(const OperandTile &operand);

  const PlannedOp &planned;
  SmallVector<OperandRole> roles;
  ImplicitLocOpBuilder &b;
  bool canLaunch = true;
};
} // namespace

void Launch::require(Int condition, const Twine &message) {
  std::optional<int64_t> known = condition.getConstant();
  if (!known)
    cf::AssertOp::create(b, condition, message.str());
  else if (!*known && std::exchange(canLaunch, false))
    planned.op->emitOpError() << "can never be launched: " << message;
}

Int Launch::agrees(const Access &access, Dim dim, Int size) {
  if (access.fixesSize(dim))
    return toInt(access.createSize(b, b.getLoc(), dim)).equals(size);
  Int all(b, b.getI1Type(), 1);
  for (const Piece &piece : access.getPieces(dim))
    if (!piece.wraps)
      all = toInt(memref::getMixedSize(b, b.getLoc(), access.getValue(),
                                       piece.axis))
                .equals(size.ceilDiv(piece.divisor)) &
            all;
  return all;
}

void Launch::requireSizes() {
  for (Dim dim : kDims) {
    Int size = getSize(dim);
    require(size < kMaxDimension + 1,
            getName(dim) + " must be at most " + Twine(kMaxDimension));
    for (auto [index, access] : llvm::enumerate(planned.accesses))
      if (access.uses(dim))
        require(agrees(access, dim, size),
                roles[index].name + " must agree with the other operands on " +
                    getName(dim));
  }
}

void Launch::requireAlignments() {
  for (auto [index, access, width] :
       llvm::enumerate(planned.accesses, planned.widths)) {
    if (!isa<MemRefType>(access.getValue().getType()) || width == 1)
      continue;
    if (Value aligned =
            access.getUnshared().createIsAligned(b, b.getLoc(), width))
      require({b, aligned},
              llvm::formatv("the offset, strides and contiguous extent of {0} "
                            "must be multiples of {1} elements",
                            roles[index].name, width));
    int64_t bytes = width * access.getElementBits() / 8;
    Int address(b, memref::ExtractAlignedPointerAsIndexOp::create(
                       b, access.getValue()));
    require((address % bytes).equals(0),
            llvm::formatv("the address of {0} must be a multiple of {1} bytes; "
                          "splitk.alignment on the argument allows less",
                          roles[index].name, bytes));
  }
}

/// Threads would race for an element that the output holds twice.
void Launch::requireDistinctOutputs() {
  Value output = planned.accesses.back().getValue();
  require({b, createElementsAreApart(b, output)},
          llvm::formatv("the strides of the output ({0}) must keep its "
                        "elements apart",
                        output.getType()));
}

Value Launch::buildTensorMap(const OperandTile &operand) {
  Access access = planned.accesses[operand.operand].getUnshared();
  auto getSize = [&](Dim dim) {
    return access.uses(dim) ? toInt(access.createSize(b, b.getLoc(), dim))
                            : constant(1);
  };
  if (Value suits = access.createSuitsTma(b, b.getLoc()))
    require({b, suits}, "the strides of " + roles[operand.operand].name +
                            " must be from 0 to 2^40 bytes for fill = tma");
  auto metadata =
      memref::ExtractStridedMetadataOp::create(b, access.getValue());
  Dim inner = operand.isAlongK() ? Dim::K : operand.dim;
  Dim outer = operand.isAlongK() ? operand.dim : Dim::K;
  Boxes boxes = operand.getBoxes();
  SmallVector<Dim, 3> dims = {outer, inner};
  SmallVector<int64_t, 3> box = {boxes.getLines() / operand.sharers,
                                 boxes.getWidth()};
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
        runs.empty() ? getAsOpFoldResult(getSize(inner).max(operand.alignment))
                     : metadata.getConstifiedMixedStrides()[runs[0].axis]);
  }
  if (Tiling(planned.problem, *planned.plan).stacksBoxes(operand)) {
    sizes = {getAsOpFoldResult(getSize(inner) / boxes.getWidth()), sizes[0],
             b.getIndexAttr(boxes.getWidth())};
    strides.insert(strides.begin(), sizes.back());
    box.insert(box.begin(), boxes.getCount());
  }
  Value view = memref::ReinterpretCastOp::create(
      b, metadata.getBaseBuffer(), metadata.getConstifiedMixedOffset(), sizes,
      strides);
  return TensorMapOp::create(b, view, box, boxes.getSwizzleBytes());
}

/// Only an epilogue input that is indexed as the output is may be updated in
/// place. The numbers start at `first`, the output's.
static SmallVector<int32_t> getKernelAccesses(const PlannedOp &planned,
                                              int32_t first) {
  const Access &output = planned.accesses.back();
  auto getAxes = [](const Access &access) {
    SmallVector<std::tuple<Dim, unsigned, int64_t>> axes;
    for (Dim dim : kDims)
      for (const Piece &piece : access.getPieces(dim))
        if (piece.extent != 1)
          axes.emplace_back(dim, piece.axis, piece.divisor);
    return axes;
  };
  size_t factors = getFirstEpilogueInput(planned.op);
  SmallVector<int32_t> accesses;
  for (auto [index, access] : llvm::enumerate(planned.accesses)) {
    bool isInPlace = index >= factors && getAxes(access) == getAxes(output);
    accesses.push_back(isInPlace ? first
                                 : first + 1 + static_cast<int32_t>(index));
  }
  accesses.back() = -first;
  return accesses;
}

FailureOr<Share> Launch::prepare() {
  b.setLoc(planned.op->getLoc());
  requireSizes();
  requireAlignments();
  requireDistinctOutputs();

  const std::optional<Plan> &plan = planned.plan;
  TileShape tile = planned.getTile();
  Int batch = getSize(Dim::Batch), m = getSize(Dim::M);
  SchedulePlan schedule = plan ? plan->schedule : SchedulePlan();
  auto countTiles = [](Int size, int64_t extent, int64_t together) {
    return size.ceilDiv(extent * together) * together;
  };
  // This is `Problem::getMostRowTiles`.
  Int rowTiles = planned.problem.grouping
                     ? ((m + (batch + 1) * (tile.m - 1)) / tile.m).min(m)
                     : batch * countTiles(m, tile.m, schedule.multicastM);
  Int tiles =
      rowTiles * countTiles(getSize(Dim::N), tile.n, schedule.multicastN);
  bool isStreamK = plan && plan->isStreamK();
  Int blocks = tiles * (isStreamK ? 1 : planned.getPartitions());
  require(blocks < kMaxBlocks + 1, "the output must have at most " +
                                       Twine(kMaxBlocks) + " tiles and slices");
  if (isStreamK)
    blocks = tiles * getSize(Dim::K).ceilDiv(tile.k).max(1);
  if (schedule.blocks)
    blocks = blocks.min(*schedule.blocks);

  SmallVector<Value> operands = planned.op->getOperands();
  if (plan) {
    for (const OperandTile &operand :
         Tiling(planned.problem, *plan).getStagedTiles())
      if (operand.isMapped)
        operands.push_back(buildTensorMap(operand));
    operands.append(
        createCombineBuilder(*plan)->allocate(b, planned, tiles, blocks));
  }

  if (!canLaunch)
    return failure();
  return Share{planned, operands, blocks};
}

LogicalResult splitk::buildLaunch(
    ArrayRef<PlannedOp> siblings,
    function_ref<gpu::GPUFuncOp(OwningOpRef<gpu::GPUFuncOp>)> intern) {
  const PlannedOp &first = siblings.front();
  ImplicitLocOpBuilder b(first.op->getLoc(), siblings.back().op);
  SmallVector<Share> shares;
  SmallVector<Value> operands, firstBlocks;
  SmallVector<int32_t> accesses;
  Int blocks(b, b.getIndexType(), 0);
  int64_t sharedBytes = 0;
  for (const PlannedOp &planned : siblings) {
    FailureOr<Share> share = Launch(b, planned).prepare();
    if (failed(share))
      return failure();
    shares.push_back(*share);
    accesses.append(getKernelAccesses(planned, operands.size() + 1));
    operands.append(share->operands);
    accesses.resize(operands.size());
    firstBlocks.push_back(blocks);
    blocks = Int(b, share->blocks) + blocks;
    sharedBytes = std::max(sharedBytes, planned.getSharedBytes());
  }
  llvm::append_range(operands, llvm::drop_begin(firstBlocks));
  accesses.resize(operands.size());

  auto constant = [&](int64_t value) -> Value {
    return Int(b, b.getIndexType(), value);
  };
  KernelShape shape = first.getKernelShape();
  Value one = constant(1);
  std::optional<gpu::KernelDim3> cluster;
  if (shape.getClusterBlocks() > 1)
    cluster = {constant(shape.getClusterBlocks()), one, one};
  gpu::KernelDim3 threads = {constant(shape.threads), one, one};
  auto launch = gpu::LaunchFuncOp::create(
      b, intern(buildKernel(shares)), {blocks, one, one}, threads,
      Int(b, b.getI32Type(), sharedBytes), operands, nullptr, {}, cluster);
  launch->setAttr(kAccessesAttrName, b.getDenseI32ArrayAttr(accesses));
  if (first.getOverlap() != Overlap::None)
    launch->setAttr(SplitKDialect::OverlapAttrHelper::getNameStr(),
                    b.getUnitAttr());
  return success();
}
