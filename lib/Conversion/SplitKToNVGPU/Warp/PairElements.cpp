//===- PairElements.cpp - The splitk-pair-elements pass -------------------===//
//
// A float whose exponent makes its last bit worth 1 holds a field of bits plus
// a known bias, so one logical instruction converts two codes. Whole numbers
// stay in that form while they are added, and the bias cancels or goes last.
//
//===----------------------------------------------------------------------===//

#include "Warp/BitOrigins.h"
#include "splitk/Conversion/SplitKToNVGPU/Passes.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_SPLITKPAIRELEMENTS
#include "splitk/Conversion/SplitKToNVGPU/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

static constexpr uint32_t kBothHalves = 0x10001;

namespace {
template <typename T>
using Two = std::array<T, 2>;

/// Two whole numbers from `least` to `most`. Each half of `word` is exactly one
/// of them plus its bias. Constants have no word, which counts as zeros.
struct Wholes {
  Value word;
  Two<int64_t> bias;
  int64_t least, most;

  bool liesIn(int64_t low, int64_t high) const {
    return low <= least && most <= high;
  }
};

/// Two fields, each in its own half of `word` from its offset on.
struct Gathered {
  Int word;
  Two<unsigned> offsets;
};

/// Rewrites the pairs of one block, in order.
class Pairer {
public:
  Pairer(Operation *first, FloatType type)
      : b(first), origins(b), type(type), wordType(VectorType::get(2, type)),
        precision(type.getFPMantissaWidth()) {}

  void rewrite(vector::FromElementsOp op);

private:
  Value pair(Two<Value> values);
  Value pairOps(Two<Operation *> ops, function_ref<Value(Two<Value>)> get);
  Value pairWidened(Two<Value> values);
  Value pairE2M1(Two<Value> codes);

  std::optional<Wholes> pairWholes(Two<Value> values, bool isSigned);
  std::optional<Wholes> convert(const Two<Field> &fields);
  std::optional<Wholes> combine(Wholes x, Wholes y, bool subtracts);
  bool rebias(Wholes &wholes, Two<int64_t> bias);

  Gathered gather(const Two<Field> &fields, unsigned room, bool clears = false);
  Value maskAndFlip(Int word, uint32_t mask, uint32_t flipped);
  Int i32(uint32_t bits) { return b.i32(static_cast<int32_t>(bits)); }
  Value toPair(Value word);
  uint32_t getBits(double number);
  Value getConstant(Two<double> numbers);

  KernelBuilder b;
  BitOrigins origins;
  FloatType type;
  VectorType wordType;
  unsigned precision;
};
} // namespace

/// The ops that define both values, if they differ only in their operands.
static std::optional<Two<Operation *>> getTwins(Two<Value> values) {
  Two<Operation *> ops = {values[0].getDefiningOp(), values[1].getDefiningOp()};
  if (!ops[0] || !ops[1] || ops[0]->getName() != ops[1]->getName() ||
      ops[0]->getOperandTypes() != ops[1]->getOperandTypes() ||
      ops[0]->getAttrDictionary() != ops[1]->getAttrDictionary())
    return std::nullopt;
  if (auto narrow = dyn_cast<arith::TruncFOp>(ops[0]);
      narrow &&
      narrow.getRoundingmode().value_or(arith::RoundingMode::to_nearest_even) !=
          arith::RoundingMode::to_nearest_even)
    return std::nullopt;
  return ops;
}

static Two<Value> getOperands(Two<Operation *> ops, unsigned index) {
  return {ops[0]->getOperand(index), ops[1]->getOperand(index)};
}

//===----------------------------------------------------------------------===//
// Words
//===----------------------------------------------------------------------===//

uint32_t Pairer::getBits(double number) {
  return b.getFloatAttr(type, number)
      .getValue()
      .bitcastToAPInt()
      .getZExtValue();
}

Value Pairer::getConstant(Two<double> numbers) {
  Two<Attribute> halves = {b.getFloatAttr(type, numbers[0]),
                           b.getFloatAttr(type, numbers[1])};
  return arith::ConstantOp::create(b, DenseElementsAttr::get(wordType, halves));
}

Value Pairer::toPair(Value word) {
  return LLVM::BitcastOp::create(b, wordType, word);
}

/// ptxas takes two instructions for this if both numbers are constants.
Value Pairer::maskAndFlip(Int word, uint32_t mask, uint32_t flipped) {
  Values operands = {word, i32(mask), i32(flipped)};
  Value result = b.inlinePtx(b.getI32Type(), "lop3.b32 $0, $1, $2, $3, 0x6a;",
                             "=r,r,r,r", operands);
  result.getDefiningOp<LLVM::InlineAsmOp>().setHasSideEffects(false);
  return toPair(result);
}

/// Each field ends within the low `room` bits of its half. The choices are such
/// that the fields of a word share their shifts and permutations. If it
/// `clears`, fields of under 8 bits have only zeros above them.
Gathered Pairer::gather(const Two<Field> &fields, unsigned room, bool clears) {
  unsigned width = fields[0].width;
  Two<unsigned> at = {fields[0].first % 32, fields[1].first % 32};
  // A multiply moves the high half of a byte up, and has a unit of its own.
  if (width == 4 && !clears && fields[0].first == 0 &&
      fields[0].source == fields[1].source && fields[1].first == 4)
    if (std::optional<Int> byte = origins.getLoneByte(fields[0]))
      return {*byte * (1 | 1 << 12), {0, 0}};
  Two<Int> words = {origins.getWord(fields[0]), origins.getWord(fields[1])};
  auto permute = [&](Two<unsigned> low, Two<unsigned> high) {
    return b.wrap(NVVM::PermuteOp::create(
        b, b.getI32Type(), words[0], words[1],
        i32(low[0] | high[0] << 4 | (4 + low[1]) << 8 | (4 + high[1]) << 12),
        NVVM::PermuteMode::DEFAULT));
  };

  if (unsigned offset = at[0] % 16;
      !clears && offset == at[1] % 16 && offset + width <= 16) {
    bool isInPlace = fields[0].source == fields[1].source && at[0] < 16 &&
                     fields[1].first == fields[0].first + 16;
    Two<unsigned> bytes = {at[0] / 16 * 2, at[1] / 16 * 2};
    Int word =
        isInPlace ? words[0] : permute(bytes, {bytes[0] + 1, bytes[1] + 1});
    unsigned shift = offset % 8 + width <= room ? offset / 8 * 8 : offset;
    return {word >> shift, {offset - shift, offset - shift}};
  }

  Two<unsigned> bytes, offsets;
  for (auto [word, first, byte, offset] :
       llvm::zip(words, at, bytes, offsets)) {
    std::tie(byte, offset) = std::pair(first / 8, first % 8);
    if (offset + width > std::min(room, 8U))
      word = word >> std::exchange(offset, 0);
    if (clears)
      word = word & i32((((1 << width) - 1) << offset) * 0x01010101);
  }
  // A selector's top bit asks for the byte's sign, which is then zero.
  unsigned sign = clears ? 8 : 0;
  return {permute(bytes, {bytes[0] | sign, bytes[1] | sign}), offsets};
}

//===----------------------------------------------------------------------===//
// Whole numbers
//===----------------------------------------------------------------------===//

std::optional<Wholes> Pairer::convert(const Two<Field> &fields) {
  unsigned width = fields[0].width, room = precision - 1;
  bool isSigned = fields[0].isSigned;
  if (width > 8 || width != fields[1].width || isSigned != fields[1].isSigned)
    return std::nullopt;
  int64_t top = 1 << (width - 1), least = isSigned ? -top : 0;
  Wholes wholes = {nullptr, {}, least, least + 2 * top - 1};
  auto [word, offsets] = gather(fields, std::max(room, width));

  // A byte's top bit would be bf16's lowest of the exponent, which doubles 128.
  if (width > room) {
    uint32_t base = getBits(top) * kBothHalves, sign = top * kBothHalves;
    Value low = maskAndFlip(word, sign - kBothHalves, base);
    wholes.word = arith::SubFOp::create(
        b, low, maskAndFlip(word, sign, isSigned ? base : base | sign));
    wholes.bias.fill(isSigned ? 0 : -top);
    return wholes;
  }

  uint32_t mask = 0, flipped = 0;
  for (auto [half, offset] : llvm::enumerate(offsets)) {
    int64_t base = 1 << (room - offset);
    wholes.bias[half] = base - least;
    mask |= (2 * top - 1) << offset << 16 * half;
    flipped |= (getBits(base) | -least << offset) << 16 * half;
  }
  wholes.word = maskAndFlip(word, mask, flipped);
  return wholes;
}

/// Fails if that would round.
bool Pairer::rebias(Wholes &wholes, Two<int64_t> bias) {
  int64_t limit = 1 << precision;
  Two<double> excess;
  for (auto [own, wanted, extra] : llvm::zip(wholes.bias, bias, excess)) {
    extra = own - wanted;
    if (std::abs(extra) > limit ||
        !wholes.liesIn(-limit - wanted, limit - wanted))
      return false;
  }
  if (!wholes.word)
    wholes.word = getConstant({0.0 - excess[0], 0.0 - excess[1]});
  else if (wholes.bias != bias)
    wholes.word = arith::SubFOp::create(b, wholes.word, getConstant(excess));
  wholes.bias = bias;
  return true;
}

std::optional<Wholes> Pairer::combine(Wholes x, Wholes y, bool subtracts) {
  int64_t sign = subtracts ? -1 : 1, limit = 1 << precision;
  Wholes result = {x.word,
                   {x.bias[0] + sign * y.bias[0], x.bias[1] + sign * y.bias[1]},
                   x.least + (subtracts ? -y.most : y.least),
                   x.most + (subtracts ? -y.least : y.most)};
  if (!y.word)
    return result;
  if (!x.word && !subtracts) {
    result.word = y.word;
    return result;
  }
  // The second is the more likely to serve many elements.
  auto cancel = [&](Wholes &one, const Wholes &other) {
    return other.word &&
           rebias(one, {-sign * other.bias[0], -sign * other.bias[1]});
  };
  if (!result.liesIn(-limit, limit) || (!cancel(y, x) && !cancel(x, y)))
    return std::nullopt;
  result.bias = {};
  result.word = subtracts ? Value(arith::SubFOp::create(b, x.word, y.word))
                          : arith::AddFOp::create(b, x.word, y.word);
  return result;
}

static std::optional<int64_t> getWholeFloat(Value value) {
  APFloat number(0.0);
  if (!matchPattern(value, m_ConstantFloat(&number)) || !number.isInteger() ||
      number.isNegZero() || std::abs(number.convertToDouble()) > kRow)
    return std::nullopt;
  return number.convertToDouble();
}

/// For integers, the numbers equal `values` modulo their width. `isSigned` says
/// which to prefer.
std::optional<Wholes> Pairer::pairWholes(Two<Value> values, bool isSigned) {
  Two<std::optional<int64_t>> constants;
  Two<std::optional<Field>> fields;
  for (auto [value, constant, field] : llvm::zip(values, constants, fields)) {
    value = origins.skipSelects(value);
    if (isa<FloatType>(value.getType()))
      constant = getWholeFloat(value);
    else if (std::optional<APInt> number = origins.getConstant(value))
      constant =
          number->isSignedIntN(16) ? number->trySExtValue() : std::nullopt;
    else
      field = origins.getField(value, isSigned);
  }
  if (constants[0] && constants[1])
    return Wholes{nullptr,
                  {-*constants[0], -*constants[1]},
                  std::min(*constants[0], *constants[1]),
                  std::max(*constants[0], *constants[1])};
  // A sum's bits are its own, but it may still be one of narrower fields.
  auto isOwn = [&](unsigned half) {
    return fields[half]->source == values[half];
  };
  std::optional<Two<Operation *>> ops = getTwins(values);
  bool isSum =
      ops && isa<arith::AddIOp, arith::SubIOp, arith::AddFOp, arith::SubFOp>(
                 (*ops)[0]);
  bool isCast =
      ops &&
      isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, arith::SIToFPOp,
          arith::UIToFPOp, arith::ExtFOp, arith::TruncFOp>((*ops)[0]);
  auto convertFields = [&]() -> std::optional<Wholes> {
    return fields[0] && fields[1] ? convert({*fields[0], *fields[1]})
                                  : std::nullopt;
  };
  if (!isCast && (!isSum || (fields[0] && !isOwn(0))))
    return convertFields();

  Operation *op = (*ops)[0];
  bool readsSigned = isa<arith::ExtSIOp, arith::SIToFPOp>(op);
  bool readsInteger = readsSigned || isa<arith::ExtUIOp, arith::UIToFPOp>(op);
  std::optional<Wholes> wholes =
      pairWholes(getOperands(*ops, 0), readsInteger ? readsSigned : isSigned);
  if (wholes && isSum) {
    std::optional<Wholes> other = pairWholes(getOperands(*ops, 1), isSigned);
    wholes =
        other ? combine(*wholes, *other, isa<arith::SubIOp, arith::SubFOp>(op))
              : std::nullopt;
  }
  if (wholes && readsInteger) {
    int64_t count =
        int64_t{1} << std::min(
            op->getOperand(0).getType().getIntOrFloatBitWidth(), 32U);
    int64_t least = readsSigned ? -count / 2 : 0;
    if (!wholes->liesIn(least, least + count - 1))
      wholes.reset();
    // A number that may have wrapped is still a field of its own.
    if (!wholes && isa<FloatType>(values[0].getType())) {
      fields = {origins.getField((*ops)[0]->getOperand(0), readsSigned),
                origins.getField((*ops)[1]->getOperand(0), readsSigned)};
      wholes = convertFields();
    }
  }
  if (auto real = dyn_cast<FloatType>(values[0].getType())) {
    int64_t limit = int64_t{1} << std::min(real.getFPMantissaWidth(), 32U);
    bool hasRange = real.getWidth() >= 16;
    return wholes && hasRange && wholes->liesIn(-limit, limit) ? wholes
                                                               : std::nullopt;
  }
  return wholes ? wholes : convertFields();
}

//===----------------------------------------------------------------------===//
// Floats
//===----------------------------------------------------------------------===//

/// With its bits in place, a code is a float that is smaller by the difference
/// of the exponents' biases. The subnormal one comes out right too.
Value Pairer::pairE2M1(Two<Value> codes) {
  Two<std::optional<Field>> fields = {origins.getField(codes[0], false),
                                      origins.getField(codes[1], false)};
  if (llvm::any_of(fields,
                   [](auto field) { return !field || field->width != 4; }))
    return nullptr;
  unsigned shift = precision - 2;
  uint32_t magnitudes = (7 << shift) * kBothHalves,
           signs = 0x8000 * kBothHalves;
  Int word =
      gather({*fields[0], *fields[1]}, /*room=*/4, /*clears=*/type.isBF16())
          .word;
  // One multiply makes both copies of a code, where they do not overlap.
  word =
      type.isBF16()
          ? (word * (1 << shift | 1 << 12)) & i32(magnitudes | signs)
          : ((word << shift) & i32(magnitudes)) | ((word << 12) & i32(signs));
  double scale =
      std::ldexp(1, -APFloat::semanticsMinExponent(type.getFloatSemantics()));
  return arith::MulFOp::create(b, toPair(word), getConstant({scale, scale}));
}

/// The pair for floats of any type whose values this one holds, or null.
Value Pairer::pairWidened(Two<Value> values) {
  if (std::optional<Wholes> wholes = pairWholes(values, /*isSigned=*/false);
      wholes && rebias(*wholes, {0, 0}))
    return wholes->word;
  std::optional<Two<Operation *>> ops = getTwins(values);
  if (!ops || !isa<arith::ExtFOp>((*ops)[0]))
    return nullptr;
  Two<Value> narrow = getOperands(*ops, 0);
  if (isa<Float4E2M1FNType>(narrow[0].getType()))
    return pairE2M1(narrow);
  if (narrow[0].getType() == type)
    return pair(narrow);
  if (!narrow[0].getType().isFloat(8) || values[0].getType() == type ||
      isa<Float8E8M0FNUType>(narrow[0].getType()))
    return nullptr;
  for (Value &value : narrow)
    value = arith::ExtFOp::create(b, type, value);
  return vector::FromElementsOp::create(b, wordType, narrow);
}

/// Returns null unless `ops` are arithmetic that has a packed form, and `get`
/// has all their operands.
Value Pairer::pairOps(Two<Operation *> ops,
                      function_ref<Value(Two<Value>)> get) {
  if (!isa<arith::AddFOp, arith::SubFOp, arith::MulFOp>(ops[0]))
    return nullptr;
  Values operands = {get(getOperands(ops, 0)), get(getOperands(ops, 1))};
  if (llvm::is_contained(operands, Value()))
    return nullptr;
  return b
      .create(b.getLoc(), ops[0]->getName().getIdentifier(), operands, wordType)
      ->getResult(0);
}

Value Pairer::pair(Two<Value> values) {
  for (Value &value : values)
    value = origins.skipSelects(value);
  std::optional<Two<Operation *>> ops = getTwins(values);
  Value word = ops && values[0] != values[1] ? pairWidened(values) : nullptr;
  if (word || !ops || values[0] == values[1])
    return word ? word : vector::FromElementsOp::create(b, wordType, values);

  if (isa<arith::SelectOp>((*ops)[0])) {
    Value conditions = vector::FromElementsOp::create(
        b, wordType.clone(b.getI1Type()), getOperands(*ops, 0));
    Value chosen = pair(getOperands(*ops, 1));
    return arith::SelectOp::create(b, conditions, chosen,
                                   pair(getOperands(*ops, 2)));
  }
  if (isa<arith::TruncFOp>((*ops)[0])) {
    // An f32 has more than twice the bits, so to round there first changes
    // nothing.
    Two<Value> wide = getOperands(*ops, 0);
    auto widened = [&](Two<Value> own) { return pairWidened(own); };
    if (std::optional<Two<Operation *>> inner = getTwins(wide);
        inner && wide[0].getType().getIntOrFloatBitWidth() >= 32)
      word = pairOps(*inner, widened);
    word = word ? word : pairWidened(wide);
  } else {
    word = pairOps(*ops, [&](Two<Value> own) { return pair(own); });
  }
  return word ? word : vector::FromElementsOp::create(b, wordType, values);
}

void Pairer::rewrite(vector::FromElementsOp op) {
  b.setInsertionPoint(op);
  b.setLoc(op.getLoc());
  op.replaceAllUsesWith(pair({op.getElements()[0], op.getElements()[1]}));
}

/// Whether `op` makes a word of `type` from values that arithmetic computes.
static bool isComputedPair(vector::FromElementsOp op, Type type) {
  Operation *producer = op.getElements().front().getDefiningOp();
  return op.getType() == VectorType::get(2, type) && producer &&
         isa<arith::ArithDialect>(producer->getDialect());
}

/// A shuffle ignores the high bits of its lane's number, so a field that gives
/// all the others needs no mask.
static void dropMask(NVVM::ShflOp op) {
  KernelBuilder b(op);
  BitOrigins origins(b);
  std::optional<APInt> segments = origins.getConstant(op.getMaskAndClamp());
  std::optional<Field> field = origins.getField(op.getOffset(), false);
  if (segments && field && field->width < kLaneBits &&
      *segments == ((kLanes - (1 << field->width)) << 8 | (kLanes - 1)))
    op.getOffsetMutable().assign(origins.getWord(*field) >> field->first % 32);
}

namespace {
struct PairElementsPass
    : splitk::impl::SplitKPairElementsBase<PairElementsPass> {
  void runOnOperation() override {
    Builder b(&getContext());
    bool changed = false;
    getOperation()->walk([&](Block *block) {
      for (FloatType type : {b.getF16Type(), b.getBF16Type()}) {
        auto ops =
            llvm::filter_to_vector(block->getOps<vector::FromElementsOp>(),
                                   [&](vector::FromElementsOp op) {
                                     return isComputedPair(op, type);
                                   });
        if (ops.empty())
          continue;
        Pairer pairer(ops.front(), type);
        for (vector::FromElementsOp op : ops)
          pairer.rewrite(op);
        changed = true;
      }
    });
    getOperation()->walk([&](NVVM::ShflOp op) {
      if (op.getKind() == NVVM::ShflKind::idx)
        dropMask(op);
    });
    if (changed)
      getOperation()->walk<WalkOrder::PostOrder, ReverseIterator>(
          [](Operation *op) {
            if (!op->getNumRegions() && isOpTriviallyDead(op))
              op->erase();
          });
  }
};
} // namespace
