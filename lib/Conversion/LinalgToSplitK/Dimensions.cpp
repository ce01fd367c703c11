//===- Dimensions.cpp - From loops to batch, M, N and K -------------------===//

#include "Dimensions.h"

#include "Input.h"

#include "splitk/Preparation/Utils.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::splitk;

static constexpr int64_t kDynamic = ShapedType::kDynamic;

bool splitk::isStridedInGlobalMemory(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return !tensor.getEncoding();
  auto memref = dyn_cast<MemRefType>(type);
  return memref && memref.isStrided() && isInGlobalMemory(memref);
}

std::optional<Dimensions> Dimensions::get(const LoopSpace &space, const View &a,
                                          const View &b, const View &output,
                                          const Indexing &kOrder) {
  Axis inA = space.getLeaves(a.indexing), inB = space.getLeaves(b.indexing);
  Axis inOutput = space.getLeaves(output.indexing);
  Dimensions dims(space);
  // A dimension takes the order of the operand whose loads matter most.
  auto collect = [&](Dim dim, const Axis &order, auto belongs) {
    for (Loop loop : order)
      if (belongs(llvm::is_contained(inA, loop), llvm::is_contained(inB, loop),
                  llvm::is_contained(inOutput, loop)))
        dims.loops[llvm::to_underlying(dim)].push_back(loop);
  };
  collect(Dim::Batch, inOutput, [](bool a, bool b, bool) { return a == b; });
  collect(Dim::M, inA, [](bool, bool b, bool out) { return out && !b; });
  collect(Dim::N, inB, [](bool a, bool, bool out) { return out && !a; });
  collect(Dim::K, space.getLeaves(kOrder),
          [](bool a, bool b, bool out) { return a && b && !out; });
  auto fits = [&] {
    return dims.canIndex(a) && dims.canIndex(b) && dims.canIndex(output);
  };
  if (fits())
    return dims;
  // A dynamic loop needs no modulus if it is the most significant.
  for (Axis &loops : dims.loops) {
    auto *dynamic = llvm::find_if(
        loops, [&](Loop loop) { return space.getSize(loop) == kDynamic; });
    std::rotate(loops.begin(), dynamic, loops.end());
  }
  return fits() ? std::optional(dims) : std::nullopt;
}

Dimensions Dimensions::with(Dim dim, const Axis &axis) const {
  Dimensions changed = *this;
  changed.loops[llvm::to_underlying(dim)] = axis;
  return changed;
}

Dimensions Dimensions::fix(Loop leaf, int64_t value) const {
  Dimensions changed = *this;
  for (Axis &axis : changed.loops) {
    axis = space->getLeaves(axis);
    llvm::erase(axis, leaf);
  }
  changed.fixed = {leaf, value};
  return changed;
}

std::optional<int64_t>
Dimensions::getFixedValue(const Indexing &indexing) const {
  if (fixed && llvm::is_contained(space->getLeaves(indexing), fixed->leaf))
    return fixed->value;
  return std::nullopt;
}

bool Dimensions::hasLoopsOf(const Dimensions &other) const {
  return llvm::all_of(
      kDims, [&](Dim dim) { return getLeaves(dim) == other.getLeaves(dim); });
}

Axis Dimensions::getLeaves(Dim dim) const {
  return space->getLeaves(loops[llvm::to_underlying(dim)]);
}

int64_t Dimensions::getSize(Dim dim) const {
  return space->getSize(loops[llvm::to_underlying(dim)]);
}

int64_t Dimensions::getSize(Run run) const {
  return space->getSize(
      ArrayRef(getLeaves(run.dim)).slice(run.begin, run.end - run.begin));
}

bool Dimensions::contains(Dim dim, Loop leaf) const {
  return llvm::is_contained(getLeaves(dim), leaf);
}

AffineExpr Dimensions::getIndex(Run run, MLIRContext *context) const {
  if (run.begin == run.end)
    return getAffineConstantExpr(0, context);
  int64_t divisor = getSize(Run{run.dim, run.end, getLeaves(run.dim).size()});
  AffineExpr index = getExpr(run.dim, context).floorDiv(divisor);
  return run.begin == 0 ? index : index % getSize(run);
}

/// Whether `indexing` has each dimension's loops once each or not at all, and
/// no other loop but the fixed one.
bool Dimensions::usesWholeDimensions(const Indexing &indexing) const {
  Axis used = space->getLeaves(indexing), whole;
  if (fixed)
    llvm::erase(used, fixed->leaf);
  for (Dim dim : kDims)
    if (Axis leaves = getLeaves(dim);
        !leaves.empty() && llvm::is_contained(used, leaves[0]))
      whole.append(leaves);
  llvm::sort(used);
  llvm::sort(whole);
  return used == whole && llvm::unique(used) == used.end();
}

SmallVector<Dimensions::Run> Dimensions::getRuns(const Axis &axis) const {
  SmallVector<Run> runs;
  for (Loop leaf : space->getLeaves(axis)) {
    if (fixed && leaf == fixed->leaf) {
      runs.push_back({.isFixed = true});
      continue;
    }
    Dim dim =
        *llvm::find_if(kDims, [&](Dim dim) { return contains(dim, leaf); });
    Axis leaves = getLeaves(dim);
    size_t place = llvm::find(leaves, leaf) - leaves.begin();
    if (!runs.empty() && !runs.back().isFixed && runs.back().dim == dim &&
        runs.back().end == place)
      ++runs.back().end;
    else
      runs.push_back({dim, place, place + 1});
  }
  if (runs.empty())
    runs.emplace_back();
  return runs;
}

std::optional<Indices> Dimensions::getIndices(const Indexing &indexing) const {
  Indices indices;
  for (const Axis &axis : indexing) {
    Index &index = indices.emplace_back();
    for (Run run : getRuns(axis)) {
      if (run.isFixed)
        index = index * space->getSize(fixed->leaf) + fixed->value;
      if (run.begin == run.end)
        continue;
      int64_t size = getSize(run);
      int64_t divisor =
          getSize(Run{run.dim, run.end, getLeaves(run.dim).size()});
      if (divisor == kDynamic ||
          (size == kDynamic && (run.begin != 0 || index != Index())))
        return std::nullopt;
      if (size != kDynamic)
        index = index * size;
      index = index +
              Digit{run.dim, getSize(run.dim), divisor, run.begin ? size : 0};
    }
  }
  return indices;
}

/// A map's moduli are constants, so only a dimension's first run may have a
/// dynamic size. Joins each other such run to those before it.
LogicalResult Dimensions::joinDynamicRuns(Reshaping &reshaping) const {
  SmallVector<Run> joined;
  for (auto [axis, next] : llvm::enumerate(reshaping.runs)) {
    Run run = next;
    ReassociationIndices group = {static_cast<int64_t>(axis)};
    while (run.begin != 0 && getSize(run) == kDynamic) {
      if (joined.empty())
        return failure();
      Run before = joined.pop_back_val();
      if (before.begin != before.end) {
        if (before.dim != run.dim || before.end != run.begin)
          return failure();
        run.begin = before.begin;
      }
      ReassociationIndices earlier = reshaping.collapse.pop_back_val();
      group.insert(group.begin(), earlier.begin(), earlier.end());
    }
    joined.push_back(run);
    reshaping.collapse.push_back(group);
  }
  reshaping.runs = joined;
  return success();
}

std::optional<Dimensions::Reshaping>
Dimensions::getReshaping(const View &view) const {
  if (!isStorable(getElementTypeOrSelf(view.value)) ||
      !usesWholeDimensions(view.indexing))
    return std::nullopt;
  Reshaping reshaping;
  auto type = dyn_cast<ShapedType>(view.value.getType());
  if (!type)
    return reshaping;
  if (!isStridedInGlobalMemory(type))
    return std::nullopt;

  for (auto [axis, extent] : llvm::zip(view.indexing, type.getShape())) {
    int64_t refined =
        extent == kDynamic ? space->getSize(space->getLeaves(axis)) : extent;
    SmallVector<Run> runs = getRuns(axis);
    SmallVector<int64_t> sizes = {refined};
    if (runs.size() > 1)
      sizes = llvm::map_to_vector(runs, [&](Run run) { return getSize(run); });
    if (llvm::count(sizes, kDynamic) != (refined == kDynamic))
      return std::nullopt;
    auto first = static_cast<int64_t>(reshaping.expanded.size());
    reshaping.refined.push_back(refined);
    reshaping.expansion.push_back(
        llvm::to_vector<2>(llvm::seq(first, first + std::ssize(runs))));
    reshaping.expanded.append(sizes);
    reshaping.runs.append(runs);
  }
  if (failed(joinDynamicRuns(reshaping)))
    return std::nullopt;
  if (auto memref = dyn_cast<MemRefType>(type);
      memref && !memref.getLayout().isIdentity() &&
      reshaping.runs.size() != reshaping.expanded.size())
    return std::nullopt;
  return reshaping;
}

bool Dimensions::canIndex(const View &view) const {
  if (!getFixedValue(view.indexing))
    return getReshaping(view).has_value();
  if (!isStorable(getElementTypeOrSelf(view.value)) ||
      !usesWholeDimensions(view.indexing) ||
      !isStridedInGlobalMemory(view.value.getType()))
    return false;
  std::optional<Indices> indices = getIndices(view.indexing);
  return indices && Input{view.value, *indices}.hasMap();
}

template <typename CastOp, typename ExpandOp, typename CollapseOp>
static Value reshape(ImplicitLocOpBuilder &b, Value value, const auto &how) {
  auto type = cast<ShapedType>(value.getType());
  if (type.getShape() != ArrayRef(how.refined))
    value = CastOp::create(
        b, type.cloneWith(how.refined, type.getElementType()), value);
  if (how.expanded.size() != how.refined.size()) {
    if constexpr (std::is_same_v<ExpandOp, memref::ExpandShapeOp>)
      value = ExpandOp::create(b, ArrayRef(how.expanded), value, how.expansion);
    else
      value =
          ExpandOp::create(b, type.clone(how.expanded), value, how.expansion);
  }
  if (how.collapse.size() != how.expanded.size())
    value = CollapseOp::create(b, value, how.collapse);
  return value;
}

Operand Dimensions::createOperand(ImplicitLocOpBuilder &b,
                                  const View &view) const {
  if (getFixedValue(view.indexing))
    return Input{view.value, *getIndices(view.indexing)}.createOperand(b);
  Reshaping reshaping = *getReshaping(view);
  Value value = view.value;
  if (isa<TensorType>(value.getType()))
    value =
        reshape<tensor::CastOp, tensor::ExpandShapeOp, tensor::CollapseShapeOp>(
            b, value, reshaping);
  else if (isa<MemRefType>(value.getType()))
    value =
        reshape<memref::CastOp, memref::ExpandShapeOp, memref::CollapseShapeOp>(
            b, value, reshaping);
  auto indices = llvm::map_to_vector(
      reshaping.runs, [&](Run run) { return getIndex(run, b.getContext()); });
  Indexing indexing;
  for (Run run : reshaping.runs) {
    Axis leaves = getLeaves(run.dim);
    indexing.emplace_back(leaves.begin() + run.begin, leaves.begin() + run.end);
  }
  return {{value, indexing},
          AffineMap::get(kDims.size(), 0, indices, b.getContext())};
}

Value splitk::restoreShape(ImplicitLocOpBuilder &b, Value result,
                           Value reshaped, Value original) {
  while (reshaped != original) {
    Operation *view = reshaped.getDefiningOp();
    reshaped = view->getOperand(0);
    Type type = reshaped.getType();
    if (auto expand = dyn_cast<tensor::ExpandShapeOp>(view))
      result = tensor::CollapseShapeOp::create(
          b, type, result, expand.getReassociationIndices());
    else if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(view))
      result = tensor::ExpandShapeOp::create(b, type, result,
                                             collapse.getReassociationIndices(),
                                             createSizes(b, reshaped));
    else
      result = tensor::CastOp::create(b, type, result);
  }
  return result;
}

void splitk::setMaps(GemmOp op, SmallVector<AffineMap> maps,
                     ArrayRef<Dim> unitDims) {
  MLIRContext *context = op.getContext();
  AffineExpr zero = getAffineConstantExpr(0, context);
  SmallVector<AffineMap> defaults;
  if (!op.getGrouping() && op.getFactorRegions().empty())
    defaults = op.getFullMaps();
  for (AffineMap &map : defaults)
    for (Dim dim : unitDims)
      map = map.replace(getExpr(dim, context), zero, kDims.size(), 0);
  if (maps == defaults)
    return;
  llvm::SmallBitVector unused(kDims.size());
  unused[llvm::to_underlying(Dim::Slice)] = true;
  unused[llvm::to_underlying(Dim::Batch)] =
      llvm::is_contained(unitDims, Dim::Batch);
  for (AffineMap &map : maps)
    map = compressDims(map, unused);
  op.setIndexingMapsAttr(Builder(context).getAffineMapArrayAttr(maps));
}
