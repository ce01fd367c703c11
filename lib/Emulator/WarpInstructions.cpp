//===- WarpInstructions.cpp - Instructions that exchange between lanes ----===//

#include "MemoryAccess.h"

#include "llvm/ADT/STLForwardCompat.h"
#include "llvm/ADT/StringSwitch.h"

#include <bit>
#include <cstring>

using namespace splitk::emulator;
using llvm::StringRef;

namespace {
enum class Shuffle : uint8_t { Up, Down, Butterfly, Index };
} // namespace

/// Lanes may come to these instructions from different places, and meet here.
static const char kSyncPoint = 0, kElectPoint = 0, kVotePoint = 0;
static const std::array<char, 4> kShufflePoints = {};

static void synchronizeWarp(Thread &thread) {
  thread.cluster->meet(thread, thread.getWord(0), &kSyncPoint, [&] {
    Warp &warp = *thread.warp;
    warp.known.finished[warp.index] = warp.known.visible[warp.index] =
        warp.clock++;
  });
}

/// Any live lane may win. Kernels tend to assume the first, so the last does.
static void elect(Thread &thread) {
  thread.cluster->meet(thread, thread.getWord(0), &kElectPoint, [&] {
    LaneMask mask = thread.getWord(0) & thread.warp->live;
    int leader = std::bit_width(mask) - 1;
    for (; mask; mask &= mask - 1) {
      int lane = std::countr_zero(mask);
      thread.warp->lanes[lane].slots[0].set(leader);
      thread.warp->lanes[lane].slots[1].set(lane == leader);
    }
  });
}

static void takeBallot(Thread &thread) {
  thread.cluster->meet(thread, thread.getWord(0), &kVotePoint, [&] {
    Warp &warp = *thread.warp;
    LaneMask mask = thread.getWord(0) & warp.live, votes = 0;
    for (LaneMask rest = mask; rest; rest &= rest - 1)
      if (warp.lanes[std::countr_zero(rest)].getWord(1) & 1)
        votes |= rest & -rest;
    for (; mask; mask &= mask - 1)
      warp.lanes[std::countr_zero(mask)].slots[0].set(votes);
  });
}

/// Operands: mask, value, lane or distance, and segment mask with clamp.
static void shuffle(Thread &thread, Shuffle mode) {
  Warp &warp = *thread.warp;
  LaneMask mask = thread.getWord(0) & warp.live;
  std::array<uint32_t, kWarpSize> values;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    values[lane] = mask >> lane & 1 ? warp.lanes[lane].getWord(1) : ~0U;
  for (; mask; mask &= mask - 1) {
    int lane = std::countr_zero(mask);
    Slot *slots = warp.lanes[lane].slots;
    int operand = slots[2].get<int>() & 31;
    int segment = slots[3].get<int>() >> 8 & 31;
    int bound = (lane & segment) | (slots[3].get<int>() & 31 & ~segment);
    int source = (lane & segment) | (operand & ~segment);
    if (mode == Shuffle::Up)
      source = lane - operand;
    else if (mode == Shuffle::Down)
      source = lane + operand;
    else if (mode == Shuffle::Butterfly)
      source = lane ^ operand;
    bool isValid = mode == Shuffle::Up ? source >= bound : source <= bound;
    slots[0].set(values[isValid ? source : lane]);
    slots[1].set(isValid);
  }
}

/// Lanes 8i to 8i+7 give the rows of matrix i. Lane l receives elements
/// 2(l%4) and 2(l%4)+1 of row l/4 of each matrix, or of its transpose.
static void loadMatrices(Warp &warp, unsigned count, bool transposes) {
  std::array<std::array<uint16_t, 8>, kWarpSize> rows;
  for (unsigned row = 0; row < 8 * count; ++row) {
    Thread &lane = warp.lanes[row];
    SharedPlace place = locateShared(
        lane, lane.getAddress(0),
        {.size = 16, .alignment = 16, .space = Access::Space::Shared});
    Stamp stamp = lane.getStamp();
    stamp.byWarp = true;
    readShared(lane, place, 16, stamp, warp.known.visible);
    std::memcpy(rows[row].data(), place.getData(), 16);
  }
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    unsigned group = lane / 4, pair = lane % 4 * 2;
    for (size_t i = 0; i < count; ++i) {
      auto get = [&](unsigned column) -> uint32_t {
        return transposes ? rows[8 * i + column][group]
                          : rows[8 * i + group][column];
      };
      warp.lanes[lane].slots[i].set(get(pair) | get(pair + 1) << 16);
    }
  }
}

Behavior splitk::emulator::decodeWarpInstruction(Spelling spelling) {
  StringRef name = spelling.name;
  if (name == "bar.warp.sync")
    return synchronizeWarp;
  if (name == "elect.sync")
    return elect;
  if (name == "vote.ballot.sync")
    return takeBallot;
  if (name.consume_front("shfl.sync.")) {
    Shuffle mode = llvm::StringSwitch<Shuffle>(name)
                       .StartsWith("up", Shuffle::Up)
                       .StartsWith("down", Shuffle::Down)
                       .StartsWith("bfly", Shuffle::Butterfly)
                       .Default(Shuffle::Index);
    return [=](Thread &thread) {
      thread.cluster->meet(thread, thread.getWord(0),
                           &kShufflePoints[llvm::to_underlying(mode)],
                           [&] { shuffle(thread, mode); });
    };
  }
  if (unsigned count = 0; name.consume_front("ldmatrix.sync.aligned.m8n8.x") &&
                          !name.consumeInteger(10, count) && count <= 4)
    return [=, transposes = name.starts_with(".trans")](Thread &thread) {
      thread.cluster->meetAligned(
          thread, [&] { loadMatrices(*thread.warp, count, transposes); });
    };
  return {};
}
