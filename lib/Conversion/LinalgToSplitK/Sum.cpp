//===- Sum.cpp - What a product needs to compute one contraction ----------===//

#include "Sum.h"

#include "Groups.h"

#include "splitk/IR/Limits.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::splitk;

static llvm::Error checkOperands(linalg::LinalgOp op) {
  for (Type type : op->getOperandTypes())
    if (isa<ShapedType>(type) && !isStridedInGlobalMemory(type))
      return refuse(type, " is not stored with strides in global memory");
  if (op.hasPureBufferSemantics() &&
      llvm::is_contained(op.getDpsInputs(), op.getDpsInits().front()))
    return refuse("its output is also one of its inputs");
  return llvm::Error::success();
}

static llvm::Error checkSizes(const Dimensions &dims) {
  for (Dim dim : kDims)
    if (dims.getSize(dim) > kMaxDimension)
      return SizeRefusal::get(refuse(getName(dim), " is ", dims.getSize(dim),
                                     ", above the limit of ", kMaxDimension));
  return llvm::Error::success();
}

llvm::Expected<Dimensions> Sum::chooseFactors() {
  linalg::LinalgOp op = contraction.op;
  SmallVector<View> views;
  for (OpOperand &operand : op->getOpOperands()) {
    std::optional<Indexing> indexing = getIndexing(op, operand, loops);
    if (!indexing) {
      AffineMap map = op.getMatchingIndexingMap(&operand);
      llvm::Error error =
          refuse("each axis must follow one loop, but operand ",
                 operand.getOperandNumber(), " has the map ", map);
      // An index of 0 would do for an axis of size one.
      if (llvm::all_of(map.getResults(), [](AffineExpr index) {
            return isa<AffineDimExpr>(index) || index == 0;
          }))
        return SizeRefusal::get(std::move(error));
      return error;
    }
    views.push_back({operand.get(), *indexing});
  }
  output = {op, views.back().indexing, nullptr};
  std::array<SmallVector<FactorSource>, 2> sources;
  for (auto [found, factor] : llvm::zip(sources, contraction.factors))
    found = traceFactor(
        *space,
        {std::exchange(views[factor.operand->getOperandNumber()], {}),
         factor.widening,
         {}},
        op);
  // How far a buffer is traced depends on the ops that ask for sizes.
  if (batchInvariant && op.hasPureBufferSemantics())
    for (SmallVector<FactorSource> &found : sources) {
      Type read = getElementTypeOrSelf(found.back().view.value);
      llvm::erase_if(found, [&](const FactorSource &source) {
        return isa<FloatType>(read) &&
               getElementTypeOrSelf(source.view.value) != read;
      });
    }

  // Folding a broadcast changes the roles of the loops, and may leave one
  // without a role or a zero point with only a part of a dimension.
  auto isComplete = [&](const Dimensions &chosen) {
    auto hasRole = [&](Loop leaf) {
      return llvm::any_of(kDims,
                          [&](Dim dim) { return chosen.contains(dim, leaf); });
    };
    return llvm::all_of(space->getLeaves(loops), hasRole) &&
           llvm::all_of(views, [&](const View &view) {
             return !view.value || chosen.canIndex(view);
           });
  };
  for (const FactorSource &b : sources[1]) {
    for (const FactorSource &a : sources[0]) {
      std::optional<Dimensions> chosen =
          Dimensions::get(*space, a.view, b.view, views.back(),
                          batchInvariant ? loops : b.view.indexing);
      if (chosen && isComplete(*chosen)) {
        factors = {a, b};
        return *chosen;
      }
    }
  }
  return SizeRefusal::get(
      refuse("its loops do not form a batch, M, N and K: each must run once "
             "over two or three of A, B and the output, and the dynamic "
             "ones of a kind must be neighbours"));
}

/// Moves blocks of K out of the batch, and what picks a weight into M.
void Sum::regroup() {
  blockSums = BlockSums::match(*space, *dims, contraction, output.indexing);
  if (blockSums) {
    dims = blockSums->dims;
    output = {blockSums->reduction, blockSums->output, nullptr};
  }
  for (Dim rows : {Dim::N, Dim::M}) {
    std::optional<Dimensions> grouped =
        groupRows(*space, *dims, *neighbourhood, factors[rows == Dim::N].view,
                  rows, batchInvariant);
    if (!grouped ||
        !grouped->canIndex({output.op->getResult(0), output.indexing}))
      continue;
    if (rows == Dim::M)
      std::swap(factors[0], factors[1]);
    dims = grouped;
    isGrouped = true;
    return;
  }
}

llvm::Error Sum::match(ImplicitLocOpBuilder &b, bool mayHaveRegions) {
  if (llvm::any_of(loops,
                   [&](const Axis &loop) { return space->getSize(loop) == 0; }))
    return refuse("one of its sizes is zero");
  if (llvm::Error error = checkOperands(contraction.op))
    return error;
  if (llvm::Error error = chooseFactors().moveInto(dims))
    return error;
  if (llvm::Error error = checkSizes(*dims))
    return error;

  for (auto [source, factor] : llvm::zip(factors, contraction.factors)) {
    source = {source.createView(b), source.widening, {}};
    if (batchInvariant)
      source.view.value = narrowToOrigin(b, source.view.value);
    factor.widening = source.widening;
  }
  if (mayHaveRegions)
    regroup();
  if (llvm::Error error = checkSizes(*dims))
    return error;
  if (!dims->canIndex({output.op.getDpsInits().front(), output.indexing}))
    return refuseRegions();
  return llvm::Error::success();
}

SmallVector<Operand> Sum::createStoredFactors(ImplicitLocOpBuilder &b) {
  SmallVector<Operand> operands;
  for (auto [source, own] : llvm::zip(factors, parts))
    if (!isGrouped && dims->canIndex(source.view))
      own.operands = {
          operands.emplace_back(dims->createOperand(b, source.view))};
  return operands;
}

LogicalResult Sum::fillParts(ImplicitLocOpBuilder &b, const Operand &result) {
  for (Dim rows : {Dim::M, Dim::N}) {
    const View &view = factors[rows == Dim::N].view;
    RegionParts &own = parts[rows == Dim::N];
    if (isGrouped && rows == Dim::N) {
      std::optional<GroupedFactor> factor =
          ungather(b, *dims, *neighbourhood, view,
                   Access::get(result.view.value, result.map)
                       ->createSize(b, b.getLoc(), Dim::M));
      if (!factor)
        return failure();
      own = std::move(factor->parts);
      groupIndices = factor->indices;
      groups = factor->groups;
    } else if (auto decoded = decodeFactor(b, *dims, *neighbourhood, view, rows,
                                           batchInvariant)) {
      own = std::move(*decoded);
    } else if (own.operands.empty()) {
      std::optional<Operand> shared =
          isGrouped ? createSharedRows(b, *dims, view) : std::nullopt;
      if (!shared)
        return failure();
      own.operands = {*shared};
    }
  }
  if (!blockSums)
    return success();
  std::optional<RegionParts> fold =
      blockSums->createFold(b, *dims, *neighbourhood, contraction);
  if (!fold)
    return failure();
  parts.back() = std::move(*fold);
  return success();
}

bool Sum::hasDynamicLoop() const {
  return ShapedType::isDynamic(space->getSize(space->getLeaves(loops)));
}

/// Whether a factor would be decoded or grouped if each dynamic size were one,
/// and is not. Either changes the order of addition.
bool Sum::missesRegion(ImplicitLocOpBuilder &b) const {
  auto dropDynamic = [&](const Axis &axis) {
    return llvm::filter_to_vector<2>(space->getLeaves(axis), [&](Loop leaf) {
      return ShapedType::isStatic(space->getSize(leaf));
    });
  };
  Dimensions least = *dims;
  for (Dim dim : kDims)
    least = least.with(dim, dropDynamic(dims->getLeaves(dim)));
  return llvm::any_of(std::array{Dim::M, Dim::N}, [&](Dim rows) {
    const View &view = factors[rows == Dim::N].view;
    View one = {view.value, llvm::map_to_vector<4>(view.indexing, dropDynamic)};
    if (isGrouped && rows == Dim::N)
      return false;
    return (!isGrouped && groupRows(*space, least, *neighbourhood, one, rows,
                                    batchInvariant)) ||
           (!parts[rows == Dim::N].region &&
            decodeFactor(b, least, *neighbourhood, one, rows, batchInvariant));
  });
}

llvm::Error Sum::createRegions(ImplicitLocOpBuilder &b, const Operand &result) {
  if (failed(fillParts(b, result)) ||
      (batchInvariant && hasDynamicLoop() && missesRegion(b)))
    return refuseRegions();
  return llvm::Error::success();
}

llvm::Error Sum::refuseRegions() const {
  llvm::Error error = refuse("it cannot decode, gather or fold across these "
                             "sizes; make its tokens one axis");
  return hasDynamicLoop() ? SizeRefusal::get(std::move(error))
                          : std::move(error);
}

/// It should if it looks like the weight: it alone is decoded, or its
/// free dimension is the larger one, and runs along the output's rows.
bool Sum::shouldTranspose(const Indexing &stored) const {
  bool decodesA = parts[0].region != nullptr;
  bool decodesB = parts[1].region != nullptr;
  // The order of addition depends on what B stores.
  if (isGrouped || (decodesA && decodesB && batchInvariant))
    return false;
  if (decodesA != decodesB)
    return decodesA;
  Axis leaves = space->getLeaves(stored);
  int64_t m = dims->getSize(Dim::M), n = dims->getSize(Dim::N);
  return !leaves.empty() && dims->contains(Dim::M, leaves.back()) &&
         ShapedType::isStatic(m) && (ShapedType::isDynamic(n) || m > n);
}
