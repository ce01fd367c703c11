//===- ZeroPoints.cpp - Quantized products --------------------------------===//
//
// In wrapping integers, with every sum taken along K:
//
//   sum (a - za)(b - zb) = sum ab - za sum b - zb sum a + K za zb
//
//===----------------------------------------------------------------------===//

#include "ZeroPoints.h"

#include "splitk/Preparation/Utils.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::splitk;

static View createSumAlongK(ImplicitLocOpBuilder &b, const Dimensions &dims,
                            const View &factor, bool isUnsigned, Type type) {
  SmallVector<int64_t> reduced;
  SmallVector<OpFoldResult> sizes;
  Indexing indexing;
  for (auto [index, axis, size] :
       llvm::enumerate(factor.indexing, createSizes(b, factor.value))) {
    if (!axis.empty() && dims.contains(Dim::K, axis.front())) {
      reduced.push_back(static_cast<int64_t>(index));
    } else {
      sizes.push_back(size);
      indexing.push_back(axis);
    }
  }
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(type));
  Value sums = getWritten(linalg::FillOp::create(
      b, zero, createTemporary(b, factor.value, sizes, type)));
  auto addTerm = [&](OpBuilder &body, Location loc, ValueRange arguments) {
    Value term =
        convertScalarToDtype(body, loc, arguments[0], type, isUnsigned);
    Value sum = arith::AddIOp::create(body, loc, arguments[1], term);
    linalg::YieldOp::create(body, loc, sum);
  };
  return {getWritten(linalg::ReduceOp::create(b, factor.value, sums, reduced,
                                              addTerm)),
          indexing};
}

static Value createDepth(ImplicitLocOpBuilder &b, const Operand &factor,
                         Type type) {
  OpFoldResult depth = Access::get(factor.view.value, factor.map)
                           ->createSize(b, b.getLoc(), Dim::K);
  if (std::optional<int64_t> known = getConstantIntValue(depth))
    return arith::ConstantIntOp::create(b, type, *known);
  return arith::IndexCastOp::create(b, type, cast<Value>(depth));
}

Value splitk::applyZeroPoints(ImplicitLocOpBuilder &b, Epilogue &epilogue,
                              const Dimensions &dims,
                              const Contraction &contraction,
                              const Indexing &loops, ArrayRef<Operand> factors,
                              Value sum, SmallVectorImpl<Value> &temporaries) {
  ImplicitLocOpBuilder &body = epilogue.getBuilder();
  Type type = contraction.accumulator;
  SmallVector<Value, 2> points;
  for (auto [index, factor] : llvm::enumerate(contraction.factors)) {
    if (!factor.zeroPoint)
      continue;
    Value point = epilogue.evaluate(contraction.op, loops, factor.zeroPoint);
    if (!point)
      return nullptr;
    if (matchPattern(Widening().stripCasts(point, body.getBlock()), m_Zero()))
      continue;
    points.push_back(
        convertScalarToDtype(body, body.getLoc(), point, type, false));
    View sums = createSumAlongK(
        b, dims, factors[1 - index].view,
        contraction.factors[1 - index].widening.isUnsigned, type);
    temporaries.push_back(sums.value);
    Value other = epilogue.read(sums);
    if (!other)
      return nullptr;
    sum = arith::SubIOp::create(
        body, sum, arith::MulIOp::create(body, points.back(), other));
  }
  if (points.size() < 2)
    return sum;
  Value depth = epilogue.read({createDepth(b, factors[0], type), {}});
  Value both = arith::MulIOp::create(body, points[0], points[1]);
  return arith::AddIOp::create(body, sum,
                               arith::MulIOp::create(body, both, depth));
}
