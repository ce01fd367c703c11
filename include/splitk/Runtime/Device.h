//===- Device.h - Something that runs kernels -----------------------------===//
//
// The one interface behind which the CUDA driver and the emulator stand.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_RUNTIME_DEVICE_H
#define SPLITK_RUNTIME_DEVICE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace splitk {

using DeviceAddress = uint64_t;

/// A `CUstream`. The emulator runs each call at once and ignores it.
using Stream = void *;

struct LaunchConfig {
  std::array<uint32_t, 3> grid = {1, 1, 1};
  std::array<uint32_t, 3> block = {1, 1, 1};
  /// Blocks in a cluster, along x.
  uint32_t clusterSize = 1;
  uint32_t sharedBytes = 0;
  /// The kernel executes `griddepcontrol.wait` before it touches global memory,
  /// so it may start while its predecessor runs.
  bool overlap = false;
};

/// A tiled view of global memory for TMA. Dimensions are listed innermost
/// first, and elements outside `sizes` read as zero.
struct TensorMapSpec {
  DeviceAddress base = 0;
  uint32_t elementBytes = 0;
  llvm::SmallVector<uint64_t, 3> sizes;
  /// One for each dimension but the innermost, which is contiguous.
  llvm::SmallVector<uint64_t, 2> strideBytes;
  llvm::SmallVector<uint32_t, 3> box;
  /// 0, 32, 64 or 128.
  uint32_t swizzleBytes = 0;
};

/// An encoded `TensorMapSpec`, which a kernel takes by value.
struct alignas(64) TensorMap {
  std::array<std::byte, 128> bytes;
};

/// A kernel, valid for as long as the `KernelLibrary` that it came from.
class Kernel {
public:
  virtual ~Kernel() = default;

  /// `parameters` points at the value of each parameter in turn. Neither
  /// allocates device memory nor synchronises.
  virtual llvm::Error launch(const LaunchConfig &config,
                             llvm::ArrayRef<void *> parameters,
                             Stream stream) = 0;
};

/// The kernels of one loaded image.
class KernelLibrary {
public:
  virtual ~KernelLibrary() = default;

  /// Returns kernel `name`, ready for launches like `config` on any grid.
  virtual llvm::Expected<Kernel *> getKernel(llvm::StringRef name,
                                             const LaunchConfig &config) = 0;
};

class Device {
public:
  virtual ~Device() = default;

  /// A name to show, such as "NVIDIA H100 80GB HBM3".
  virtual std::string getName() const = 0;

  /// Loads PTX or a cubin on a GPU. The emulator takes LLVM IR with NVVM
  /// intrinsics, as text or bitcode.
  virtual llvm::Expected<std::unique_ptr<KernelLibrary>>
  load(llvm::StringRef image) = 0;

  /// Returns `bytes` of uninitialised memory, aligned to 256 bytes.
  virtual llvm::Expected<DeviceAddress> allocate(uint64_t bytes) = 0;
  virtual void deallocate(DeviceAddress address) = 0;

  /// These two return when the copy is complete.
  virtual llvm::Error copyToDevice(DeviceAddress to, const void *from,
                                   uint64_t bytes) = 0;
  virtual llvm::Error copyToHost(void *to, DeviceAddress from,
                                 uint64_t bytes) = 0;

  virtual llvm::Error fill(DeviceAddress address, uint8_t value, uint64_t bytes,
                           Stream stream) = 0;
  virtual llvm::Error synchronize(Stream stream) = 0;

  virtual llvm::Expected<TensorMap> encode(const TensorMapSpec &spec) = 0;
};

} // namespace splitk

#endif // SPLITK_RUNTIME_DEVICE_H
