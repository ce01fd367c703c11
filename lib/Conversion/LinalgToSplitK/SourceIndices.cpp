//===- SourceIndices.cpp - Where an op's element comes from ---------------===//

#include "SourceIndices.h"

#include "splitk/IR/Limits.h"

using namespace mlir;
using namespace mlir::splitk;

std::optional<Indices> splitk::getSourceIndices(tensor::ExpandShapeOp op,
                                                const Indices &indices) {
  Indices joined;
  for (const ReassociationIndices &group : op.getReassociationIndices()) {
    Index index;
    bool isFirst = true;
    for (int64_t axis : group) {
      int64_t extent = op.getResultType().getDimSize(axis);
      if (ShapedType::isStatic(extent))
        index = index * extent;
      else if (index != Index() || (!isFirst && indices[axis].isDynamic()))
        return std::nullopt;
      index = index + indices[axis];
      isFirst &= extent == 1;
    }
    joined.push_back(index);
  }
  return joined;
}

std::optional<Indices> splitk::getSourceIndices(tensor::CollapseShapeOp op,
                                                const Indices &indices) {
  ArrayRef<int64_t> shape = op.getSrcType().getShape();
  Indices parts(shape.size());
  for (auto [group, index] : llvm::zip(op.getReassociationIndices(), indices)) {
    if (index == Index())
      continue;
    Index rest = index;
    ArrayRef<int64_t> axes = ArrayRef(group).drop_while(
        [&](int64_t axis) { return shape[axis] == 1 && axis != group.back(); });
    for (int64_t axis : llvm::reverse(axes.drop_front())) {
      auto divided = rest.divide(shape[axis]);
      if (!divided)
        return std::nullopt;
      std::tie(rest, parts[axis]) = *divided;
    }
    parts[axes.front()] = rest;
  }
  return parts;
}

std::optional<Indices> splitk::getSourceIndices(tensor::ExtractSliceOp op,
                                                const Indices &indices) {
  Indices moved;
  llvm::SmallBitVector dropped = op.getDroppedDims();
  const Index *kept = indices.begin();
  for (auto [axis, offset, stride] :
       llvm::enumerate(op.getStaticOffsets(), op.getStaticStrides())) {
    Index index = dropped[axis] ? Index() : *kept++;
    if (index.isDynamic() || std::min(offset, stride) < 0 ||
        std::max({offset, stride, index.getLimit()}) > kMaxDimension)
      return std::nullopt;
    moved.push_back(index * stride + offset);
  }
  return moved;
}

static std::optional<Index> apply(AffineExpr expr, const Indices &loops) {
  if (auto loop = dyn_cast<AffineDimExpr>(expr))
    return loops[loop.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expr);
      constant && constant.getValue() >= 0)
    return Index(constant.getValue());
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return std::nullopt;
  std::optional<Index> x = apply(binary.getLHS(), loops);
  std::optional<Index> y = apply(binary.getRHS(), loops);
  for (const std::optional<Index> &side : {x, y})
    if (!side || side->isDynamic() || side->getOffset() > kMaxDimension ||
        side->getLimit() > kMaxDimension)
      return std::nullopt;
  if (expr.getKind() == AffineExprKind::Add)
    return *x + *y;
  if (!y->getTerms().empty())
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Mul)
    return *x * y->getOffset();
  auto parts = x->divide(y->getOffset());
  if (!parts || expr.getKind() == AffineExprKind::CeilDiv)
    return std::nullopt;
  return expr.getKind() == AffineExprKind::Mod ? parts->second : parts->first;
}

std::optional<Indices> splitk::getSourceIndices(AffineMap map,
                                                const Indices &loops) {
  Indices indices;
  for (AffineExpr expr : map.getResults()) {
    std::optional<Index> index = apply(expr, loops);
    if (!index || index->getLimit() > kMaxDimension)
      return std::nullopt;
    indices.push_back(*index);
  }
  return indices;
}
