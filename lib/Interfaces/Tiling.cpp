//===- Tiling.cpp - Products cut into tiles of their output ---------------===//
//
// The loops are the batch, if there is one, M and N. K is not among them, since
// the epilogue must see the whole sum; cutting K is the plan's job.
//
//===----------------------------------------------------------------------===//

#include "splitk/IR/GemmOps.h"
#include "splitk/Interfaces/ExternalModels.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/Interfaces/TilingInterface.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

using namespace mlir;
using namespace mlir::splitk;

using Sizes = SmallVector<OpFoldResult>;

static SmallVector<Access> getAccesses(Operation *op) {
  return cast<IndexedOpInterface>(op).getAccesses();
}

static SmallVector<Dim> getLoops(Operation *op) {
  if (getAccesses(op).back().uses(Dim::Batch))
    return {Dim::Batch, Dim::M, Dim::N};
  return {Dim::M, Dim::N};
}

namespace {
/// A box within an operand or within the loops.
struct Box {
  Sizes offsets, sizes;
};
} // namespace

static Box getWhole(OpBuilder &b, Value shaped) {
  Sizes sizes = isa<TensorType>(shaped.getType())
                    ? tensor::getMixedSizes(b, shaped.getLoc(), shaped)
                    : memref::getMixedSizes(b, shaped.getLoc(), shaped);
  return {Sizes(sizes.size(), b.getIndexAttr(0)), sizes};
}

/// Whether an interval of `dim` is an interval of one axis of the operand.
static bool isSliceable(Operation *op, const Access &access, Dim dim) {
  auto flags = op->getAttrOfType<GemmFlagsAttr>("flags");
  bool isShuffled =
      flags && bitEnumContainsAny(flags.getValue(), GemmFlags::ShuffledB);
  return access.getPieces(dim).size() == 1 && access.fixesSize(dim) &&
         !(isShuffled && dim == Dim::N);
}

/// Whether `op` computes something from where an element lies along `dim`.
static bool countsAlong(Operation *op, Dim dim) {
  bool counts = dim == Dim::M && getGrouping(op) == Grouping::Offsets;
  op->walk([&](IndexOp index) { counts |= index.getDim() == dim; });
  return counts;
}

static bool isWhole(OpBuilder &b, Operation *op, Dim dim, OpFoldResult size) {
  OpFoldResult whole = createSize(b, op->getLoc(), getAccesses(op), dim);
  return ValueBoundsConstraintSet::areEqual(size, whole).value_or(false);
}

/// The part of an operand that a tile of the loops touches.
static FailureOr<Box> getOperandTile(OpBuilder &b, Operation *op,
                                     const Access &access, const Box &tile) {
  Box box = getWhole(b, access.getValue());
  for (auto [dim, offset, size] :
       llvm::zip(getLoops(op), tile.offsets, tile.sizes)) {
    if (countsAlong(op, dim) && !isWhole(b, op, dim, size))
      return op->emitOpError() << "cannot be tiled along " << getName(dim)
                               << ", which its offsets or an index count along";
    if (isSliceable(op, access, dim)) {
      unsigned axis = access.getPieces(dim).front().axis;
      box.offsets[axis] = offset;
      box.sizes[axis] = size;
    } else if (access.uses(dim) && !isWhole(b, op, dim, size)) {
      return op->emitOpError()
             << "cannot be tiled along " << getName(dim) << ", which "
             << access.getValue().getType()
             << " spreads over several axes, shares or shuffles";
    }
  }
  return box;
}

static Operation *createSlice(OpBuilder &b, Location loc, Value source,
                              const Box &box) {
  Sizes strides(box.sizes.size(), b.getIndexAttr(1));
  if (isa<TensorType>(source.getType()))
    return tensor::ExtractSliceOp::create(b, loc, source, box.offsets,
                                          box.sizes, strides);
  return memref::SubViewOp::create(b, loc, source, box.offsets, box.sizes,
                                   strides);
}

namespace {
template <typename OpTy>
struct ProductModel : TilingInterface::ExternalModel<ProductModel<OpTy>, OpTy> {
  SmallVector<utils::IteratorType> getLoopIteratorTypes(Operation *op) const {
    return SmallVector<utils::IteratorType>(getLoops(op).size(),
                                            utils::IteratorType::parallel);
  }

  SmallVector<Range> getIterationDomain(Operation *op, OpBuilder &b) const {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(op);
    return llvm::map_to_vector(getLoops(op), [&](Dim dim) {
      return Range{b.getIndexAttr(0),
                   createSize(b, op->getLoc(), getAccesses(op), dim),
                   b.getIndexAttr(1)};
    });
  }

  FailureOr<TilingResult>
  getTiledImplementation(Operation *op, OpBuilder &b,
                         ArrayRef<OpFoldResult> offsets,
                         ArrayRef<OpFoldResult> sizes) const {
    SmallVector<Value> operands;
    SmallVector<Operation *> slices;
    for (const Access &access : getAccesses(op)) {
      operands.push_back(access.getValue());
      if (!isa<ShapedType>(operands.back().getType()))
        continue;
      FailureOr<Box> box =
          getOperandTile(b, op, access, {Sizes(offsets), Sizes(sizes)});
      if (failed(box))
        return failure();
      slices.push_back(createSlice(b, op->getLoc(), access.getValue(), *box));
      operands.back() = slices.back()->getResult(0);
    }
    Operation *tiled = b.clone(*op);
    tiled->setOperands(operands);
    for (Value result : tiled->getResults())
      result.setType(operands.back().getType());
    return TilingResult{
        {tiled}, SmallVector<Value>(tiled->getResults()), slices};
  }

  LogicalResult getResultTilePosition(Operation *op, OpBuilder &b, unsigned,
                                      ArrayRef<OpFoldResult> offsets,
                                      ArrayRef<OpFoldResult> sizes,
                                      Sizes &resultOffsets,
                                      Sizes &resultSizes) const {
    FailureOr<Box> box = getOperandTile(b, op, getAccesses(op).back(),
                                        {Sizes(offsets), Sizes(sizes)});
    if (failed(box))
      return failure();
    resultOffsets = box->offsets;
    resultSizes = box->sizes;
    return success();
  }

  LogicalResult getIterationDomainTileFromResultTile(
      Operation *op, OpBuilder &b, unsigned, ArrayRef<OpFoldResult> offsets,
      ArrayRef<OpFoldResult> sizes, SmallVectorImpl<OpFoldResult> &loopOffsets,
      SmallVectorImpl<OpFoldResult> &loopSizes) const {
    Access output = getAccesses(op).back();
    Sizes computed = getWhole(b, output.getValue()).sizes;
    for (auto [dim, range] :
         llvm::zip(getLoops(op), getIterationDomain(op, b))) {
      if (isSliceable(op, output, dim)) {
        unsigned axis = output.getPieces(dim).front().axis;
        range = {offsets[axis], sizes[axis], range.stride};
        computed[axis] = sizes[axis];
      }
      loopOffsets.push_back(range.offset);
      loopSizes.push_back(range.size);
    }
    return success(isEqualConstantIntOrValueArray(computed, sizes));
  }

  FailureOr<TilingResult>
  generateResultTileValue(Operation *op, OpBuilder &b, unsigned result,
                          ArrayRef<OpFoldResult> offsets,
                          ArrayRef<OpFoldResult> sizes) const {
    Box tile;
    if (failed(getIterationDomainTileFromResultTile(
            op, b, result, offsets, sizes, tile.offsets, tile.sizes)))
      return failure();
    return getTiledImplementation(op, b, tile.offsets, tile.sizes);
  }
};
} // namespace

void splitk::registerTilingInterfaceExternalModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, SplitKDialect *) {
    GemmOp::attachInterface<ProductModel<GemmOp>>(*context);
    PartialGemmOp::attachInterface<ProductModel<PartialGemmOp>>(*context);
    ReduceOp::attachInterface<ProductModel<ReduceOp>>(*context);
  });
}
