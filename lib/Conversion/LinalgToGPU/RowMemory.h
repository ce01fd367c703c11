//===- RowMemory.h - A row kernel's loads and stores ----------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWMEMORY_H
#define SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWMEMORY_H

#include "RowPoints.h"

#include "splitk/Builder/FlatMemory.h"

namespace mlir::splitk {

/// The level of the tile that holds the values of `use`.
Level getTileLevel(const RowProgram::Use &use);

class RowMemory {
public:
  using Step = RowProgram::Step;
  using Use = RowProgram::Use;

  RowMemory(KernelBuilder &b, const RowPoints &points)
      : b(b), points(points), program(points.program),
        schedule(points.schedule) {}

  /// Starts all the loads that `step` depends on before any arithmetic.
  void loadFor(const Step &step, RowTile &tile);
  /// Starts every load but those that passes over a long row repeat.
  void loadHeld(RowTile &rows, std::optional<RowTile> &held);
  /// Loads `width` neighbours from `indices` on.
  Values gather(Value buffer, ArrayRef<Int> indices, int64_t width);
  /// Stores a value for each point of `run`.
  void store(const Use &use, const RowRun &run, ArrayRef<Value> values);

  /// What all rows share, such as a norm's weights, is seldom in the L2 cache.
  /// It can be on its way while the previous kernel runs.
  void prefetchShared(const RowTile &held, Value block);

private:
  Memory getMemory(Value buffer);
  Int getOffset(Value buffer, ArrayRef<Int> indices);
  Int getOffset(const Use &use, const RowRun &run, int64_t element);
  void load(const Use &use, RowTile &tile);
  SetVector<const Use *> findLoads(const Step &step, Level level);

  KernelBuilder &b;
  const RowPoints &points;
  const RowProgram &program;
  const RowSchedule &schedule;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWMEMORY_H
