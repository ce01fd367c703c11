//===- Library.h - The kernels of one LLVM module -------------------------===//

#ifndef SPLITK_LIB_EMULATOR_LIBRARY_H
#define SPLITK_LIB_EMULATOR_LIBRARY_H

#include "Allocations.h"
#include "splitk/Runtime/Device.h"

#include <atomic>
#include <cstdint>

namespace splitk::emulator {

/// What the launches of one emulator share.
struct Machine {
  Allocations allocations;
  /// The seed of the next launch.
  std::atomic<uint64_t> seed;
};

/// Checks and instruments every kernel. Each is compiled at its first launch.
llvm::Expected<std::unique_ptr<KernelLibrary>>
loadLibrary(Machine &machine, llvm::StringRef image);

} // namespace splitk::emulator

#endif // SPLITK_LIB_EMULATOR_LIBRARY_H
