//===- SplitK.h - The C API -----------------------------------------------===//
//
// Compiles MLIR text, loads it on a GPU or the emulator, and runs it:
//
//   splitkCompile -> splitkModuleLoad -> splitkCallCreate
//   splitkModuleQuery -> splitkCallInitialize -> splitkCallRun
//
// A function that can fail returns null on success, and otherwise an error that
// the caller destroys. Threads may share devices, modules and loaded modules,
// but not calls. Destroy calls before their loaded module, and loaded modules
// before their device; each Destroy function accepts null. Strings end in a
// null character and live as long as the object that they came from.
//
// Link libsplitk.so, or the static SplitKCAPI. See docs/runtime.md.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_C_SPLITK_H
#define SPLITK_C_SPLITK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, performance-enum-size): this is C.

typedef struct SplitkError SplitkError;
typedef struct SplitkDevice SplitkDevice;
typedef struct SplitkModule SplitkModule;
typedef struct SplitkLoadedModule SplitkLoadedModule;
typedef struct SplitkCall SplitkCall;

typedef struct SplitkBytes {
  const char *data;
  size_t size;
} SplitkBytes;

/// Returns a version such as "0.1.0".
const char *splitkGetVersion(void);

const char *splitkErrorGetMessage(const SplitkError *error);
void splitkErrorDestroy(SplitkError *error);

/// From now on, this thread's compiles, tunes and runs on the emulator fail
/// soon after another thread or a signal handler sets `*flag`. Null ends that.
/// A run that was stopped leaves its outputs and its workspace undefined.
void splitkSetInterruptFlag(const bool *flag);

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

/// Opens a GPU's primary context, which the CUDA runtime and PyTorch share.
SplitkError *splitkDeviceOpenGpu(int ordinal, SplitkDevice **device);
/// `seed` chooses the order in which the emulator runs blocks and warps.
SplitkDevice *splitkDeviceCreateEmulator(uint64_t seed);
void splitkDeviceDestroy(SplitkDevice *device);

const char *splitkDeviceGetName(const SplitkDevice *device);
/// Returns the chip to compile for. The emulator also runs code for any other.
const char *splitkDeviceGetChip(const SplitkDevice *device);
/// Returns the `gpu` to compile for, which is empty for the emulator.
const char *splitkDeviceDescribe(const SplitkDevice *device);
/// Finds the `maxClusterSize` that uses all of this device's room. It loads a
/// small kernel in order to ask the driver, so keep the answer.
SplitkError *splitkDeviceGetMaxClusterSize(SplitkDevice *device, size_t *size);

/// Lets the emulator's kernels touch host memory, at the same address, until
/// the same range is released. Ranges may overlap or repeat. Fails on a GPU.
SplitkError *splitkDeviceBorrow(SplitkDevice *device, void *host, size_t bytes);
void splitkDeviceRelease(SplitkDevice *device, void *host, size_t bytes);

/// Memory for callers that have no other way to get it. The copies are
/// synchronous.
SplitkError *splitkDeviceAllocate(SplitkDevice *device, size_t bytes,
                                  void **address);
void splitkDeviceDeallocate(SplitkDevice *device, void *address);
SplitkError *splitkDeviceCopyTo(SplitkDevice *device, void *address,
                                const void *host, size_t bytes);
SplitkError *splitkDeviceCopyFrom(SplitkDevice *device, void *host,
                                  const void *address, size_t bytes);
/// Here and below, `stream` is a `CUstream` or `cudaStream_t`, and may be null.
SplitkError *splitkDeviceSynchronize(SplitkDevice *device, void *stream);
/// Finds a number that is unique to the capture of a CUDA graph in which
/// `stream` takes part, or zero if there is none.
SplitkError *splitkDeviceGetCapture(SplitkDevice *device, void *stream,
                                    uint64_t *capture);

//===----------------------------------------------------------------------===//
// Compiling
//===----------------------------------------------------------------------===//

typedef enum SplitkImageKind {
  SplitkImagePtx,
  SplitkImageCubin, ///< Needs `ptxas` on PATH.
  SplitkImageEmulator,
} SplitkImageKind;

/// Zero, or null, is the default of every field but `structSize`.
typedef struct SplitkCompileOptions {
  /// `sizeof(SplitkCompileOptions)`, so that later versions can add fields.
  size_t structSize;
  /// Such as "sm_90a". The default is "sm_80".
  const char *chip;
  /// Fields of `#splitk.plan` to keep fixed, such as "partitions = 4".
  const char *plan;
  /// A file of plans that `splitkTune` measured. It need not exist.
  const char *tuningFile;
  /// Makes the bits of a row independent of the other rows and their number.
  bool batchInvariant;
  SplitkImageKind imageKind;
  /// Specialises the source for buffers that are not row-major or aligned.
  /// Holds an array for each public function, with attributes for each
  /// argument:
  /// "[[{splitk.alignment = 2}, {bufferization.buffer_layout = strided<[1,
  /// 8]>}]]".
  const char *argumentAttributes;
  /// Accepts hand-written kernels. If one has an instruction that the chip
  /// lacks, LLVM may end the process.
  bool allowDeviceCode;
  /// The most blocks in a cluster whose size `plan` leaves open. It changes the
  /// speed, and never the bits. The default is 8, which every Hopper has room
  /// for; `splitkTune` takes its device's.
  size_t maxClusterSize;
  /// The GPU to plan for, from `splitkDeviceDescribe`: its name, its
  /// multiprocessors and a block's bytes of shared memory, as in
  /// "NVIDIA H100 PCIe:114:232448". The default is the chip's usual one;
  /// `splitkTune` takes its device.
  const char *gpu;
} SplitkCompileOptions;

/// Finds whether splitk is expected to beat an ordinary GEMM on `chip`, by the
/// rule of `profitable-on`. It takes no time to speak of, and does not say
/// whether the chip has a kernel for a type.
///
/// `isDynamic` says that M or K changes from call to call. For each N the
/// answer is then yes up to one bound on M and from one bound on K, so that a
/// caller needs few versions of its code.
SplitkError *splitkIsWorthSplitting(const char *chip, int64_t m, int64_t n,
                                    int64_t k, bool isDynamic, bool *isWorth);

/// The same for one dense product of f16 or bf16, which may have more rows.
SplitkError *splitkIsHalfWorthSplitting(const char *chip, int64_t m, int64_t n,
                                        int64_t k, bool isDynamic,
                                        bool *isWorth);

/// Compiles linalg or splitk IR, as text or bytecode.
/// An error's message holds the diagnostics. `options` may be null.
SplitkError *splitkCompile(SplitkBytes source,
                           const SplitkCompileOptions *options,
                           SplitkModule **module);
void splitkModuleDestroy(SplitkModule *module);

/// These two are empty for a module that was deserialised.
const char *splitkModuleGetWarnings(const SplitkModule *module);
const char *splitkModuleGetExplanation(const SplitkModule *module);

/// Returns the manifest, as JSON.
const char *splitkModuleGetManifest(const SplitkModule *module);
/// Returns PTX, a cubin or LLVM bitcode, as `imageKind` asked.
SplitkBytes splitkModuleGetImage(const SplitkModule *module);

/// Returns bytes, owned by `module`, that restore it without compiling.
SplitkBytes splitkModuleSerialize(const SplitkModule *module);
/// Fails if `bytes` are damaged or in a later version's format.
SplitkError *splitkModuleDeserialize(SplitkBytes bytes, SplitkModule **module);

//===----------------------------------------------------------------------===//
// Signatures
//===----------------------------------------------------------------------===//

/// A size or stride that is not known until the function is called.
#define SPLITK_DYNAMIC INT64_MIN

typedef struct SplitkValueType {
  /// As MLIR spells it: "bf16", "f8E4M3FN", "i8", "ui8", "index", ...
  const char *elementType;
  /// In memory: an "i1" takes 8 bits. An "i4" or an "f4E2M1FN" takes 4, low
  /// half first.
  unsigned elementBits;
  bool isBuffer;
  bool isWritten;
  size_t rank;
  const int64_t *sizes;
  /// In elements. Null for a result, which is always row-major.
  const int64_t *strides;
} SplitkValueType;

typedef struct SplitkSignature {
  const char *name;
  size_t numArguments;
  const SplitkValueType *arguments;
  size_t numResults;
  const SplitkValueType *results;
} SplitkSignature;

/// Counts the public functions. They are numbered in the source's order.
size_t splitkModuleGetNumFunctions(const SplitkModule *module);
/// Returns null if there is no such function.
const SplitkSignature *splitkModuleGetSignature(const SplitkModule *module,
                                                size_t function);

//===----------------------------------------------------------------------===//
// Running
//===----------------------------------------------------------------------===//

typedef struct SplitkArgument {
  /// The address of a buffer's first element, or a scalar's bits in the low
  /// bytes.
  uint64_t value;
  /// The length of `sizes` and `strides`, where they are not null.
  size_t rank;
  /// May be null if the signature fixes them all.
  const int64_t *sizes;
  /// In elements. If null, those that the signature leaves open are row-major.
  const int64_t *strides;
} SplitkArgument;

/// A workspace takes `tickets + scratch` bytes, aligned to 16.
typedef struct SplitkWorkspaceSize {
  /// Bytes that must be zero at the first run. Each run leaves them so.
  uint64_t tickets;
  /// Bytes that may hold anything.
  uint64_t scratch;
} SplitkWorkspaceSize;

/// Fails with the reason if `function` cannot run on `arguments`. Otherwise
/// fills in whichever of `workspace` and `resultSizes` is not null; the latter
/// gets the sizes of each result in turn. Addresses matter for their alignment
/// only, and may be null.
SplitkError *splitkModuleQuery(const SplitkModule *module, size_t function,
                               const SplitkArgument *arguments,
                               size_t numArguments,
                               SplitkWorkspaceSize *workspace,
                               int64_t *resultSizes);

/// The loaded module does not need `module` to stay alive. It must itself
/// outlive its launches, and any CUDA graph that captured them.
SplitkError *splitkModuleLoad(const SplitkModule *module, SplitkDevice *device,
                              SplitkLoadedModule **loaded);
void splitkLoadedModuleDestroy(SplitkLoadedModule *loaded);

SplitkError *splitkCallCreate(const SplitkLoadedModule *loaded, size_t function,
                              SplitkCall **call);
void splitkCallDestroy(SplitkCall *call);

/// The arguments of a call and the buffers for its results, each of which is
/// row-major and aligned to 16 bytes. Buffers that overlap in a way that would
/// change the result are refused. The call keeps no pointer to these arrays.
typedef struct SplitkOperands {
  const SplitkArgument *arguments;
  size_t numArguments;
  void *const *results;
  size_t numResults;
} SplitkOperands;

// None of the next four allocates device memory or synchronises, so a CUDA
// graph can capture them. Calls with separate workspaces share no state.

/// Records the operands and zeroes the start of `workspace` on `stream`. If the
/// workspace is null or short, the error names the size needed.
SplitkError *splitkCallInitialize(SplitkCall *call, SplitkOperands operands,
                                  void *workspace, uint64_t workspaceBytes,
                                  void *stream);
/// As above, for a caller that keeps `tickets` zeroed itself. Any calls that
/// run on one stream may share their tickets.
SplitkError *splitkCallBind(SplitkCall *call, SplitkOperands operands,
                            void *tickets, uint64_t ticketBytes, void *scratch,
                            uint64_t scratchBytes);
/// Replaces the operands and keeps the workspace, which must suffice.
SplitkError *splitkCallUpdate(SplitkCall *call, SplitkOperands operands);
SplitkError *splitkCallRun(SplitkCall *call, void *stream);

//===----------------------------------------------------------------------===//
// Tuning
//===----------------------------------------------------------------------===//

typedef struct SplitkTuneProgress {
  const char *problem;
  const char *plan;
  /// Candidates of this problem that are measured, and that there are in all.
  size_t done, total;
  /// Negative if the candidate failed.
  double microseconds;
  /// This is the problem's last report, and `plan` won.
  bool isWinner;
} SplitkTuneProgress;

/// Zero, or null, is the default of every field but `structSize`.
typedef struct SplitkTuneOptions {
  size_t structSize;
  /// How many of the planner's best plans to measure for each product.
  size_t candidates;
  /// Runs on the calling thread. Returning false stops tuning with an error.
  bool (*progress)(const SplitkTuneProgress *progress, void *userData);
  void *userData;
} SplitkTuneOptions;

/// Measures plans for each product in `source` on a GPU, with buffers of its
/// own, and records the winners in `options->tuningFile`. `tuning` may be null.
SplitkError *splitkTune(SplitkDevice *device, SplitkBytes source,
                        const SplitkCompileOptions *options,
                        const SplitkTuneOptions *tuning);

//===----------------------------------------------------------------------===//
// Tools
//===----------------------------------------------------------------------===//

/// The `main` of each command-line tool. Call at most one, once, in a process;
/// it may call `exit`.
int splitkOptMain(int argc, char **argv);
int splitkCompileMain(int argc, char **argv);
int splitkRunMain(int argc, char **argv);

// NOLINTEND(modernize-use-using, performance-enum-size)

#ifdef __cplusplus
}
#endif

#endif // SPLITK_C_SPLITK_H
