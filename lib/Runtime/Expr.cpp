//===- Expr.cpp - Integers that are known only at launch ------------------===//

#include "splitk/Runtime/Expr.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>

using namespace llvm;
using namespace splitk;

namespace {
struct OpcodeInfo {
  StringLiteral name;
  unsigned operands;
};
} // namespace

/// In the order of `Opcode`.
static constexpr OpcodeInfo opcodes[] = {
    {"address", 1}, {"size", 2},     {"stride", 2},   {"scalar", 1},
    {"result", 1},  {"constant", 1}, {"variable", 1}, {"tickets", 0},
    {"scratch", 0}, {"add", 2},      {"sub", 2},      {"mul", 2},
    {"div", 2},     {"rem", 2},      {"floordiv", 2}, {"ceildiv", 2},
    {"min", 2},     {"max", 2},      {"and", 2},      {"or", 2},
    {"xor", 2},     {"shl", 2},      {"shr", 2},      {"eq", 2},
    {"lt", 2},      {"narrow", 2},   {"unsigned", 2}, {"select", 3}};
static_assert(std::size(opcodes) == static_cast<size_t>(Opcode::Select) + 1);

StringRef splitk::getName(Opcode opcode) {
  return opcodes[static_cast<size_t>(opcode)].name;
}

unsigned splitk::getNumOperands(Opcode opcode) {
  return opcodes[static_cast<size_t>(opcode)].operands;
}

std::optional<Opcode> splitk::lookupOpcode(StringRef name) {
  for (auto [index, info] : enumerate(opcodes))
    if (info.name == name)
      return static_cast<Opcode>(index);
  return std::nullopt;
}

int64_t splitk::compute(Opcode opcode, int64_t a, int64_t b, int64_t c) {
  if (a == invalidValue)
    return invalidValue;
  if (opcode == Opcode::Select)
    return a ? b : c;
  if (b == invalidValue)
    return invalidValue;

  int64_t result = 0;
  bool isShift = b >= 0 && b < 63;
  switch (opcode) {
  case Opcode::Add:
    return AddOverflow(a, b, result) ? invalidValue : result;
  case Opcode::Sub:
    return SubOverflow(a, b, result) ? invalidValue : result;
  case Opcode::Mul:
    return MulOverflow(a, b, result) ? invalidValue : result;
  case Opcode::Div:
    return b ? a / b : invalidValue;
  case Opcode::Rem:
    return b ? a % b : invalidValue;
  case Opcode::FloorDiv:
    return b ? divideFloorSigned(a, b) : invalidValue;
  case Opcode::CeilDiv:
    return b ? divideCeilSigned(a, b) : invalidValue;
  case Opcode::Min:
    return std::min(a, b);
  case Opcode::Max:
    return std::max(a, b);
  case Opcode::And:
    return a & b;
  case Opcode::Or:
    return a | b;
  case Opcode::Xor:
    return a ^ b;
  case Opcode::Shl:
    return isShift ? compute(Opcode::Mul, a, int64_t{1} << b, 0) : invalidValue;
  case Opcode::Shr:
    return b >= 0 && b < 64 ? a >> b : invalidValue;
  case Opcode::Eq:
    return a == b;
  case Opcode::Lt:
    return a < b;
  case Opcode::Narrow:
    return isShift && (isIntN(b, a) || isUIntN(b, a)) ? SignExtend64(a, b)
                                                      : invalidValue;
  case Opcode::Unsigned:
    if (isShift)
      return a & ((int64_t{1} << b) - 1);
    return a < 0 ? invalidValue : a;
  default:
    llvm_unreachable("not an arithmetic opcode");
  }
}

/// Returns a simpler expression that equals the step, if there is one.
static std::optional<Expr> fold(Opcode opcode, Expr a, Expr b, Expr c) {
  if (isInput(opcode))
    return std::nullopt;
  if (a.isLiteral() && b.isLiteral() && c.isLiteral()) {
    // An overflow stays a step, so that it is reported if it is ever needed.
    int64_t value =
        compute(opcode, a.getLiteral(), b.getLiteral(), c.getLiteral());
    return value == invalidValue ? std::nullopt : std::optional<Expr>(value);
  }
  switch (opcode) {
  case Opcode::Select:
    if (a.isLiteral())
      return a.getLiteral() ? b : c;
    return b == c ? std::optional(b) : std::nullopt;
  case Opcode::Mul:
    if (b == 0)
      return b;
    [[fallthrough]];
  case Opcode::Div:
  case Opcode::FloorDiv:
  case Opcode::CeilDiv:
    return b == 1 ? std::optional(a) : std::nullopt;
  case Opcode::Add:
  case Opcode::Sub:
    return b == 0 ? std::optional(a) : std::nullopt;
  case Opcode::Min:
  case Opcode::Max:
    return a == b ? std::optional(a) : std::nullopt;
  case Opcode::Eq:
    return a == b ? std::optional<Expr>(1) : std::nullopt;
  default:
    return std::nullopt;
  }
}

ExprBuilder::ExprBuilder(std::vector<Step> &steps) : steps(steps) {
  for (auto [index, step] : enumerate(steps))
    indices.try_emplace(step, index);
}

SmallVector<Expr> ExprBuilder::getRowMajorStrides(ArrayRef<Expr> sizes) {
  SmallVector<Expr> strides(sizes.size(), 1);
  for (size_t dim = sizes.size(); dim-- > 1;)
    strides[dim - 1] = mul(strides[dim], sizes[dim]);
  return strides;
}

Expr ExprBuilder::create(Opcode opcode, Expr a, Expr b, Expr c) {
  // Literals sort before steps, so this puts them on the right.
  if (is_contained({Opcode::Add, Opcode::Mul, Opcode::Eq}, opcode) && a < b)
    std::swap(a, b);
  if (std::optional<Expr> folded = fold(opcode, a, b, c))
    return *folded;
  Step step{opcode, {a, b, c}};
  auto [entry, isNew] = indices.try_emplace(step, steps.size());
  if (isNew)
    steps.push_back(step);
  return Expr::ofStep(entry->second);
}
