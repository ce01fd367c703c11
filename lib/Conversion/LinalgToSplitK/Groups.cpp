//===- Groups.cpp - A gathered weight as a grouped product ----------------===//

#include "Groups.h"

#include "splitk/IR/Limits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::splitk;

/// Bounds the search for equal indices.
static constexpr size_t kMaxNeighbours = 8;

/// The element of `factor`, or null unless one gather is all that M decides.
static Value readGroup(Inliner &inliner, const Dimensions &dims,
                       const View &factor) {
  std::optional<Indices> indices = dims.getIndices(factor.indexing);
  inliner.findGroup();
  Value element = indices ? inliner.read(factor.value, *indices) : nullptr;
  if (!element || !inliner.getGroup().index ||
      getSharing(inliner.getDependences(element), Dim::M))
    return nullptr;
  return element;
}

std::optional<Dimensions> splitk::groupRows(LoopSpace &space,
                                            const Dimensions &dims,
                                            const Neighbourhood &neighbourhood,
                                            const View &factor, Dim rows,
                                            bool batchInvariant) {
  std::optional<Indices> indices = dims.getIndices(factor.indexing);
  Inliner inliner(neighbourhood, factor.value.getLoc());
  if (!indices || !inliner.read(factor.value, *indices) ||
      inliner.getGathers().empty())
    return std::nullopt;
  int64_t size = dims.getSize(rows);
  int64_t n =
      getSharing(inliner.getDependences(inliner.getGathers().front().index),
                 rows)
          .value_or(size);
  // Single rows are gathered from activations, and so is what is smaller than
  // the other factor. But that one's rows may count tokens.
  Dim other = rows == Dim::M ? Dim::N : Dim::M;
  if (n <= 1 || (!batchInvariant && dims.getSize(other) > n) ||
      (ShapedType::isStatic(size) && size % n))
    return std::nullopt;
  std::optional<Indexing> parts =
      space.expand({dims.getLeaves(rows)}, {{0, 1}},
                   {ShapedType::isStatic(size) ? size / n : size, n});
  if (!parts)
    return std::nullopt;

  Axis m = dims.getLeaves(Dim::Batch);
  m.append(dims.getLeaves(other));
  m.append(parts->front());
  if (space.getSize(m) > kMaxDimension)
    return std::nullopt;
  Dimensions grouped =
      dims.with(Dim::Batch, {}).with(Dim::M, m).with(Dim::N, parts->back());
  Inliner trial(neighbourhood, factor.value.getLoc());
  return readGroup(trial, grouped, factor) ? std::optional(grouped)
                                           : std::nullopt;
}

/// Builds `scalar` of a decode again, in a linalg body whose loop is `row`.
static Value recompute(ImplicitLocOpBuilder &b, Inliner &inliner, Value scalar,
                       IRMapping &mapping, Value row) {
  if (Value known = mapping.lookupOrNull(scalar))
    return known;
  auto get = [&](Value value) {
    return recompute(b, inliner, value, mapping, row);
  };
  Operation *op = scalar.getDefiningOp();
  if (isa_and_present<IndexOp>(op)) {
    mapping.map(scalar, row);
    return row;
  }
  if (op && !isa<LookupOp>(op)) {
    llvm::for_each(op->getOperands(), get);
    return b.clone(*op, mapping)->getResult(0);
  }
  const Input &input = inliner.getInput(op ? op->getOperand(0) : scalar);
  SmallVector<Value> place;
  if (op)
    place = llvm::map_to_vector(cast<LookupOp>(op).getIndices(), get);
  for (const Index &index : input.indices)
    place.push_back(get(inliner.getBuilder().createIndex(index)));
  mapping.map(scalar, isa<TensorType>(input.value.getType())
                          ? tensor::ExtractOp::create(b, input.value, place)
                          : input.value);
  return mapping.lookup(scalar);
}

/// The tensor that `index` is read from, if it serves as it is.
static Value getStoredIndices(const Inliner &inliner, Value index, int64_t m) {
  while (isa_and_present<arith::IndexCastOp, arith::ExtSIOp>(
      index.getDefiningOp()))
    index = index.getDefiningOp()->getOperand(0);
  if (!isa<BlockArgument>(index) ||
      !(index.getType().isInteger(32) || index.getType().isInteger(64)))
    return nullptr;
  const Input &input = inliner.getInput(index);
  return input.indices == Indices{Digit{Dim::M, m}} &&
                 input.value.getType() ==
                     RankedTensorType::get(m, index.getType())
             ? input.value
             : nullptr;
}

static Value createIndices(ImplicitLocOpBuilder &b, Inliner &inliner,
                           OpFoldResult m) {
  Value index = inliner.getGroup().index;
  if (Value stored = getStoredIndices(
          inliner, index,
          getConstantIntValue(m).value_or(ShapedType::kDynamic)))
    return stored;
  auto buildBody = [&](OpBuilder &builder, Location loc, ValueRange) {
    ImplicitLocOpBuilder body(loc, builder);
    IRMapping mapping;
    Value group = recompute(body, inliner, index, mapping,
                            linalg::IndexOp::create(body, 0));
    linalg::YieldOp::create(
        body, body.createOrFold<arith::IndexCastOp>(body.getI64Type(), group));
  };
  Value room = tensor::EmptyOp::create(b, m, b.getI64Type());
  return linalg::GenericOp::create(b, room.getType(), ValueRange(), room,
                                   b.getDimIdentityMap(),
                                   utils::IteratorType::parallel, buildBody)
      .getResult(0);
}

std::optional<GroupedFactor>
splitk::ungather(ImplicitLocOpBuilder &b, const Dimensions &dims,
                 const Neighbourhood &neighbourhood, const View &factor,
                 OpFoldResult m) {
  Inliner inliner(neighbourhood, b.getLoc());
  Value element = readGroup(inliner, dims, factor);
  if (!element)
    return std::nullopt;
  Operand rows = {
      {createIndices(b, inliner, m), {}},
      AffineMap::get(kDims.size(), 0, getExpr(Dim::M, b.getContext()))};
  std::optional<RegionParts> parts =
      finishDecode(b, dims, inliner, element, Dim::N);
  if (!parts)
    return std::nullopt;
  return GroupedFactor{std::move(*parts), rows, inliner.getGroup().extent};
}

std::optional<Operand> splitk::createSharedRows(ImplicitLocOpBuilder &b,
                                                const Dimensions &dims,
                                                const View &factor) {
  std::optional<Indices> indices = dims.getIndices(factor.indexing);
  if (!indices || !Input{factor.value, *indices}.hasMap())
    return std::nullopt;
  Operand a = Input{factor.value, *indices}.createOperand(b);
  int64_t m = dims.getSize(Dim::M);
  if (m == 1 || getSharing(getDigits(*indices), Dim::M))
    return a;

  // All rows share one, for which the map needs an axis.
  auto type = cast<RankedTensorType>(a.view.value.getType());
  if (ShapedType::isDynamic(m) || !type.getRank())
    return std::nullopt;
  SmallVector<ReassociationIndices> groups = {{0, 1}};
  for (int64_t axis = 2; axis <= type.getRank(); ++axis)
    groups.push_back({axis});
  RankedTensorType expanded = RankedTensorType::Builder(type).insertDim(1, 0);
  a.view.value =
      tensor::ExpandShapeOp::create(b, expanded, a.view.value, groups);
  a.map = a.map.insertResult(getExpr(Dim::M, b.getContext()).floorDiv(m), 0);
  return a;
}

void splitk::shareIndices(RewriterBase &rewriter, ArrayRef<GemmOp> products) {
  SmallVector<linalg::GenericOp> kept;
  for (GemmOp product : products) {
    if (!product.getGrouping())
      continue;
    auto op = product.getInputs().front().getDefiningOp<linalg::GenericOp>();
    if (!op || op.getNumDpsInputs() || !op->hasOneUse() ||
        op.hasDynamicShape() || op.isInitTensor(op.getDpsInitOperand(0)))
      continue;
    ArrayRef<linalg::GenericOp> near = ArrayRef(kept).take_back(kMaxNeighbours);
    const auto *same = llvm::find_if(near, [&](linalg::GenericOp earlier) {
      return earlier->getBlock() == op->getBlock() &&
             earlier->isBeforeInBlock(op) &&
             earlier.getResultTypes() == op.getResultTypes() &&
             earlier.getIndexingMaps() == op.getIndexingMaps() &&
             OperationEquivalence::isRegionEquivalentTo(
                 &earlier.getRegion(), &op.getRegion(),
                 OperationEquivalence::IgnoreLocations);
    });
    if (same == near.end()) {
      kept.push_back(op);
      continue;
    }
    auto room = op.getOutputs().front().getDefiningOp<tensor::EmptyOp>();
    rewriter.replaceOp(op, *same);
    if (room && room->use_empty())
      rewriter.eraseOp(room);
  }
}
