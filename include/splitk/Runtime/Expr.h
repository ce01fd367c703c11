//===- Expr.h - Integers that are known only at launch --------------------===//
//
// Grids, workspace sizes and kernel parameters may depend on the arguments.
// A function lists the steps that compute them, each reading only literals and
// earlier steps:
//
//   %0 = size 0, 0        dimension 0 of argument 0
//   %1 = ceildiv %0, 16
//
// Arithmetic is on 64 bits. Overflow and division by zero give `invalidValue`,
// which spreads to every step that reads it, but for the side that a `select`
// does not choose. It is an error only if a launch needs it.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_RUNTIME_EXPR_H
#define SPLITK_RUNTIME_EXPR_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <array>
#include <compare>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <vector>

namespace splitk {

inline constexpr int64_t invalidValue = std::numeric_limits<int64_t>::min();

/// A literal, or the value of a step.
class Expr {
public:
  Expr(int64_t literal = 0) : payload(literal) {}

  static Expr ofStep(size_t index) {
    Expr expr(static_cast<int64_t>(index));
    expr.step = true;
    return expr;
  }

  bool isLiteral() const { return !step; }
  int64_t getLiteral() const { return payload; }
  size_t getStep() const { return static_cast<size_t>(payload); }

  auto operator<=>(const Expr &) const = default;

private:
  bool step = false;
  int64_t payload;
};

enum class Opcode : uint8_t {
  // Inputs. Their operands are literal indices.
  Address,  ///< Of the first element of an argument.
  Size,     ///< Of an argument, in a dimension.
  Stride,   ///< Of an argument, in a dimension, counted in elements.
  Scalar,   ///< The value of an integer argument or the bits of a float one.
  Result,   ///< The address of a result.
  Constant, ///< The address of one of the module's constants.
  Variable, ///< What the previous round left in one, or zero in the first.
  Tickets,  ///< The address of the workspace's zeroed part.
  Scratch,  ///< The address of the rest of it.
  // Arithmetic, all signed.
  Add,
  Sub,
  Mul,
  Div,
  Rem,
  FloorDiv,
  CeilDiv,
  Min,
  Max,
  And,
  Or,
  Xor,
  Shl,
  Shr,
  Eq,
  Lt,
  Narrow,   ///< Sign-extends the low bits of a value that has no others.
  Unsigned, ///< Zero-extends the low bits of a value.
  Select,
};

inline bool isInput(Opcode opcode) { return opcode <= Opcode::Scratch; }
llvm::StringRef getName(Opcode opcode);
unsigned getNumOperands(Opcode opcode);
std::optional<Opcode> lookupOpcode(llvm::StringRef name);

/// Applies an arithmetic opcode.
int64_t compute(Opcode opcode, int64_t a, int64_t b, int64_t c);

struct Step {
  Opcode opcode;
  std::array<Expr, 3> operands;

  auto operator<=>(const Step &) const = default;
};

/// Appends steps to a list, folding literals and sharing equal steps.
class ExprBuilder {
public:
  explicit ExprBuilder(std::vector<Step> &steps);

  Expr create(Opcode opcode, Expr a = 0, Expr b = 0, Expr c = 0);

  Expr add(Expr a, Expr b) { return create(Opcode::Add, a, b); }
  Expr mul(Expr a, Expr b) { return create(Opcode::Mul, a, b); }
  Expr eq(Expr a, Expr b) { return create(Opcode::Eq, a, b); }
  Expr lt(Expr a, Expr b) { return create(Opcode::Lt, a, b); }
  Expr negate(Expr condition) { return eq(condition, 0); }
  Expr select(Expr condition, Expr a, Expr b) {
    return create(Opcode::Select, condition, a, b);
  }
  llvm::SmallVector<Expr> getRowMajorStrides(llvm::ArrayRef<Expr> sizes);

private:
  std::vector<Step> &steps;
  std::map<Step, size_t> indices;
};

} // namespace splitk

#endif // SPLITK_RUNTIME_EXPR_H
