//===- SharedMemory.h - A block's shared memory and its races -------------===//

#ifndef SPLITK_LIB_EMULATOR_SHAREDMEMORY_H
#define SPLITK_LIB_EMULATOR_SHAREDMEMORY_H

#include "Ordering.h"

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace splitk::emulator {

/// As on a GPU, the first bytes of the window belong to the system.
constexpr uint32_t kFirstSharedOffset = 1024;

/// A `shared::cluster` address is an offset with the block's rank above it.
constexpr unsigned kRankShift = 24;
constexpr uint32_t kOffsetMask = (1U << kRankShift) - 1;

/// Marks a generic address as a shared one. No host address has this bit.
constexpr uint64_t kGenericSharedBit = uint64_t{1} << 62;

/// Where TMA and wgmma put the byte whose plain address is `address`.
inline uint32_t swizzle(uint32_t address, uint32_t swizzleBytes) {
  return swizzleBytes ? address ^ ((address >> 3) & (swizzleBytes - 16))
                      : address;
}

/// The bytes of shared memory, with the latest accesses to each. Only a few
/// accesses are kept for each cell, so a race may go unseen in one cell, but a
/// race that is reported is real.
class SharedMemory {
public:
  /// An earlier access that a new one races with.
  struct Conflict {
    Stamp stamp;
    bool isWrite;
  };

  /// Poisons the memory, which ends at offset `end`, and forgets its history.
  void reset(uint32_t end);

  uint32_t getEnd() const { return bytes.size(); }
  char *getData(uint32_t offset) { return &bytes[offset]; }

  /// These check an access against the history and then add it.
  std::optional<Conflict> read(uint32_t offset, uint32_t size, Stamp stamp,
                               const VectorClock &known);
  std::optional<Conflict> write(uint32_t offset, uint32_t size, Stamp stamp,
                                const VectorClock &known);

  /// These replace an access that was in flight.
  void finishRead(uint32_t offset, Stamp stamp);
  void finishWrite(uint32_t offset, uint32_t size, Stamp stamp);

  /// Returns an ordinary write to the cell at `offset` that is not in `fenced`.
  std::optional<Stamp> findUnfencedWrite(uint32_t offset,
                                         const VectorClock &fenced) const;

private:
  struct alignas(64) Cell {
    static constexpr unsigned kKept = 4;
    std::array<Stamp, kKept> writes, reads;

    void addRead(Stamp stamp) { reads[stamp.getWarp() % kKept] = stamp; }
    void addWrite(Stamp stamp);
  };

  std::vector<char> bytes;
  std::vector<Cell> cells;
};

} // namespace splitk::emulator

#endif // SPLITK_LIB_EMULATOR_SHAREDMEMORY_H
