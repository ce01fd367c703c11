//===- MemoryAccess.h - Checked access to each kind of memory -------------===//

#ifndef SPLITK_LIB_EMULATOR_MEMORYACCESS_H
#define SPLITK_LIB_EMULATOR_MEMORYACCESS_H

#include "Cluster.h"

#include <cstdint>

namespace splitk::emulator {

/// Describes a load, store or atomic. It is passed in one register.
struct Access {
  enum class Space : uint8_t { Generic, Global, Shared, SharedCluster };

  uint32_t size = 0;
  uint16_t alignment = 1;
  Space space = Space::Global;
  bool isWrite : 1 = false;
  /// Atomics race with nothing, and may order the accesses of two clusters.
  bool isAtomic : 1 = false;
  bool isVolatile : 1 = false;
  bool acquires : 1 = false;
  bool releases : 1 = false;
  uint8_t padding : 3 = 0;
};

/// Checks an access and returns the host memory behind it. Called by compiled
/// code, with the bits of an `Access`.
char *translate(Thread *thread, uint64_t address, uint64_t accessBits);

/// A race is a fault, unless `racing` is given. That takes the bits of the
/// racing bytes in their cell, which must hold all of the access.
char *accessGlobal(Thread &thread, uint64_t address, Access access,
                   uint16_t *racing = nullptr);

/// A place in the shared memory of some block of the cluster.
struct SharedPlace {
  Block *block;
  uint32_t offset;

  char *getData() const { return block->shared.getData(offset); }
};

/// Checks the bounds and alignment of a shared access, but not its races.
SharedPlace locateShared(Thread &thread, uint64_t address, Access access);

/// These check for races and record the access as `stamp`.
void readShared(Thread &thread, SharedPlace place, uint32_t size, Stamp stamp,
                const VectorClock &known);
void writeShared(Thread &thread, SharedPlace place, uint32_t size, Stamp stamp);

/// Starts an asynchronous write: the memory holds poison until it lands.
void startSharedWrite(Thread &thread, SharedPlace place, uint32_t size);

/// Releases and acquires what an atomic access to global memory does.
void synchronizeClusters(Thread &thread, uint64_t address, Access access);

} // namespace splitk::emulator

#endif // SPLITK_LIB_EMULATOR_MEMORYACCESS_H
