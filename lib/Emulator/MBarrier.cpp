//===- MBarrier.cpp - Barriers in shared memory ---------------------------===//

#include "MBarrier.h"

#include "llvm/ADT/STLExtras.h"

#include <cstring>

using namespace splitk::emulator;
using llvm::StringRef;

/// Both of an mbarrier's counts have 20 bits.
constexpr int64_t kMaxCount = (1 << 20) - 1;

/// The state lives outside shared memory, which holds this in its place.
constexpr llvm::StringLiteral kMarker = "mbarrier";

constexpr Access kBarrierAccess = {
    .size = 8, .alignment = 8, .space = Access::Space::SharedCluster};

namespace {
/// The scope of an instruction, and the space of its address.
struct Reach {
  bool isClusterWide, isOwnBlock;
};

/// An mbarrier with the block that holds it.
struct Located {
  Block &block;
  MBarrier &barrier;

  bool tryComplete(Cluster &cluster) const {
    if (barrier.missingArrivals || barrier.missingBytes)
      return false;
    ++barrier.phase;
    barrier.missingArrivals = barrier.expectedArrivals;
    barrier.released = barrier.gathered;
    cluster.wake(barrier.waiters);
    return true;
  }

  /// Lands transfers, but only as many as complete the current phase.
  void land(Cluster &cluster) const {
    while (!barrier.missingArrivals && !barrier.transfers.empty()) {
      MBarrier::Transfer &transfer = barrier.transfers.front();
      llvm::copy(transfer.data, block.shared.getData(transfer.offset));
      block.shared.finishWrite(transfer.offset, transfer.data.size(),
                               transfer.stamp);
      barrier.missingBytes -= static_cast<int64_t>(transfer.data.size());
      barrier.transfers.pop_front();
      tryComplete(cluster);
    }
  }

  void release(Thread &thread, bool isClusterWide) const {
    if (&block == thread.block)
      return thread.warp->release(barrier.gathered.local);
    // At any scope, this hands memory back to the barrier's block.
    thread.warp->finish(barrier.gathered.local);
    if (isClusterWide)
      thread.warp->release(barrier.gathered.remote);
  }

  void advance(Cluster &cluster) const {
    if (!tryComplete(cluster) && !barrier.waiters.empty())
      land(cluster);
  }
};
} // namespace

static bool isIntact(SharedPlace place) {
  return StringRef(place.getData(), kMarker.size()) == kMarker;
}

static Located locate(Thread &thread, uint64_t address) {
  SharedPlace place = locateShared(thread, address, kBarrierAccess);
  auto found = place.block->mbarriers.find(place.offset);
  if (found == place.block->mbarriers.end() || !isIntact(place))
    thread.fault("uses an mbarrier at shared offset {0} that is not "
                 "initialised, or has been overwritten",
                 place.offset - kFirstSharedOffset);
  // After its own kind of fence, a relaxed barrier publishes an mbarrier.
  const Knowledge &known = thread.warp->known;
  std::optional<Stamp> fence = found->second.fence;
  if (!fence || !fence->precedes(thread.getStamp(), known.finished))
    readShared(thread, place, kBarrierAccess.size, thread.getStamp(),
               known.visible);
  return {*place.block, found->second};
}

static void initialize(Thread &thread) {
  SharedPlace place =
      locateShared(thread, thread.getAddress(0), kBarrierAccess);
  uint32_t count = thread.getWord(1);
  if (count < 1 || count > kMaxCount)
    thread.fault("initialises an mbarrier with a count of {0}", count);
  writeShared(thread, place, kBarrierAccess.size, thread.getStamp());
  if (place.block->mbarriers.contains(place.offset))
    thread.fault("initialises the mbarrier at shared offset {0} again",
                 place.offset - kFirstSharedOffset);
  llvm::copy(kMarker, place.getData());
  MBarrier &barrier = place.block->mbarriers[place.offset];
  barrier.initializer = &thread;
  barrier.expectedArrivals = barrier.missingArrivals = count;
  barrier.gathered.local.reset(thread.warp->known.visible.size());
  barrier.gathered.remote = barrier.gathered.local;
  barrier.released = barrier.gathered;
}

static void arrive(Thread &thread, uint32_t arrivals, uint32_t bytes,
                   Reach reach) {
  Located located = locate(thread, thread.getAddress(0));
  MBarrier &barrier = located.barrier;
  if (reach.isOwnBlock && &located.block != thread.block)
    thread.fault("uses another block's mbarrier as if it were in shared::cta");
  if (arrivals > barrier.missingArrivals)
    thread.fault("arrives at an mbarrier whose phase has all its {0} arrivals",
                 barrier.expectedArrivals);
  if (arrivals && barrier.seenPhase != barrier.phase)
    thread.fault("arrives at an mbarrier, but no thread has waited for its "
                 "previous phase");
  barrier.missingBytes += bytes;
  if (barrier.missingBytes > kMaxCount)
    thread.fault("makes an mbarrier expect {0} bytes, but the most is {1}",
                 barrier.missingBytes, kMaxCount);
  barrier.missingArrivals -= arrivals;
  // Only an arrival releases: a lone `expect_tx` is relaxed.
  if (arrivals)
    located.release(thread, reach.isClusterWide);
  thread.slots[0].set(barrier.phase);
  located.advance(*thread.cluster);
}

/// Trying and waiting are one here: the result is always true.
static void waitForParity(Thread &thread, bool isClusterWide) {
  Located located = locate(thread, thread.getAddress(0));
  MBarrier &barrier = located.barrier;
  uint32_t parity = thread.getWord(1);
  if (&located.block != thread.block)
    thread.fault("waits at another block's mbarrier");
  if (parity > 1)
    thread.fault("waits for a parity of {0}", parity);
  while (barrier.phase % 2 == parity) {
    located.land(*thread.cluster);
    if (barrier.phase % 2 != parity)
      break;
    barrier.waiters.push_back(&thread);
    thread.cluster->suspend(thread);
  }
  barrier.seenPhase = barrier.phase;
  thread.warp->known.learn(barrier.released.local);
  if (isClusterWide)
    thread.warp->known.learn(barrier.released.remote);
  thread.slots[0].set(true);
}

void splitk::emulator::startTransfer(
    Thread &thread, uint64_t address, Access access, uint64_t barrierAddress,
    bool isAsyncProxy,
    llvm::function_ref<void(llvm::MutableArrayRef<char>)> produce) {
  SharedPlace place = locateShared(thread, address, access);
  Located located = locate(thread, barrierAddress);
  if (&located.block != place.block)
    thread.fault("copies to one block and signals an mbarrier in another");
  startSharedWrite(thread, place, access.size);

  MBarrier::Transfer &transfer = located.barrier.transfers.emplace_back();
  transfer.offset = place.offset;
  transfer.stamp = thread.getStamp();
  transfer.stamp.asyncProxy = isAsyncProxy;
  transfer.data.resize(access.size);
  produce(transfer.data);
  // What TMA brings is visible at any scope, whichever block asked for it.
  if (isAsyncProxy)
    located.barrier.gathered.local.visible[thread.warp->index] =
        thread.warp->clock;
  located.release(thread, /*isClusterWide=*/true);
  located.advance(*thread.cluster);
}

void splitk::emulator::arriveAfterCopies(Thread &thread) {
  MBarrier &barrier = locate(thread, thread.getAddress(0)).barrier;
  thread.copies.commit();
  thread.copies.wait(0, [&](const AsyncCopy &copy) {
    MBarrier::Transfer &transfer = barrier.transfers.emplace_back();
    transfer.offset = copy.offset;
    transfer.stamp = thread.getStamp();
    transfer.data.assign(copy.data.begin(), copy.data.begin() + copy.size);
    barrier.missingBytes += copy.size;
  });
  arrive(thread, 1, 0, {.isClusterWide = false, .isOwnBlock = true});
}

void splitk::emulator::checkMBarriers(Thread &thread) {
  for (const auto &[offset, barrier] : thread.block->mbarriers) {
    if (!barrier.transfers.empty())
      thread.fault("ends its block while a copy is in flight to the mbarrier "
                   "at shared offset {0}",
                   offset - kFirstSharedOffset);
    if (!isIntact({thread.block, offset}))
      thread.fault("ends its block, which overwrote the mbarrier at shared "
                   "offset {0}",
                   offset - kFirstSharedOffset);
  }
}

Behavior splitk::emulator::decodeMBarrier(Spelling spelling) {
  // Intrinsics have a dot where PTX has an underscore.
  std::string dotted = spelling.name.str();
  llvm::replace(dotted, '_', '.');
  StringRef name = dotted;
  if (!name.consume_front("mbarrier.") || name.contains("drop") ||
      name.contains("noComplete"))
    return {};
  bool isWide = name.contains("scope.cluster") ||
                name.contains("acquire.cluster") ||
                name.contains("release.cluster");
  Reach reach = {isWide, name.contains("space.cta") ||
                             (name.contains(".shared") &&
                              !name.contains("shared::cluster"))};
  if (name.starts_with("expect.tx"))
    return [=](Thread &thread) { arrive(thread, 0, thread.getWord(1), reach); };
  if (name.contains(".relaxed"))
    return {};
  if (name.starts_with("init"))
    return initialize;
  if (name.starts_with("try.wait.parity"))
    return [=](Thread &thread) { waitForParity(thread, isWide); };
  if (name.starts_with("arrive.expect.tx"))
    return [=](Thread &thread) { arrive(thread, 1, thread.getWord(1), reach); };
  if (name.starts_with("arrive"))
    return [=, hasCount = spelling.operandCount > 1](Thread &thread) {
      arrive(thread, hasCount ? thread.getWord(1) : 1, 0, reach);
    };
  return {};
}
