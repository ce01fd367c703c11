//===- Emulator.h - Runs NVVM kernels on the host -------------------------===//
//
// A device that compiles kernels for the host and runs one fiber per thread. It
// is hostile: see docs/emulator.md for the faults that it reports. Link
// SplitKEmulator.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_EMULATOR_EMULATOR_H
#define SPLITK_EMULATOR_EMULATOR_H

#include "splitk/Runtime/Device.h"

#include <cstdint>
#include <memory>

namespace splitk {

struct EmulatorOptions {
  /// Chooses the order in which blocks and warps run.
  uint64_t seed = 0;
};

/// Device addresses are host addresses. Any thread may call any method, and an
/// emulator must outlive the libraries that it loaded.
class Emulator : public Device {
public:
  static std::unique_ptr<Emulator> create(const EmulatorOptions &options = {});

  /// Lets kernels and copies touch `bytes` of host memory at `host` until
  /// `release` is called with the same range. Ranges may overlap or repeat.
  virtual DeviceAddress borrow(void *host, uint64_t bytes) = 0;
  virtual void release(void *host, uint64_t bytes) = 0;
};

} // namespace splitk

#endif // SPLITK_EMULATOR_EMULATOR_H
