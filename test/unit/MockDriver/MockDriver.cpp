//===- MockDriver.cpp - A libcuda.so.1 for machines with no GPU -----------===//
//
// It keeps the driver's rules about contexts, opt-in limits and graph capture,
// and ends the process with status 3 if anything leaks. The environment says:
//
//   MOCK_CUDA_BITCODE  what the emulator runs in place of any PTX; without it,
//                      kernels do nothing
//   MOCK_CUDA_CHIP     the compute capability, such as 90; the default is 80
//   MOCK_CUDA_CLUSTER  the largest cluster that fits; the default is 16
//   MOCK_CUDA_FAIL     NAME=CODE or NAME=CODE@N: the function returns that code
//                      always, or on its Nth call
//   MOCK_CUDA_SMS      the multiprocessors; the default is the chip table's
//   MOCK_CUDA_TRACE    if set, launches and tensor maps are printed
//
// A graph takes a microsecond for each block that it launches.
//
//===----------------------------------------------------------------------===//

#include "MockDriver.h"

#include "CudaDriver.h"

#include "splitk/Emulator/Emulator.h"
#include "splitk/Target/Chip.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InterleavedRange.h"
#include "llvm/Support/MemoryBuffer.h"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <utility>

using namespace llvm;
using namespace splitk;
using cuda::Handle;

namespace {
constexpr int invalidValue = 1, invalidContext = 201;

/// What may still need a module's code.
struct Uses {
  std::atomic<bool> isCaptured = false;
  /// How many waits for each stream came before its last launch there.
  std::map<Stream, int> waits;
};

struct MockFunction {
  std::string name;
  KernelLibrary *library;
  Uses *uses;
  std::vector<size_t> parameterBytes;
  unsigned sharedBytes = 48 << 10, clusterSize = 8;
};

struct MockModule {
  std::string ptx;
  std::unique_ptr<KernelLibrary> library;
  std::list<MockFunction> functions = {};
  Uses uses = {};
};

struct MockGraph {
  uintptr_t blocks = 0;
  std::vector<std::function<int()>> work;
};

struct State {
  ~State() {
    if (live == 0)
      return;
    errs() << "mock driver: leaked " << live << " objects\n";
    std::_Exit(3);
  }

  std::unique_ptr<Emulator> emulator = Emulator::create();
  std::atomic<int> live = 0, launches = 0, rashUnloads = 0, globalCaptures = 0;
  std::atomic<uint64_t> captures = 0;
  std::mutex mutex;
  int callsToFailure = 0, failure = 0;
  std::map<StringRef, unsigned> calls;
  std::map<Stream, int> waits;
};

thread_local int contextDepth = 0, threadMode = 0;
thread_local bool isCaptureGlobal = false;
thread_local MockGraph *capture = nullptr;
thread_local Stream capturedStream = nullptr;
thread_local uint64_t captureId = 0, digest = 0;
thread_local uintptr_t replayedBlocks = 0;

State &getState() {
  static State state;
  return state;
}

StringRef getVariable(const char *name) { return std::getenv(name); }

unsigned getLargestCluster() {
  unsigned size = 16;
  getVariable("MOCK_CUDA_CLUSTER").getAsInteger(10, size);
  return size;
}

/// Returns the failure that a test asks of this call, if any.
int inject(StringRef function) {
  State &state = getState();
  std::scoped_lock lock(state.mutex);
  if (state.callsToFailure && --state.callsToFailure == 0)
    return state.failure;
  auto [name, rest] = getVariable("MOCK_CUDA_FAIL").split('=');
  if (name != function)
    return 0;
  auto [code, nth] = rest.split('@');
  unsigned call = ++state.calls[function];
  return nth.empty() || nth == std::to_string(call) ? std::stoi(code.str()) : 0;
}

/// As `inject`, for a function that needs a context.
int enter(StringRef function) {
  return contextDepth ? inject(function) : invalidContext;
}

bool spoilsACapture() {
  return capture ||
         (getState().globalCaptures && threadMode != cuda::captureRelaxed);
}

/// Whether this thread captures a stream other than `stream`.
bool isBesideCapture(Stream stream) {
  return capture && stream && stream != capturedStream;
}

/// As `enter`, for a function that a graph cannot capture.
int enterEagerly(StringRef function) {
  return spoilsACapture() ? cuda::CaptureUnsupported : enter(function);
}

int toResult(Error error) {
  if (!error)
    return 0;
  errs() << "mock driver: " << toString(std::move(error)) << "\n";
  return cuda::LaunchFailed;
}

/// Does `work` now, or when the graph that is being captured is launched.
int enqueue(std::function<int()> work) {
  if (!capture)
    return work();
  capture->work.push_back(std::move(work));
  return 0;
}

/// Streams and events are empty graphs.
int create(StringRef function, Handle *handle, const MockGraph &graph = {}) {
  if (int result = enter(function))
    return result;
  ++getState().live;
  *handle = new MockGraph(graph);
  return 0;
}

int destroy(Handle handle) {
  --getState().live;
  delete static_cast<MockGraph *>(handle);
  return 0;
}

/// Returns the size of each parameter of a PTX kernel, given their list.
std::vector<size_t> getParameterBytes(StringRef list) {
  std::vector<size_t> sizes;
  for (StringRef parameter : drop_begin(split(list, ".param "))) {
    size_t bytes = parameter.contains("64 ")   ? 8
                   : parameter.contains("32 ") ? 4
                   : parameter.contains("16 ") ? 2
                                               : 1;
    parameter.split('[').second.consumeInteger(10, bytes);
    sizes.push_back(bytes);
  }
  return sizes;
}
} // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
extern "C" {
int cuMockFail(int nth, int result) {
  std::scoped_lock lock(getState().mutex);
  getState().failure = result;
  return std::exchange(getState().callsToFailure, nth);
}

int cuMockCountLive() { return getState().live; }
int cuMockCountLaunches() { return getState().launches; }
int cuMockCountRashUnloads() { return getState().rashUnloads; }
unsigned long long cuMockTakeDigest() { return std::exchange(digest, 0); }

int cuInit(unsigned) { return inject(__func__); }

int cuGetErrorName(int, const char **name) {
  *name = "CUDA_ERROR_MOCK";
  return 0;
}

int cuDriverGetVersion(int *version) {
  *version = 12020;
  return 0;
}

int cuDeviceGet(int *device, int ordinal) {
  *device = ordinal;
  return ordinal == 0 ? inject(__func__) : cuda::InvalidDevice;
}

int cuDeviceGetName(char *name, int length, int) {
  std::strncpy(name, "Mock GPU", length);
  return inject(__func__);
}

int cuDeviceGetAttribute(int *value, int attribute, int) {
  int chip = 80;
  getVariable("MOCK_CUDA_CHIP").getAsInteger(10, chip);
  const auto *usual = mlir::splitk::lookupChip("sm_" + std::to_string(chip));
  if (!usual)
    usual = mlir::splitk::lookupChip("sm_80");
  int multiprocessors = usual->multiprocessors;
  getVariable("MOCK_CUDA_SMS").getAsInteger(10, multiprocessors);
  *value = attribute == cuda::deviceMajor             ? chip / 10
           : attribute == cuda::deviceMinor           ? chip % 10
           : attribute == cuda::deviceMultiprocessors ? multiprocessors
           : attribute == cuda::deviceMaxSharedBytes
               ? static_cast<int>(usual->sharedBytes)
               : 64;
  return inject(__func__);
}

int cuDevicePrimaryCtxRetain(Handle *context, int) {
  int result = inject(__func__);
  getState().live += result == 0;
  *context = &getState();
  return result;
}

int cuDevicePrimaryCtxRelease_v2(int) { return destroy(nullptr); }

int cuCtxGetCurrent(Handle *context) {
  *context = contextDepth ? &getState() : nullptr;
  return inject(__func__);
}

int cuCtxPushCurrent_v2(Handle) {
  if (int result = inject(__func__))
    return result;
  ++contextDepth;
  ++getState().live;
  return 0;
}

int cuCtxPopCurrent_v2(Handle *) {
  --contextDepth;
  return destroy(nullptr);
}

int cuModuleLoadData(Handle *module, const char *image) {
  if (int result = enterEagerly("cuModuleLoadData"))
    return result;
  std::unique_ptr<KernelLibrary> library;
  auto bitcode = MemoryBuffer::getFile(getVariable("MOCK_CUDA_BITCODE"));
  if (bitcode && !StringRef(image).contains(".entry flush(") &&
      !StringRef(image).contains(".entry probe("))
    if (Error error = getState()
                          .emulator->load((*bitcode)->getBuffer())
                          .moveInto(library))
      return toResult(std::move(error));
  ++getState().live;
  *module = new MockModule{image, std::move(library)};
  return 0;
}

int cuModuleLoadDataEx(Handle *module, const char *image, unsigned count,
                       const int *options, void **values) {
  int result = cuModuleLoadData(module, image);
  if (result && count && options[0] == cuda::jitErrorLog)
    std::strncpy(static_cast<char *>(values[0]), "the JIT's log",
                 reinterpret_cast<uintptr_t>(values[1]));
  return result;
}

int cuModuleUnload(Handle module) {
  const Uses &uses = static_cast<MockModule *>(module)->uses;
  {
    std::scoped_lock lock(getState().mutex);
    getState().rashUnloads +=
        uses.isCaptured || spoilsACapture() ||
        any_of(uses.waits, [](const auto &last) {
          return getState().waits[last.first] == last.second;
        });
  }
  delete static_cast<MockModule *>(module);
  return contextDepth ? destroy(nullptr) : invalidContext;
}

int cuModuleGetFunction(Handle *function, Handle handle, const char *name) {
  auto *module = static_cast<MockModule *>(handle);
  StringRef signature =
      StringRef(module->ptx).split(formatv(".entry {0}(", name).str()).second;
  *function = &module->functions.emplace_back(
      MockFunction{name, module->library.get(), &module->uses,
                   getParameterBytes(signature.split(')').first)});
  return enter(__func__);
}

int cuFuncSetAttribute(Handle handle, int attribute, int value) {
  auto *function = static_cast<MockFunction *>(handle);
  if (attribute == cuda::functionMaxDynamicShared)
    function->sharedBytes = value;
  if (attribute == cuda::functionNonPortableCluster && value)
    function->clusterSize = 16;
  return enter(__func__);
}

int cuOccupancyMaxActiveClusters(int *clusters, Handle handle,
                                 const cuda::LaunchParameters *launch) {
  const auto *function = static_cast<MockFunction *>(handle);
  unsigned size = launch->attributes[0].value[0];
  if (launch->sharedBytes > function->sharedBytes || launch->grid[0] % size)
    return invalidValue;
  if (size > function->clusterSize)
    return cuda::InvalidClusterSize;
  *clusters = static_cast<int>(getLargestCluster() / size);
  return enter(__func__);
}

int cuLaunchKernelEx(const cuda::LaunchParameters *launch, Handle handle,
                     void **parameters, void **) {
  if (int result = enter(__func__))
    return result;
  auto *function = static_cast<MockFunction *>(handle);
  LaunchConfig config{launch->grid, launch->block, 1, launch->sharedBytes};
  for (const auto &[id, value] :
       ArrayRef(launch->attributes, launch->numAttributes)) {
    if (id == cuda::launchClusterDimension)
      config.clusterSize = value[0] * value[1] * value[2];
    config.overlap |= id == cuda::launchProgrammaticSerialization && value[0];
  }
  if (!getVariable("MOCK_CUDA_TRACE").empty())
    errs() << formatv("launch {0}: grid {1}, block {2}, cluster {3}, shared "
                      "{4}, overlap {5}\n",
                      function->name, interleaved_array(config.grid).str(),
                      interleaved_array(config.block).str(), config.clusterSize,
                      config.sharedBytes, config.overlap);
  uintptr_t blocks =
      uintptr_t{config.grid[0]} * config.grid[1] * config.grid[2];
  if (blocks == 0 || config.sharedBytes > function->sharedBytes ||
      config.clusterSize > function->clusterSize)
    return invalidValue;
  if (config.clusterSize > getLargestCluster())
    return cuda::InvalidClusterSize;
  ++getState().launches;
  {
    std::scoped_lock lock(getState().mutex);
    function->uses->waits[launch->stream] = getState().waits[launch->stream];
  }
  if (capture) {
    capture->blocks += blocks;
    function->uses->isCaptured = true;
  }
  std::vector<std::string> values;
  for (auto [index, bytes] : enumerate(function->parameterBytes))
    values.emplace_back(static_cast<char *>(parameters[index]), bytes);
  digest += hash_combine(function->name, hash_combine_range(config.grid));
  // A tensor map has padding, so it counted when it was encoded.
  for (auto [index, value] : enumerate(values))
    if (value.size() != sizeof(TensorMap))
      digest += hash_combine(index, value);
  if (!function->library)
    return 0;
  return enqueue([=]() mutable {
    Expected<Kernel *> kernel =
        function->library->getKernel(function->name, config);
    if (!kernel)
      return toResult(kernel.takeError());
    SmallVector<void *> pointers;
    for (std::string &value : values)
      pointers.push_back(value.data());
    return toResult((*kernel)->launch(config, pointers, nullptr));
  });
}

int cuMemAlloc_v2(DeviceAddress *address, size_t bytes) {
  if (!bytes)
    return invalidValue;
  if (int result = threadMode == cuda::captureRelaxed ? enter(__func__)
                                                      : enterEagerly(__func__))
    return result;
  ++getState().live;
  return toResult(getState().emulator->allocate(bytes).moveInto(*address));
}

int cuMemFree_v2(DeviceAddress address) {
  getState().emulator->deallocate(address);
  return contextDepth ? destroy(nullptr) : invalidContext;
}

int cuMemcpyHtoD_v2(DeviceAddress to, const void *from, size_t bytes) {
  if (int result = enterEagerly(__func__))
    return result;
  return toResult(getState().emulator->copyToDevice(to, from, bytes));
}

int cuMemcpyDtoH_v2(void *to, DeviceAddress from, size_t bytes) {
  if (int result = enterEagerly(__func__))
    return result;
  return toResult(getState().emulator->copyToHost(to, from, bytes));
}

int cuMemcpyDtoDAsync_v2(DeviceAddress to, const void *from, size_t bytes,
                         Stream) {
  return cuMemcpyHtoD_v2(to, from, bytes);
}

int cuMemcpyAsync(void *to, const void *from, size_t bytes, Stream) {
  if (int result = enter(__func__))
    return result;
  // The emulator's addresses are the host's.
  return enqueue([=] {
    std::memcpy(to, from, bytes);
    return 0;
  });
}

int cuMemsetD8Async(DeviceAddress to, uint8_t value, size_t bytes,
                    Stream stream) {
  if (int result = enter(__func__))
    return result;
  auto fill = [=] {
    return toResult(getState().emulator->fill(to, value, bytes, nullptr));
  };
  return isBesideCapture(stream) ? fill() : enqueue(fill);
}

int cuTensorMapEncodeTiled(TensorMap *map, int type, uint32_t rank,
                           DeviceAddress base, const uint64_t *sizes,
                           const uint64_t *strides, const uint32_t *box,
                           const uint32_t *, int, int swizzle, int, int) {
  if (int result = enter(__func__))
    return result;
  static constexpr std::array<uint32_t, 5> elementBytes = {1, 2, 4, 4, 8};
  TensorMapSpec spec{base,
                     elementBytes.at(type),
                     {sizes, sizes + rank},
                     {strides, strides + rank - 1},
                     {box, box + rank},
                     swizzle ? 16U << swizzle : 0};
  digest += hash_combine(base, type, swizzle, hash_combine_range(spec.sizes),
                         hash_combine_range(spec.strideBytes),
                         hash_combine_range(spec.box));
  if (!getVariable("MOCK_CUDA_TRACE").empty())
    errs() << formatv("map: element {0}, sizes {1}, strides {2}, box {3}, "
                      "swizzle {4}\n",
                      spec.elementBytes, interleaved_array(spec.sizes).str(),
                      interleaved_array(spec.strideBytes).str(),
                      interleaved_array(spec.box).str(), spec.swizzleBytes);
  return toResult(getState().emulator->encode(spec).moveInto(*map));
}

int cuStreamCreate(Stream *stream, unsigned) {
  return create(__func__, stream);
}
int cuStreamDestroy_v2(Stream stream) { return destroy(stream); }

int cuStreamGetId(Stream stream, uint64_t *id) {
  *id = reinterpret_cast<uintptr_t>(stream);
  return capture ? cuda::CaptureUnsupported : enter(__func__);
}

int cuStreamSynchronize(Stream stream) {
  int result = isBesideCapture(stream) && threadMode == cuda::captureRelaxed
                   ? enter(__func__)
                   : enterEagerly(__func__);
  std::scoped_lock lock(getState().mutex);
  getState().waits[stream] += result == 0;
  return result;
}

int cuThreadExchangeStreamCaptureMode(int *mode) {
  std::swap(*mode, threadMode);
  return 0;
}

int cuStreamBeginCapture_v2(Stream stream, int mode) {
  if (int result = capture ? cuda::CaptureUnsupported : enter(__func__))
    return result;
  isCaptureGlobal = mode == 0;
  getState().globalCaptures += isCaptureGlobal;
  ++getState().live;
  capture = new MockGraph;
  capturedStream = stream;
  captureId = getState().captures++;
  return 0;
}

int cuStreamGetCaptureInfo_v2(Stream, int *status, uint64_t *id, Handle *,
                              const Handle **, size_t *) {
  *status = capture != nullptr;
  *id = captureId;
  return enter(__func__);
}

int cuStreamEndCapture(Stream, Handle *graph) {
  getState().globalCaptures -= isCaptureGlobal;
  int result = create(__func__, graph, *capture);
  destroy(std::exchange(capture, nullptr));
  return result;
}

int cuGraphInstantiateWithFlags(Handle *instance, Handle graph, uint64_t) {
  return create(__func__, instance, *static_cast<MockGraph *>(graph));
}

int cuGraphLaunch(Handle instance, Stream) {
  const auto &graph = *static_cast<MockGraph *>(instance);
  replayedBlocks = graph.blocks;
  int result = enterEagerly(__func__);
  for (const auto &work : graph.work)
    result = result ? result : work();
  return result;
}

int cuGraphDestroy(Handle graph) { return destroy(graph); }
int cuGraphExecDestroy(Handle instance) { return destroy(instance); }
int cuEventCreate(Handle *event, unsigned) { return create(__func__, event); }
int cuEventDestroy_v2(Handle event) { return destroy(event); }
int cuEventRecord(Handle, Stream) { return enter(__func__); }

int cuEventElapsedTime(float *milliseconds, Handle, Handle) {
  *milliseconds = static_cast<float>(replayedBlocks) / 1000;
  return enter(__func__);
}
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
