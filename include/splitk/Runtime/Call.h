//===- Call.h - A function with its arguments, ready to run ---------------===//

#ifndef SPLITK_RUNTIME_CALL_H
#define SPLITK_RUNTIME_CALL_H

#include "splitk/Runtime/Evaluation.h"
#include "splitk/Runtime/Module.h"
#include "llvm/Support/Allocator.h"

#include <vector>

namespace splitk {

/// Device memory that the caller lends.
struct Memory {
  DeviceAddress address = 0;
  uint64_t bytes = 0;
};

/// Runs one function of a module:
///
///   Call call(module, /*function=*/0);
///   Expected<WorkspaceSize> size = call.getWorkspaceSize(arguments);
///   call.initialize(arguments, results, workspace, stream);
///   call.run(stream);
///   call.update(otherArguments, otherResults);
///   call.run(stream);
///
/// Nothing here allocates device memory or synchronises, so a CUDA graph can
/// capture it. One thread uses a call at a time. Calls with separate workspaces
/// share no state.
class Call {
public:
  Call(const LoadedModule &module, unsigned function);
  /// A copy would launch with the original's parameters.
  Call(const Call &) = delete;
  Call(Call &&) = default;

  /// Fails with the reason if the function cannot run on `arguments`.
  llvm::Error canImplement(llvm::ArrayRef<Argument> arguments) const;
  llvm::Expected<WorkspaceSize>
  getWorkspaceSize(llvm::ArrayRef<Argument> arguments) const;

  /// Records the arguments and zeroes the start of `workspace` on `stream`.
  llvm::Error initialize(llvm::ArrayRef<Argument> arguments,
                         llvm::ArrayRef<DeviceAddress> results,
                         Memory workspace, Stream stream);

  /// As `initialize`, for a caller that keeps `tickets` zeroed itself.
  llvm::Error bind(llvm::ArrayRef<Argument> arguments,
                   llvm::ArrayRef<DeviceAddress> results, Memory tickets,
                   Memory scratch);

  /// Replaces the arguments and keeps the workspace, which must suffice.
  llvm::Error update(llvm::ArrayRef<Argument> arguments,
                     llvm::ArrayRef<DeviceAddress> results);

  /// Launches the kernels. Fails unless the last of the three above succeeded.
  llvm::Error run(Stream stream);

private:
  struct Launch {
    Kernel *kernel;
    LaunchConfig config;
    llvm::ArrayRef<void *> parameters;
  };

  llvm::Error checkAddresses(llvm::ArrayRef<Argument> arguments,
                             llvm::ArrayRef<DeviceAddress> results) const;
  llvm::Error prepareRound();

  const LoadedModule &module;
  unsigned index;
  const FunctionInfo &function;
  Evaluation evaluation;
  Memory tickets, scratch;
  bool ready = false;

  std::vector<Launch> launches;
  /// Holds their parameters.
  llvm::BumpPtrAllocator arena;
};

} // namespace splitk

#endif // SPLITK_RUNTIME_CALL_H
