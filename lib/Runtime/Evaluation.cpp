//===- Evaluation.cpp - A function's manifest, applied to arguments -------===//

#include "splitk/Runtime/Evaluation.h"

#include "splitk/Runtime/Errors.h"
#include "splitk/Runtime/Separations.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/InterleavedRange.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace splitk;

static int64_t getSize(const ArgumentInfo &info, const Argument &argument,
                       size_t dim) {
  return argument.sizes.empty() ? info.sizes[dim].getLiteral()
                                : argument.sizes[dim];
}

static int64_t getStride(const ArgumentInfo &info, const Argument &argument,
                         size_t dim) {
  if (!argument.strides.empty())
    return argument.strides[dim];
  int64_t stride = 1;
  for (size_t inner = dim + 1; inner < info.sizes.size(); ++inner)
    stride = compute(Opcode::Mul, stride, getSize(info, argument, inner), 0);
  return stride;
}

static int64_t getScalar(const ScalarType &type, uint64_t bits) {
  if (type.kind == ScalarType::Kind::Bool)
    return (bits & 0xff) != 0;
  return SignExtend64(bits, type.bits);
}

static Error makeOverflowError() {
  return makeError("a size, a stride or an address overflows");
}

Error Evaluation::checkRanks(ArrayRef<Argument> arguments) const {
  if (arguments.size() != function.arguments.size())
    return makeError("expected {0} arguments, got {1}",
                     function.arguments.size(), arguments.size());
  for (size_t index = 0; index < arguments.size(); ++index) {
    const ArgumentInfo &info = function.arguments[index];
    size_t rank = info.sizes.size(), given = arguments[index].sizes.size();
    if (given != rank && (given || !all_of(info.sizes, [](Expr size) {
                            return size.isLiteral();
                          })))
      return makeError("argument {0} must have {1} dimensions, got {2}", index,
                       rank, given);
    given = arguments[index].strides.size();
    if (given != rank && given != 0)
      return makeError("argument {0} must have {1} strides, got {2}", index,
                       rank, given);
  }
  return Error::success();
}

Error Evaluation::checkBuffer(size_t index, const Argument &argument) const {
  const ArgumentInfo &info = function.arguments[index];
  for (size_t dim = 0; dim < argument.sizes.size(); ++dim) {
    int64_t size = argument.sizes[dim], wanted = get(info.sizes[dim]);
    if (size < 0)
      return makeError(
          "dimension {0} of argument {1} has the negative size {2}", dim, index,
          size);
    if (size != wanted)
      return makeError("dimension {0} of argument {1} must have size {2}, got "
                       "{3}",
                       dim, index, wanted, size);
  }
  if (isEmpty(info.sizes))
    return Error::success();

  for (size_t dim = 0; dim < info.sizes.size(); ++dim) {
    int64_t size = get(info.sizes[dim]), wanted = get(info.strides[dim]);
    // Nothing is ever added to an address along a dimension of size 1.
    if (size != 1 && !argument.strides.empty() &&
        argument.strides[dim] != wanted)
      return makeError("dimension {0} of argument {1} must have stride {2}, "
                       "got {3}",
                       dim, index, wanted, argument.strides[dim]);
  }
  if (spansTooMuch(info, *this))
    return makeOverflowError();
  uint64_t elementBytes = info.type->getBytes(1);
  if (argument.value % elementBytes)
    return makeError(
        "argument {0} must be aligned to {1} bytes, but is at {2:x}", index,
        elementBytes, argument.value);
  return Error::success();
}

bool Evaluation::overflows(Expr expr) const {
  return get(expr) == invalidValue && function.canOverflow(expr);
}

Error Evaluation::checkLaunch(const LaunchInfo &launch) const {
  if (overflows(launch.guard))
    return makeOverflowError();
  if (!isLaunched(launch))
    return Error::success();
  for (size_t axis = 0; axis < 3; ++axis) {
    int64_t blocks = get(launch.grid[axis]);
    if (blocks == invalidValue)
      return makeOverflowError();
    if (blocks < 0 || blocks > maxGrid[axis])
      return makeError(
          "kernel {0} needs {1} blocks along {2}, but the limit is "
          "{3}",
          launch.kernel, blocks, "xyz"[axis], maxGrid[axis]);
  }
  if (launch.anyParameter([&](Expr expr) { return overflows(expr); }))
    return makeOverflowError();
  return Error::success();
}

Error Evaluation::checkCall() const {
  for (const Requirement &requirement : function.requirements) {
    if (overflows(requirement.condition))
      return makeOverflowError();
    if (!get(requirement.condition))
      return createStringError(requirement.message);
  }
  for (const ResultInfo &result : function.results) {
    int64_t bytes = static_cast<int64_t>(result.type->getBytes(1));
    for (Expr size : result.sizes) {
      bytes = compute(Opcode::Mul, bytes, get(size), 0);
      if (bytes < 0 || get(size) < 0)
        return makeOverflowError();
    }
  }
  int64_t tickets = get(function.ticketBytes);
  int64_t scratch = get(function.scratchBytes);
  if (tickets < 0 || scratch < 0 ||
      compute(Opcode::Add, tickets, scratch, 0) < 0)
    return makeOverflowError();
  for (const LaunchInfo &launch : function.launches)
    if (Error error = checkLaunch(launch))
      return error;
  return Error::success();
}

Error Evaluation::evaluate(ArrayRef<Argument> arguments,
                           const Placement &placement) {
  auto explain = [&](Error error) -> Error {
    SmallVector<std::string> shapes;
    for (const Argument &argument : arguments)
      if (!argument.sizes.empty())
        shapes.push_back(interleaved(argument.sizes, "x").str());
    return makeError("cannot run '{0}'{1}{2}: {3}", function.name,
                     shapes.empty() ? "" : " on ", join(shapes, ", "),
                     toString(std::move(error)));
  };
  if (Error error = checkRanks(arguments))
    return explain(std::move(error));

  auto readInput = [&](Opcode opcode, size_t index, size_t dim) -> uint64_t {
    switch (opcode) {
    case Opcode::Address:
      return arguments[index].value;
    case Opcode::Size:
      return getSize(function.arguments[index], arguments[index], dim);
    case Opcode::Stride:
      return getStride(function.arguments[index], arguments[index], dim);
    case Opcode::Scalar:
      return getScalar(*function.arguments[index].type, arguments[index].value);
    case Opcode::Result:
      return placement.results.empty() ? 0 : placement.results[index];
    case Opcode::Constant:
      return placement.constants.empty() ? 0 : placement.constants[index];
    case Opcode::Variable:
      return 0;
    case Opcode::Tickets:
      return placement.tickets;
    default:
      return placement.scratch;
    }
  };
  values.resize_for_overwrite(function.steps.size());
  for (size_t index = 0; index < values.size(); ++index) {
    const auto &[opcode, operands] = function.steps[index];
    int64_t a = get(operands[0]), b = get(operands[1]);
    values[index] = isInput(opcode)
                        ? static_cast<int64_t>(readInput(opcode, a, b))
                        : compute(opcode, a, b, get(operands[2]));
  }

  for (size_t index = 0; index < arguments.size(); ++index)
    if (function.arguments[index].isBuffer)
      if (Error error = checkBuffer(index, arguments[index]))
        return explain(std::move(error));
  if (Error error = forEachRound([&] { return checkCall(); }))
    return explain(std::move(error));
  return Error::success();
}

void Evaluation::computeRound(ArrayRef<int64_t> variables) {
  for (auto [value, step] : zip_equal(values, function.steps)) {
    auto [a, b, c] = step.operands;
    if (step.opcode == Opcode::Variable)
      value = variables[a.getLiteral()];
    else if (!isInput(step.opcode))
      value = compute(step.opcode, get(a), get(b), get(c));
  }
}

Error Evaluation::forEachRound(function_ref<Error()> visit) {
  if (function.variables.empty())
    return visit();
  SmallVector<int64_t> variables(function.variables.size());
  for (int64_t round = 0; round < maxRounds; ++round) {
    computeRound(variables);
    if (Error error = visit())
      return error;
    variables = get(function.variables);
    if (variables[0] == invalidValue)
      return makeOverflowError();
    if (!variables[0])
      return Error::success();
  }
  return makeError("its loops repeat more than {0} times", maxRounds);
}

SmallVector<int64_t> Evaluation::get(ArrayRef<Expr> exprs) const {
  return to_vector(map_range(exprs, [&](Expr expr) { return get(expr); }));
}

bool Evaluation::isEmpty(ArrayRef<Expr> sizes) const {
  return any_of(sizes, [&](Expr size) { return get(size) == 0; });
}

WorkspaceSize Evaluation::getWorkspaceSize() const {
  return {static_cast<uint64_t>(get(function.ticketBytes)),
          static_cast<uint64_t>(get(function.scratchBytes))};
}

bool Evaluation::isLaunched(const LaunchInfo &launch) const {
  return get(launch.guard) && !isEmpty(launch.grid);
}
