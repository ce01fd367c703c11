//===- BlockOps.cpp - The parts of a kernel -------------------------------===//

#include "splitk/IR/BlockOps.h"

#include "RegionSyntax.h"
#include "Verification.h"
#include "splitk/IR/Legality.h"
#include "splitk/IR/Limits.h"
#include "splitk/IR/Tiling.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::splitk;

static ParseResult parseTypesAndLast(OpAsmParser &parser,
                                     SmallVectorImpl<Type> &types, Type &last) {
  if (parser.parseTypeList(types))
    return failure();
  last = types.pop_back_val();
  return success();
}

static void printTypesAndLast(OpAsmPrinter &printer, Operation *,
                              TypeRange types, Type last) {
  printer << types << ", " << last;
}

#define GET_OP_CLASSES
#include "splitk/IR/BlockOps.cpp.inc"

void SplitKDialect::registerBlockOps() {
  addOperations<
#define GET_OP_LIST
#include "splitk/IR/BlockOps.cpp.inc"
      >();
}

std::optional<KernelShape> KernelShape::get(Operation *op) {
  auto kernel = op->getParentOfType<gpu::GPUFuncOp>();
  std::optional<ArrayRef<int32_t>> block =
      kernel ? kernel.getKnownBlockSize() : std::nullopt;
  if (!block || (*block)[0] < 1 || (*block)[1] != 1 || (*block)[2] != 1)
    return std::nullopt;
  std::optional<ArrayRef<int32_t>> cluster = kernel.getKnownClusterSize();
  int64_t blocks = cluster ? std::max(1, cluster->front()) : 1;
  auto attr = kernel->getAttrOfType<IntegerAttr>(
      SplitKDialect::ClusterTilesAttrHelper::getNameStr());
  int64_t tiles =
      attr ? static_cast<int64_t>(attr.getValue().getLimitedValue(blocks + 1))
           : 1;
  if (!tiles || blocks % tiles)
    return std::nullopt;
  return KernelShape{block->front(), blocks / tiles, tiles};
}

Type splitk::getExchangedElementType(Type type) {
  return type.isF16() ? Float32Type::get(type.getContext()) : type;
}

static LogicalResult verifyItemRegion(Operation *op, Region &region,
                                      TypeRange yielded) {
  Block &body = region.front();
  if (body.getNumArguments() != 1 ||
      !isa<WorkItemType>(body.getArgument(0).getType()))
    return op->emitOpError() << "needs a body that takes one work item";
  if (!yields(body, yielded))
    return op->emitOpError() << "needs a body that yields (" << yielded << ")";
  return success();
}

static SmallVector<AffineMap> getMapValues(ArrayAttr maps) {
  return llvm::to_vector(maps.getAsValueRange<AffineMapAttr>());
}

static LogicalResult verifyOperands(IndexedOpInterface op) {
  size_t count = op.getIndexedOperands().size();
  SmallVector<AffineMap> maps = op.getFullMaps();
  if (maps.size() != count || llvm::any_of(maps, [](AffineMap map) {
        return map.getNumDims() != kDims.size() || map.getNumSymbols();
      }))
    return op->emitOpError()
           << "needs " << count << " maps from (b, m, n, k, slice)";
  return verifyAccesses(op);
}

/// Only the ops that make and finish sums care how many a tile holds.
static int64_t getSums(Operation *op, TileType own, const TileShape &tile) {
  if (auto loop = dyn_cast<MainLoopOp>(op))
    return static_cast<int64_t>(loop.getSums());
  if (auto epilogue = dyn_cast<EpilogueOp>(op))
    return epilogue.getSums();
  return own.getColumns() > getPaddedExtent(tile.n) && !isa<SumPartialsOp>(op)
             ? 2
             : 1;
}

/// Checks that the ops on `item` expect the tile and the slices that they get.
static LogicalResult verifyItemUsers(Value item, const TileShape &tile,
                                     Slicing slicing, int64_t partitions) {
  for (Operation *user : item.getUsers()) {
    for (Type type :
         llvm::concat<Type>(llvm::to_vector(user->getOperandTypes()),
                            llvm::to_vector(user->getResultTypes())))
      if (auto own = dyn_cast<TileType>(type);
          own && (own.getRows() != getPaddedExtent(tile.m) ||
                  own.getColumns() !=
                      getPaddedExtent(tile.n) * getSums(user, own, tile)))
        return user->emitOpError()
               << "needs tiles of " << tile.m << "x" << tile.n
               << ", as its schedule has, got " << own;
    if (auto epilogue = dyn_cast<EpilogueOp>(user);
        epilogue && epilogue.getExtents() != std::pair(tile.m, tile.n))
      return epilogue.emitOpError()
             << "needs the tile of its schedule, " << tile.m << "x" << tile.n;
    if (auto serial = dyn_cast<SerialOp>(user)) {
      if (partitions != 1 || serial.getDepth() != uint64_t(tile.k))
        return serial.emitOpError()
               << "needs a schedule of one partition and a depth of "
               << serial.getDepth() << ", got " << partitions << " and "
               << tile.k;
      if (failed(verifyItemUsers(serial.getRegion().getArgument(0), tile,
                                 serial.getSlicing(), serial.getPartitions())))
        return failure();
    }
    auto loop = dyn_cast<MainLoopOp>(user);
    std::optional<Plan> plan = loop ? Plan::get(loop.getPlan()) : std::nullopt;
    if (plan && (plan->block.k != tile.k || plan->schedule.slicing != slicing ||
                 plan->schedule.partitions != partitions))
      return loop.emitOpError()
             << "needs a plan with the " << partitions << " "
             << stringifySlicing(slicing) << " partitions and the depth of "
             << tile.k << " that its work item has, got " << loop.getPlan();
  }
  return success();
}

LogicalResult ScheduleOp::verifyRegions() {
  FailureOr<KernelShape> kernel = verifyKernel(*this);
  if (failed(kernel))
    return failure();
  if (getPartitions() % kernel->clusterSize ||
      (getSlicing() == Slicing::StreamK && kernel->clusterSize > 1))
    return emitOpError() << "cannot share " << getPartitions() << " "
                         << stringifySlicing(getSlicing())
                         << " partitions among clusters of "
                         << kernel->clusterSize;
  bool isStreamK = getSlicing() == Slicing::StreamK;
  if ((isStreamK || getPersistent()) && (getFirst() || kernel->clusterSize > 1))
    return emitOpError()
           << "needs the whole grid, and no cluster of slices, to "
              "hand a block several items";
  int64_t tiles = static_cast<int64_t>(getMulticastM() * getMulticastN());
  if (tiles != kernel->clusterTiles ||
      ((tiles > 1 || getPersistent()) && (isStreamK || getGroups())))
    return emitOpError() << "must give a cluster the kernel's "
                         << kernel->clusterTiles
                         << " tiles, and one if it has groups or stream_k; got "
                         << tiles;
  if (failed(verifyItemRegion(*this, getRegion(), {})))
    return failure();
  std::optional<int64_t> groups = getConstantIntValue(getBatch());
  if (getGrouping().has_value() != static_cast<bool>(getGroups()) ||
      static_cast<bool>(getScratch()) != static_cast<bool>(getGroups()) ||
      (getGroups() && (groups < 1 || groups > kMaxGroups)))
    return emitOpError()
           << "needs a grouping, its groups and scratch together, "
           << "and then a constant batch from 1 to " << kMaxGroups;
  if (getGroups() && (getShiftM() || getShiftN()))
    return emitOpError() << "cannot shift the tiles of groups";
  if (getGroups() &&
      failed(verifyBytes(
          *this, "scratch", getScratch(),
          RoutingLayout(*groups, getTile().m, kernel->threads).totalBytes)))
    return failure();
  // Stream-K's plan has one partition, which its blocks share.
  return verifyItemUsers(getRegion().getArgument(0), getTile(), getSlicing(),
                         getSlicing() == Slicing::StreamK ? 1
                                                          : getPartitions());
}

LogicalResult SerialOp::verifyRegions() {
  if (getSlicing() == Slicing::StreamK)
    return emitOpError() << "needs balanced or cutlass slices, got stream_k";
  if (failed(verifyKernel(*this, getType())))
    return failure();
  return verifyItemRegion(*this, getRegion(), getType());
}

OperandRange MainLoopOp::getIndexedOperands() { return getInputs(); }
SmallVector<AffineMap> MainLoopOp::getFullMaps() {
  return getMapValues(getMaps());
}
SmallVector<OperandRole> MainLoopOp::getRoles() {
  return ProductOpInterface(*this).getFactorRoles();
}

LogicalResult MainLoopOp::verifyRegions() {
  FailureOr<KernelShape> kernel = verifyKernel(*this, getType());
  if (failed(kernel) || failed(verifyFactorOperands(*this, /*others=*/0)) ||
      failed(verifyOperands(*this)) || failed(verifyFactors(*this)))
    return failure();
  std::optional<Plan> plan = Plan::get(getPlan());
  if (!plan)
    return emitOpError() << "needs a complete plan";
  Problem problem = Problem::get(*this);
  if (Violation violation = checkMainLoop(problem, *plan))
    return emitOpError() << "has an illegal plan: " << *violation;

  Tiling tiling(problem, *plan);
  if (kernel->threads != tiling.getThreads())
    return emitOpError() << "needs " << tiling.getThreads() << " threads, got "
                         << kernel->threads;
  TileLayout layout = getType().getLayout().getFirstOf(problem.sums);
  if (!tiling.canProduce(layout) ||
      layout.repeat(problem.sums) != getType().getLayout())
    return emitOpError() << "cannot produce " << getType() << " with its plan";
  // Whether heads have room depends on the rest of the kernel.
  bool hasHeads =
      getRing().getType().getTiles().size() > tiling.getStagedTiles().size();
  RingType ring = tiling.getRingType(IndexedOpInterface(*this).getAccesses(),
                                     layout, hasHeads);
  if (ring != getRing().getType())
    return emitOpError() << "needs a ring of type " << ring << ", got "
                         << getRing().getType();
  int64_t bytes = tiling.getReductionBytes();
  if ((bytes > 0) != static_cast<bool>(getScratch()))
    return emitOpError()
           << "needs scratch for row reductions, and only for those";
  return bytes ? verifyBytes(*this, "scratch", getScratch(), bytes) : success();
}

OperandRange SumPartialsOp::getIndexedOperands() {
  return getOperands().slice(1, 1);
}
SmallVector<AffineMap> SumPartialsOp::getFullMaps() {
  return getMapValues(getMaps());
}
SmallVector<OperandRole> SumPartialsOp::getRoles() {
  return {getPartialsRole()};
}

LogicalResult SumPartialsOp::verifyRegions() {
  if (getPerStage() > kMaxPartitionsPerStage)
    return emitOpError() << "can load " << kMaxPartitionsPerStage
                         << " slices at once, got " << getPerStage();
  return success(
      succeeded(verifyKernel(*this, getType())) &&
      succeeded(verifyOperands(*this)) &&
      succeeded(verifyWidth(*this, IndexedOpInterface(*this).getAccesses()[0],
                            getWidth())) &&
      succeeded(verifyCombiner(
          *this, getCombiner(), "combiner", getInitialAttr(),
          getElementTypeOrSelf(getPartials()), getType().getElementType())));
}

LogicalResult ExchangeOp::verify() {
  TileType from = getSource().getType(), to = getType();
  FailureOr<KernelShape> kernel = verifyKernel(*this, from);
  if (failed(kernel) || failed(verifyKernel(*this, to)))
    return failure();
  const TileLayout &source = from.getLayout();
  if (from.getRows() != to.getRows() || from.getColumns() != to.getColumns() ||
      from.getElementType() != to.getElementType() ||
      source.lanes.getFreeBits() || source.blocks.getNumBits() ||
      to.getLayout().blocks.getFreeBits())
    return emitOpError() << "cannot turn " << from << " into " << to;
  if ((kernel->clusterSize > 1) != static_cast<bool>(getBarrier()))
    return emitOpError() << "needs a barrier in a kernel with clusters, and "
                            "none in any other";
  if (getBarrier() && failed(verifyBytes(*this, "a barrier", getBarrier(), 8)))
    return failure();
  int64_t sent =
      source.registers.getSize() * source.getThreads().getSize() *
      getExchangedElementType(to.getElementType()).getIntOrFloatBitWidth() / 8;
  return verifyBytes(*this, "a buffer", getBuffer(),
                     sent * kernel->clusterSize /
                         to.getLayout().blocks.getSize());
}

static TileType getShuffledType(TileType type, unsigned registerBit,
                                unsigned laneBit) {
  TileLayout layout = type.getLayout();
  std::swap(layout.registers[registerBit], layout.lanes[laneBit]);
  return TileType::get(type.getElementType(), layout);
}

void ShuffleOp::build(OpBuilder &b, OperationState &state, Value source,
                      unsigned registerBit, unsigned laneBit) {
  build(b, state,
        getShuffledType(cast<TileType>(source.getType()), registerBit, laneBit),
        source, registerBit, laneBit);
}

LogicalResult ShuffleOp::verify() {
  TileType from = getSource().getType();
  if (failed(verifyKernel(*this, from)))
    return failure();
  const TileLayout &source = from.getLayout();
  if (getRegisterBit() >= source.registers.getNumBits() ||
      getLaneBit() >= kLaneBits || !source.lanes[getLaneBit()] ||
      getType() != getShuffledType(from, getRegisterBit(), getLaneBit()))
    return emitOpError() << "cannot turn " << from << " into " << getType()
                         << " with bit " << getRegisterBit()
                         << " of the registers and bit " << getLaneBit()
                         << " of the lanes";
  return success();
}

LogicalResult LastArriverOp::verify() {
  TileType tile = getSource().getType();
  MemRefType workspace = getWorkspace().getType();
  if (workspace.getElementType() != tile.getElementType())
    return emitOpError() << "needs a workspace of " << tile.getElementType()
                         << ", got " << workspace;
  return success(succeeded(verifyKernel(*this, tile)) &&
                 succeeded(verifyBytes(*this, "scratch", getScratch(), 4)));
}

OperandRange EpilogueOp::getIndexedOperands() {
  return getOperands().drop_front(2);
}
SmallVector<AffineMap> EpilogueOp::getFullMaps() {
  return getMapValues(getMaps());
}
SmallVector<OperandRole> EpilogueOp::getRoles() {
  SmallVector<OperandRole> roles =
      getEpilogueRoles(getInputs().size(), /*isGrouped=*/true);
  roles.back().optional = {Dim::Batch, Dim::Slice};
  return roles;
}

std::pair<int64_t, int64_t> EpilogueOp::getExtents() {
  if (std::optional<TileShape> tile = getTile())
    return {tile->m, tile->n};
  TileType type = getSource().getType();
  return {type.getRows(), type.getColumns() / getSums()};
}

int64_t EpilogueOp::getSums() {
  return getRegion().getNumArguments() == getInputs().size() + 2 ? 2 : 1;
}

LogicalResult EpilogueOp::verifyRegions() {
  TileType tile = getSource().getType();
  if (failed(verifyKernel(*this, tile)) || failed(verifyOperands(*this)) ||
      failed(verifyScalarRegion(*this, getRegion(), "epilogue",
                                getInputs().getTypes(), getOutput().getType(),
                                getSums())))
    return failure();
  TileLayout layout = tile.getLayout().getFirstOf(getSums());
  if (layout.repeat(getSums()) != tile.getLayout())
    return emitOpError() << "needs its second sum in the upper registers of "
                         << tile;
  if (getRegion().getArgument(0).getType() != tile.getElementType())
    return emitOpError() << "needs a region that takes the tile's "
                         << tile.getElementType();

  SmallVector<Access> accesses = IndexedOpInterface(*this).getAccesses();
  if (getWidths().size() != accesses.size())
    return emitOpError() << "needs " << accesses.size() << " widths, got "
                         << getWidths().size();
  for (auto [access, width] : llvm::zip(accesses, getWidths()))
    if (failed(verifyWidth(*this, access, width)))
      return failure();
  const Access &output = accesses.back();
  uint32_t unit = getUnit(output.getContiguousDim());
  if (output.getElementBits() == 4 &&
      layout.registers.getRunLength(unit, getWidths().back()) < 2)
    return emitOpError() << "must store i4 in pairs that one thread holds";
  return success();
}
