//===- CudaDevice.cpp - An NVIDIA GPU, through its driver -----------------===//

#include "splitk/Runtime/CudaDevice.h"

#include "CudaDriver.h"
#include "CudaStopwatch.h"
#include "splitk/Runtime/Errors.h"
#include "splitk/Runtime/Manifest.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/InterleavedRange.h"
#include "llvm/Support/MathExtras.h"

#include <mutex>
#include <optional>

using namespace llvm;
using namespace splitk;
using namespace splitk::cuda;

/// The driver tells whether clusters fit only for a kernel. This one is never
/// launched.
static constexpr StringLiteral probePtx = R"(
.version 7.8
.target sm_90
.address_size 64
.visible .entry probe() { ret; }
)";

/// Lowers `size` until such a cluster fits, when each block has `sharedBytes`.
static Result probeClusterSize(const Driver &driver, int sharedBytes,
                               unsigned &size) {
  Handle module = nullptr, function = nullptr;
  if (Result result =
          driver.loadModule(&module, probePtx.data(), 0, nullptr, nullptr))
    return result;
  scope_exit unload([&] { driver.unloadModule(module); });
  if (Result result = driver.getFunction(&function, module, "probe"))
    return result;
  for (auto [attribute, value] :
       {std::pair(functionMaxDynamicShared, sharedBytes),
        std::pair(functionNonPortableCluster, 1)})
    if (Result result = driver.setFunctionAttribute(function, attribute, value))
      return result;
  for (; size > 1; --size) {
    LaunchAttribute cluster{launchClusterDimension, {size, 1, 1}};
    LaunchParameters launch{
        {size, 1, 1}, {128, 1, 1}, static_cast<unsigned>(sharedBytes),
        nullptr,      &cluster,    1};
    int clusters = 0;
    Result result = driver.countClusters(&clusters, function, &launch);
    if (result == Success ? clusters > 0 : result != InvalidClusterSize)
      return result;
  }
  return Success;
}

namespace {
/// What the driver says about a GPU without a context.
struct Properties {
  int device = 0;
  std::string name, chip;
  int l2Bytes = 0, multiprocessors = 0, sharedBytes = 0;
};

struct Context {
  /// Makes this context current for `call`, unless it already is.
  Result enter(function_ref<Result()> call) const {
    Handle current = nullptr;
    if (Result result = driver.getContext(&current))
      return result;
    if (current == handle)
      return call();
    if (Result result = driver.pushContext(handle))
      return result;
    Result result = call();
    driver.popContext(&current);
    return result;
  }

  /// As `enter`, with a failure of `action` as an error.
  Error attempt(const Twine &action, function_ref<Result()> call,
                StringRef advice = {}) const {
    return driver.check(enter(call), action, advice);
  }

  /// As `enter`, for a call that would otherwise spoil another thread's
  /// capture.
  Result enterBesideCaptures(function_ref<Result()> call) const {
    return enter([&] {
      int mode = captureRelaxed;
      driver.exchangeCaptureMode(&mode);
      Result result = call();
      driver.exchangeCaptureMode(&mode);
      return result;
    });
  }

  const Driver &driver;
  Handle handle;
};

class CudaKernel final : public Kernel {
public:
  CudaKernel(const Context &context, StringRef name, Handle function)
      : context(context), name(name), function(function) {}

  /// Opts in to what `config` needs beyond the portable limits.
  Error allow(const LaunchConfig &config) {
    auto set = [&](int attribute, int value, const Twine &action) {
      return context.attempt(
          action,
          [&] {
            return context.driver.setFunctionAttribute(function, attribute,
                                                       value);
          },
          compileForThisChip);
    };
    if (config.sharedBytes > sharedBytes) {
      if (Error error = set(functionMaxDynamicShared,
                            static_cast<int>(config.sharedBytes),
                            "give " + Twine(config.sharedBytes) +
                                " bytes of shared memory to kernel " + name))
        return error;
      sharedBytes = config.sharedBytes;
    }
    if (config.clusterSize <= portableClusterSize)
      return Error::success();
    return set(functionNonPortableCluster, 1,
               "allow clusters of " + Twine(config.clusterSize) +
                   " for kernel " + name);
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
    return context.attempt(Twine("launch kernel ") + name, [&] {
      return context.driver.launch(&launch, function, parameters.data(),
                                   nullptr);
    });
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
    context.enterBesideCaptures(
        [&] { return context.driver.unloadModule(module); });
  }

  Expected<Kernel *> getKernel(StringRef name,
                               const LaunchConfig &config) override {
    std::scoped_lock lock(mutex);
    Handle function = nullptr;
    if (Error error = context.attempt("find kernel " + name, [&] {
          return context.driver.getFunction(&function, module,
                                            name.str().c_str());
        }))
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
  Gpu(const Driver &driver, Properties properties, Handle handle)
      : driver(driver), properties(std::move(properties)),
        context{driver, handle} {}

  ~Gpu() override {
    context.enter([&] {
      stopwatch.reset();
      return Success;
    });
    driver.releaseContext(properties.device);
  }

  std::string getName() const override { return properties.name; }
  std::string getChip() const override { return properties.chip; }
  std::string describe() const override {
    return formatv("{0}:{1}:{2}", properties.name, properties.multiprocessors,
                   properties.sharedBytes);
  }

  Expected<unsigned> getMaxClusterSize() override {
    // Plans have clusters only on Hopper.
    if (properties.chip != "sm_90a")
      return portableClusterSize;
    unsigned size = largestClusterSize;
    Result result = context.enterBesideCaptures(
        [&] { return probeClusterSize(driver, properties.sharedBytes, size); });
    // A driver that takes only cubins cannot load the probe.
    if (result == JitCompilerNotFound || result == JitCompilationDisabled)
      return portableClusterSize;
    if (Error error = driver.check(result, "find the GPU's largest cluster"))
      return error;
    return size;
  }

  Expected<uint64_t> getCapture(Stream stream) override {
    int status = 0;
    uint64_t id = 0;
    if (Error error = context.attempt("ask whether a stream is captured", [&] {
          return driver.getCaptureInfo(stream, &status, &id, nullptr, nullptr,
                                       nullptr);
        }))
      return error;
    return status ? id + 1 : 0;
  }

  Expected<std::unique_ptr<KernelLibrary>> load(StringRef image) override {
    std::array<char, 4096> log = {};
    std::array options = {jitErrorLog, jitErrorLogBytes};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes it so.
    std::array<void *, 2> values = {log.data(),
                                    reinterpret_cast<void *>(log.size() - 1)};
    Handle module = nullptr;
    Result result = context.enterBesideCaptures([&] {
      // PTX must end in a null character.
      return driver.loadModule(&module, image.str().c_str(), 2, options.data(),
                               values.data());
    });
    if (Error error =
            driver.check(result, "load kernels on " + properties.chip)) {
      StringRef lines = StringRef(log.data()).trim();
      return makeError("{0}{1}{2}", toString(std::move(error)),
                       lines.empty() ? "" : "\n", lines);
    }
    return std::make_unique<CudaLibrary>(context, module);
  }

  Expected<DeviceAddress> allocate(uint64_t bytes) override {
    DeviceAddress address = 0;
    if (Error error = context.attempt(
            "allocate " + Twine(bytes) + " bytes on the GPU", [&] {
              return driver.allocate(&address, std::max<uint64_t>(bytes, 1));
            }))
      return error;
    return address;
  }

  void deallocate(DeviceAddress address) override {
    context.enter([&] { return driver.deallocate(address); });
  }

  Error copyToDevice(DeviceAddress to, const void *from,
                     uint64_t bytes) override {
    if (Error error = context.attempt("copy to the GPU", [&] {
          return driver.copyToDevice(to, from, bytes);
        }))
      return error;
    // A copy from pageable memory returns as soon as it is staged.
    return synchronize(nullptr);
  }

  Error copyToHost(void *to, DeviceAddress from, uint64_t bytes) override {
    return context.attempt("copy from the GPU",
                           [&] { return driver.copyToHost(to, from, bytes); });
  }

  Error copyOnDevice(DeviceAddress to, DeviceAddress from, uint64_t bytes,
                     Stream stream) override {
    return context.attempt("copy within the GPU", [&] {
      return driver.copyOnDevice(to, from, bytes, stream);
    });
  }

  Error copy(DeviceAddress to, DeviceAddress from, uint64_t bytes,
             Stream stream) override {
    return context.attempt("copy " + Twine(bytes) + " bytes", [&] {
      return driver.copy(to, from, bytes, stream);
    });
  }

  Expected<DeviceAddress> allocateBesideCaptures(uint64_t bytes) override {
    DeviceAddress address = 0;
    Result result = context.enterBesideCaptures(
        [&] { return driver.allocate(&address, bytes); });
    if (Error error = driver.check(result, "allocate " + Twine(bytes) +
                                               " bytes on the GPU"))
      return error;
    return address;
  }

  Expected<Stream> createStream() override {
    Stream stream = nullptr;
    if (Error error = context.attempt("create a stream", [&] {
          return driver.createStream(&stream, streamNonBlocking);
        }))
      return error;
    return stream;
  }

  void destroyStream(Stream stream) override {
    context.enter([&] { return driver.destroyStream(stream); });
  }

  Expected<uint64_t> getStreamId(Stream stream) override {
    uint64_t id = 0;
    if (Error error = context.attempt("identify a stream", [&] {
          return driver.getStreamId(stream, &id);
        }))
      return error;
    return id;
  }

  Error fill(DeviceAddress address, uint8_t value, uint64_t bytes,
             Stream stream) override {
    return context.attempt("fill memory on the GPU", [&] {
      return driver.fill(address, value, bytes, stream);
    });
  }

  Error synchronize(Stream stream) override {
    return driver.check(
        context.enterBesideCaptures([&] { return driver.synchronize(stream); }),
        "finish the GPU's work");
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
    Result result = context.enter([&] {
      return driver.encodeTensorMap(
          &map, type, spec.sizes.size(), spec.base, spec.sizes.data(),
          spec.strideBytes.data(), spec.box.data(), steps.data(),
          /*interleave=*/0, swizzle, promoteL2By256Bytes, /*fillWithNan=*/0);
    });
    if (result == Success)
      return map;
    return driver.check(
        result,
        formatv("describe sizes {0} with byte strides {1} at {2:x} to TMA",
                interleaved_array(spec.sizes).str(),
                interleaved_array(spec.strideBytes).str(), spec.base),
        "pin fill = threads, which does not use TMA");
  }

  Expected<double> measure(function_ref<Error(Stream)> enqueue,
                           unsigned replays) override {
    std::scoped_lock lock(stopwatchMutex);
    std::optional<Expected<double>> time;
    if (Error error = context.attempt("time a graph", [&] {
          time.emplace(measureInContext(enqueue, replays));
          return Success;
        }))
      return error;
    return std::move(*time);
  }

  Error launchOrdinaryKernel() override { return stopwatch->launchIdle(); }

private:
  Expected<double> measureInContext(function_ref<Error(Stream)> enqueue,
                                    unsigned replays) {
    if (!stopwatch)
      if (Error error = Stopwatch::create(driver, *this, properties.l2Bytes,
                                          properties.multiprocessors)
                            .moveInto(stopwatch))
        return error;
    return stopwatch->measure(enqueue, replays);
  }

  const Driver &driver;
  Properties properties;
  Context context;
  std::mutex stopwatchMutex;
  std::unique_ptr<Stopwatch> stopwatch;
};
} // namespace

static Expected<Properties> getProperties(const Driver &driver, int ordinal) {
  Properties gpu;
  std::array<char, 256> name = {};
  int major = 0, minor = 0;
  Result result = driver.getDevice(&gpu.device, ordinal);
  if (result == Success)
    result = driver.getDeviceName(name.data(), name.size() - 1, gpu.device);
  for (auto [value, attribute] :
       {std::pair(&major, deviceMajor), std::pair(&minor, deviceMinor),
        std::pair(&gpu.l2Bytes, deviceL2Bytes),
        std::pair(&gpu.sharedBytes, deviceMaxSharedBytes),
        std::pair(&gpu.multiprocessors, deviceMultiprocessors)})
    if (result == Success)
      result = driver.getDeviceAttribute(value, attribute, gpu.device);
  if (Error error = driver.check(result, "find GPU " + Twine(ordinal)))
    return error;
  gpu.name = name.data();
  int chip = major * 10 + minor;
  gpu.chip = formatv("sm_{0}{1}", chip, chip == 90 ? "a" : "");
  return gpu;
}

Expected<std::string> CudaDevice::detectChip(int ordinal) {
  Expected<const Driver &> driver = Driver::get();
  if (!driver)
    return driver.takeError();
  Expected<Properties> gpu = getProperties(*driver, ordinal);
  if (!gpu)
    return gpu.takeError();
  return gpu->chip;
}

Expected<std::unique_ptr<CudaDevice>> CudaDevice::open(int ordinal) {
  Expected<const Driver &> driver = Driver::get();
  if (!driver)
    return driver.takeError();
  Expected<Properties> gpu = getProperties(*driver, ordinal);
  if (!gpu)
    return gpu.takeError();
  Handle context = nullptr;
  if (Error error = driver->check(driver->retainContext(&context, gpu->device),
                                  "open GPU " + Twine(ordinal)))
    return error;
  return std::make_unique<Gpu>(*driver, std::move(*gpu), context);
}
