//===- Meanings.cpp - What a function takes its integers for --------------===//

#include "Meanings.h"

#include "splitk/Compiler/Elements.h"
#include "splitk/IR/GemmOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::splitk;
using Kind = Meaning::Kind;

static unsigned getBits(Value value) {
  Type type = getElementTypeOrSelf(value);
  return type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 64;
}

/// The other operand of a binary op, if that is a constant of a modest size.
static std::optional<int64_t> getOtherConstant(OpOperand &use) {
  Value other = use.getOwner()->getOperand(1 - use.getOperandNumber());
  if (auto argument = dyn_cast<BlockArgument>(other))
    if (auto structured =
            dyn_cast<linalg::GenericOp>(argument.getOwner()->getParentOp()))
      other = structured.getMatchingOpOperand(argument)->get();
  APInt integer;
  APFloat real(0.0);
  if (matchPattern(other, m_ConstantInt(&integer)) && integer.isSignedIntN(33))
    return integer.getSExtValue();
  APSInt whole(33, /*isUnsigned=*/false);
  bool isExact = false;
  if (matchPattern(other, m_ConstantFloat(&real)))
    real.convertToInteger(whole, APFloat::rmTowardZero, &isExact);
  return isExact ? std::optional(whole.getSExtValue()) : std::nullopt;
}

namespace {
/// A value that holds `(field + offset) << shift` for a field of the argument.
struct Lead {
  Value value;
  unsigned fieldBits;
  bool isTakenApart = false, isUnsigned = false;
  int64_t offset = 0, shift = 0;
};

class Tracer {
public:
  Tracer(BlockArgument argument, function_ref<int64_t(Value, unsigned)> getSize)
      : bits(getBits(argument)), getSize(getSize), leads({{argument, bits}}) {}

  Meaning run();

private:
  void follow(Lead lead, Value to) {
    lead.value = to;
    leads.push_back(lead);
  }
  void note(const Meaning &found);
  void noteRange(const Lead &lead, int64_t least, int64_t most);
  void noteIndex(const Lead &lead, Value table, unsigned axis);
  void noteExponent(const Lead &lead, int64_t bias);
  void noteBitcast(const Lead &lead, FloatType type);
  void visit(const Lead &lead, OpOperand &use);
  void visitProduct(const Lead &lead, OpOperand &use);
  void visitArithmetic(Lead lead, OpOperand &use);

  unsigned bits;
  function_ref<int64_t(Value, unsigned)> getSize;
  SmallVector<Lead> leads;
  Meaning meaning;
};
} // namespace

void Tracer::note(const Meaning &found) {
  if (found.kind > meaning.kind)
    meaning = found;
  if (found.kind != Kind::Range || found.fieldBits != meaning.fieldBits ||
      found.least > meaning.most || found.most < meaning.least)
    return;
  meaning.least = std::max(meaning.least, found.least);
  meaning.most = std::min(meaning.most, found.most);
}

/// The bounds are those of the field plus its offset.
void Tracer::noteRange(const Lead &lead, int64_t least, int64_t most) {
  if (lead.isTakenApart && (lead.fieldBits == bits || bits % lead.fieldBits))
    return;
  unsigned width = std::min(lead.fieldBits, 62U);
  least =
      std::max(least - lead.offset, lead.isUnsigned ? 0 : llvm::minIntN(width));
  most = std::min<int64_t>(most - lead.offset,
                           llvm::maxIntN(width + lead.isUnsigned));
  if (least <= most)
    note({Kind::Range, lead.fieldBits, nullptr, least, most});
}

void Tracer::noteIndex(const Lead &lead, Value table, unsigned axis) {
  int64_t size = cast<ShapedType>(table.getType()).getDimSize(axis);
  if (ShapedType::isDynamic(size))
    size = getSize(table, axis);
  // To add the size is how front ends wrap a negative index around.
  if (lead.shift == 0 && lead.offset < size)
    noteRange(lead, 0, size - 1);
}

void Tracer::noteExponent(const Lead &lead, int64_t bias) {
  int64_t least = bias - exponentChoices + 1;
  if (lead.isUnsigned)
    least = std::max(least, lead.offset);
  noteRange(lead, least, least + exponentChoices - 1);
}

void Tracer::noteBitcast(const Lead &lead, FloatType type) {
  unsigned width = type.getWidth();
  if (lead.shift && lead.shift + 1 == type.getFPMantissaWidth())
    noteExponent(lead,
                 1 - APFloat::semanticsMinExponent(type.getFloatSemantics()));
  else if (!lead.shift && !lead.offset && width <= lead.fieldBits &&
           getScalarType(type))
    note({Kind::Floats, width, type});
}

void Tracer::visitProduct(const Lead &lead, OpOperand &use) {
  Operation *op = use.getOwner();
  unsigned number = use.getOperandNumber();
  if (getGrouping(op) && number == (isa<ReduceOp>(op) ? 1 : 2))
    return note({.kind = Kind::Groups, .product = op});
  if (unsigned first = getFirstEpilogueInput(op); number >= first) {
    if (number + 1 < op->getNumOperands())
      follow(lead, getEpilogueInputs(op)[number - first]);
    return;
  }
  auto product = dyn_cast<ProductOpInterface>(op);
  for (FactorRegion region : kFactorRegions) {
    Block *body = product ? product.getBody(region) : nullptr;
    if (!body)
      continue;
    for (unsigned sum : llvm::seq(product.getSums())) {
      SmallVector<unsigned> operands = product.getOperandsOf(region, sum);
      for (auto [operand, argument] : llvm::zip_equal(
               operands, body->getArguments().take_back(operands.size())))
        if (operand == number)
          follow(lead, argument);
      if (region != FactorRegion::Fold && bits <= 8 &&
          operands.front() == number)
        note({Kind::Codes});
    }
  }
}

void Tracer::visitArithmetic(Lead lead, OpOperand &use) {
  using namespace arith;
  Operation *op = use.getOwner();
  Value result = op->getResult(0);
  bool isFirst = use.getOperandNumber() == 0;
  std::optional<int64_t> constant =
      op->getNumOperands() == 2 ? getOtherConstant(use) : std::nullopt;
  auto takeApart = [&](int64_t width) {
    note({Kind::Codes});
    lead.fieldBits = std::clamp<int64_t>(width, 1, lead.fieldBits);
    follow({result, lead.fieldBits, /*isTakenApart=*/true, /*isUnsigned=*/true},
           result);
  };
  if (isa<math::Exp2Op>(op) ||
      (isa<math::PowFOp, math::FPowIOp>(op) && !isFirst))
    return noteExponent(lead, 0);
  if (isa<AndIOp>(op))
    return takeApart(constant && llvm::isMask_64(*constant)
                         ? llvm::countr_one<uint64_t>(*constant)
                         : bits);
  if (isa<ShRSIOp, ShRUIOp>(op) && isFirst)
    return takeApart(bits - constant.value_or(0));
  if (isa<DivSIOp, DivUIOp, FloorDivSIOp, RemSIOp, RemUIOp>(op) && isFirst &&
      constant && llvm::isPowerOf2_64(*constant))
    return takeApart(isa<RemSIOp, RemUIOp>(op) ? llvm::Log2_64(*constant)
                                               : bits);

  if (isa<ExtUIOp, IndexCastUIOp, UIToFPOp>(op))
    lead.isUnsigned |= getBits(lead.value) == lead.fieldBits;
  else if (isa<TruncIOp>(op) && lead.isTakenApart)
    lead.fieldBits = std::min(lead.fieldBits, getBits(result));
  else if (isa<ShLIOp>(op) && isFirst)
    lead.shift += constant.value_or(1);
  else if (isa<AddIOp, AddFOp>(op) && constant)
    lead.offset += *constant;
  else if (isa<SubIOp, SubFOp>(op) && constant && isFirst)
    lead.offset -= *constant;
  else if (!isa<ExtFOp, ExtSIOp, IndexCastOp, MaxSIOp, MaxUIOp, MinSIOp,
                MinUIOp, SelectOp, SIToFPOp, TruncFOp, TruncIOp>(op))
    return;
  follow(lead, result);
}

void Tracer::visit(const Lead &lead, OpOperand &use) {
  Operation *op = use.getOwner();
  unsigned number = use.getOperandNumber();
  if (isProduct(op))
    return visitProduct(lead, use);
  TypeSwitch<Operation *>(op)
      .Case([&](LookupOp lookup) {
        if (number == 0)
          return follow(lead, lookup);
        auto table = cast<BlockArgument>(lookup.getTable());
        auto product = cast<ProductOpInterface>(op->getParentOp());
        for (FactorRegion region : kFactorRegions)
          if (product.getBody(region) == table.getOwner())
            noteIndex(lead,
                      product->getOperand(product.getOperandsOf(
                          region)[table.getArgNumber() -
                                  (region == FactorRegion::Fold)]),
                      number - 1);
      })
      .Case<tensor::ExtractOp, memref::LoadOp>([&](auto) {
        if (number == 0)
          return follow(lead, op->getResult(0));
        noteIndex(lead, op->getOperand(0), number - 1);
      })
      .Case([&](memref::StoreOp store) {
        if (number == 0)
          follow(lead, store.getMemRef());
        else if (number > 1)
          noteIndex(lead, store.getMemRef(), number - 2);
      })
      .Case<arith::BitcastOp, tensor::BitcastOp>([&](auto bitcast) {
        if (auto real =
                dyn_cast<FloatType>(getElementTypeOrSelf(bitcast.getType())))
          return noteBitcast(lead, real);
        follow(lead, bitcast);
      })
      .Case([&](linalg::LinalgOp structured) {
        if (structured.isDpsInput(&use))
          follow(lead, structured.getMatchingBlockArgument(&use));
      })
      .Case([&](linalg::YieldOp) {
        if (auto parent = dyn_cast<linalg::LinalgOp>(op->getParentOp()))
          follow(lead, parent->getNumResults() ? parent->getResult(number)
                                               : parent.getDpsInits()[number]);
      })
      .Case([&](func::CallOp call) {
        auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
            call, call.getCalleeAttr());
        if (callee && !callee.isDeclaration())
          follow(lead, callee.getArgument(number));
      })
      .Case([&](func::ReturnOp) {
        func::FuncOp callee = op->getParentOfType<func::FuncOp>();
        if (Operation *module = callee->getParentOp())
          module->walk([&](func::CallOp call) {
            if (call.getCallee() == callee.getName())
              follow(lead, call.getResult(number));
          });
      })
      .Default([&](Operation *) {
        if (isa_and_present<arith::ArithDialect, math::MathDialect>(
                op->getDialect()))
          return visitArithmetic(lead, use);
        // Views, and other ops that only move elements.
        for (Value result : op->getResults())
          if (isa<UnrealizedConversionCastOp>(op) ||
              (isa<ShapedType>(result.getType()) &&
               isa<ShapedType>(lead.value.getType()) &&
               getElementTypeOrSelf(result) ==
                   getElementTypeOrSelf(lead.value)))
            follow(lead, result);
      });
}

Meaning Tracer::run() {
  // A few ways to each value are enough, and end the cycles through memory.
  constexpr unsigned maxVisits = 4;
  DenseMap<Value, unsigned> visits;
  while (!leads.empty()) {
    Lead lead = leads.pop_back_val();
    if (++visits[lead.value] <= maxVisits)
      for (OpOperand &use : lead.value.getUses())
        visit(lead, use);
  }
  return meaning;
}

Meaning Meaning::find(BlockArgument argument,
                      function_ref<int64_t(Value, unsigned)> getSize) {
  Type type = getElementTypeOrSelf(argument);
  if (!type.isIntOrIndex() || type.isInteger(1))
    return {};
  return Tracer(argument, getSize).run();
}
