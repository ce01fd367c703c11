//===- LongReductions.cpp - Spreads one reduction over many blocks --------===//

#include "LongReductions.h"

#include "RowStage.h"

#include "splitk/Builder/Int.h"
#include "splitk/Preparation/Utils.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::splitk;

static constexpr int64_t kPartLength = 8192;

static bool shouldSplit(const RowStage &stage) {
  linalg::LinalgOp op = stage.op;
  if (stage.combiners.empty() || op.hasIndexSemantics() ||
      !llvm::all_of(op.getDpsInputOperands(), [&](OpOperand *input) {
        return stage.getLoopsOf(*input).has_value();
      }))
    return false;
  // Rows keep other blocks busy, and a whole one fuses with its neighbours.
  bool hasRows = op.getNumParallelLoops();
  int64_t columns = stage.getSize(stage.getReducedLoops());
  return ShapedType::isDynamic(columns)
             ? !hasRows
             : columns > (hasRows ? 32 : 4) * kPartLength;
}

/// How many steps of the outermost reduced loop make a part.
static int64_t chooseSteps(const RowStage &stage) {
  int64_t size = stage.sizes[stage.getReducedLoops().front()],
          inner = stage.getSize(stage.getReducedLoops().drop_front());
  if (ShapedType::isDynamic(inner) || inner >= kPartLength / 4)
    return 1;
  int64_t most = kPartLength / inner;
  if (ShapedType::isStatic(size))
    for (int64_t steps = most; steps > most / 4; --steps)
      if (size % steps == 0 && steps * inner % kChunkLength == 0)
        return steps;
  return most;
}

/// The inputs of `op`, for `count` steps of `loop` from `first` on.
static SmallVector<Value> sliceInputs(ImplicitLocOpBuilder &b,
                                      linalg::LinalgOp op, unsigned loop,
                                      Value first, Value count) {
  return llvm::map_to_vector(op.getDpsInputOperands(), [&](OpOperand *input) {
    AffineMap map = op.getMatchingIndexingMap(input);
    if (!map.isFunctionOfDim(loop))
      return input->get();
    SmallVector<OpFoldResult> sizes = createSizes(b, input->get()),
                              offsets(sizes.size(), b.getIndexAttr(0)),
                              strides(sizes.size(), b.getIndexAttr(1));
    for (auto [index, offset, size] :
         llvm::zip_equal(map.getResults(), offsets, sizes))
      if (index.isFunctionOfDim(loop))
        std::tie(offset, size) =
            std::pair(getAsOpFoldResult(first), getAsOpFoldResult(count));
    return b.createOrFold<memref::SubViewOp>(input->get(), offsets, sizes,
                                             strides);
  });
}

/// Cuts the axes of `input` that follow `loop` into `parts` of `steps`. The
/// steps get a loop of their own, just inside it.
static std::pair<Value, AffineMap> expandInput(ImplicitLocOpBuilder &b,
                                               Value input, AffineMap map,
                                               unsigned loop, Value parts,
                                               int64_t steps) {
  map = map.shiftDims(1, loop + 1);
  if (!map.isFunctionOfDim(loop))
    return {input, map};
  SmallVector<ReassociationIndices> groups;
  SmallVector<OpFoldResult> sizes;
  SmallVector<AffineExpr> indices;
  for (auto [index, size] :
       llvm::zip_equal(map.getResults(), createSizes(b, input))) {
    bool isCut = index.isFunctionOfDim(loop);
    groups.push_back({std::ssize(sizes)});
    indices.push_back(index);
    sizes.push_back(isCut ? getAsOpFoldResult(parts) : size);
    if (!isCut)
      continue;
    groups.back().push_back(std::ssize(sizes));
    indices.push_back(b.getAffineDimExpr(loop + 1));
    sizes.push_back(b.getIndexAttr(steps));
  }
  return {memref::ExpandShapeOp::create(b, decomposeMixedValues(sizes).first,
                                        input, groups, sizes),
          AffineMap::get(map.getNumDims(), 0, indices, b.getContext())};
}

SmallVector<Operation *> splitk::splitLongReduction(linalg::LinalgOp op) {
  std::optional<RowStage> stage = RowStage::get(op);
  if (!stage || !shouldSplit(*stage))
    return {op};
  IRRewriter rewriter(op);
  linalg::GenericOp whole = generalize(rewriter, op);
  stage = RowStage::get(whole);
  ImplicitLocOpBuilder b(whole.getLoc(), whole);
  unsigned loop = stage->getReducedLoops().front(), rank = whole.getNumLoops();
  int64_t steps = chooseSteps(*stage);
  Int size(b, stage->createSize(b, loop));
  Int parts = size / steps, rest = size % steps, covered = size - rest;

  // The parts have an axis for each loop.
  SmallVector<OpFoldResult> shape(rank, b.getIndexAttr(1));
  SmallVector<AffineExpr> indices(rank, b.getAffineConstantExpr(0));
  for (unsigned kept : llvm::concat<const unsigned>(stage->getParallelLoops(),
                                                    ArrayRef(loop))) {
    shape[kept] =
        getAsOpFoldResult(kept == loop ? parts : stage->createSize(b, kept));
    indices[kept] = b.getAffineDimExpr(kept > loop ? kept + 1 : kept);
  }
  SmallVector<Operation *> ops;
  SmallVector<Value> partials;
  for (const Combiner &combiner : stage->combiners) {
    Value neutral = combiner.createNeutral(b);
    partials.push_back(memref::AllocOp::create(b, shape, neutral.getType()));
    ops.push_back(linalg::FillOp::create(b, neutral, partials.back()));
  }

  // Even a whole slice makes a size static that only another input has so.
  SmallVector<Value> inputs =
      sliceInputs(b, whole, loop, Int(b, b.getIndexType(), 0), covered);
  SmallVector<AffineMap> maps = whole.getIndexingMapsArray(),
                         outputMaps(ArrayRef(maps).drop_front(inputs.size()));
  for (auto [input, map] : llvm::zip(inputs, maps))
    std::tie(input, map) = expandInput(b, input, map, loop, parts, steps);
  llvm::fill(llvm::drop_begin(maps, inputs.size()),
             AffineMap::get(rank + 1, 0, indices, b.getContext()));
  SmallVector<utils::IteratorType> iterators = whole.getIteratorTypesArray();
  iterators.insert(iterators.begin() + loop, utils::IteratorType::parallel);
  auto first = linalg::GenericOp::create(b, inputs, partials, maps, iterators);
  rewriter.cloneRegionBefore(whole.getRegion(), first.getRegion(),
                             first.getRegion().end());

  maps.assign(partials.size(), b.getMultiDimIdentityMap(rank));
  maps.append(outputMaps);
  auto second = linalg::GenericOp::create(
      b, partials, whole.getOutputs(), maps, whole.getIteratorTypesArray(),
      [&](OpBuilder &, Location, ValueRange arguments) {
        SmallVector<Value> totals;
        for (auto [index, combiner] : llvm::enumerate(stage->combiners))
          totals.push_back(combiner.create(
              b, arguments[partials.size() + index], arguments[index]));
        linalg::YieldOp::create(b, totals);
      });
  ops.append(splitLongReduction(first));
  ops.push_back(second);

  if (rest.getConstant() == 0) {
    whole.erase();
    return ops;
  }
  whole.getInputsMutable().assign(sliceInputs(b, whole, loop, covered, rest));
  ops.push_back(whole);
  return ops;
}
