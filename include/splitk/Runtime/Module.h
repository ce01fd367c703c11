//===- Module.h - Compiled code, before and after it is loaded ------------===//

#ifndef SPLITK_RUNTIME_MODULE_H
#define SPLITK_RUNTIME_MODULE_H

#include "splitk/Runtime/Device.h"
#include "splitk/Runtime/Manifest.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace splitk {

enum class ImageKind : uint8_t { Ptx, Cubin, Emulator };

struct CompiledModule {
  /// Returns bytes for `deserialize`, which detects damage to them.
  std::string serialize() const;
  static llvm::Expected<CompiledModule> deserialize(llvm::StringRef bytes);

  Manifest manifest;
  ImageKind imageKind = ImageKind::Ptx;
  /// What `Device::load` takes.
  std::string image;
};

/// Owns device memory.
class DeviceBuffer {
public:
  static llvm::Expected<DeviceBuffer> allocate(Device &device, uint64_t bytes);

  DeviceBuffer() = default;
  DeviceBuffer(DeviceBuffer &&other) noexcept { *this = std::move(other); }
  DeviceBuffer &operator=(DeviceBuffer &&other) noexcept;
  ~DeviceBuffer();

  DeviceAddress getAddress() const { return address; }
  uint64_t getBytes() const { return bytes; }

private:
  Device *device = nullptr;
  DeviceAddress address = 0;
  uint64_t bytes = 0;
};

/// A module's kernels and constants on a device, which must outlive it. It
/// never changes, so threads may share it.
class LoadedModule {
public:
  static llvm::Expected<std::unique_ptr<LoadedModule>>
  load(Device &device, const CompiledModule &module);

  Device &getDevice() const { return device; }
  const Manifest &getManifest() const { return manifest; }
  llvm::ArrayRef<DeviceAddress> getConstants() const { return addresses; }
  Kernel &getKernel(unsigned function, unsigned launch) const {
    return *kernels[function][launch];
  }

private:
  LoadedModule(Device &device, Manifest manifest)
      : device(device), manifest(std::move(manifest)) {}

  Device &device;
  Manifest manifest;
  std::unique_ptr<KernelLibrary> library;
  std::vector<std::vector<Kernel *>> kernels;
  std::vector<DeviceBuffer> constants;
  std::vector<DeviceAddress> addresses;
};

/// Returns the configuration of `launch` with a grid of one block.
LaunchConfig getLaunchConfig(const LaunchInfo &launch);

} // namespace splitk

#endif // SPLITK_RUNTIME_MODULE_H
