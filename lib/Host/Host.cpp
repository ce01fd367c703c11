//===- Host.cpp - What lowered host code runs on --------------------------===//

#include "splitk-c/Host.h"

#include "Pool.h"

#include "splitk/Runtime/Errors.h"
#include "splitk/Runtime/Manifest.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MathExtras.h"

#include <atomic>
#include <bit>
#include <cstdio>
#include <cstring>
#include <list>
#include <utility>

using namespace llvm;
using namespace splitk;

[[noreturn]] static void fail(const Twine &message) {
  std::fprintf(stderr, "splitk: %s\n", message.str().c_str());
  std::fflush(nullptr);
  std::_Exit(1);
}

static void check(Error error) {
  if (error)
    fail(toString(std::move(error)));
}

template <typename T>
static T check(Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

static DeviceAddress toAddress(const void *pointer) {
  return std::bit_cast<DeviceAddress>(pointer);
}

/// A program's destructors may run after this library's and the driver's.
static std::atomic<bool> hasEnded = false;
static thread_local void *currentStream = nullptr;
static thread_local bool overlapsNext = false;

namespace {
struct Function {
  KernelLibrary &library;
  std::string name;
  Kernel *kernel = nullptr;
  /// The last launch that `kernel` was made ready for.
  LaunchConfig config = {};
};

struct Module {
  std::unique_ptr<KernelLibrary> library;
  StringMap<Function> functions = {};
};

struct State {
  ~State() { hasEnded = true; }

  SplitkHostAllocator getAllocator() {
    std::scoped_lock lock(mutex);
    return allocator;
  }

  std::unique_ptr<CudaDevice> device = check(CudaDevice::open());
  Pool memory{*device, /*isZeroed=*/false}, tickets{*device, /*isZeroed=*/true};
  /// Guards what follows.
  std::mutex mutex;
  std::list<Module> modules;
  SplitkHostAllocator allocator = {};
};
} // namespace

static State &getState() {
  static State state;
  return state;
}

void splitkHostSetStream(void *stream) { currentStream = stream; }
void *splitkHostGetStream() { return currentStream; }
void splitkHostOverlapNextLaunch() { overlapsNext = true; }
void splitkHostFail(const char *message) { fail(message); }

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

void splitkHostSetAllocator(const SplitkHostAllocator *allocator) {
  if (allocator && (!allocator->allocate || !allocator->free))
    fail("an allocator needs both of its functions");
  std::scoped_lock lock(getState().mutex);
  getState().allocator = allocator ? *allocator : SplitkHostAllocator{};
}

void *mgpuMemAlloc(uint64_t bytes, void *stream, uint8_t isShared) {
  if (isShared)
    fail("there is no host_shared memory; use gpu.memcpy");
  if (!bytes)
    return nullptr;
  SplitkHostAllocator allocator = getState().getAllocator();
  if (!allocator.allocate)
    return std::bit_cast<void *>(check(getState().memory.take(bytes, stream)));
  void *memory = allocator.allocate(allocator.context, bytes, stream);
  if (!memory || toAddress(memory) % bufferAlignment)
    fail(formatv("the allocator gave {0} for {1} bytes, which is null or not "
                 "aligned to {2}",
                 memory, bytes, bufferAlignment));
  return memory;
}

void mgpuMemFree(void *memory, void *stream) {
  if (!memory || hasEnded ||
      check(getState().memory.giveBack(toAddress(memory), stream)))
    return;
  SplitkHostAllocator allocator = getState().getAllocator();
  if (!allocator.free)
    fail(formatv("cannot free {0}, which mgpuMemAlloc did not give", memory));
  allocator.free(allocator.context, memory, stream);
}

void mgpuMemcpy(void *to, const void *from, size_t bytes, void *stream) {
  if (bytes)
    check(
        getState().device->copy(toAddress(to), toAddress(from), bytes, stream));
}

void *splitkHostAcquireTickets(int64_t count, void *stream) {
  if (!count)
    return nullptr;
  return std::bit_cast<void *>(
      check(getState().tickets.take(count * sizeof(int32_t), stream)));
}

void splitkHostReleaseTickets(void *tickets, void *stream) {
  if (tickets &&
      !check(getState().tickets.giveBack(toAddress(tickets), stream)))
    fail(formatv("{0} are no tickets", tickets));
}

void splitkHostEncodeTensorMap(void *map, void *first, int64_t elementBytes,
                               int64_t rank, const int64_t *axes,
                               int64_t swizzleBytes) {
  // The driver refuses a null address, an empty axis, and an odd stride even of
  // an axis of size one. No kernel goes by any of those.
  constexpr int64_t unit = 16;
  TensorMapSpec spec;
  spec.base = first ? toAddress(first) : unit;
  spec.elementBytes = elementBytes;
  spec.swizzleBytes = swizzleBytes;
  for (int64_t axis = rank; axis-- > 0;) {
    int64_t size = axes[3 * axis], stride = axes[3 * axis + 1] * elementBytes;
    spec.sizes.push_back(std::max<int64_t>(size, 1));
    spec.box.push_back(axes[3 * axis + 2]);
    if (axis + 1 < rank)
      spec.strideBytes.push_back(
          size < 2 ? alignTo(std::max<int64_t>(stride, 1), unit) : stride);
  }
  TensorMap encoded = check(getState().device->encode(spec));
  std::memcpy(map, &encoded, sizeof(encoded));
}

//===----------------------------------------------------------------------===//
// Streams
//===----------------------------------------------------------------------===//

void *mgpuStreamCreate() { return check(getState().device->createStream()); }

void mgpuStreamSynchronize(void *stream) {
  check(getState().device->synchronize(stream));
}

void mgpuStreamDestroy(void *stream) {
  if (hasEnded)
    return;
  check(getState().memory.forget(stream));
  check(getState().tickets.forget(stream));
  getState().device->destroyStream(stream);
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

void *mgpuModuleLoad(const void *image, size_t bytes) {
  State &state = getState();
  Module module{
      check(state.device->load({static_cast<const char *>(image), bytes}))};
  std::scoped_lock lock(state.mutex);
  return &state.modules.emplace_back(std::move(module));
}

void *mgpuModuleLoadJIT(const void *ptx, int) {
  return mgpuModuleLoad(ptx, std::strlen(static_cast<const char *>(ptx)));
}

void mgpuModuleUnload(void *module) {
  if (hasEnded)
    return;
  std::scoped_lock lock(getState().mutex);
  getState().modules.remove_if(
      [&](const Module &other) { return &other == module; });
}

void *mgpuModuleGetFunction(void *module, const char *name) {
  auto &[library, functions] = *static_cast<Module *>(module);
  std::scoped_lock lock(getState().mutex);
  return &functions.try_emplace(name, Function{*library, name}).first->second;
}

static Kernel &getKernel(Function &function, const LaunchConfig &config) {
  std::scoped_lock lock(getState().mutex);
  if (!function.kernel || config.sharedBytes != function.config.sharedBytes ||
      config.clusterSize != function.config.clusterSize) {
    function.kernel = check(function.library.getKernel(function.name, config));
    function.config = config;
  }
  return *function.kernel;
}

void mgpuLaunchClusterKernel(void *function, intptr_t clusterX,
                             intptr_t clusterY, intptr_t clusterZ,
                             intptr_t gridX, intptr_t gridY, intptr_t gridZ,
                             intptr_t blockX, intptr_t blockY, intptr_t blockZ,
                             int32_t sharedBytes, void *stream,
                             void **parameters, void **) {
  auto &callee = *static_cast<Function *>(function);
  if (clusterY != 1 || clusterZ != 1)
    fail("the clusters of kernel " + callee.name + " must lie along x");
  auto narrow = [&](intptr_t extent) {
    if (!isUInt<31>(extent))
      fail("kernel " + callee.name + " cannot have " + Twine(extent) +
           " blocks or threads along one axis");
    return static_cast<uint32_t>(extent);
  };
  LaunchConfig config{{narrow(gridX), narrow(gridY), narrow(gridZ)},
                      {narrow(blockX), narrow(blockY), narrow(blockZ)},
                      narrow(clusterX),
                      static_cast<uint32_t>(sharedBytes),
                      std::exchange(overlapsNext, false)};
  // Only the driver knows how many parameters there are, and only it reads
  // them.
  check(getKernel(callee, config)
            .launch(config, ArrayRef<void *>(parameters, parameters), stream));
}

void mgpuLaunchKernel(void *function, intptr_t gridX, intptr_t gridY,
                      intptr_t gridZ, intptr_t blockX, intptr_t blockY,
                      intptr_t blockZ, int32_t sharedBytes, void *stream,
                      void **parameters, void **extra, size_t) {
  mgpuLaunchClusterKernel(function, 1, 1, 1, gridX, gridY, gridZ, blockX,
                          blockY, blockZ, sharedBytes, stream, parameters,
                          extra);
}
