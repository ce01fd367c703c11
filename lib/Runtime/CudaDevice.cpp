//===- CudaDevice.cpp - An NVIDIA GPU, through its driver -----------------===//

#include "splitk/Runtime/CudaDevice.h"

#include "CudaDriver.h"
#include "CudaStopwatch.h"
#include "splitk/Runtime/Errors.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/InterleavedRange.h"
#include "llvm/Support/MathExtras.h"

#include <mutex>

using namespace llvm;
using namespace splitk;
using namespace splitk::cuda;

namespace {
struct Context {
  const Driver &driver;
  Handle handle;
};

/// Makes a context current for a while, unless it already is.
class ContextScope {
public:
  explicit ContextScope(const Context &context) : driver(context.driver) {
    Handle current = nullptr;
    driver.getContext(&current);
    pushed = current != context.handle &&
             driver.pushContext(context.handle) == Success;
  }
  ContextScope(const ContextScope &) = delete;
  ~ContextScope() {
    Handle popped = nullptr;
    if (pushed)
      driver.popContext(&popped);
  }

private:
  const Driver &driver;
  bool pushed;
};

class CudaKernel final : public Kernel {
public:
  CudaKernel(const Context &context, StringRef name, Handle function)
      : context(context), name(name), function(function) {}

  /// Opts in to what `config` needs beyond the portable limits.
  Error allow(const LaunchConfig &config) {
    const Driver &driver = context.driver;
    if (config.sharedBytes > sharedBytes) {
      if (Error error = driver.check(
              driver.setFunctionAttribute(function, functionMaxDynamicShared,
                                          static_cast<int>(config.sharedBytes)),
              "give " + Twine(config.sharedBytes) +
                  " bytes of shared memory to kernel " + name))
        return error;
      sharedBytes = config.sharedBytes;
    }
    if (config.clusterSize <= 8)
      return Error::success();
    return driver.check(
        driver.setFunctionAttribute(function, functionNonPortableCluster, 1),
        "allow clusters of " + Twine(config.clusterSize) + " for kernel " +
            name);
  }

  Error launch(const LaunchConfig &config, ArrayRef<void *> parameters,
               Stream stream) override {
    std::array<LaunchAttribute, 2> attributes;
    unsigned count = 0;
    if (config.clusterSize > 1)
      attributes[count++] = {launchClusterDimension,
                             {config.clusterSize, 1, 1}};
    if (config.overlap)
      attributes[count++] = {launchProgrammaticSerialization, {1}};
    LaunchParameters launch{config.grid, config.block,      config.sharedBytes,
                            stream,      attributes.data(), count};
    ContextScope scope(context);
    return context.driver.check(
        context.driver.launch(&launch, function, parameters.data(), nullptr),
        Twine("launch kernel ") + name);
  }

private:
  const Context &context;
  std::string name;
  Handle function;
  uint32_t sharedBytes = 0;
};

class CudaLibrary final : public KernelLibrary {
public:
  CudaLibrary(const Context &context, Handle module)
      : context(context), module(module) {}

  ~CudaLibrary() override {
    ContextScope scope(context);
    context.driver.unloadModule(module);
  }

  Expected<Kernel *> getKernel(StringRef name,
                               const LaunchConfig &config) override {
    std::scoped_lock lock(mutex);
    ContextScope scope(context);
    Handle function = nullptr;
    if (Error error = context.driver.check(
            context.driver.getFunction(&function, module, name.str().c_str()),
            "find kernel " + name))
      return error;
    CudaKernel &kernel =
        kernels.try_emplace(name, context, name, function).first->second;
    if (Error error = kernel.allow(config))
      return error;
    return &kernel;
  }

private:
  const Context &context;
  Handle module;
  std::mutex mutex;
  StringMap<CudaKernel> kernels;
};

class Gpu final : public CudaDevice {
public:
  Gpu(const Driver &driver, int device, Handle handle)
      : driver(driver), device(device), context{driver, handle} {}

  ~Gpu() override {
    if (stopwatch) {
      ContextScope scope(context);
      stopwatch.reset();
    }
    driver.releaseContext(device);
  }

  std::string getName() const override {
    std::array<char, 256> name = {};
    driver.getDeviceName(name.data(), name.size() - 1, device);
    return name.data();
  }

  std::string getChip() const override {
    int chip = getAttribute(deviceMajor) * 10 + getAttribute(deviceMinor);
    return formatv("sm_{0}{1}", chip, chip == 90 ? "a" : "");
  }

  Expected<std::unique_ptr<KernelLibrary>> load(StringRef image) override {
    std::array<char, 4096> log = {};
    std::array options = {jitErrorLog, jitErrorLogBytes};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes it so.
    std::array<void *, 2> values = {log.data(),
                                    reinterpret_cast<void *>(log.size() - 1)};
    Handle module = nullptr;
    ContextScope scope(context);
    // PTX must end in a null character.
    Result result = driver.loadModule(&module, image.str().c_str(), 2,
                                      options.data(), values.data());
    if (Error error = driver.check(result, "load kernels on " + getChip())) {
      StringRef lines = StringRef(log.data()).trim();
      return makeError("{0}{1}{2}", toString(std::move(error)),
                       lines.empty() ? "" : "\n", lines);
    }
    return std::make_unique<CudaLibrary>(context, module);
  }

  Expected<DeviceAddress> allocate(uint64_t bytes) override {
    ContextScope scope(context);
    DeviceAddress address = 0;
    if (Error error = driver.check(
            driver.allocate(&address, std::max<uint64_t>(bytes, 1)),
            "allocate " + Twine(bytes) + " bytes on the GPU"))
      return error;
    return address;
  }

  void deallocate(DeviceAddress address) override {
    ContextScope scope(context);
    driver.deallocate(address);
  }

  Error copyToDevice(DeviceAddress to, const void *from,
                     uint64_t bytes) override {
    ContextScope scope(context);
    if (Error error = driver.check(driver.copyToDevice(to, from, bytes),
                                   "copy to the GPU"))
      return error;
    // A copy from pageable memory returns as soon as it is staged.
    return synchronize(nullptr);
  }

  Error copyToHost(void *to, DeviceAddress from, uint64_t bytes) override {
    ContextScope scope(context);
    return driver.check(driver.copyToHost(to, from, bytes),
                        "copy from the GPU");
  }

  Error copyOnDevice(DeviceAddress to, DeviceAddress from, uint64_t bytes,
                     Stream stream) override {
    ContextScope scope(context);
    return driver.check(driver.copyOnDevice(to, from, bytes, stream),
                        "copy within the GPU");
  }

  Error fill(DeviceAddress address, uint8_t value, uint64_t bytes,
             Stream stream) override {
    ContextScope scope(context);
    return driver.check(driver.fill(address, value, bytes, stream),
                        "fill memory on the GPU");
  }

  Error synchronize(Stream stream) override {
    ContextScope scope(context);
    return driver.check(driver.synchronize(stream), "finish the GPU's work");
  }

  Expected<TensorMap> encode(const TensorMapSpec &spec) override {
    // TMA only moves bits, so the unsigned type of each width serves for all.
    int type = spec.elementBytes == 8
                   ? 4
                   : static_cast<int>(Log2_32(spec.elementBytes));
    int swizzle = spec.swizzleBytes
                      ? static_cast<int>(Log2_32(spec.swizzleBytes)) - 4
                      : 0;
    static constexpr std::array<uint32_t, 5> steps = {1, 1, 1, 1, 1};
    TensorMap map;
    ContextScope scope(context);
    Result result = driver.encodeTensorMap(
        &map, type, spec.sizes.size(), spec.base, spec.sizes.data(),
        spec.strideBytes.data(), spec.box.data(), steps.data(),
        /*interleave=*/0, swizzle, promoteL2By256Bytes, /*fillWithNan=*/0);
    if (result == Success)
      return map;
    return driver.check(
        result, formatv("describe sizes {0} with byte strides {1} at {2:x} to "
                        "TMA",
                        interleaved_array(spec.sizes).str(),
                        interleaved_array(spec.strideBytes).str(), spec.base));
  }

  Expected<double> measure(function_ref<Error(Stream)> enqueue,
                           unsigned replays) override {
    std::scoped_lock lock(stopwatchMutex);
    ContextScope scope(context);
    if (!stopwatch)
      if (Error error =
              Stopwatch::create(driver, *this, getAttribute(deviceL2Bytes),
                                getAttribute(deviceMultiprocessors))
                  .moveInto(stopwatch))
        return error;
    return stopwatch->measure(enqueue, replays);
  }

private:
  int getAttribute(int attribute) const {
    int value = 0;
    driver.getDeviceAttribute(&value, attribute, device);
    return value;
  }

  const Driver &driver;
  int device;
  Context context;
  std::mutex stopwatchMutex;
  std::unique_ptr<Stopwatch> stopwatch;
};
} // namespace

Expected<std::unique_ptr<CudaDevice>> CudaDevice::open(int ordinal) {
  Expected<const Driver &> driver = Driver::get();
  if (!driver)
    return driver.takeError();
  int device = 0;
  Handle context = nullptr;
  Result result = driver->getDevice(&device, ordinal);
  if (result == Success)
    result = driver->retainContext(&context, device);
  if (Error error = driver->check(result, "open GPU " + Twine(ordinal)))
    return error;
  return std::make_unique<Gpu>(*driver, device, context);
}
