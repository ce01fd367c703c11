//===- Pairs.cpp - Two sums for one product -------------------------------===//

#include "Pairs.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::splitk;

/// These bound the searches: forward from a sum, back to its partner, and for
/// two values that are computed alike.
static constexpr size_t kMaxFollowers = 32, kMaxNeighbours = 64;
static constexpr int64_t kMaxComparisons = 128;

static bool isReshape(Operation *op) {
  return isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(op);
}

namespace {
/// Tells whether two values are the same once common subexpressions are gone.
class Comparison {
public:
  /// It compares no more ops than `budget` has left.
  explicit Comparison(int64_t &budget) : budget(budget) {}

  bool areSame(Value x, Value y) {
    if (x == y || same.contains({x, y}))
      return true;
    auto first = dyn_cast<OpResult>(x), second = dyn_cast<OpResult>(y);
    return first && second && --budget >= 0 &&
           first.getResultNumber() == second.getResultNumber() &&
           isMemoryEffectFree(first.getOwner()) &&
           OperationEquivalence::isEquivalentTo(
               first.getOwner(), second.getOwner(),
               [&](Value p, Value q) { return success(areSame(p, q)); },
               [&](Value p, Value q) { same.insert({p, q}); },
               OperationEquivalence::IgnoreLocations);
  }

private:
  DenseSet<std::pair<Value, Value>> same;
  int64_t &budget;
};
} // namespace

//===----------------------------------------------------------------------===//
// Two contractions
//===----------------------------------------------------------------------===//

static bool isPartner(linalg::LinalgOp op, linalg::LinalgOp other,
                      int64_t &budget) {
  if (other->getBlock() != op->getBlock() ||
      other->getOperandTypes() != op->getOperandTypes() ||
      other.getIndexingMaps() != op.getIndexingMaps())
    return false;
  std::optional<Contraction> contraction =
      llvm::expectedToOptional(Contraction::match(other));
  return contraction && !contraction->hasZeroPoint() &&
         llvm::any_of(contraction->factors, [&](const auto &factor) {
           return Comparison(budget).areSame(
               factor.operand->get(),
               op->getOperand(factor.operand->getOperandNumber()));
         });
}

linalg::LinalgOp splitk::findPartner(linalg::LinalgOp op, Value result,
                                     const Neighbourhood &neighbourhood) {
  SetVector<Operation *> near;
  near.insert(result.getDefiningOp());
  for (size_t next = 0; next < near.size(); ++next)
    for (Operation *user : near[next]->getUsers())
      if (near.size() < kMaxFollowers &&
          (isElementwise(user) || isReshape(user)))
        near.insert(user);
  int64_t budget = kMaxComparisons;
  for (size_t next = 1; next < near.size(); ++next) {
    for (Value operand : near[next]->getOperands()) {
      Operation *producer = operand.getDefiningOp();
      std::optional<size_t> position = neighbourhood.getPosition(producer);
      if (!position)
        continue;
      auto other = dyn_cast<linalg::LinalgOp>(producer);
      if (other && looksLikeProduct(other)) {
        if (position < neighbourhood.getPosition(op) &&
            isPartner(op, other, budget))
          return other;
      } else if (near.size() < kMaxNeighbours &&
                 (other || isReshape(producer))) {
        near.insert(producer);
      }
    }
  }
  return nullptr;
}

//===----------------------------------------------------------------------===//
// Two halves
//===----------------------------------------------------------------------===//

/// A size, or else an axis of a tensor.
using Size = std::variant<Value, std::pair<Value, int64_t>>;

/// One step back to where a dynamic size comes from, if there is one.
static std::optional<Size> stepBack(const Size &size) {
  if (const auto *value = std::get_if<Value>(&size)) {
    auto query = value->getDefiningOp<tensor::DimOp>();
    if (!query || !isSizeQuery(query))
      return std::nullopt;
    return std::pair<Value, int64_t>(query.getSource(),
                                     *query.getConstantIndex());
  }
  auto [tensor, axis] = std::get<1>(size);
  auto type = cast<RankedTensorType>(tensor.getType());
  if (!type.isDynamicDim(axis))
    return std::nullopt;
  if (auto op = tensor.getDefiningOp<DestinationStyleOpInterface>())
    return std::pair(op.getTiedOpOperand(cast<OpResult>(tensor))->get(), axis);
  if (auto op = tensor.getDefiningOp<tensor::EmptyOp>())
    return op.getDynamicSize(axis);
  if (auto op = tensor.getDefiningOp<tensor::ExpandShapeOp>())
    return op.getOutputShape()[type.getDynamicDimIndex(axis)];
  if (auto op = tensor.getDefiningOp<tensor::CollapseShapeOp>()) {
    ReassociationIndices parts = op.getReassociationIndices()[axis];
    llvm::erase_if(parts, [&](int64_t part) {
      return op.getSrcType().getDimSize(part) == 1;
    });
    if (parts.size() == 1)
      return std::pair<Value, int64_t>(op.getSrc(), parts.front());
  }
  return std::nullopt;
}

static Size getOrigin(Size size) {
  for (size_t step = 0; step < kMaxNeighbours; ++step)
    size = stepBack(size).value_or(size);
  return size;
}

/// The axes of which `slice` may not take all.
static SmallVector<int64_t> getCutAxes(tensor::ExtractSliceOp slice) {
  SmallVector<int64_t> axes;
  for (auto [axis, extent, offset, size, stride] :
       llvm::zip(llvm::seq(slice.getSourceType().getRank()),
                 slice.getSourceType().getShape(), slice.getStaticOffsets(),
                 slice.getStaticSizes(), slice.getStaticStrides()))
    if (offset != 0 || stride != 1 || size != extent ||
        (ShapedType::isDynamic(size) &&
         getOrigin(slice.getDynamicSize(axis)) !=
             getOrigin(std::pair<Value, int64_t>(slice.getSource(), axis))))
      axes.push_back(axis);
  return axes;
}

/// `slices` take from a tensor with this indexing.
static std::optional<Halves>
matchSlices(LoopSpace &space, const Indexing &indexing,
            std::array<tensor::ExtractSliceOp, 2> slices) {
  SmallVector<int64_t> axes = getCutAxes(slices[0]);
  if (axes.size() != 1 || getCutAxes(slices[1]) != axes)
    return std::nullopt;
  int64_t axis = axes.front();
  if (slices[0].getStaticOffsets()[axis] != 0)
    std::swap(slices[0], slices[1]);
  int64_t extent = slices[0].getSourceType().getDimSize(axis),
          half = extent / 2;
  auto takes = [&](size_t slice, int64_t offset, int64_t stride) {
    return slices[slice].getStaticOffsets()[axis] == offset &&
           slices[slice].getStaticSizes()[axis] == half &&
           slices[slice].getStaticStrides()[axis] == stride;
  };
  bool alternates = takes(0, 0, 2) && takes(1, 1, 2);
  if (ShapedType::isDynamic(extent) || extent % 2 ||
      !(alternates || (takes(0, 0, 1) && takes(1, half, 1))))
    return std::nullopt;
  std::array<int64_t, 2> shape = {half, half};
  shape[alternates] = 2;
  std::optional<Indexing> parts =
      space.expand({indexing[axis]}, {{0, 1}}, shape);
  if (!parts || (*parts)[alternates].size() != 1)
    return std::nullopt;

  Halves halves = {(*parts)[alternates].front(), {}, {}, {}};
  Indexing within = indexing;
  within[axis] = (*parts)[!alternates];
  for (auto [view, slice] : llvm::zip(halves.slices, slices)) {
    view.value = slice;
    llvm::SmallBitVector keptAxes = ~slice.getDroppedDims();
    for (int kept : keptAxes.set_bits())
      view.indexing.push_back(within[kept]);
  }
  return halves;
}

std::optional<Halves> Halves::match(LoopSpace &space, const View &result) {
  SmallVector<Operation *> steps;
  Value value = result.value;
  SetVector<Operation *> users;
  while (true) {
    users.clear();
    for (Operation *user : value.getUsers()) {
      if (isSizeQuery(user))
        continue;
      if (user->getBlock() != value.getParentBlock())
        return std::nullopt;
      users.insert(user);
    }
    if (users.size() != 1 || steps.size() == kMaxFollowers ||
        users[0]->getNumResults() != 1 ||
        !(isElementwise(users[0]) || isReshape(users[0])))
      break;
    value = steps.emplace_back(users[0])->getResult(0);
  }
  if (users.size() != 2 ||
      !llvm::all_of(users, llvm::IsaPred<tensor::ExtractSliceOp>))
    return std::nullopt;

  // Only now, since a reshape splits loops for good.
  View view = result;
  for (Operation *step : steps) {
    OpOperand *use =
        llvm::find_if(step->getOpOperands(), [&](OpOperand &operand) {
          return operand.get() == view.value;
        });
    std::optional<Indexing> indexing = stepForward(space, *use, view.indexing);
    if (!indexing)
      return std::nullopt;
    view = {step->getResult(0), *indexing};
  }
  std::optional<Halves> halves =
      matchSlices(space, view.indexing,
                  {cast<tensor::ExtractSliceOp>(users[0]),
                   cast<tensor::ExtractSliceOp>(users[1])});
  if (halves) {
    halves->steps = steps;
    halves->whole = view;
  }
  return halves;
}

Value Halves::fuse(Epilogue &epilogue, LoopSpace &space, size_t half,
                   SmallVectorImpl<Operation *> &fused) const {
  for (Operation *step : steps)
    if (failed(fuseConsumer(epilogue, space, step)))
      return nullptr;
  Value scalar = epilogue.read(whole);
  if (!scalar)
    return nullptr;
  epilogue.define(slices[half], scalar);
  fused.append(steps);
  fused.push_back(slices[half].value.getDefiningOp());
  return slices[half].value;
}

//===----------------------------------------------------------------------===//
// Factors
//===----------------------------------------------------------------------===//

static bool areAlike(const Operand &x, const Operand &y) {
  return x.map == y.map && x.view.value.getType() == y.view.value.getType();
}

static bool areSame(const Operand &x, const Operand &y) {
  int64_t budget = kMaxComparisons;
  return x.map == y.map &&
         Comparison(budget).areSame(x.view.value, y.view.value);
}

static bool areAlike(const RegionParts &x, const RegionParts &y,
                     bool (*compare)(const Operand &, const Operand &)) {
  if (!llvm::equal(x.operands, y.operands, compare))
    return false;
  if (!x.region || !y.region)
    return x.region == y.region;
  return OperationEquivalence::isRegionEquivalentTo(
      x.region.get(), y.region.get(), OperationEquivalence::IgnoreLocations);
}

/// Whether `value` skips elements along memory, which takes a load for each.
static bool hasGaps(Value value) {
  if (auto expansion = value.getDefiningOp<tensor::ExpandShapeOp>())
    value = expansion.getSrc();
  auto slice = value.getDefiningOp<tensor::ExtractSliceOp>();
  return slice && slice.getSourceType().getRank() &&
         (slice.getStaticStrides().back() != 1 ||
          (slice.getStaticSizes().back() == 1 &&
           slice.getSourceType().getShape().back() != 1));
}

bool splitk::canShareProduct(const Sum &x, const Sum &y) {
  auto describe = [](const Sum &sum) {
    return std::tuple(
        sum.isGrouped, sum.groups, sum.blockSums ? sum.blockSums->period : 0,
        sum.factors[0].widening.isUnsigned, sum.factors[1].widening.isUnsigned);
  };
  return describe(x) == describe(y) &&
         (!x.isGrouped || areSame(x.groupIndices, y.groupIndices)) &&
         areAlike(x.parts[0], y.parts[0], areSame) &&
         areAlike(x.parts[1], y.parts[1], areAlike) &&
         areAlike(x.parts[2], y.parts[2], areAlike) &&
         !hasGaps(x.parts[1].operands.front().view.value) &&
         !hasGaps(y.parts[1].operands.front().view.value);
}
