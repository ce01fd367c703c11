//===- RegionCost.cpp - What a factor's region takes to run ---------------===//

#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Problem.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::splitk;

static constexpr double kLoad = 12, kShuffle = 3, kFunction = 20;

/// Shifts and masks are mostly absorbed by the conversion that follows them,
/// and 16-bit floats go in pairs.
static double countInstructions(Operation &op, bool takesRegisters) {
  if (isa<LookupOp>(op))
    return takesRegisters ? kShuffle : kLoad;
  Type type = op.getResult(0).getType();
  if (!isa<FloatType>(type) || isa<arith::BitcastOp>(op))
    return 0;
  if (isa<arith::DivFOp>(op) ||
      (isa<math::MathDialect>(op.getDialect()) && !isa<math::FmaOp>(op)))
    return kFunction;
  if (isa<arith::ExtFOp, arith::SIToFPOp, arith::UIToFPOp>(op))
    return 1.5;
  return type.getIntOrFloatBitWidth() <= 16 ? 0.5 : 1;
}

RegionCost RegionCost::get(ProductOpInterface op, FactorRegion region,
                           function_ref<bool(unsigned)> isStaged) {
  Block &body = *op.getBody(region);
  SmallVector<Access> accesses = IndexedOpInterface(op).getAccesses();
  RegionCost cost;
  // The other values serve many elements each.
  DenseSet<Value> own = {body.getArgument(0)}, inRegisters;
  for (auto [operand, argument] : llvm::zip_equal(
           op.getOperandsOf(region),
           body.getArguments().drop_front(region == FactorRegion::Fold))) {
    const Access &access = accesses[operand];
    if (isa<TableType>(argument.getType()) && isHeldByLanes(access.getValue()))
      inRegisters.insert(argument);
    if (!access.uses(Dim::K))
      continue;
    int64_t sharing = access.getPieces(Dim::K).front().divisor;
    if (sharing == 1)
      own.insert(argument);
    if (!isStaged(operand))
      cost.instructions += kLoad / std::min<int64_t>(sharing, 16);
  }
  for (Operation &inner : body.without_terminator()) {
    cost.ops += !inner.hasTrait<OpTrait::ConstantLike>();
    if (!isa<RowReduceOp>(inner) &&
        llvm::any_of(inner.getOperands(),
                     [&](Value value) { return own.contains(value); }))
      own.insert_range(inner.getResults());
  }
  auto count = [&](Operation &user) {
    double instructions = 0;
    for (Operation *inner : getOpsForEachElement(user))
      if (own.contains(inner->getResult(0)))
        instructions += countInstructions(
            *inner, inRegisters.contains(inner->getOperand(0)));
    return instructions;
  };
  cost.instructions += count(body.back());
  for (RowReduceOp reduction : body.getOps<RowReduceOp>()) {
    ++cost.reductions;
    cost.reducingInstructions += 1 + count(*reduction);
  }
  return cost;
}

SmallVector<Operation *> splitk::getOpsForEachElement(Operation &user) {
  DenseSet<Value> needed = {user.getOperand(0)};
  SmallVector<Operation *> ops;
  for (Operation *op = user.getPrevNode(); op; op = op->getPrevNode()) {
    if (llvm::none_of(op->getResults(),
                      [&](Value result) { return needed.contains(result); }))
      continue;
    ops.push_back(op);
    if (!isa<RowReduceOp>(op))
      needed.insert_range(op->getOperands());
  }
  std::ranges::reverse(ops);
  return ops;
}

bool splitk::isHeldByLanes(Value table) {
  auto type = cast<ShapedType>(table.getType());
  return type.getNumElements() <= kLanes && type.getElementTypeBitWidth() <= 32;
}
