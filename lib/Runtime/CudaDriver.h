//===- CudaDriver.h - The part of the CUDA driver API that splitk uses ----===//
//
// These mirror cuda.h, so that splitk builds and starts without it.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_RUNTIME_CUDADRIVER_H
#define SPLITK_LIB_RUNTIME_CUDADRIVER_H

#include "splitk/Runtime/Device.h"
#include "llvm/ADT/Twine.h"

namespace splitk::cuda {

/// A context, module, function, stream, event or graph.
using Handle = void *;

// NOLINTNEXTLINE(performance-enum-size): the driver's ABI fixes the size.
enum Result : int {
  Success = 0,
  OutOfMemory = 2,
  StubLibrary = 34,
  DeviceUnavailable = 46,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidImage = 200,
  NoBinaryForGpu = 209,
  InvalidPtx = 218,
  JitCompilerNotFound = 221,
  UnsupportedPtxVersion = 222,
  JitCompilationDisabled = 223,
  InvalidHandle = 400,
  IllegalAddress = 700,
  LaunchOutOfResources = 701,
  MisalignedAddress = 716,
  LaunchFailed = 719,
  SystemDriverMismatch = 803,
  CaptureUnsupported = 900,
  CaptureInvalidated = 901,
  CaptureImplicit = 906,
  InvalidClusterSize = 912,
};

constexpr int deviceMultiprocessors = 16;
constexpr int deviceL2Bytes = 38;
constexpr int deviceMajor = 75;
constexpr int deviceMinor = 76;
constexpr int deviceMaxSharedBytes = 97;
constexpr int functionMaxDynamicShared = 8;
constexpr int functionNonPortableCluster = 14;
constexpr int jitErrorLog = 5;
constexpr int jitErrorLogBytes = 6;
constexpr int launchClusterDimension = 4;
constexpr int launchProgrammaticSerialization = 6;
constexpr unsigned streamNonBlocking = 1;
constexpr int captureRelaxed = 2;
constexpr int promoteL2By256Bytes = 3;

/// What to do about code that asks for more than the GPU has.
constexpr llvm::StringLiteral compileForThisChip =
    "compile the module for this GPU's chip";

struct LaunchAttribute {
  int id;
  alignas(8) std::array<unsigned, 16> value;
};

struct LaunchParameters {
  std::array<unsigned, 3> grid, block;
  unsigned sharedBytes;
  Stream stream;
  LaunchAttribute *attributes;
  unsigned numAttributes;
};

// Each row is a member of `Driver`, its symbol and its parameters.
#define SPLITK_CUDA_FUNCTIONS(X)                                               \
  X(init, cuInit, unsigned)                                                    \
  X(getErrorName, cuGetErrorName, Result, const char **)                       \
  X(getVersion, cuDriverGetVersion, int *)                                     \
  X(getDevice, cuDeviceGet, int *, int)                                        \
  X(getDeviceName, cuDeviceGetName, char *, int, int)                          \
  X(getDeviceAttribute, cuDeviceGetAttribute, int *, int, int)                 \
  X(retainContext, cuDevicePrimaryCtxRetain, Handle *, int)                    \
  X(releaseContext, cuDevicePrimaryCtxRelease_v2, int)                         \
  X(getContext, cuCtxGetCurrent, Handle *)                                     \
  X(pushContext, cuCtxPushCurrent_v2, Handle)                                  \
  X(popContext, cuCtxPopCurrent_v2, Handle *)                                  \
  X(loadModule, cuModuleLoadDataEx, Handle *, const void *, unsigned, int *,   \
    void **)                                                                   \
  X(unloadModule, cuModuleUnload, Handle)                                      \
  X(getFunction, cuModuleGetFunction, Handle *, Handle, const char *)          \
  X(setFunctionAttribute, cuFuncSetAttribute, Handle, int, int)                \
  X(countClusters, cuOccupancyMaxActiveClusters, int *, Handle,                \
    const LaunchParameters *)                                                  \
  X(launch, cuLaunchKernelEx, const LaunchParameters *, Handle, void *const *, \
    void **)                                                                   \
  X(allocate, cuMemAlloc_v2, DeviceAddress *, size_t)                          \
  X(deallocate, cuMemFree_v2, DeviceAddress)                                   \
  X(copyToDevice, cuMemcpyHtoD_v2, DeviceAddress, const void *, size_t)        \
  X(copyToHost, cuMemcpyDtoH_v2, void *, DeviceAddress, size_t)                \
  X(copyOnDevice, cuMemcpyDtoDAsync_v2, DeviceAddress, DeviceAddress, size_t,  \
    Stream)                                                                    \
  X(copy, cuMemcpyAsync, DeviceAddress, DeviceAddress, size_t, Stream)         \
  X(fill, cuMemsetD8Async, DeviceAddress, unsigned char, size_t, Stream)       \
  X(encodeTensorMap, cuTensorMapEncodeTiled, TensorMap *, int, uint32_t,       \
    DeviceAddress, const uint64_t *, const uint64_t *, const uint32_t *,       \
    const uint32_t *, int, int, int, int)                                      \
  X(createStream, cuStreamCreate, Stream *, unsigned)                          \
  X(destroyStream, cuStreamDestroy_v2, Stream)                                 \
  X(getStreamId, cuStreamGetId, Stream, uint64_t *)                            \
  X(synchronize, cuStreamSynchronize, Stream)                                  \
  X(beginCapture, cuStreamBeginCapture_v2, Stream, int)                        \
  X(exchangeCaptureMode, cuThreadExchangeStreamCaptureMode, int *)             \
  X(getCaptureInfo, cuStreamGetCaptureInfo_v2, Stream, int *, uint64_t *,      \
    Handle *, const Handle **, size_t *)                                       \
  X(endCapture, cuStreamEndCapture, Stream, Handle *)                          \
  X(destroyGraph, cuGraphDestroy, Handle)                                      \
  X(instantiateGraph, cuGraphInstantiateWithFlags, Handle *, Handle, uint64_t) \
  X(destroyInstance, cuGraphExecDestroy, Handle)                               \
  X(launchGraph, cuGraphLaunch, Handle, Stream)                                \
  X(createEvent, cuEventCreate, Handle *, unsigned)                            \
  X(destroyEvent, cuEventDestroy_v2, Handle)                                   \
  X(recordEvent, cuEventRecord, Handle, Stream)                                \
  X(getElapsedTime, cuEventElapsedTime, float *, Handle, Handle)

struct Driver {
  /// Loads and initialises the driver, which then stays loaded.
  static llvm::Expected<const Driver &> get();

  /// Turns a failure of `action` into an error that says what to do about it.
  /// `advice` serves for a result that does not tell its own cause.
  llvm::Error check(Result result, const llvm::Twine &action,
                    llvm::StringRef advice = {}) const {
    return result == Success ? llvm::Error::success()
                             : explain(result, action, advice);
  }

#define SPLITK_DECLARE(name, symbol, ...) Result (*name)(__VA_ARGS__);
  SPLITK_CUDA_FUNCTIONS(SPLITK_DECLARE)
#undef SPLITK_DECLARE

private:
  llvm::Error explain(Result result, const llvm::Twine &action,
                      llvm::StringRef otherwise) const;
};

} // namespace splitk::cuda

#endif // SPLITK_LIB_RUNTIME_CUDADRIVER_H
