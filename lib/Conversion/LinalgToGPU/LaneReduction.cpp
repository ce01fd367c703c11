//===- LaneReduction.cpp - Combines the values of a row's lanes -----------===//

#include "LaneReduction.h"

#include "splitk/Builder/FlatMemory.h"
#include "splitk/IR/Limits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::splitk;

/// The distance in threads between neighbouring lanes.
static int64_t getLaneStride(const RowSchedule &schedule) {
  return schedule.runsAcrossRows ? schedule.rowThreads : 1;
}

static int64_t countLanesInWarp(const RowSchedule &schedule) {
  return std::clamp<int64_t>(kLanes / getLaneStride(schedule), 1,
                             schedule.lanes);
}

LaneReduction::LaneReduction(KernelBuilder &b, const RowSchedule &schedule)
    : b(b), schedule(schedule) {
  Int thread = b.thread();
  lane = thread / getLaneStride(schedule) % schedule.lanes;
  rowThread = thread / (schedule.runsAcrossRows ? 1 : schedule.lanes) %
              schedule.rowThreads;
}

/// Exchanges take turns at two halves, so that each needs only one barrier.
int64_t LaneReduction::getSharedBytes(const RowSchedule &schedule) {
  constexpr int64_t kMostBytes = 8;
  int64_t warps = schedule.lanes / countLanesInWarp(schedule);
  return warps == 1 ? 0
                    : 2 * warps * schedule.rowThreads * schedule.getRunRows() *
                          kMostBytes;
}

void LaneReduction::combineInWarp(const Combiner &combiner, Values &values,
                                  int64_t lanes) {
  for (int64_t distance = 1; distance < lanes; distance *= 2)
    for (Value &value : values)
      value = combiner.create(
          b, value, b.swapLanes(value, distance * getLaneStride(schedule)));
}

static Value combineInThread(KernelBuilder &b, const Combiner &combiner,
                             ArrayRef<Value> values) {
  if (values.size() == 1)
    return values.front();
  size_t half = values.size() / 2;
  Value low = combineInThread(b, combiner, values.take_front(half));
  return combiner.create(b, low,
                         combineInThread(b, combiner, values.drop_front(half)));
}

Values LaneReduction::reduce(const Combiner &combiner, Values values) {
  int64_t together = countLanesInWarp(schedule),
          warps = schedule.lanes / together, rows = std::ssize(values);
  combineInWarp(combiner, values, together);
  if (warps == 1) {
    b.syncWarp();
    return values;
  }

  Type type = values.front().getType();
  int64_t halfBytes = getSharedBytes(schedule) / 2;
  Value bytes = gpu::DynamicSharedMemoryOp::create(
      b, getSharedMemoryType(ShapedType::kDynamic, b.getI8Type()));
  Memory memory = Memory::view(
      b,
      viewBytes(b, bytes, getSharedMemoryType(halfBytes, b.getI8Type()),
                b.i32(exchanges++ % 2 * halfBytes)),
      type);
  auto getPlace = [&](int64_t row, Int warp) {
    return (rowThread + row * schedule.rowThreads) * warps + warp;
  };
  b.when((lane % together).equals(0), [&] {
    for (int64_t row = 0; row < rows; ++row)
      memory.store(getPlace(row, lane / together), values[row]);
  });
  b.barrier();

  // A few loads are quicker than another round of shuffles.
  constexpr int64_t kFewValues = 16;
  int64_t each = std::max(warps / together,
                          std::clamp<int64_t>(kFewValues / rows, 1, warps));
  int64_t width = std::min<int64_t>(
      each, kMaxAccessBytes * 8 / std::max(8U, type.getIntOrFloatBitWidth()));
  for (int64_t row = 0; row < rows; ++row) {
    Values parts;
    for (int64_t part = 0; part < each; part += width)
      parts.append(memory.load(
          getPlace(row, lane % (warps / each) * each + part), width));
    values[row] = combineInThread(b, combiner, parts);
  }
  combineInWarp(combiner, values, warps / each);
  return values;
}
