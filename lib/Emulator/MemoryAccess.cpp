//===- MemoryAccess.cpp - Checked access to each kind of memory -----------===//

#include "MemoryAccess.h"

#include "splitk/Support/Interrupts.h"

#include "llvm/ADT/STLExtras.h"

#include <bit>
#include <cstring>

using namespace splitk::emulator;
using llvm::StringRef;

static const char *getVerb(bool isWrite) { return isWrite ? "write" : "read"; }

char *splitk::emulator::accessGlobal(Thread &thread, uint64_t address,
                                     Access access, uint16_t *racing) {
  Cluster &cluster = *thread.cluster;
  auto fail = [&](auto getCause) {
    cluster.report(
        thread, llvm::formatv("{0}s {1} bytes of global memory at {2}: {3}",
                              getVerb(access.isWrite), access.size,
                              cluster.addresses.describe(address), getCause()));
    cluster.abandon();
  };
  if (isInterrupted())
    thread.fault("was interrupted");
  if (!cluster.addresses.contains(address, access.size))
    fail([] { return "out of bounds"; });
  if (address & (access.alignment - 1))
    fail([&] { return "not aligned to " + std::to_string(access.alignment); });
  if (!thread.mayTouchGlobal &&
      (access.isWrite || llvm::none_of(cluster.parameters.constants,
                                       [&](llvm::ArrayRef<char> constant) {
                                         return isWithin(address, access.size,
                                                         constant);
                                       })))
    fail([] { return "it has not executed griddepcontrol.wait"; });

  if (access.isAtomic)
    synchronizeClusters(thread, address, access);
  if (access.isAtomic && access.isWrite)
    return toHost(address);
  if (access.isWrite)
    thread.isFenced = false;
  auto earlier = cluster.global.access(address, access.size, access.isWrite,
                                       {thread.getStamp(), cluster.number},
                                       thread.warp->known);
  if (earlier && racing)
    *racing = earlier->stamp.bytes;
  else if (earlier)
    fail([&] {
      return "race with a write by " +
             cluster.describe(earlier->stamp.thread, earlier->cluster);
    });
  return toHost(address);
}

SharedPlace splitk::emulator::locateShared(Thread &thread, uint64_t address,
                                           Access access) {
  const char *verb = getVerb(access.isWrite);
  address &= ~kGenericSharedBit;
  uint64_t rank = (address >> kRankShift) - 1;
  uint32_t offset = address & kOffsetMask;
  Block *block = thread.block;
  if (rank != block->rank) {
    if (access.space == Access::Space::Shared ||
        rank >= thread.cluster->blocks.size())
      thread.fault("{0}s shared address {1:x}: out of bounds", verb, address);
    block = &thread.cluster->blocks[rank];
    if (!thread.clusterWaits)
      thread.fault("{0}s the shared memory of the block of rank {1}, which may "
                   "not have started",
                   verb, rank);
    if (!block->liveWarps)
      thread.fault(
          "{0}s the shared memory of the block of rank {1}, which has exited",
          verb, rank);
    block->remoteAccesses[thread.warp->index] = thread.warp->clock;
  }
  if (offset < kFirstSharedOffset ||
      uint64_t{offset} + access.size > block->shared.getEnd())
    thread.fault(
        "{0}s {1} bytes of shared memory at offset {2} of {3}: out of bounds",
        verb, access.size, int64_t{offset} - kFirstSharedOffset,
        block->shared.getEnd() - kFirstSharedOffset);
  if (offset & (access.alignment - 1))
    thread.fault(
        "{0}s {1} bytes of shared memory at offset {2}: not aligned to {3}",
        verb, access.size, offset - kFirstSharedOffset, access.alignment);
  return {block, offset};
}

[[noreturn]] static void reportRace(Thread &thread, SharedPlace place,
                                    bool isWrite,
                                    SharedMemory::Conflict earlier) {
  Cluster &cluster = *thread.cluster;
  bool isInFlight = earlier.stamp.clock == Stamp::kInFlight;
  cluster.report(
      thread, llvm::formatv(
                  "{0}s shared memory at offset {1}: race with {2} {3} by {4}",
                  getVerb(isWrite), place.offset - kFirstSharedOffset,
                  isInFlight ? "an unfinished asynchronous" : "a",
                  getVerb(earlier.isWrite),
                  cluster.describe(earlier.stamp.thread, cluster.number)));
  cluster.abandon();
}

void splitk::emulator::readShared(Thread &thread, SharedPlace place,
                                  uint32_t size, Stamp stamp,
                                  const VectorClock &known) {
  if (auto conflict =
          place.block->shared.read(place.offset, size, stamp, known))
    reportRace(thread, place, /*isWrite=*/false, *conflict);
}

void splitk::emulator::writeShared(Thread &thread, SharedPlace place,
                                   uint32_t size, Stamp stamp) {
  thread.isFenced = false;
  if (auto conflict = place.block->shared.write(place.offset, size, stamp,
                                                thread.warp->known.finished))
    reportRace(thread, place, /*isWrite=*/true, *conflict);
}

void splitk::emulator::startSharedWrite(Thread &thread, SharedPlace place,
                                        uint32_t size) {
  Stamp stamp = thread.getStamp();
  stamp.clock = Stamp::kInFlight;
  writeShared(thread, place, size, stamp);
  std::memset(place.getData(), kPoison, size);
}

/// A thread that reads one address again and again waits for another thread.
static void poll(Thread &thread, uint64_t address) {
  constexpr unsigned kMaxPolls = 100000;
  if (std::exchange(thread.polledAddress, address) != address) {
    thread.polls = 0;
    return;
  }
  if (++thread.polls > kMaxPolls)
    thread.fault("spins on one address: deadlock, unless it waits for another "
                 "block, which need not be running");
  thread.cluster->yield(thread);
}

char *splitk::emulator::translate(Thread *thread, uint64_t address,
                                  uint64_t accessBits) {
  auto access = std::bit_cast<Access>(accessBits);
  if (access.isAtomic || access.isVolatile)
    poll(*thread, address);

  bool isGeneric = access.space == Access::Space::Generic;
  if (isGeneric &&
      (isWithin(address, access.size, thread->stack) ||
       (!access.isWrite && thread->cluster->isParameter(address, access.size))))
    return toHost(address);
  if (isGeneric ? address >> 32 != kGenericSharedBit >> 32
                : access.space == Access::Space::Global)
    return accessGlobal(*thread, address, access);

  SharedPlace place = locateShared(*thread, address, access);
  if (access.isAtomic)
    return place.getData();
  if (access.isWrite)
    writeShared(*thread, place, access.size, thread->getStamp());
  else
    readShared(*thread, place, access.size, thread->getStamp(),
               thread->warp->known.visible);
  return place.getData();
}

/// `atom.inc.u32 result, [address], last`
static Behavior decodeIncrement(StringRef name) {
  bool isFull = name.contains(".acq_rel");
  bool isWide = !name.contains(".cta") && !name.contains(".cluster");
  Access access = {.size = 4,
                   .alignment = 4,
                   .isWrite = true,
                   .isAtomic = true,
                   .acquires = isWide && (isFull || name.contains(".acquire")),
                   .releases = isWide && (isFull || name.contains(".release"))};
  return [=](Thread &thread) {
    auto *counter = reinterpret_cast<uint32_t *>(
        accessGlobal(thread, thread.getAddress(0), access));
    uint32_t old = *counter;
    *counter = old >= thread.getWord(1) ? 0 : old + 1;
    thread.slots[0].set(old);
  };
}

/// `ld.global.b16 result, [address]`, whose result may also be an input.
static Behavior decodeLoad(StringRef type, unsigned operandCount) {
  type.consume_front("nc.");
  uint16_t bits = 0;
  if (!operandCount || !(type.consume_front("b") || type.consume_front("u")) ||
      type.getAsInteger(10, bits) || !llvm::is_contained({8, 16, 32, 64}, bits))
    return {};
  return [=, size = static_cast<uint16_t>(bits / 8)](Thread &thread) {
    uint64_t value = 0;
    std::memcpy(&value,
                accessGlobal(thread, thread.getAddress(operandCount - 1),
                             {.size = size, .alignment = size}),
                size);
    thread.slots[0].set(value);
  };
}

static void mapToBlock(Thread &thread) {
  uint64_t rank = thread.getWord(1);
  if (rank >= thread.cluster->blocks.size())
    thread.fault("maps an address to rank {0} of a cluster of {1} blocks", rank,
                 thread.cluster->blocks.size());
  thread.slots[0].set(thread.cluster->blocks[rank].map(thread.getAddress(0)));
}

Behavior splitk::emulator::decodeMemoryAccess(Spelling spelling) {
  StringRef name = spelling.name;
  if (name.starts_with("atom.") && name.ends_with(".inc.u32") &&
      !name.contains(".shared"))
    return decodeIncrement(name);
  if (name.consume_front("ld.global."))
    return decodeLoad(name, spelling.operandCount);
  return name.starts_with("mapa") ? mapToBlock : Behavior();
}
