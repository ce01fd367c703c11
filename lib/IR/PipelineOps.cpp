//===- PipelineOps.cpp - Tiles on their way through shared memory ---------===//

#include "splitk/IR/PipelineOps.h"

#include "RegionSyntax.h"
#include "Verification.h"
#include "splitk/IR/BlockOps.h"

using namespace mlir;
using namespace mlir::splitk;

#define GET_OP_CLASSES
#include "splitk/IR/PipelineOps.cpp.inc"

void SplitKDialect::registerPipelineOps() {
  addOperations<
#define GET_OP_LIST
#include "splitk/IR/PipelineOps.cpp.inc"
      >();
}

static int64_t countSharers(Type map, SharedType tile) {
  ArrayRef<int64_t> box = cast<TensorMapType>(map).getTensor().getShape();
  if (!tile.getBoxed() || box.size() < 2)
    return 1;
  return tile.getBoxes().getLines() / std::max<int64_t>(box[box.size() - 2], 1);
}

static bool isMapFor(Type map, SharedType tile) {
  if (!tile.getBoxed())
    return false;
  Boxes boxes = tile.getBoxes();
  auto has = [&](ArrayRef<int64_t> box) {
    return map == getTensorMapType(box, tile.getElementType());
  };
  int64_t sharers = countSharers(map, tile);
  if (!sharers || boxes.getLines() % (8 * sharers))
    return false;
  int64_t lines = boxes.getLines() / sharers;
  return has({lines, boxes.getWidth()}) || has({1, lines, boxes.getWidth()}) ||
         has({boxes.getCount(), boxes.getLines(), boxes.getWidth()});
}

LogicalResult RingOp::verify() {
  FailureOr<KernelShape> kernel = verifyKernel(*this);
  if (failed(kernel))
    return failure();
  bool isTma = getType().getFill() == Fill::Tma;
  int64_t warps = kernel->threads / kLanes;
  if (kernel->threads % kLanes ||
      (isTma ? warps < 2 : !llvm::isPowerOf2_64(warps)))
    return emitOpError() << "needs "
                         << (isTma ? "two or more" : "a power of two of")
                         << " whole warps, got " << kernel->threads
                         << " threads";
  size_t maps = isTma ? getType().getTiles().size() : 0;
  if (getTensorMaps().size() > maps || (isTma && getTensorMaps().empty()))
    return emitOpError() << "needs " << (maps > 1 ? "1 to " : "") << maps
                         << " tensor maps, got " << getTensorMaps().size();
  for (auto [map, tile] : llvm::zip(getTensorMaps(), getType().getTiles()))
    if (!isMapFor(map.getType(), tile))
      return emitOpError() << "cannot fill " << tile << " through "
                           << map.getType();
  return verifyBytes(*this, "a buffer", getBuffer(),
                     getType().getLayout().totalBytes);
}

bool PipelineOp::fitsInStages() {
  return getMaxSteps() &&
         *getMaxSteps() <= uint64_t(getRing().getType().getStages());
}

bool PipelineOp::hasConstantFills() {
  return llvm::any_of(getProducer().getOps<FillOp>(),
                      [](FillOp fill) { return fill.getConstant(); });
}

static LogicalResult verifyProducer(PipelineOp op) {
  Block &body = op.getProducer().front();
  SmallVector<Type> arguments = {op.getSteps().getType()};
  llvm::append_range(arguments, op.getRing().getType().getTiles());
  if (!llvm::equal(body.getArgumentTypes(), arguments) ||
      !yields(body, TypeRange()))
    return op.emitOpError() << "needs a producer that takes (" << arguments
                            << ") and yields nothing";
  for (BlockArgument tile : body.getArguments().drop_front())
    if (!tile.hasOneUse() || !isa<FillOp>(*tile.user_begin()))
      return op.emitOpError() << "must fill tile " << tile.getArgNumber() - 1
                              << " once, and use it for nothing else";
  for (Operation &inner : body)
    if (!isa<FillOp>(inner) && !isPure(&inner))
      return inner.emitOpError()
             << "is not pure, so it cannot stand in a producer";
  return success();
}

LogicalResult PipelineOp::verifyRegions() {
  if (failed(verifyKernel(*this, getType())) || failed(verifyProducer(*this)))
    return failure();
  if ((*this)->getParentOfType<PipelineOp>())
    return emitOpError() << "cannot stand in another pipeline";
  if (getConsumer().getNumArguments() ||
      !yields(getConsumer().front(), getType()))
    return emitOpError() << "needs a consumer that takes nothing and yields "
                         << getType();
  if (getRing().getType().getStages() == 1 && !fitsInStages())
    return emitOpError() << "needs two stages, unless max_steps is at most 1";
  return success();
}

OperandRange FillOp::getIndexedOperands() { return getOperands().slice(1, 1); }

SmallVector<AffineMap> FillOp::getFullMaps() {
  auto dims =
      llvm::map_to_vector(ArrayRef{Dim::Batch, Dim::M, Dim::K},
                          [&](Dim dim) { return getExpr(dim, getContext()); });
  return {getMap().replaceDimsAndSymbols(dims, {}, kDims.size(), 0)};
}

SmallVector<OperandRole> FillOp::getRoles() {
  return {{"the source",
           {Dim::M, Dim::K},
           {Dim::Batch},
           /*shared=*/{Dim::Batch, getRows() ? Dim::M : Dim::Batch}}};
}

unsigned FillOp::getTileIndex() {
  return cast<BlockArgument>(getTile()).getArgNumber() - 1;
}

unsigned FillOp::getHeadsIndex() {
  return cast<BlockArgument>(getHeads()).getArgNumber() - 1;
}

Access FillOp::getAccess() {
  return IndexedOpInterface(*this).getAccesses().front();
}

/// Null unless TMA brings the tile.
static Value getTensorMap(FillOp op) {
  auto ring =
      cast<PipelineOp>(op->getParentOp()).getRing().getDefiningOp<RingOp>();
  return ring && op.getTileIndex() < ring.getTensorMaps().size()
             ? ring.getTensorMaps()[op.getTileIndex()]
             : nullptr;
}

int64_t FillOp::getSharers() {
  Value map = getTensorMap(*this);
  return map ? countSharers(map.getType(), getTile().getType()) : 1;
}

static LogicalResult verifyHeads(FillOp op, const Access &source) {
  int64_t bits = source.getElementBits(), width = op.getWidth();
  auto pipeline = cast<PipelineOp>(op->getParentOp());
  if (!op.getAsync() || (bits != 8 && bits != 16) || width != 128 / bits ||
      source.getElementType().isInteger(1) ||
      pipeline.getRing().getType().getFill() != Fill::Threads)
    return op.emitOpError()
           << "takes heads only in a threads ring, for async copies of 16 "
              "bytes with elements of 8 or 16 bits";
  std::optional<Dim> along = source.getContiguousDim();
  if (!along || source.getRuns(Dim::M).size() > 1 ||
      source.getRuns(Dim::K).size() > 1)
    return op.emitOpError() << "takes heads only for contiguous lines, with "
                               "one stride between them";
  SharedType tile = op.getTile().getType(), heads = op.getHeads().getType();
  int64_t lines = along == Dim::K ? tile.getRows() : tile.getColumns();
  if (heads.getRows() != lines || heads.getColumns() != width ||
      heads.getElementType() != tile.getElementType())
    return op.emitOpError() << "needs heads of " << lines << "x" << width << " "
                            << tile.getElementType() << ", got " << heads;
  return success();
}

LogicalResult FillOp::verify() {
  auto isArgument = [&](Value tile) {
    return isa<BlockArgument>(tile) &&
           tile.getParentBlock() == (*this)->getBlock();
  };
  if (!isArgument(getTile()) || (getHeads() && !isArgument(getHeads())))
    return emitOpError() << "must fill an argument of its producer";
  if (getSource().getParentRegion() == (*this)->getParentRegion())
    return emitOpError() << "needs a source from outside its producer";
  if (getMap().getNumDims() != 3 || getMap().getNumSymbols())
    return emitOpError() << "needs a map from (batch, row, k), got "
                         << getMapAttr();
  if (failed(verifyAccesses(*this)))
    return failure();
  Access source = getAccess();
  SharedType tile = getTile().getType();
  if (source.getElementType() != tile.getElementType())
    return emitOpError() << "cannot fill " << tile << " with "
                         << source.getElementType();
  int64_t width = getWidth();
  if (failed(getHeads() ? verifyHeads(*this, source)
                        : verifyWidth(*this, source, width)))
    return failure();
  if (getRows() && (getRows().getType().getDimSize(0) != tile.getRows() ||
                    (width > 1 && source.getContiguousDim() == Dim::M) ||
                    getTensorMap(*this)))
    return emitOpError() << "needs a list of " << tile.getRows()
                         << " rows, which threads copy one by one";

  if (int64_t sharers = getSharers(); sharers > 1) {
    KernelShape kernel = KernelShape::get(*this).value_or(KernelShape());
    int64_t stride = static_cast<int64_t>(getSharerStride());
    if (stride % kernel.clusterSize ||
        kernel.getClusterBlocks() % (sharers * stride))
      return emitOpError() << "cannot multicast to " << sharers
                           << " blocks that are " << stride
                           << " apart in a cluster of " << kernel.clusterTiles
                           << " tiles of " << kernel.clusterSize << " slices";
  }
  if (getTensorMap(*this) && isUnevenExtent(tile.getRows()))
    return success();

  // One copy's elements must be neighbours in the stage too, and start at a
  // multiple of their number.
  LinearMap run = LinearMap::strided(width, getUnit(source.getContiguousDim()));
  LinearMap offsets = tile.getOffsets();
  if (isUnevenExtent(tile.getRows()) ||
      run.then(offsets) != LinearMap::strided(width, 1) ||
      offsets.filter([&](uint32_t offset) { return offset % width; })
              .getNumBits() != run.getNumBits())
    return emitOpError() << "cannot copy " << width
                         << " elements at a time into " << tile;
  int64_t least = getAsync() ? 32 : 8;
  if (width * source.getElementBits() < least)
    return emitOpError() << "must copy " << least
                         << " bits or more at a time, got "
                         << width * source.getElementBits();
  return success();
}

/// Checks that `op` stands in the consumer of its ring.
static LogicalResult verifyConsumes(Operation *op, Value ring) {
  auto pipeline = op->getParentOfType<PipelineOp>();
  if (!pipeline || pipeline.getRing() != ring)
    return op->emitOpError() << "must stand in a pipeline on its ring";
  return success();
}

LogicalResult AcquireOp::verify() {
  if (failed(verifyConsumes(*this, getRing())))
    return failure();
  if (getRing().getType().getFill() == Fill::Tma)
    return success();
  Operation *next = (*this)->getNextNode();
  auto handsOver = [](Operation *op) {
    return op
        ->walk([](Operation *inner) {
          return WalkResult(failure(isa<AcquireOp, ReleaseOp>(inner)));
        })
        .wasInterrupted();
  };
  while (next && !handsOver(next))
    next = next->getNextNode();
  if (!isa_and_present<ReleaseOp>(next) ||
      !llvm::equal(next->getOperands(), getOperands()))
    return emitOpError() << "must be followed by the release of its step, "
                            "since threads fill its ring";
  return success();
}

LogicalResult ReleaseOp::verify() { return verifyConsumes(*this, getRing()); }
