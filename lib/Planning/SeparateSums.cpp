//===- SeparateSums.cpp - Two sums as two products ------------------------===//

#include "SeparateSums.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::splitk;

/// A copy of `op` that has only `sum`, and so far no epilogue inputs.
static GemmOp cloneSum(OpBuilder &b, GemmOp op, unsigned sum) {
  ProductOpInterface product = op;
  SmallVector<Value> operands =
      op->getOperands().take_front(product.getOwnOperands(1).front());
  for (auto [to, from] :
       llvm::zip_equal(product.getOwnOperands(0), product.getOwnOperands(sum)))
    operands[to] = op->getOperand(from);
  operands.push_back(op.getOutput());
  auto copy = cast<GemmOp>(b.clone(*op));
  copy.removeSumsAttr();
  copy->setOperands(operands);
  return copy;
}

/// If only the epilogue's `inputs` say how many groups there are, gives one of
/// them to `op`, which would else find rows without a group.
static void keepGroupCount(GemmOp op, ArrayRef<Access> inputs,
                           ArrayRef<AffineMap> inputMaps) {
  auto isByGroup = [](const Access &access) { return access.uses(Dim::Batch); };
  const Access *input = llvm::find_if(inputs, isByGroup);
  if (input == inputs.end() ||
      llvm::any_of(IndexedOpInterface(op).getAccesses(), isByGroup))
    return;
  auto maps = llvm::to_vector(
      op.getIndexingMapsAttr().getAsValueRange<AffineMapAttr>());
  maps.insert(std::prev(maps.end()), inputMaps[input - inputs.begin()]);
  op.setIndexingMapsAttr(Builder(op).getAffineMapArrayAttr(maps));
  op.getInputsMutable().append(input->getValue());
  op.getEpilogue().addArgument(getElementTypeOrSelf(input->getValue()),
                               op.getLoc());
}

void splitk::separateSums(GemmOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Access> accesses = IndexedOpInterface(op).getAccesses();
  SmallVector<AffineExpr> axes;
  SmallVector<OpFoldResult> sizes;
  for (Dim dim : {Dim::Batch, Dim::M, Dim::N}) {
    if (dim == Dim::Batch && !accesses.back().uses(dim))
      continue;
    axes.push_back(getExpr(dim, b.getContext()));
    sizes.push_back(createSize(b, b.getLoc(), accesses, dim));
  }
  Type type = op.getAccumulatorType();
  Value sums = op.getResult() ? Value(tensor::EmptyOp::create(b, sizes, type))
                              : Value(memref::AllocOp::create(b, sizes, type));

  // The ops' maps have no slice.
  auto narrow = [&](ArrayRef<AffineExpr> results) {
    return AffineMap::get(kDims.size() - 1, 0, results, b.getContext());
  };
  auto all = llvm::map_to_vector(op.getFullMaps(), [&](AffineMap map) {
    return narrow(map.getResults());
  });
  unsigned firstInput = getFirstEpilogueInput(op);

  GemmOp first = cloneSum(b, op, 0);
  auto maps =
      llvm::to_vector(ArrayRef(all).take_front(first.getNumOperands() - 1));
  maps.push_back(narrow(axes));
  first.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
  first.getOutputMutable().set(sums);
  if (op.getResult()) {
    first.getResult().setType(cast<RankedTensorType>(sums.getType()));
    sums = first.getResult();
  }

  GemmOp second = cloneSum(b, op, 1);
  llvm::append_range(maps, ArrayRef(all).drop_front(firstInput));
  second.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
  second.getInputsMutable().append(sums);
  second.getInputsMutable().append(op.getInputs().drop_front(firstInput - 2));
  // Its own sum comes first, and the other is now an input.
  Block &epilogue = second.getEpilogue().front();
  epilogue.getArgument(0).replaceAllUsesWith(
      epilogue.insertArgument(2, type, b.getLoc()));
  epilogue.eraseArgument(0);

  first.getEpilogue().getBlocks().clear();
  Block *store = b.createBlock(&first.getEpilogue(), {}, type, b.getLoc());
  YieldOp::create(b, store->getArgument(0));
  if (op.getGrouping())
    keepGroupCount(first, ArrayRef(accesses).drop_front(firstInput).drop_back(),
                   ArrayRef(all).drop_front(firstInput).drop_back());
  op->replaceAllUsesWith(second);
  op.erase();
}
