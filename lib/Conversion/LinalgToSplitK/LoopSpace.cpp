//===- LoopSpace.cpp - Indexing that survives reshapes --------------------===//

#include "LoopSpace.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace mlir::splitk;

static constexpr int64_t kDynamic = ShapedType::kDynamic;

/// The size of each loop of `op`, from whichever operand knows it.
static SmallVector<int64_t> getLoopSizes(linalg::LinalgOp op) {
  SmallVector<int64_t> sizes(op.getNumLoops(), kDynamic);
  for (OpOperand &operand : op->getOpOperands())
    for (auto [expr, extent] :
         llvm::zip(op.getMatchingIndexingMap(&operand).getResults(),
                   op.getShape(&operand)))
      if (auto loop = dyn_cast<AffineDimExpr>(expr); loop && extent != kDynamic)
        sizes[loop.getPosition()] = extent;
  return sizes;
}

/// Saturates, since a type may hold more elements than 64 bits count.
static int64_t multiply(ArrayRef<int64_t> sizes) {
  if (llvm::is_contained(sizes, kDynamic))
    return kDynamic;
  int64_t product = 1;
  for (int64_t size : sizes)
    if (llvm::MulOverflow(product, size, product))
      return std::numeric_limits<int64_t>::max();
  return product;
}

Loop LoopSpace::addLoop(int64_t size) {
  nodes.push_back({size, {}});
  return nodes.size() - 1;
}

Indexing LoopSpace::addLoops(linalg::LinalgOp op) {
  return llvm::map_to_vector<4>(getLoopSizes(op), [&](int64_t size) {
    return size == 1 ? Axis() : Axis{addLoop(size)};
  });
}

Axis LoopSpace::getLeaves(ArrayRef<Loop> loops) const {
  Axis leaves;
  for (Loop loop : loops) {
    if (nodes[loop].parts.empty())
      leaves.push_back(loop);
    else
      leaves.append(getLeaves(nodes[loop].parts));
  }
  return leaves;
}

Axis LoopSpace::getLeaves(const Indexing &indexing) const {
  Axis leaves;
  for (const Axis &axis : indexing)
    leaves.append(getLeaves(axis));
  return leaves;
}

bool LoopSpace::areEqual(const Indexing &x, const Indexing &y) const {
  return llvm::equal(x, y, [&](const Axis &p, const Axis &q) {
    return getLeaves(p) == getLeaves(q);
  });
}

int64_t LoopSpace::getSize(ArrayRef<Loop> loops) const {
  return multiply(
      llvm::map_to_vector(loops, [&](Loop loop) { return nodes[loop].size; }));
}

/// Leaves the major part of the last loop in its place, and returns the minor.
Loop LoopSpace::splitLast(Axis &loops, int64_t majorSize, int64_t minorSize) {
  Loop major = addLoop(majorSize), minor = addLoop(minorSize);
  nodes[loops.back()].parts = {major, minor};
  loops.back() = major;
  return minor;
}

/// Removes the least significant `size` of `loops`, which leaves enough for
/// axes of the sizes in `rest`.
std::optional<Axis> LoopSpace::takeMinor(Axis &loops, int64_t size,
                                         ArrayRef<int64_t> rest) {
  if (multiply(rest) == 1)
    return std::exchange(loops, {});
  if (size == kDynamic) {
    // Nothing says that an earlier cut of a dynamic size is at the same place.
    if (loops.size() != 1 || getSize(loops) != kDynamic)
      return std::nullopt;
    return Axis{splitLast(loops, multiply(rest), kDynamic)};
  }
  Axis taken;
  while (size > 1 && !loops.empty()) {
    int64_t last = getSize(loops.back());
    if (last != kDynamic && size % last == 0) {
      taken.insert(taken.begin(), loops.pop_back_val());
      size /= last;
    } else if (last == kDynamic ? loops.size() == 1 : last % size == 0) {
      taken.insert(
          taken.begin(),
          splitLast(loops, last == kDynamic ? kDynamic : last / size, size));
      size = 1;
    } else {
      break;
    }
  }
  return size == 1 ? std::optional(taken) : std::nullopt;
}

std::optional<Indexing> LoopSpace::expand(const Indexing &indexing,
                                          ArrayRef<ReassociationIndices> groups,
                                          ArrayRef<int64_t> shape) {
  Indexing expanded(shape.size());
  for (auto [axis, group] : llvm::zip(indexing, groups)) {
    Axis loops = getLeaves(axis);
    for (int64_t part : llvm::reverse(group)) {
      std::optional<Axis> taken = takeMinor(
          loops, shape[part], shape.slice(group.front(), part - group.front()));
      if (!taken)
        return std::nullopt;
      expanded[part] = *taken;
    }
  }
  return expanded;
}

Indexing splitk::collapse(const Indexing &indexing,
                          ArrayRef<ReassociationIndices> groups) {
  Indexing collapsed(groups.size());
  for (auto [axis, group] : llvm::zip(collapsed, groups))
    for (int64_t part : group)
      axis.append(indexing[part]);
  return collapsed;
}

std::optional<View> splitk::stepOverReshape(LoopSpace &space,
                                            const View &view) {
  if (auto op = view.value.getDefiningOp<tensor::ExpandShapeOp>())
    return View{op.getSrc(),
                collapse(view.indexing, op.getReassociationIndices())};
  if (auto op = view.value.getDefiningOp<tensor::CollapseShapeOp>())
    if (auto indexing =
            space.expand(view.indexing, op.getReassociationIndices(),
                         op.getSrcType().getShape()))
      return View{op.getSrc(), *indexing};
  return std::nullopt;
}

std::optional<Indexing> splitk::getIndexing(linalg::LinalgOp op,
                                            OpOperand &operand,
                                            const Indexing &loops) {
  Indexing indexing;
  for (auto [expr, extent] :
       llvm::zip(op.getMatchingIndexingMap(&operand).getResults(),
                 op.getShape(&operand))) {
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      indexing.push_back(loops[loop.getPosition()]);
    else if (expr == 0 && extent == 1)
      indexing.emplace_back();
    else
      return std::nullopt;
  }
  return indexing;
}

std::optional<Indexing> splitk::solveLoops(linalg::LinalgOp op,
                                           OpOperand &operand,
                                           const Indexing &indexing) {
  Indexing loops(op.getNumLoops());
  llvm::SmallBitVector solved(loops.size());
  for (auto [expr, extent, axis] :
       llvm::zip(op.getMatchingIndexingMap(&operand).getResults(),
                 op.getShape(&operand), indexing)) {
    if (expr == 0 && extent == 1)
      continue;
    auto loop = dyn_cast<AffineDimExpr>(expr);
    if (!loop || solved[loop.getPosition()])
      return std::nullopt;
    solved.set(loop.getPosition());
    loops[loop.getPosition()] = axis;
  }
  for (auto [loop, size] : llvm::enumerate(getLoopSizes(op)))
    if (!solved[loop] && size != 1)
      return std::nullopt;
  return loops;
}

std::optional<Indexing> splitk::stepForward(LoopSpace &space, OpOperand &use,
                                            const Indexing &indexing) {
  Operation *user = use.getOwner();
  if (auto op = dyn_cast<tensor::ExpandShapeOp>(user))
    return space.expand(indexing, op.getReassociationIndices(),
                        op.getResultType().getShape());
  if (auto op = dyn_cast<tensor::CollapseShapeOp>(user))
    return collapse(indexing, op.getReassociationIndices());
  auto op = dyn_cast<linalg::LinalgOp>(user);
  if (!op || op.getNumDpsInits() != 1 || !op.hasPureTensorSemantics())
    return std::nullopt;
  std::optional<Indexing> loops = solveLoops(op, use, indexing);
  return loops ? getIndexing(op, *op.getDpsInitOperand(0), *loops)
               : std::nullopt;
}
