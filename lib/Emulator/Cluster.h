//===- Cluster.h - The threads, warps and blocks that run together --------===//
//
// Each thread is a fiber. A fault abandons all of them without unwinding, so an
// instruction must own no heap memory while it can wait or fault.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_EMULATOR_CLUSTER_H
#define SPLITK_LIB_EMULATOR_CLUSTER_H

#include "Allocations.h"
#include "GlobalMemory.h"
#include "Instruction.h"
#include "Ordering.h"
#include "SharedMemory.h"
#include "splitk/Runtime/Device.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <random>
#include <vector>

namespace splitk::emulator {

class Cluster;
struct Block;
struct Warp;

using Dim3 = std::array<uint32_t, 3>;
using LaneMask = uint32_t;
constexpr LaneMask kAllLanes = ~LaneMask{0};

/// A compiled kernel.
struct Program {
  void (*entry)(Thread *thread, void *const *parameters,
                uint64_t sharedWindow) = nullptr;
  uint64_t frameBytes = 0;
  /// Dynamic shared memory starts here, after the static arrays.
  uint32_t dynamicSharedOffset = 0;
};

struct Parameters {
  /// Points at the value of each parameter.
  llvm::SmallVector<void *> values;
  /// The parameters that the kernel reads through a pointer.
  llvm::SmallVector<llvm::ArrayRef<char>> structs;
  /// A buffer that no earlier kernel writes, so that reads need not wait.
  llvm::SmallVector<llvm::ArrayRef<char>> constants;
};

/// Asynchronous operations that are committed and awaited in groups.
template <typename T>
class GroupQueue {
public:
  T &add() { return items.emplace_back(); }
  void commit() { ends.push_back(items.size()); }
  bool empty() const { return items.empty(); }

  /// Finishes the operations of all but the newest `pending` groups.
  template <typename Finish>
  void wait(uint64_t pending, Finish finish) {
    if (ends.size() <= pending)
      return;
    ends.erase(ends.begin(), ends.end() - pending - 1);
    unsigned count = ends.front();
    ends.erase(ends.begin());
    std::for_each_n(items.begin(), count, finish);
    items.erase(items.begin(), items.begin() + count);
    for (unsigned &end : ends)
      end -= count;
  }

private:
  std::vector<T> items;
  llvm::SmallVector<unsigned, 8> ends;
};

/// A `cp.async` in flight.
struct AsyncCopy {
  uint32_t offset, size;
  std::array<char, 16> data;
};

struct Thread {
  Cluster *cluster = nullptr;
  Block *block = nullptr;
  Warp *warp = nullptr;
  /// Counts through the cluster, in whole warps.
  unsigned index = 0;
  /// The saved fiber, while another one runs.
  void *context = nullptr;
  llvm::ArrayRef<char> stack;

  const Instruction *instruction = nullptr;
  Slot *slots = nullptr;
  /// What it waits for the other lanes to reach.
  const void *meetingPoint = nullptr;

  bool mayTouchGlobal = false;
  /// Whether a fence follows its last write.
  bool isFenced = false;
  unsigned clusterArrivals = 0, clusterWaits = 0;
  uint64_t polledAddress = 0;
  unsigned polls = 0;
  GroupQueue<AsyncCopy> copies;

  unsigned getLane() const { return index % kWarpSize; }
  Dim3 getPosition() const;
  inline Stamp getStamp() const;
  uint32_t getWord(unsigned slot) const { return slots[slot].get<uint32_t>(); }
  uint64_t getAddress(unsigned slot) const {
    return slots[slot].get<uint64_t>();
  }

  /// Ends the launch with an error. `format` continues "thread (x, y, z) ".
  template <typename... Values>
  [[noreturn]] void fault(const char *format, const Values &...values);
};

struct WgmmaProgress {
  uint32_t fences = 0;
  /// Each counts `wgmma.mma_async` instructions, which finish in order.
  uint32_t issued = 0, committed = 0, finished = 0;
  /// The value of `issued` at the end of each unfinished group.
  GroupQueue<uint32_t> groupEnds;
  /// The cells of shared memory that are being read.
  GroupQueue<uint32_t> reads;
};

struct Warp {
  unsigned index = 0;
  Thread *lanes = nullptr;
  LaneMask live = 0, runnable = 0, meeting = 0;
  bool isQueued = false;

  uint32_t clock = 1;
  Knowledge known;

  WgmmaProgress wgmma;

  /// Tells `into` of this warp's accesses so far, and of all that it knows.
  void release(Knowledge &into);
  void release(VectorClock &into);
  /// Tells `into` that those accesses are over, but publishes no write.
  void finish(Knowledge &into);
};

/// One of a block's sixteen barriers.
struct NamedBarrier {
  /// Zero means every thread that has not exited.
  unsigned expectedThreads = 0;
  unsigned arrivedWarps = 0;
  Knowledge gathered;
  std::vector<Thread *> waiters;
};

struct MBarrier {
  /// Data on its way into the barrier's block, by TMA or `st.async`.
  struct Transfer {
    uint32_t offset;
    Stamp stamp;
    llvm::SmallVector<char, 16> data;
  };

  uint32_t expectedArrivals = 0, missingArrivals = 0;
  int64_t missingBytes = 0;
  uint32_t phase = 0;
  /// The latest phase whose start some thread has waited for.
  uint32_t seenPhase = 0;
  const Thread *initializer = nullptr;
  /// The initializer's `fence.mbarrier_init`.
  std::optional<Stamp> fence;
  /// From its own block and from the others, which need the cluster's scope.
  struct Sources {
    Knowledge local, remote;
  };
  Sources gathered, released;
  std::deque<Transfer> transfers;
  std::vector<Thread *> waiters;
};

struct Block {
  Dim3 position = {};
  uint32_t rank = 0;
  llvm::MutableArrayRef<Warp> warps;
  unsigned liveWarps = 0;
  SharedMemory shared;
  std::array<NamedBarrier, 16> barriers;
  /// By offset.
  std::map<uint32_t, MBarrier> mbarriers;
  /// When each warp of another block last touched `shared`.
  VectorClock remoteAccesses;

  /// The address of offset 0 of its shared memory.
  uint32_t getWindow() const { return (rank + 1) << kRankShift; }
  /// Moves a shared address of any block to the same offset in this one.
  uint64_t map(uint64_t address) const {
    return (address & (kGenericSharedBit | kOffsetMask)) | getWindow();
  }
};

struct ClusterBarrier {
  unsigned phase = 0, liveThreads = 0, missingThreads = 0;
  Knowledge gathered, released;
  std::vector<Thread *> waiters;
};

/// Runs the clusters of one launch, one at a time.
class Cluster {
public:
  Cluster(const Program &program, const LaunchConfig &config,
          Parameters parameters, AddressMap addresses, uint64_t seed);

  llvm::Error runGrid();

  bool isParameter(uint64_t address, uint64_t size) const;
  Dim3 getClusterGrid() const;

  /// Runs other threads until `thread` is woken.
  void suspend(Thread &thread);
  /// Gives the other threads a turn.
  void yield(Thread &thread);
  void wake(Warp &warp, LaneMask lanes);
  /// Wakes `waiters` and clears the list.
  void wake(std::vector<Thread *> &waiters);

  /// Waits until the live lanes of `mask` have all come to `point`. Then one of
  /// them runs `action`, and all go on.
  void meet(Thread &thread, LaneMask mask, const void *point,
            llvm::function_ref<void()> action);
  /// The same, for an instruction that needs all 32 lanes at one place.
  void meetAligned(Thread &thread, llvm::function_ref<void()> action);

  /// Names the thread with `index` in cluster number `cluster` of the grid.
  std::string describe(unsigned index, uint64_t cluster) const;

  /// Records an error, then `abandon` leaves the fibers.
  void report(const Thread &thread, const llvm::Twine &cause);
  [[noreturn]] void abandon();

  const LaunchConfig config;
  const Parameters parameters;
  const AddressMap addresses;
  GlobalMemory global;

  /// The running cluster's place in the grid.
  uint64_t number = 0;
  std::vector<Block> blocks;
  ClusterBarrier barrier;
  /// The writes that a device-wide fence, or a proxy fence, has followed.
  VectorClock deviceFenced, proxyFenced;
  /// Where its atomics have been, and so what a fence acquires.
  Addresses atomicAddresses;

private:
  void reset(llvm::MutableArrayRef<char> stacks);
  Dim3 getBlockPosition(uint64_t cluster, unsigned rank) const;
  Thread *pickNext();
  void switchTo(Thread *next, void **save);
  [[noreturn]] void runThread(Thread &thread);
  void checkExit(Thread &thread);
  void reportDeadlock();

  const Program &program;
  const unsigned threadsPerBlock, warpsPerBlock;
  std::mt19937_64 random;
  std::vector<Warp> warps;
  std::vector<Thread> threads;
  std::vector<Warp *> ready;
  Warp *running = nullptr;
  bool lanesDescend = false;
  void *hostContext = nullptr;
  std::string error;
};

Stamp Thread::getStamp() const {
  return {warp->clock, static_cast<uint16_t>(index), 0, 0, 0};
}

template <typename... Values>
void Thread::fault(const char *format, const Values &...values) {
  cluster->report(*this, llvm::formatv(format, values...));
  cluster->abandon();
}

/// Faults if the block of `thread`, which is ending, has misused an mbarrier.
void checkMBarriers(Thread &thread);

/// Lets the barriers that were waiting only for `thread` complete.
void leaveBarriers(Thread &thread);

} // namespace splitk::emulator

#endif // SPLITK_LIB_EMULATOR_CLUSTER_H
