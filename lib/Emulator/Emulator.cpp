//===- Emulator.cpp - The emulator as a device ----------------------------===//

#include "splitk/Emulator/Emulator.h"

#include "Library.h"
#include "TensorMap.h"

#include "llvm/Support/FormatVariadic.h"

#include <algorithm>

using namespace splitk;
using emulator::toHost;
using llvm::Error;

namespace {
class HostEmulator : public Emulator {
public:
  explicit HostEmulator(const EmulatorOptions &options) {
    // Launches count up from the seed, so nearby seeds are set far apart.
    machine.seed = options.seed * 0x9E3779B97F4A7C15;
  }

  std::string getName() const override { return "emulator"; }

  llvm::Expected<std::unique_ptr<KernelLibrary>>
  load(llvm::StringRef image) override {
    return emulator::loadLibrary(machine, image);
  }

  llvm::Expected<DeviceAddress> allocate(uint64_t bytes) override {
    return machine.allocations.allocate(bytes);
  }

  void deallocate(DeviceAddress address) override {
    machine.allocations.deallocate(address);
  }

  DeviceAddress borrow(void *host, uint64_t bytes) override {
    auto address = reinterpret_cast<DeviceAddress>(host);
    machine.allocations.add(address, bytes);
    return address;
  }

  void release(void *host, uint64_t bytes) override {
    machine.allocations.remove(reinterpret_cast<DeviceAddress>(host), bytes);
  }

  Error copyToDevice(DeviceAddress to, const void *from,
                     uint64_t bytes) override {
    if (Error error = check("copy to", to, bytes))
      return error;
    std::copy_n(static_cast<const char *>(from), bytes, toHost(to));
    return Error::success();
  }

  Error copyToHost(void *to, DeviceAddress from, uint64_t bytes) override {
    if (Error error = check("copy from", from, bytes))
      return error;
    std::copy_n(toHost(from), bytes, static_cast<char *>(to));
    return Error::success();
  }

  Error fill(DeviceAddress address, uint8_t value, uint64_t bytes,
             Stream) override {
    if (Error error = check("fill", address, bytes))
      return error;
    std::fill_n(toHost(address), bytes, static_cast<char>(value));
    return Error::success();
  }

  Error synchronize(Stream) override { return Error::success(); }

  llvm::Expected<TensorMap> encode(const TensorMapSpec &spec) override {
    return emulator::encodeTensorMap(spec);
  }

private:
  Error check(llvm::StringRef action, DeviceAddress address, uint64_t bytes) {
    emulator::AddressMap addresses = machine.allocations.getAddressMap();
    if (!bytes || addresses.contains(address, bytes))
      return Error::success();
    return llvm::createStringError(
        llvm::formatv("cannot {0} {1} bytes at {2}: out of bounds", action,
                      bytes, addresses.describe(address)));
  }

  emulator::Machine machine;
};
} // namespace

std::unique_ptr<Emulator> Emulator::create(const EmulatorOptions &options) {
  return std::make_unique<HostEmulator>(options);
}
