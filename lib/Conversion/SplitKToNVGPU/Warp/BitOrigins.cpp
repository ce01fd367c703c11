//===- BitOrigins.cpp - Where each bit of a value comes from --------------===//

#include "Warp/BitOrigins.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::splitk;

static const Bit kZero = {nullptr, 0}, kOne = {nullptr, 1};

static unsigned getWidth(Type type) {
  return type.isIndex() ? IndexType::kInternalStorageBitWidth
                        : type.getIntOrFloatBitWidth();
}

static Bits getRange(Value source, unsigned first, unsigned width) {
  return llvm::map_to_vector<0>(
      llvm::seq(first, first + width),
      [&](unsigned index) { return Bit{source, index}; });
}

static Bits toBits(const APInt &number) {
  return llvm::map_to_vector<0>(
      llvm::seq(number.getBitWidth()),
      [&](unsigned index) { return Bit{nullptr, number[index]}; });
}

static bool areAll(ArrayRef<Bit> bits, Bit value) {
  return llvm::count(bits, value) == std::ssize(bits);
}

/// The bits that are known to be set.
static APInt getOnes(const Bits &bits) {
  APInt ones(bits.size(), 0);
  for (auto [index, bit] : llvm::enumerate(bits))
    ones.setBitVal(index, bit == kOne);
  return ones;
}

static Bits shiftLeft(Bits bits, uint64_t amount) {
  size_t width = bits.size();
  bits.insert(bits.begin(), std::min<uint64_t>(amount, width), kZero);
  bits.truncate(width);
  return bits;
}

Bits BitOrigins::get(Value value) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  auto result = dyn_cast<OpResult>(value);
  Bits bits =
      result ? compute(result) : getRange(value, 0, getWidth(value.getType()));
  known[value] = bits;
  return bits;
}

std::optional<APInt> BitOrigins::getConstant(Value value) {
  Bits bits = get(value);
  if (llvm::any_of(bits, [](Bit bit) { return bit.source != nullptr; }))
    return std::nullopt;
  return getOnes(bits);
}

Value BitOrigins::skipSelects(Value value) {
  while (auto select = value.getDefiningOp<arith::SelectOp>()) {
    std::optional<APInt> condition = getConstant(select.getCondition());
    if (!condition)
      break;
    value = condition->isOne() ? select.getTrueValue() : select.getFalseValue();
  }
  return value;
}

/// The result of an integer op whose operands are all known.
std::optional<Bits> BitOrigins::fold(Operation *op) {
  SmallVector<Attribute> operands;
  for (Value operand : op->getOperands()) {
    std::optional<APInt> number =
        operand.getType().isIntOrIndex() ? getConstant(operand) : std::nullopt;
    if (!number)
      return std::nullopt;
    operands.push_back(IntegerAttr::get(operand.getType(), *number));
  }
  // Folding may change an op, so it gets one of its own.
  OwningOpRef<Operation *> copy = op->clone();
  SmallVector<OpFoldResult> results;
  if (failed(copy->fold(operands, results)) || results.size() != 1)
    return std::nullopt;
  if (auto same = dyn_cast<Value>(results.front()))
    return same.getDefiningOp() == copy.get() ? std::nullopt
                                              : std::optional(get(same));
  auto number = dyn_cast<IntegerAttr>(cast<Attribute>(results.front()));
  return number ? std::optional(toBits(number.getValue())) : std::nullopt;
}

/// If lanes shift by different amounts, the elements of a word share that shift
/// and differ by a constant one.
Bits BitOrigins::shiftRight(Operation *op, Bits bits) {
  Value word = op->getOperand(0);
  Bits amount = get(op->getOperand(1));
  APInt constant = getOnes(amount);
  llvm::replace(amount, kOne, kZero);
  if (!areAll(amount, kZero)) {
    if (Value source = bits.front().source;
        source && bits == getRange(source, 0, bits.size()) &&
        source.getType() == word.getType())
      word = source;
    auto &earlier = shifted[word];
    auto *found = llvm::find_if(earlier, [&](const Shifted &one) {
      return one.amount == amount && one.name == op->getName();
    });
    if (found == earlier.end()) {
      Value rest = b.wrap(op->getOperand(1)) ^ constant.getZExtValue();
      Operation *copy = b.clone(*op);
      copy->setOperands({word, rest});
      found = &earlier.emplace_back(
          Shifted{amount, op->getName(), copy->getResult(0)});
      if (bits.size() == 32 && areAll(ArrayRef(amount).take_front(3), kZero))
        shiftedByBytes.insert(found->result);
    }
    bits = getRange(found->result, 0, bits.size());
  }
  size_t width = bits.size();
  Bit fill = isa<arith::ShRSIOp>(op) ? bits.back() : kZero;
  bits.erase(bits.begin(), bits.begin() + constant.getLimitedValue(width));
  bits.resize(width, fill);
  return bits;
}

Bits BitOrigins::compute(OpResult value) {
  Operation *op = value.getOwner();
  unsigned width = getWidth(value.getType());
  Bits own = getRange(value, 0, width);
  if (auto elements = dyn_cast<vector::ToElementsOp>(op)) {
    unsigned index = value.getResultNumber();
    if (auto made =
            elements.getSource().getDefiningOp<vector::FromElementsOp>())
      return get(made.getElements()[index]);
    return getRange(elements.getSource(), index * width, width);
  }
  if (APInt number; matchPattern(value, m_ConstantInt(&number)))
    return toBits(number);
  if (!isa_and_present<arith::ArithDialect>(op->getDialect()) ||
      op->getNumResults() != 1 || !op->getNumOperands())
    return own;
  if (isa<arith::SelectOp>(op))
    return skipSelects(value) == value ? own : get(skipSelects(value));
  if (isa<arith::BitcastOp>(op))
    return get(op->getOperand(0));
  if (!value.getType().isIntOrIndex() ||
      !op->getOperand(0).getType().isIntOrIndex())
    return own;
  if (std::optional<Bits> folded = fold(op))
    return *folded;

  Bits x = get(op->getOperand(0));
  if (isa<CastOpInterface>(op)) {
    x.resize(width,
             isa<arith::ExtSIOp, arith::IndexCastOp>(op) ? x.back() : kZero);
    return x;
  }
  if (isa<arith::ShRUIOp, arith::ShRSIOp>(op))
    return shiftRight(op, x);
  if (op->getNumOperands() != 2 || x.size() != width)
    return own;

  Bits y = get(op->getOperand(1));
  std::optional<APInt> number = getConstant(op->getOperand(1));
  if (isa<arith::MulIOp>(op) && !number) {
    number = getConstant(op->getOperand(0));
    x = y;
  }
  if (isa<arith::ShLIOp>(op) && number)
    return shiftLeft(x, number->getLimitedValue());
  if (number && number->isPowerOf2()) {
    unsigned log = number->logBase2();
    // A signed division of what cannot be negative is an unsigned one.
    bool isPlain = x.back() == kZero && !number->isNegative();
    if (isa<arith::MulIOp>(op))
      return shiftLeft(x, log);
    bool divides = isa<arith::DivUIOp>(op) ||
                   (isPlain && isa<arith::DivSIOp, arith::FloorDivSIOp>(op));
    if (divides || isa<arith::RemUIOp>(op) ||
        (isPlain && isa<arith::RemSIOp>(op))) {
      Bits part(divides ? ArrayRef(x).drop_front(log)
                        : ArrayRef(x).take_front(log));
      part.resize(width, kZero);
      return part;
    }
  }

  bool isAnd = isa<arith::AndIOp>(op), isAdd = isa<arith::AddIOp>(op);
  if (!isAnd && !isAdd && !isa<arith::OrIOp, arith::XOrIOp>(op))
    return own;
  Bit neutral = isAnd ? kOne : kZero, absorbing = isAnd ? kZero : kOne;
  for (auto [bit, left, right] : llvm::zip_equal(own, x, y)) {
    if (left == neutral || right == neutral)
      bit = left == neutral ? right : left;
    else if (isAdd)
      break; // There may be a carry.
    else if (!isa<arith::XOrIOp>(op) &&
             (left == absorbing || right == absorbing))
      bit = absorbing;
  }
  return own;
}

std::optional<Field> BitOrigins::getField(Value value, bool isSigned) {
  Bits bits = get(value);
  auto [source, first] = bits.front();
  unsigned width = 1;
  while (width < bits.size() && bits[width] == Bit{source, first + width})
    ++width;
  if (!source || first % 32 + width > 32)
    return std::nullopt;
  if (width < bits.size())
    isSigned = bits.back() != kZero;
  if (!areAll(ArrayRef(bits).drop_front(width),
              isSigned ? bits[width - 1] : kZero))
    return std::nullopt;
  return Field{source, first, width, isSigned};
}

Int BitOrigins::getWord(const Field &field) {
  Value source = field.source;
  unsigned word = field.first / 32;
  if (auto type = dyn_cast<VectorType>(source.getType())) {
    int64_t bits = type.getNumElements() * type.getElementTypeBitWidth();
    int64_t each = std::min<int64_t>(bits, 32);
    source = b.createOrFold<vector::BitCastOp>(
        VectorType::get(bits / each, b.getIntegerType(each)), source);
    return b.wrap(b.createOrFold<vector::ExtractOp>(source, word)).toI32();
  }
  if (!source.getType().isIntOrIndex())
    source = arith::BitcastOp::create(
        b, b.getIntegerType(getWidth(source.getType())), source);
  return (b.wrap(source) >> 32 * word).toI32();
}

std::optional<Int> BitOrigins::getLoneByte(const Field &field) {
  if (field.source.getType().isInteger(8))
    return getWord(field);
  if (field.first >= 8 || !shiftedByBytes.contains(field.source))
    return std::nullopt;
  Operation *shift = field.source.getDefiningOp();
  Int selector = b.wrap(shift->getOperand(1)) >> 3 | 0x4440;
  return b.wrap(NVVM::PermuteOp::create(b, b.getI32Type(), shift->getOperand(0),
                                        b.i32(0), selector,
                                        NVVM::PermuteMode::DEFAULT));
}
