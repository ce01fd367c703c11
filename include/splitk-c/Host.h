//===- Host.h - What lowered host code runs on ----------------------------===//
//
// `splitk-host-to-llvm` leaves calls of these functions. They work in the
// primary context of GPU 0. Any thread may call them. A failure is printed, and
// ends the process with status 1.
//
// Link libsplitk_host.so, or the static SplitKHost. See docs/integration.md.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_C_HOST_H
#define SPLITK_C_HOST_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using): this is C.

//===----------------------------------------------------------------------===//
// What the host chooses
//===----------------------------------------------------------------------===//

/// Chooses the `CUstream` on which this thread's calls of lowered functions put
/// their work. At first it is null, the legacy default stream.
void splitkHostSetStream(void *stream);

typedef struct SplitkHostAllocator {
  /// Returns GPU memory for work on `stream`, aligned to 16 bytes, or null.
  void *(*allocate)(void *context, uint64_t bytes, void *stream);
  /// Work that is already on `stream` may still use `memory`.
  void (*free)(void *context, void *memory, void *stream);
  void *context;
} SplitkHostAllocator;

/// Makes `mgpuMemAlloc` use a copy of `allocator` in all threads, or the
/// library's own again if it is null. Free what an allocator gave before you
/// replace it.
void splitkHostSetAllocator(const SplitkHostAllocator *allocator);

//===----------------------------------------------------------------------===//
// What upstream's conventions cannot say
//===----------------------------------------------------------------------===//

void *splitkHostGetStream(void);

/// Lends `count` counters of 32 bits that are zero for work on `stream`. That
/// work must leave them so.
void *splitkHostAcquireTickets(int64_t count, void *stream);
void splitkHostReleaseTickets(void *tickets, void *stream);

/// Writes the 128 bytes of a `CUtensorMap` to `map`. `axes` has a size, a
/// stride in elements and the box's extent for each axis, outermost first.
void splitkHostEncodeTensorMap(void *map, void *first, int64_t elementBytes,
                               int64_t rank, const int64_t *axes,
                               int64_t swizzleBytes);

/// Makes this thread's next launch a programmatic dependent one.
void splitkHostOverlapNextLaunch(void);

/// Reports a failed assertion, and does not return.
void splitkHostFail(const char *message);

//===----------------------------------------------------------------------===//
// The functions of upstream's GPU runtime that lowered code needs
//===----------------------------------------------------------------------===//

/// `isShared` must be zero. No bytes give null, which may be freed.
void *mgpuMemAlloc(uint64_t bytes, void *stream, uint8_t isShared);
void mgpuMemFree(void *memory, void *stream);
void mgpuMemcpy(void *to, const void *from, size_t bytes, void *stream);

void *mgpuStreamCreate(void);
void mgpuStreamSynchronize(void *stream);
void mgpuStreamDestroy(void *stream);

/// A module and a function are this library's own, and not the driver's.
void *mgpuModuleLoad(const void *image, size_t bytes);
void *mgpuModuleLoadJIT(const void *ptx, int optLevel);
void mgpuModuleUnload(void *module);
void *mgpuModuleGetFunction(void *module, const char *name);

void mgpuLaunchKernel(void *function, intptr_t gridX, intptr_t gridY,
                      intptr_t gridZ, intptr_t blockX, intptr_t blockY,
                      intptr_t blockZ, int32_t sharedBytes, void *stream,
                      void **parameters, void **extra, size_t count);
/// A cluster must lie along x.
void mgpuLaunchClusterKernel(void *function, intptr_t clusterX,
                             intptr_t clusterY, intptr_t clusterZ,
                             intptr_t gridX, intptr_t gridY, intptr_t gridZ,
                             intptr_t blockX, intptr_t blockY, intptr_t blockZ,
                             int32_t sharedBytes, void *stream,
                             void **parameters, void **extra);

// NOLINTEND(modernize-use-using)

#ifdef __cplusplus
}
#endif

#endif // SPLITK_C_HOST_H
