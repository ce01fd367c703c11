//===- Call.h - Loading and launching, for Python -------------------------===//

#ifndef SPLITK_PYTHON_CALL_H
#define SPLITK_PYTHON_CALL_H

#include "Core.h"

#include <mutex>
#include <span>
#include <variant>
#include <vector>

namespace splitk::python {

using Dimensions = std::vector<int64_t>;
/// Sizes and strides.
using Layout = std::pair<Dimensions, Dimensions>;
/// A buffer's layout, or a scalar's bits, on which sizes may depend.
using Argument = std::variant<Layout, uint64_t>;

struct LoadedModule {
  LoadedModule(const Module &module, const Device &device)
      : module(module), device(device) {
    SplitkLoadedModule *loaded = nullptr;
    check(splitkModuleLoad(module.handle.get(), device.handle.get(), &loaded));
    handle.reset(loaded);
  }

  const Module &module;
  const Device &device;
  Owned<SplitkLoadedModule, splitkLoadedModuleDestroy> handle;
};

/// The bytes that a buffer covers, from the address of its first element.
struct Extent {
  int64_t begin = 0, end = 0;
};

/// A function with fixed sizes and strides, which each run gives addresses.
class Call {
public:
  Call(const LoadedModule &loaded, size_t function,
       std::vector<Argument> given);

  void run(const nb::list &operands, uintptr_t stream, uintptr_t tickets,
           nb::handle workspace);

  /// As `run`, for any thread that does not hold the GIL. `values` has the
  /// address or the bits of each argument, and then of each result.
  void launch(std::span<const uint64_t> values, uintptr_t stream,
              uintptr_t tickets, uint64_t workspace, bool watchesSignals);

  /// What `launch` takes for the operand at `index`.
  uint64_t getBits(size_t index, nb::handle operand) const;

  const Device &device;
  const SplitkSignature *signature;
  SplitkWorkspaceSize workspaceSize = {};
  std::vector<Dimensions> resultShapes;

private:
  std::vector<Argument> described;
  /// Of the arguments, and then of the results.
  std::vector<Extent> extents;

  std::mutex mutex;
  Owned<SplitkCall, splitkCallDestroy> handle;
  std::vector<SplitkArgument> arguments;
  std::vector<void *> results;
};

} // namespace splitk::python

#endif // SPLITK_PYTHON_CALL_H
