//===- Limits.h - The largest problems and plans --------------------------===//

#ifndef SPLITK_IR_LIMITS_H
#define SPLITK_IR_LIMITS_H

#include <cstdint>

namespace mlir::splitk {

/// Kernels count rows, columns and depth in 32 bits, with room for a tile that
/// overhangs the edge. Offsets into memory have 64.
inline constexpr int64_t kMaxDimension = 2'000'000'000;
/// CUDA's limit on a grid's x dimension, the only one that kernels use.
inline constexpr int64_t kMaxBlocks = 0x7fffffff;
inline constexpr int64_t kMaxPartitions = 65536;
inline constexpr int64_t kMaxTileExtent = 1024;
inline constexpr int64_t kMaxStages = 32;
inline constexpr int64_t kMaxClusterSize = 16;
inline constexpr int64_t kMaxMulticast = 8;
/// One load or store by a thread, and the most elements in one: those of i4.
inline constexpr int64_t kMaxAccessBytes = 16;
inline constexpr int64_t kMaxAlignment = 2 * kMaxAccessBytes;
/// The L2 cache keeps lines, and moves sectors.
inline constexpr int64_t kCacheLineBits = 1024, kSectorBits = 256;
inline constexpr int64_t kMaxPartitionsPerStage = 128;
inline constexpr int64_t kMaxThreads = 1024;
/// In one thread: the elements of any tile, and the sums of a plan.
inline constexpr int64_t kMaxTileElements = 512;
inline constexpr int64_t kMaxSums = 256;
/// The copies of one operand that a thread keeps in registers at once. More go
/// in a loop, which bounds the time to compile a kernel with narrow loads.
inline constexpr int64_t kMaxHeldCopies = 32;
/// These two also hold for each region of a product's factors.
inline constexpr int64_t kMaxEpilogueOps = 512;
inline constexpr int64_t kMaxEpilogueInputs = 32;
/// A block counts each one's rows in shared memory.
inline constexpr int64_t kMaxGroups = 4096;
/// Of one kernel, in every PTX version.
inline constexpr int64_t kMaxParameterBytes = 4096;
inline constexpr int64_t kTensorMapBytes = 128, kTensorMapAlignment = 64;
inline constexpr int64_t kMaxBoxExtent = 256;
/// TMA's strides are below this, and not negative.
inline constexpr int64_t kTmaStrideLimitBytes = int64_t{1} << 40;

} // namespace mlir::splitk

#endif // SPLITK_IR_LIMITS_H
