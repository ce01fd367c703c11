//===- Evaluation.h - A function's manifest, applied to arguments ---------===//

#ifndef SPLITK_RUNTIME_EVALUATION_H
#define SPLITK_RUNTIME_EVALUATION_H

#include "splitk/Runtime/Device.h"
#include "splitk/Runtime/Manifest.h"

namespace splitk {

struct Argument {
  /// A buffer's first element, or a scalar's bits in the low bytes.
  uint64_t value = 0;
  /// May be empty if the signature fixes them all.
  llvm::ArrayRef<int64_t> sizes = {};
  /// In elements. If empty, those that the signature leaves open are row-major.
  llvm::ArrayRef<int64_t> strides = {};
};

/// The addresses that a function needs besides those of its arguments. Sizes do
/// not depend on them, so queries leave them out.
struct Placement {
  llvm::ArrayRef<DeviceAddress> results = {};
  llvm::ArrayRef<DeviceAddress> constants = {};
  DeviceAddress tickets = 0;
  DeviceAddress scratch = 0;
};

struct WorkspaceSize {
  uint64_t getTotal() const { return tickets + scratch; }

  /// Bytes that must be zero at the first run. Each run leaves them so.
  uint64_t tickets = 0;
  /// Bytes that may hold anything.
  uint64_t scratch = 0;
};

/// Answers questions about one call of a function. It needs no device.
class Evaluation {
public:
  explicit Evaluation(const FunctionInfo &function) : function(function) {}

  /// Fails with the reason if the function cannot run on `arguments`. Otherwise
  /// the getters describe the last round of that call.
  llvm::Error evaluate(llvm::ArrayRef<Argument> arguments,
                       const Placement &placement = {});

  /// After `evaluate`, calls `visit` while the getters describe each round.
  llvm::Error forEachRound(llvm::function_ref<llvm::Error()> visit);

  int64_t get(Expr expr) const {
    return expr.isLiteral() ? expr.getLiteral() : values[expr.getStep()];
  }
  llvm::SmallVector<int64_t> get(llvm::ArrayRef<Expr> exprs) const;
  WorkspaceSize getWorkspaceSize() const;
  bool isLaunched(const LaunchInfo &launch) const;

  /// Whether a buffer of these sizes has no elements.
  bool isEmpty(llvm::ArrayRef<Expr> sizes) const;

private:
  void computeRound(llvm::ArrayRef<int64_t> variables);
  llvm::Error checkRanks(llvm::ArrayRef<Argument> arguments) const;
  llvm::Error checkBuffer(size_t index, const Argument &argument) const;
  llvm::Error checkCall() const;
  llvm::Error checkLaunch(const LaunchInfo &launch) const;
  bool overflows(Expr expr) const;

  const FunctionInfo &function;
  llvm::SmallVector<int64_t, 64> values;
};

} // namespace splitk

#endif // SPLITK_RUNTIME_EVALUATION_H
