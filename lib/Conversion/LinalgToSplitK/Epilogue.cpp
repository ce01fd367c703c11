//===- Epilogue.cpp - Builds an epilogue from linalg bodies ---------------===//

#include "Epilogue.h"

#include "Contraction.h"

#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Limits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::splitk;

static constexpr int64_t kMaxAbsorbedProducers = 128;

Epilogue::Epilogue(LoopSpace &space, const Dimensions &dims,
                   const Neighbourhood &neighbourhood, Location loc,
                   Type accumulator, size_t sums)
    : space(space), dims(&dims), neighbourhood(neighbourhood),
      b(loc, loc.getContext()), sums(sums), budget(kMaxAbsorbedProducers) {
  b.createBlock(&region, {}, SmallVector<Type>(sums, accumulator),
                SmallVector<Location>(sums, loc));
}

void Epilogue::define(const View &view, Value scalar) {
  defined[view.value] = {view, scalar};
}

const View *Epilogue::lookup(Value value) const {
  auto found = defined.find(value);
  return found == defined.end() ? nullptr : &found->second.first;
}

Value Epilogue::read(const View &view) {
  if (auto found = defined.find(view.value); found != defined.end()) {
    auto &[known, scalar] = found->second;
    return space.areEqual(known.indexing, view.indexing) ? scalar : nullptr;
  }
  if (TypedAttr constant; matchPattern(view.value, m_Constant(&constant))) {
    if (auto splat = dyn_cast<SplatElementsAttr>(constant))
      constant = dyn_cast<TypedAttr>(splat.getSplatValue<Attribute>());
    if (isa_and_present<IntegerAttr, FloatAttr>(constant) &&
        constant.getType().isSignlessIntOrIndexOrFloat())
      return arith::ConstantOp::create(b, view.value.getLoc(), constant);
  }
  if (view.value.getDefiningOp() && budget > 0) {
    --budget;
    if (Value scalar = isa<ShapedType>(view.value.getType())
                           ? absorbProducer(view)
                           : absorbScalar(view.value))
      return scalar;
  }
  return addInput(view);
}

Value Epilogue::addInput(const View &view) {
  for (auto [index, input] : llvm::enumerate(inputs))
    if (const auto &[known, itsDims] = input;
        known.value == view.value &&
        space.areEqual(known.indexing, view.indexing) &&
        itsDims->getFixedValue(view.indexing) ==
            dims->getFixedValue(view.indexing))
      return block().getArgument(sums + index);
  if (!dims->canIndex(view))
    return nullptr;
  inputs.emplace_back(view, dims);
  return block().addArgument(getElementTypeOrSelf(view.value),
                             view.value.getLoc());
}

Value Epilogue::absorbProducer(const View &view) {
  Operation *producer = view.value.getDefiningOp();
  if (neighbourhood.followsProduct(producer))
    return nullptr;
  if (isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(producer)) {
    std::optional<View> source = stepOverReshape(space, view);
    return source ? read(*source) : nullptr;
  }
  Widening unused;
  if (!isCopy(producer, unused) &&
      !(isElementwise(producer) && producer->hasOneUse()))
    return nullptr;
  auto op = cast<linalg::LinalgOp>(producer);
  std::optional<Indexing> loops =
      solveLoops(op, *op.getDpsInitOperand(0), view.indexing);
  return loops ? evaluate(op, *loops) : nullptr;
}

/// The host computes no floats and reads no tensors, so the epilogue must.
Value Epilogue::absorbScalar(Value scalar) {
  Operation *producer = scalar.getDefiningOp();
  if (auto extract = dyn_cast<tensor::ExtractOp>(producer)) {
    auto type = cast<ShapedType>(extract.getTensor().getType());
    if (type.hasStaticShape() && type.getNumElements() == 1)
      return read({extract.getTensor(), Indexing(type.getRank())});
  }
  if (!isEpilogueOp(producer) || producer->getNumResults() != 1)
    return nullptr;
  return clone(producer, [&](Value operand) { return read({operand, {}}); });
}

/// Returns the clone's first result.
Value Epilogue::clone(Operation *op, function_ref<Value(Value)> getOperand) {
  IRMapping mapping;
  for (Value operand : op->getOperands()) {
    Value scalar = getOperand(operand);
    if (!scalar)
      return nullptr;
    mapping.map(operand, scalar);
  }
  return b.clone(*op, mapping)->getResult(0);
}

Value Epilogue::evaluate(linalg::LinalgOp op, const Indexing &loops,
                         Value wanted) {
  Block *body = op.getBlock();
  DenseMap<Value, Value> scalars;
  auto getScalar = [&](Value value) -> Value {
    if (Value known = scalars.lookup(value))
      return known;
    if (value.getParentBlock() != body)
      return scalars[value] = read({value, {}});
    OpOperand &operand =
        op->getOpOperand(cast<BlockArgument>(value).getArgNumber());
    std::optional<Indexing> indexing = getIndexing(op, operand, loops);
    return scalars[value] =
               indexing ? read({operand.get(), *indexing}) : nullptr;
  };
  SmallVector<Operation *> needed = getOpsNeededFor(wanted, *body);
  for (Operation &inner : llvm::make_pointee_range(needed)) {
    Value first = clone(&inner, getScalar);
    if (!first)
      return nullptr;
    for (auto [result, copy] :
         llvm::zip(inner.getResults(), first.getDefiningOp()->getResults()))
      scalars[result] = copy;
  }
  return getScalar(wanted);
}

Value Epilogue::evaluate(linalg::LinalgOp op, const Indexing &loops) {
  return evaluate(op, loops, op.getBlock()->getTerminator()->getOperand(0));
}

bool Epilogue::isWithinLimits() {
  return std::ssize(inputs) <= kMaxEpilogueInputs &&
         std::ssize(block().getOperations()) < kMaxEpilogueOps;
}

SmallVector<Operand> Epilogue::finish(ImplicitLocOpBuilder &outside,
                                      Value result) {
  Operation *yield = YieldOp::create(b, result);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block())))
    if (op.use_empty() && &op != yield)
      op.erase();
  SmallVector<Operand> used;
  for (auto [input, argument] :
       llvm::zip(inputs, block().getArguments().drop_front(sums)))
    if (!argument.use_empty())
      used.push_back(input.second->createOperand(outside, input.first));
  block().eraseArguments([&](BlockArgument argument) {
    return argument.getArgNumber() >= sums && argument.use_empty();
  });
  return used;
}
