//===- RowStage.cpp - A linalg op as one step of a row kernel -------------===//

#include "RowStage.h"

#include "splitk/IR/Buffers.h"
#include "splitk/IR/Dialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::splitk;

int64_t splitk::countLanes(int64_t columns) {
  constexpr int64_t kMostLanes = 512, kDynamicLanes = 128;
  if (ShapedType::isDynamic(columns))
    return kDynamicLanes;
  return std::clamp<int64_t>(
      llvm::bit_floor<uint64_t>(columns / (2 * kChunkLength)), 1, kMostLanes);
}

static bool isSum(Operation *op) { return isa<arith::AddFOp, math::FmaOp>(op); }

Value Combiner::createNeutral(ImplicitLocOpBuilder &b) const {
  auto type = dyn_cast<FloatType>(op->getResult(0).getType());
  if (isSum(op))
    return arith::ConstantOp::create(b, b.getFloatAttr(type, -0.0));
  // Upstream's infinity would be a NaN in a type that has none.
  if (isa<arith::MaximumFOp, arith::MinimumFOp>(op) &&
      !APFloat::semanticsHasInf(type.getFloatSemantics()))
    return arith::ConstantFloatOp::create(
        b, type,
        APFloat::getLargest(type.getFloatSemantics(),
                            /*Negative=*/isa<arith::MaximumFOp>(op)));
  return arith::ConstantOp::create(b, *arith::getNeutralElement(op));
}

Value Combiner::create(ImplicitLocOpBuilder &b, Value x, Value y) const {
  if (isSum(op))
    return arith::AddFOp::create(b, x, y);
  return b
      .create(b.getLoc(), op->getName().getIdentifier(), {x, y}, x.getType())
      ->getResult(0);
}

/// A float product is left in order, since another order may overflow, and so
/// is a sum that rounds to fewer bits than f32 has.
static std::optional<Combiner> matchCombiner(BlockArgument total,
                                             OpOperand &yielded) {
  Operation *op = yielded.get().getDefiningOp();
  if (!op || !op->hasOneUse() || !total.hasOneUse() ||
      *total.user_begin() != op)
    return std::nullopt;
  auto fma = dyn_cast<math::FmaOp>(op);
  if (isSum(op)
          ? total.getType().getIntOrFloatBitWidth() >= 32 &&
                (!fma || fma.getC() == total)
          : isa<arith::AddIOp, arith::AndIOp, arith::MaximumFOp,
                arith::MaxNumFOp, arith::MaxSIOp, arith::MaxUIOp,
                arith::MinimumFOp, arith::MinNumFOp, arith::MinSIOp,
                arith::MinUIOp, arith::MulIOp, arith::OrIOp, arith::XOrIOp>(op))
    return Combiner{op};
  return std::nullopt;
}

static SmallVector<Combiner, 1> matchCombiners(linalg::LinalgOp op) {
  SmallVector<Combiner, 1> combiners;
  for (OpOperand &output : op.getDpsInitsMutable()) {
    std::optional<Combiner> combiner =
        matchCombiner(op.getMatchingBlockArgument(&output),
                      *op.getMatchingYieldValue(&output));
    if (!combiner)
      return {};
    combiners.push_back(*combiner);
  }
  return combiners;
}

/// Whether the body is a list of scalar ops, which may be run more than once.
static bool hasPlainBody(linalg::LinalgOp op) {
  return llvm::all_of(*op.getBlock(), [&](Operation &inner) {
    if (auto load = dyn_cast<memref::LoadOp>(inner))
      return llvm::none_of(op.getDpsInits(), [&](Value output) {
        return getViewed(output) == getViewed(load.getMemRef());
      });
    return !inner.getNumRegions() &&
           llvm::all_of(inner.getResultTypes(),
                        [](Type type) { return type.isIntOrIndexOrFloat(); }) &&
           (isa<cf::AssertOp>(inner) || isMemoryEffectFree(&inner));
  });
}

static bool hasPlainOperands(linalg::LinalgOp op) {
  return op.getNumDpsInits() &&
         llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
           auto type = dyn_cast<MemRefType>(operand.get().getType());
           if (!type)
             return operand.get().getType().isIntOrIndexOrFloat();
           return isStorable(type.getElementType()) &&
                  !(op.isDpsInit(&operand) &&
                    type.getElementType().isInteger(4));
         });
}

/// Whether the op meets what it has written itself, through another operand.
static bool revisitsOutput(linalg::LinalgOp op) {
  for (OpOperand &output : op.getDpsInitsMutable())
    for (OpOperand &other : op->getOpOperands())
      if (&other != &output &&
          getUnreshaped(other.get()) == getUnreshaped(output.get()) &&
          (op.getNumReductionLoops() || op.isDpsInit(&other)))
        return true;
  return false;
}

/// Unlike upstream's ranges, these are static if any operand's axis is.
static SmallVector<int64_t> getLoopSizes(linalg::LinalgOp op) {
  SmallVector<int64_t> sizes(op.getNumLoops(), ShapedType::kDynamic);
  for (OpOperand &operand : op->getOpOperands())
    for (auto [index, size] :
         llvm::zip(op.getMatchingIndexingMap(&operand).getResults(),
                   op.getShape(&operand)))
      if (auto loop = dyn_cast<AffineDimExpr>(index);
          loop && ShapedType::isStatic(size))
        sizes[loop.getPosition()] = size;
  return sizes;
}

/// The windows of a convolution overlap, so neighbouring threads do better with
/// one each.
static bool slidesWindow(linalg::LinalgOp op) {
  return llvm::any_of(op.getIndexingMapsArray(), [](AffineMap map) {
    return llvm::any_of(map.getResults(), [](AffineExpr index) {
      auto sum = dyn_cast<AffineBinaryOpExpr>(index);
      return sum && sum.getKind() == AffineExprKind::Add &&
             !sum.getRHS().isSymbolicOrConstant();
    });
  });
}

std::optional<RowStage> RowStage::get(linalg::LinalgOp op) {
  if (!hasPlainOperands(op) || !hasPlainBody(op) || revisitsOutput(op))
    return std::nullopt;
  RowStage stage = {op, getLoopSizes(op)};
  std::optional<Loops> written = stage.getLoopsOf(*op.getDpsInitOperand(0));
  if (!written || llvm::is_contained(stage.sizes, 0) ||
      llvm::any_of(op.getDpsInitsMutable(), [&](OpOperand &output) {
        return stage.getLoopsOf(output) != written;
      }))
    return std::nullopt;

  stage.loops = *written;
  stage.numParallel = written->size();
  for (auto [loop, iterator] : llvm::enumerate(op.getIteratorTypesArray())) {
    if (stage.sizes[loop] == 1)
      continue;
    bool isParallel = iterator == utils::IteratorType::parallel;
    if (llvm::count(*written, loop) != int{isParallel})
      return std::nullopt;
    if (!isParallel)
      stage.loops.push_back(loop);
  }
  if (!stage.reduces())
    return stage;
  stage.combiners = matchCombiners(op);
  if (countLanes(stage.getSize(stage.getReducedLoops())) > 1 &&
      (stage.combiners.empty() || slidesWindow(op)))
    return std::nullopt;
  return stage;
}

int64_t RowStage::getSize(ArrayRef<unsigned> some) const {
  int64_t product = 1;
  for (unsigned loop : some)
    if (ShapedType::isDynamic(sizes[loop]) ||
        llvm::MulOverflow(product, sizes[loop], product))
      return ShapedType::kDynamic;
  return product;
}

Value RowStage::createSize(ImplicitLocOpBuilder &b, unsigned loop) const {
  if (ShapedType::isStatic(sizes[loop]))
    return arith::ConstantIndexOp::create(b, sizes[loop]);
  for (OpOperand &operand : op->getOpOperands())
    if (std::optional<unsigned> axis =
            op.getMatchingIndexingMap(&operand).getResultPosition(
                b.getAffineDimExpr(loop)))
      return b.createOrFold<memref::DimOp>(operand.get(), *axis);
  llvm_unreachable("the verifier requires an axis for each loop");
}

std::optional<Loops> RowStage::getLoopsOf(OpOperand &operand) const {
  Loops found;
  for (auto [index, size] :
       llvm::zip(op.getMatchingIndexingMap(&operand).getResults(),
                 op.getShape(&operand))) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    if (loop && sizes[loop.getPosition()] != 1)
      found.push_back(loop.getPosition());
    else if (!loop && (size != 1 || index != 0))
      return std::nullopt;
  }
  return found;
}

bool RowStage::readsAcrossRows() const {
  size_t most = 0;
  bool isAcross = false;
  for (OpOperand *input : op.getDpsInputOperands()) {
    Loops own = getLoopsOf(*input).value_or(Loops());
    if (own.size() <= most)
      continue;
    most = own.size();
    unsigned fastest = own.back();
    for (auto [index, stride] :
         llvm::zip(op.getMatchingIndexingMap(input).getResults(),
                   cast<MemRefType>(input->get().getType())
                       .getStridesAndOffset()
                       .first))
      if (auto loop = dyn_cast<AffineDimExpr>(index);
          loop && stride == 1 && sizes[loop.getPosition()] != 1)
        fastest = loop.getPosition();
    isAcross = llvm::is_contained(getParallelLoops(), fastest);
  }
  return isAcross;
}
