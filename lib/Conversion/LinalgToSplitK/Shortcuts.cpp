//===- Shortcuts.cpp - Cheaper ways to the same bits ----------------------===//

#include "Shortcuts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::splitk;

static constexpr unsigned kWordBits = 64, kE2M1Bits = 4;

//===----------------------------------------------------------------------===//
// Tables
//===----------------------------------------------------------------------===//

static DenseElementsAttr getEntries(Value table) {
  ElementsAttr entries;
  if (!matchPattern(table, m_Constant(&entries)) ||
      entries.getNumElements() > kWordBits)
    return nullptr;
  auto resource = dyn_cast<DenseResourceElementsAttr>(entries);
  if (!resource)
    return dyn_cast<DenseElementsAttr>(entries);
  Type element = resource.getElementType();
  if (!element.isIntOrFloat() || element.getIntOrFloatBitWidth() % 8 ||
      std::ssize(resource.getData()) * 8 !=
          resource.size() * element.getIntOrFloatBitWidth())
    return nullptr;
  return DenseElementsAttr::getFromRawBuffer(resource.getType(),
                                             resource.getData());
}

static bool holdsE2M1(DenseElementsAttr entries) {
  auto type = dyn_cast<FloatType>(entries.getElementType());
  if (!type || type.getWidth() < 16 || entries.size() != 1 << kE2M1Bits)
    return false;
  for (auto [code, entry] : llvm::enumerate(entries.getValues<APFloat>())) {
    APFloat number(APFloat::Float4E2M1FN(), APInt(kE2M1Bits, code));
    bool losesInfo = false;
    number.convert(type.getFloatSemantics(), APFloat::rmTowardZero, &losesInfo);
    if (!number.bitwiseIsEqual(entry))
      return false;
  }
  return true;
}

/// Small integers, such as shifts, are fields of one constant.
static Value extractField(ScalarBuilder &b, DenseElementsAttr entries,
                          const Index &place) {
  auto type = dyn_cast<IntegerType>(entries.getElementType());
  if (!type || !type.isSignless() || type.getWidth() > kWordBits)
    return nullptr;
  unsigned width = 1;
  for (const APInt &entry : entries.getValues<APInt>())
    width = std::max(width, entry.getActiveBits());
  if (width * entries.size() > kWordBits)
    return nullptr;
  APInt fields(kWordBits, 0);
  for (auto [index, entry] : llvm::enumerate(entries.getValues<APInt>()))
    fields.insertBits(entry.getZExtValue(), index * width, width);

  Type word = IntegerType::get(type.getContext(), kWordBits);
  Value shifted = b.create<arith::ShRUIOp>(
      b.createInteger(word, fields.getSExtValue()),
      b.create<arith::IndexCastUIOp>(word, b.createIndex(place * width)));
  Value field = b.create<arith::AndIOp>(
      shifted,
      b.createInteger(word,
                      APInt::getLowBitsSet(kWordBits, width).getSExtValue()));
  return type == word ? field : b.create<arith::TruncIOp>(type, field);
}

Value splitk::computeEntry(ScalarBuilder &b, Value table,
                           ArrayRef<Index> indices) {
  DenseElementsAttr entries = getEntries(table);
  if (!entries)
    return nullptr;
  Index place;
  for (auto [index, extent] : llvm::zip(indices, entries.getType().getShape()))
    place = place * extent + index;
  if (!holdsE2M1(entries))
    return extractField(b, entries, place);
  Builder types(table.getContext());
  Value code = b.create<arith::TruncIOp>(
      types.getIntegerType(kE2M1Bits),
      b.create<arith::IndexCastUIOp>(types.getI32Type(), b.createIndex(place)));
  return b.create<arith::ExtFOp>(
      entries.getElementType(),
      b.create<arith::BitcastOp>(types.getType<Float4E2M1FNType>(), code));
}

//===----------------------------------------------------------------------===//
// Powers
//===----------------------------------------------------------------------===//

static bool isExactly(Value value, double number) {
  APFloat constant(0.0);
  return matchPattern(value, m_ConstantFloat(&constant)) &&
         constant.isExactlyValue(number);
}

/// The float `real` as an i64, if it is an integer that nothing has rounded.
static Value getWhole(ScalarBuilder &b, Value real) {
  auto type = cast<FloatType>(real.getType());
  Type i64 = IntegerType::get(real.getContext(), 64);
  Operation *op = real.getDefiningOp();
  if (!op || type.getWidth() < 16 || type.getWidth() > 64)
    return nullptr;
  Value whole;
  if (APFloat number(0.0); matchPattern(real, m_ConstantFloat(&number))) {
    APSInt integer(32, /*isUnsigned=*/false);
    bool isExact = false;
    if (number.convertToInteger(integer, APFloat::rmTowardZero, &isExact) ==
        APFloat::opOK)
      whole = b.createInteger(i64, integer.getSExtValue());
  } else if (isa<arith::SIToFPOp, arith::UIToFPOp>(op)) {
    whole = op->getOperand(0);
    if (whole.getType().getIntOrFloatBitWidth() < 64)
      whole = isa<arith::SIToFPOp>(op) ? b.create<arith::ExtSIOp>(i64, whole)
                                       : b.create<arith::ExtUIOp>(i64, whole);
    if (whole.getType() != i64 ||
        (isa<arith::UIToFPOp>(op) && b.getRange(whole).smin().isNegative()))
      return nullptr;
  } else if (isa<arith::ExtFOp>(op) ||
             // What `splitk-hide-constants` leaves.
             (isa<math::FmaOp>(op) && isExactly(op->getOperand(1), 1.0) &&
              isExactly(op->getOperand(2), -0.0))) {
    whole = getWhole(b, op->getOperand(0));
  } else if (isa<arith::AddFOp, arith::SubFOp>(op) &&
             matchPattern(op->getOperand(1), m_Constant())) {
    Value x = getWhole(b, op->getOperand(0)),
          y = getWhole(b, op->getOperand(1));
    if (x && y)
      whole = isa<arith::AddFOp>(op) ? b.create<arith::AddIOp>(x, y)
                                     : b.create<arith::SubIOp>(x, y);
  }
  int64_t limit = int64_t{1} << type.getFPMantissaWidth();
  return whole && b.getRange(whole).smin().sge(-limit) &&
                 b.getRange(whole).smax().sle(limit)
             ? whole
             : nullptr;
}

Value splitk::computePowerOfTwo(ScalarBuilder &b, Value scalar) {
  Operation *op = scalar.getDefiningOp();
  if (!isa_and_present<math::Exp2Op>(op) &&
      !(isa_and_present<math::PowFOp>(op) && isExactly(op->getOperand(0), 2.0)))
    return nullptr;
  auto type = cast<FloatType>(scalar.getType());
  Value exponent = getWhole(b, op->getOperands().back());
  // From the largest subnormal power to infinity.
  int64_t bias = APFloat::semanticsMaxExponent(type.getFloatSemantics());
  if (!exponent || b.getRange(exponent).smin().slt(-bias) ||
      b.getRange(exponent).smax().sgt(bias + 1))
    return nullptr;

  Type word = IntegerType::get(type.getContext(), type.getWidth());
  if (exponent.getType() != word)
    exponent = b.create<arith::TruncIOp>(word, exponent);
  int64_t fraction = type.getFPMantissaWidth() - 1;
  Value bits = b.create<arith::ShLIOp>(
      b.create<arith::AddIOp>(exponent, b.createInteger(word, bias)),
      b.createInteger(word, fraction));
  Value subnormal = b.createInteger(word, int64_t{1} << (fraction - 1));
  return b.create<arith::BitcastOp>(type,
                                    b.create<arith::MaxUIOp>(bits, subnormal));
}
