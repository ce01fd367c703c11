//===- RowPoints.cpp - Which points of a row program a thread has ---------===//

#include "RowPoints.h"

using namespace mlir;
using namespace mlir::splitk;

using Step = RowProgram::Step;

RowSizes::RowSizes(ImplicitLocOpBuilder &b, const RowProgram &program) {
  for (const Step &step : program.steps) {
    Values &own = loops[&step];
    for (unsigned loop : llvm::seq<unsigned>(step.sizes.size()))
      own.push_back(step.createSize(b, loop));
    auto multiply = [&](ArrayRef<unsigned> some) -> Value {
      Int product(b, b.getIndexType(), 1);
      for (unsigned loop : some)
        product = Int(b, own[loop]) * product;
      return product;
    };
    if (step.reduces() || (!rows && step.level == Level::Row)) {
      rows = multiply(step.getParallelLoops());
      columns = multiply(step.getReducedLoops());
    }
  }
}

RowPoints::RowPoints(KernelBuilder &b, const RowProgram &program,
                     const RowSchedule &schedule, const RowSizes &sizes)
    : program(program), schedule(schedule), sizes(sizes), b(b) {
  int64_t points = (program.rows * program.columns).getStatic();
  isSmall = ShapedType::isStatic(points) && points <= INT32_MAX;
}

Int RowPoints::toCoordinate(Value value) const {
  return isSmall ? b.wrap(value).toI32() : b.wrap(value).toI64();
}

RowTile RowPoints::getElements(const RowRun &row, Int lane, Int turn) const {
  RowTile tile(Level::Element, schedule.runLength);
  int64_t length = schedule.getRunColumns(),
          stride = schedule.lanes * kChunkLength,
          known = program.columns.getStatic();
  Int columns = toCoordinate(sizes.columns),
      first = toCoordinate(turn) * (schedule.heldChunks * stride) +
              toCoordinate(lane) * kChunkLength;
  for (int64_t chunk = 0; chunk < schedule.heldChunks; ++chunk) {
    for (int64_t start = 0; start < kChunkLength; start += length) {
      int64_t least = chunk * stride + start;
      if (schedule.holdsRow && least >= known)
        break;
      RowRun &run = tile.runs.emplace_back(row);
      run.column = first + least;
      if (schedule.holdsRow
              ? least + stride - kChunkLength >= known
              : program.columns.factor % (schedule.heldChunks * stride) != 0)
        run.isInside = (run.column < columns) & run.isInside;
    }
  }
  return tile;
}

SmallVector<Int> RowPoints::getPoint(const Step &step, const RowRun &run,
                                     int64_t element) const {
  SmallVector<Int> point(step.sizes.size(), toCoordinate(b.i32(0)));
  auto spread = [&](Int rest, ArrayRef<unsigned> loops) {
    for (unsigned loop : llvm::reverse(loops)) {
      Int size = toCoordinate(sizes.loops.at(&step)[loop]);
      point[loop] = loop == loops.front() ? rest : rest % size;
      rest = rest / size;
    }
  };
  ArrayRef<unsigned> loops = step.loops;
  if (step.numRowLoops) {
    spread(run.row, loops.take_front(*step.numRowLoops));
    spread(run.column, loops.drop_front(*step.numRowLoops));
  } else {
    spread(run.row * toCoordinate(sizes.columns) + run.column, loops);
  }
  if (std::optional<unsigned> loop = program.getRunLoop(step))
    point[*loop] = point[*loop] + element;
  return point;
}
