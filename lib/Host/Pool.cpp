//===- Pool.cpp - GPU memory that is reused in stream order ---------------===//

#include "Pool.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/MathExtras.h"

#include <bit>

using namespace llvm;
using namespace splitk;

/// Four sizes to each doubling, so that sizes which keep changing share blocks.
static uint64_t roundUp(uint64_t bytes) {
  // What would wrap is far too large for the driver anyway.
  return std::max(bytes, alignTo(bytes, std::max<uint64_t>(
                                            std::bit_floor(bytes) / 4, 256)));
}

Pool::~Pool() {
  for (auto [block, bytes] : sizes)
    device.deallocate(block);
}

Expected<Pool::Queue> Pool::getQueue(Stream stream) {
  Queue queue{0, reinterpret_cast<uintptr_t>(stream)};
  if (Error error = device.getCapture(stream).moveInto(queue.capture))
    return error;
  if (!queue.capture)
    if (Error error = device.getStreamId(stream).moveInto(queue.stream))
      return error;
  return queue;
}

void Pool::freeIdle(function_ref<bool(Queue)> isChosen) {
  std::erase_if(idle, [&](const auto &entry) {
    if (!isChosen(entry.first.first))
      return false;
    // The driver waits for the work that uses a block.
    for (DeviceAddress block : entry.second) {
      device.deallocate(block);
      sizes.erase(block);
    }
    return true;
  });
}

/// A graph that captured the clearing would repeat it in each replay.
Error Pool::clearAtOnce(DeviceAddress block, uint64_t bytes) {
  Expected<Stream> aside = device.createStream();
  if (!aside)
    return aside.takeError();
  scope_exit destroy([&] { device.destroyStream(*aside); });
  if (Error error = device.fill(block, 0, bytes, *aside))
    return error;
  return device.synchronize(*aside);
}

Expected<DeviceAddress> Pool::take(uint64_t bytes, Stream stream) {
  Expected<Queue> queue = getQueue(stream);
  if (!queue)
    return queue.takeError();
  bytes = roundUp(bytes);
  std::scoped_lock lock(mutex);
  if (std::vector<DeviceAddress> &blocks = idle[{*queue, bytes}];
      !blocks.empty()) {
    DeviceAddress block = blocks.back();
    blocks.pop_back();
    return block;
  }

  Expected<DeviceAddress> block = device.allocateBesideCaptures(bytes);
  if (!block && !queue->capture) {
    consumeError(block.takeError());
    freeIdle([](Queue other) { return !other.capture; });
    block = device.allocateBesideCaptures(bytes);
  }
  if (!block)
    return block;
  sizes[*block] = bytes;
  if (isZeroed)
    if (Error error = queue->capture ? clearAtOnce(*block, bytes)
                                     : device.fill(*block, 0, bytes, stream))
      return error;
  return block;
}

Expected<bool> Pool::giveBack(DeviceAddress block, Stream stream) {
  std::scoped_lock lock(mutex);
  uint64_t bytes = sizes.lookup(block);
  if (!bytes)
    return false;
  Expected<Queue> queue = getQueue(stream);
  if (!queue)
    return queue.takeError();
  idle[{*queue, bytes}].push_back(block);
  return true;
}

Error Pool::forget(Stream stream) {
  Expected<Queue> queue = getQueue(stream);
  if (!queue)
    return queue.takeError();
  std::scoped_lock lock(mutex);
  freeIdle([&](Queue other) { return !other.capture && other == *queue; });
  return Error::success();
}
