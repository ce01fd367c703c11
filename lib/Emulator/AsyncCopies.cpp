//===- AsyncCopies.cpp - cp.async, st.async and TMA -----------------------===//
//
// A copy reads its source at once and poisons its destination. The data lands
// only when some thread waits for it.
//
//===----------------------------------------------------------------------===//

#include "MBarrier.h"
#include "MemoryAccess.h"
#include "TensorMap.h"

#include "llvm/Support/Regex.h"

#include <cstring>

using namespace splitk::emulator;
using llvm::StringRef;

static void startCopy(Thread &thread, uint16_t size, uint32_t sourceSize) {
  if (sourceSize > size)
    thread.fault("copies {0} bytes from a source of {1}", size, sourceSize);
  SharedPlace place = locateShared(thread, thread.getAddress(0),
                                   {.size = size,
                                    .alignment = size,
                                    .space = Access::Space::Shared,
                                    .isWrite = true});
  startSharedWrite(thread, place, size);
  AsyncCopy &copy = thread.copies.add();
  copy = {place.offset, size, {}};
  if (!sourceSize)
    return;
  // An aligned chunk may take in bytes that are never used, and that another
  // thread writes. So a race only spoils those.
  uint64_t source = thread.getAddress(1);
  uint16_t racing = 0;
  std::memcpy(copy.data.data(),
              accessGlobal(thread, source,
                           {.size = sourceSize, .alignment = size}, &racing),
              sourceSize);
  for (uint32_t byte = 0; racing && byte < sourceSize; ++byte)
    if (racing >> (source % kCellBytes + byte) & 1)
      copy.data[byte] = static_cast<char>(kPoison);
}

static void waitForCopies(Thread &thread, uint32_t pendingGroups) {
  SharedMemory &shared = thread.block->shared;
  thread.copies.wait(pendingGroups, [&](const AsyncCopy &copy) {
    std::memcpy(shared.getData(copy.offset), copy.data.data(), copy.size);
    shared.finishWrite(copy.offset, copy.size, thread.getStamp());
  });
}

/// `st.async [address], {words...}, [mbarrier]`
static void storeAsync(Thread &thread, unsigned words) {
  auto size = static_cast<uint16_t>(4 * words);
  startTransfer(thread, thread.getAddress(0),
                {.size = size,
                 .alignment = size,
                 .space = Access::Space::SharedCluster,
                 .isWrite = true},
                thread.getAddress(1 + words), /*isAsyncProxy=*/false,
                [&](llvm::MutableArrayRef<char> data) {
                  for (size_t i = 0; i < words; ++i)
                    std::memcpy(&data[4 * i], &thread.slots[1 + i], 4);
                });
}

/// Fills `data`, which is zero and bound for shared address `destination`, with
/// the box at `corner`.
static void readBox(Thread &thread, const TensorView &view,
                    std::array<int64_t, TensorView::kMaxRank> corner,
                    uint32_t destination, llvm::MutableArrayRef<char> data) {
  int64_t rowBytes = int64_t{view.box[0]} * view.elementBytes;
  int64_t first = corner[0] * view.elementBytes;
  auto end = static_cast<int64_t>(view.sizes[0] * view.elementBytes);
  for (int64_t row = 0; row * rowBytes < std::ssize(data); ++row) {
    uint64_t source = view.base + first;
    bool isInside = true;
    for (int64_t d = 1, rest = row; d < view.rank; rest /= view.box[d++]) {
      uint64_t index = corner[d] + rest % view.box[d];
      isInside &= index < view.sizes[d];
      source += index * view.strideBytes[d];
    }
    for (int64_t at = std::max<int64_t>(0, -first);
         isInside && at < std::min(rowBytes, end - first); at += 16) {
      uint32_t size = std::min<int64_t>(16, end - first - at);
      uint32_t target =
          swizzle(destination + row * rowBytes + at, view.swizzleBytes);
      std::memcpy(&data[target - destination],
                  accessGlobal(thread, source + at, {.size = size}), size);
    }
  }
}

namespace {
/// The slots of a TMA load's operands. The destination is in slot 0.
struct TensorOperands {
  unsigned map, barrier, corner;
  /// The blocks that it multicasts to.
  std::optional<unsigned> mask;
};
} // namespace

static void loadTensor(Thread &thread, unsigned rank, TensorOperands operands) {
  uint64_t mapAddress = thread.getAddress(operands.map);
  if (mapAddress % alignof(splitk::TensorMap))
    thread.fault("uses a tensor map that is not aligned to 64");
  if (!thread.cluster->isParameter(mapAddress, sizeof(splitk::TensorMap)))
    accessGlobal(thread, mapAddress, {.size = sizeof(splitk::TensorMap)});
  TensorView view;
  std::memcpy(&view, toHost(mapAddress), sizeof(view));
  if (view.magic != TensorView::kMagic || view.rank != rank)
    thread.fault("uses something that is not a tensor map of rank {0}", rank);

  std::array<int64_t, TensorView::kMaxRank> corner = {};
  uint64_t size = view.elementBytes;
  for (unsigned d = 0; d < rank; ++d) {
    corner[d] = thread.slots[operands.corner + d].get<int32_t>();
    size = std::min<uint64_t>(size * view.box[d], kOffsetMask);
  }
  if (corner[0] * view.elementBytes % 16)
    thread.fault("starts a TMA box at element {0}: not aligned to 16 bytes",
                 corner[0]);
  auto start = [&](uint64_t destination, uint64_t barrier) {
    startTransfer(thread, destination,
                  {.size = static_cast<uint32_t>(size),
                   .alignment = 128,
                   .space = Access::Space::SharedCluster,
                   .isWrite = true},
                  barrier, /*isAsyncProxy=*/true,
                  [&](llvm::MutableArrayRef<char> data) {
                    readBox(thread, view, corner, destination, data);
                  });
  };
  uint64_t destination = thread.getAddress(0);
  uint64_t barrier = thread.getAddress(operands.barrier);
  if (!operands.mask)
    return start(destination, barrier);

  uint32_t mask = thread.getWord(*operands.mask);
  llvm::ArrayRef<Block> blocks = thread.cluster->blocks;
  if (!mask || mask >> blocks.size())
    thread.fault("multicasts with the mask {0:x} in a cluster of {1} blocks",
                 mask, blocks.size());
  for (const Block &block : blocks)
    if (mask >> block.rank & 1)
      start(block.map(destination), block.map(barrier));
}

static Behavior decodeTensorLoad(StringRef name) {
  llvm::SmallVector<StringRef, 4> match;
  if (llvm::Regex(R"(^g2s\.(cta\.)?tile\.([1-5])d$)").match(name, &match)) {
    unsigned rank = match[2][0] - '0';
    bool canMulticast = match[1].empty();
    return [=](Thread &thread) {
      bool multicasts = canMulticast && thread.getWord(rank + 5);
      loadTensor(thread, rank,
                 {.map = 2,
                  .barrier = 1,
                  .corner = 3,
                  .mask = multicasts ? std::optional(rank + 3) : std::nullopt});
    };
  }
  if (!llvm::Regex(R"(^([1-5])d\.shared::(cluster|cta)\.global(\.tile)?)"
                   R"(\.mbarrier::complete_tx::bytes)"
                   R"((\.multicast::cluster)?(\.L2::cache_hint)?$)")
           .match(name, &match))
    return {};
  unsigned rank = match[1][0] - '0';
  TensorOperands operands = {
      .map = 1,
      .barrier = 2 + rank,
      .corner = 2,
      .mask = match[4].empty() ? std::nullopt : std::optional(3 + rank)};
  return [=](Thread &thread) { loadTensor(thread, rank, operands); };
}

Behavior splitk::emulator::decodeAsyncCopy(Spelling spelling) {
  StringRef name = spelling.name;
  unsigned count = spelling.operandCount;
  if (name.starts_with("st.async.") && count > 2 &&
      (name.ends_with(".b32") || name.ends_with(".f32")))
    return [=](Thread &thread) { storeAsync(thread, count - 2); };
  if (!name.consume_front("cp.async."))
    return {};
  if (name.consume_front("bulk.tensor."))
    return decodeTensorLoad(name);
  if (name.starts_with("mbarrier.arrive.noinc"))
    return arriveAfterCopies;
  if (name == "commit.group")
    return [](Thread &thread) { thread.copies.commit(); };
  if (name == "wait.group")
    return [](Thread &thread) { waitForCopies(thread, thread.getWord(0)); };
  if (name == "wait.all")
    return [](Thread &thread) {
      thread.copies.commit();
      waitForCopies(thread, 0);
    };

  if (!name.consume_front("ca.shared.global") &&
      !name.consume_front("cg.shared.global"))
    return {};
  // An intrinsic has the size in its name, and PTX has it as an operand.
  if (uint16_t size = 0;
      name.consume_front(".") && !name.consumeInteger(10, size))
    return [=](Thread &thread) {
      startCopy(thread, size, count > 2 ? thread.getWord(2) : size);
    };
  if (!name.empty())
    return {};
  return [=](Thread &thread) {
    uint32_t size = thread.getWord(2);
    if (size != 4 && size != 8 && size != 16)
      thread.fault("executes a cp.async of {0} bytes", size);
    startCopy(thread, size, count > 3 ? thread.getWord(3) : size);
  };
}
