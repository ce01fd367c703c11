//===- Workload.h - Made-up arguments for a function ----------------------===//

#ifndef SPLITK_HARNESS_WORKLOAD_H
#define SPLITK_HARNESS_WORKLOAD_H

#include "splitk/Compiler/Compiler.h"
#include "splitk/Harness/HostBuffer.h"
#include "splitk/Runtime/Evaluation.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <map>
#include <optional>

namespace mlir::splitk {

enum class InputKind : uint8_t {
  /// Integers where they make the results exact, and random values elsewhere.
  Auto,
  Integers,
  Random,
};

struct WorkloadOptions {
  uint64_t seed = 0;
  InputKind inputs = InputKind::Auto;
  /// The largest magnitude of an input. Zero picks one.
  double range = 0;
  int64_t dynamicSize = 48;
  /// Elements added to each stride that the signature leaves open.
  int64_t padding = 16;
  /// Each offset that it leaves open, beyond what negative strides need.
  int64_t offset = 0;
  /// By argument. These override `splitk.shape`, `splitk.strides` and
  /// `splitk.input` attributes.
  std::map<unsigned, SmallVector<int64_t>> shapes, strides;
  std::map<unsigned, double> scalars;
  /// For the arguments, results and workspace together, and again for what the
  /// oracle allocates.
  uint64_t memoryLimit = uint64_t{8} << 30;
};

struct Workload {
  /// `function` is the source that `info` was compiled from.
  static llvm::Expected<Workload> create(func::FuncOp function,
                                         const rt::FunctionInfo &info,
                                         const WorkloadOptions &options);

  /// A scalar is a buffer of rank zero.
  std::vector<rt::HostBuffer> arguments;
  /// The bytes by which each misses an aligned address on a device.
  SmallVector<uint64_t> skews;
  std::vector<rt::BufferLayout> results;
  /// The bytes of the arguments that belong to groups without rows.
  uint64_t idleBytes = 0;
  /// What `compare` should allow between two correct runs.
  double tolerance = 0;
  /// Whether the user gave a NaN or an infinity, or all that is only read. Then
  /// an output may be meant to hold no finite value.
  bool isHandPicked = false;
};

} // namespace mlir::splitk

#endif // SPLITK_HARNESS_WORKLOAD_H
