//===- CudaStopwatch.h - Times launches with a cold cache -----------------===//

#ifndef SPLITK_LIB_RUNTIME_CUDASTOPWATCH_H
#define SPLITK_LIB_RUNTIME_CUDASTOPWATCH_H

#include "CudaDriver.h"
#include "splitk/Runtime/Module.h"

namespace splitk::cuda {

/// Implements `CudaDevice::measure`. The device's context must be current
/// during every call, destruction included.
class Stopwatch {
public:
  static llvm::Expected<std::unique_ptr<Stopwatch>>
  create(const Driver &driver, Device &device, uint64_t l2Bytes,
         unsigned multiprocessors);
  ~Stopwatch();

  llvm::Expected<double>
  measure(llvm::function_ref<llvm::Error(Stream)> enqueue, unsigned replays);
  llvm::Error launchIdle();

private:
  explicit Stopwatch(const Driver &driver) : driver(driver) {}

  llvm::Expected<double> replay(Handle instance);

  const Driver &driver;
  Stream stream = nullptr;
  Handle start = nullptr, stop = nullptr;
  DeviceBuffer ballast;
  std::unique_ptr<KernelLibrary> library;
  Kernel *flush = nullptr;
  LaunchConfig flushConfig;
};

} // namespace splitk::cuda

#endif // SPLITK_LIB_RUNTIME_CUDASTOPWATCH_H
