//===- RowKernel.cpp - Launches a row program -----------------------------===//

#include "RowKernel.h"

#include "LaneReduction.h"
#include "Launch.h"

#include "splitk/Builder/FlatMemory.h"
#include "splitk/IR/Buffers.h"
#include "splitk/IR/WarpOps.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;

using Step = RowProgram::Step;
using Use = RowProgram::Use;

namespace {
/// The sizes that the host computes.
struct Sizes {
  Sizes(ImplicitLocOpBuilder &b, const RowProgram &program);

  DenseMap<const Step *, Values> loops;
  Value rows, columns;
};

/// Neighbouring points of one thread, from this one on.
struct Run {
  Int row, column, isInside;
};

/// Some runs of rows or of elements, and what is known at each of their points.
struct Tile {
  Tile(Level level, int64_t runLength) : level(level), runLength(runLength) {}

  Level level;
  int64_t runLength;
  SmallVector<Run> runs;
  DenseMap<const Use *, Values> loaded, computed;
};

class KernelBody {
public:
  KernelBody(const RowProgram &program, const RowSchedule &schedule,
             const Sizes &sizes, gpu::LaunchOp launch);

  void build(bool overlaps);

private:
  Int toCoordinate(Value value);
  Tile getElements(Int turn);
  Values forAllElements(ValueRange initial,
                        function_ref<Values(Tile &, ValueRange)> body);

  SmallVector<Int> getPoint(const Step &step, const Run &run, int64_t element);
  Int getOffset(Value buffer, ArrayRef<Int> indices);
  Int getOffset(const Use &use, const Run &run, int64_t element);
  Memory getMemory(Value buffer);
  void load(const Use &use, Tile &tile);
  SetVector<const Use *> findLoads(const Step &step, Level level);
  void loadFor(const Step &step, Tile &tile);
  void loadHeld();
  void prefetchShared();
  void storeAll(Tile &tile);

  Values read(OpOperand &operand, Tile &tile);
  SmallVector<Values> readInputs(const Step &step, Tile &tile);
  Values readOutputs(const Step &step, Tile &tile);
  void setResults(const Step &step, Tile &tile, ValueRange all);
  Values getResult(const Use &output, Tile &tile);
  Values runBody(const Step &step, const Run &run, int64_t length,
                 ArrayRef<ValueRange> inputs, Values outputs);
  void compute(const Step &step, Tile &tile);
  void reduce(const Step &step);
  void buildSteps();

  const RowProgram &program;
  const RowSchedule &schedule;
  const Sizes &sizes;
  gpu::LaunchOp launch;
  KernelBuilder b;
  LaneReduction lanes;
  bool isSmall;
  Tile rows;
  /// All of the thread's elements, if it holds them at once.
  std::optional<Tile> held;
};
} // namespace

Sizes::Sizes(ImplicitLocOpBuilder &b, const RowProgram &program) {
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

KernelBody::KernelBody(const RowProgram &program, const RowSchedule &schedule,
                       const Sizes &sizes, gpu::LaunchOp launch)
    : program(program), schedule(schedule), sizes(sizes), launch(launch),
      b(launch.getBody().front().getTerminator()), lanes(b, schedule),
      rows(Level::Row, schedule.getRunRows()) {
  int64_t points = (program.rows * program.columns).getStatic();
  isSmall = ShapedType::isStatic(points) && points <= INT32_MAX;
}

//===----------------------------------------------------------------------===//
// Which points a thread has
//===----------------------------------------------------------------------===//

Int KernelBody::toCoordinate(Value value) {
  return isSmall ? b.wrap(value).toI32() : b.wrap(value).toI64();
}

Tile KernelBody::getElements(Int turn) {
  Tile tile(Level::Element, schedule.runLength);
  int64_t length = schedule.getRunColumns(),
          stride = schedule.lanes * kChunkLength,
          known = program.columns.getStatic();
  Int columns = toCoordinate(sizes.columns),
      first = toCoordinate(turn) * (schedule.heldChunks * stride) +
              toCoordinate(lanes.getLane()) * kChunkLength;
  for (int64_t chunk = 0; chunk < schedule.heldChunks; ++chunk) {
    for (int64_t start = 0; start < kChunkLength; start += length) {
      int64_t least = chunk * stride + start;
      if (schedule.holdsRow && least >= known)
        break;
      Run &run = tile.runs.emplace_back(rows.runs.front());
      run.column = first + least;
      if (schedule.holdsRow
              ? least + stride - kChunkLength >= known
              : program.columns.factor % (schedule.heldChunks * stride) != 0)
        run.isInside = (run.column < columns) & run.isInside;
    }
  }
  return tile;
}

Values
KernelBody::forAllElements(ValueRange initial,
                           function_ref<Values(Tile &, ValueRange)> body) {
  if (held)
    return body(*held, initial);
  Int turns = toCoordinate(sizes.columns)
                  .ceilDiv(schedule.heldChunks * schedule.lanes * kChunkLength);
  return b.loop(turns.toI32(), initial, [&](Int turn, ValueRange carried) {
    b.keepLoopRolled();
    Tile tile = getElements(turn);
    return body(tile, carried);
  });
}

/// The index in each loop of `step`.
SmallVector<Int> KernelBody::getPoint(const Step &step, const Run &run,
                                      int64_t element) {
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

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Memory KernelBody::getMemory(Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  return {b, StorageOp::create(b, getStorageType(type), buffer),
          type.getElementType()};
}

Int KernelBody::getOffset(Value buffer, ArrayRef<Int> indices) {
  auto metadata = memref::ExtractStridedMetadataOp::create(b, buffer);
  auto toInt = [&](OpFoldResult value) {
    return b.wrap(getValueOrCreateConstantIndexOp(b, b.getLoc(), value));
  };
  Int offset = toInt(metadata.getConstifiedMixedOffset());
  for (auto [index, stride] :
       llvm::zip_equal(indices, metadata.getConstifiedMixedStrides()))
    offset = index.toIndex() * toInt(stride) + offset;
  return offset;
}

Int KernelBody::getOffset(const Use &use, const Run &run, int64_t element) {
  // A packed buffer needs no divisions.
  if (use.level != Level::Neither &&
      cast<MemRefType>(use.getBuffer().getType()).getLayout().isIdentity()) {
    Int row = run.row.toIndex(), column = run.column.toIndex();
    Int &moving = schedule.runsAcrossRows ? row : column;
    moving = moving + element;
    return use.level == Level::Row ? row : row * b.wrap(sizes.columns) + column;
  }
  Values point =
      llvm::map_to_vector(getPoint(*use.step, run, element),
                          [](Int index) -> Value { return index.toIndex(); });
  SmallVector<Int> indices;
  for (AffineExpr index :
       use.step->op.getMatchingIndexingMap(use.operand).getResults())
    indices.push_back(
        b.wrap(affine::expandAffineExpr(b, b.getLoc(), index, point, {})));
  return getOffset(use.getBuffer(), indices);
}

static Level getTileLevel(const Use &use) {
  return use.level == Level::Neither ? use.step->level : use.level;
}

void KernelBody::load(const Use &use, Tile &tile) {
  if (isa<memref::LoadOp>(use.operand->getOwner()) ||
      tile.loaded.contains(&use))
    return;
  Memory memory = getMemory(use.getBuffer());
  int64_t width = schedule.getWidth(&use);
  std::optional<unsigned> loop = program.getRunLoop(*use.step);
  bool moves =
      loop &&
      use.step->op.getMatchingIndexingMap(use.operand).isFunctionOfDim(*loop);
  Values &values = tile.loaded[&use];
  for (const Run &run : tile.runs) {
    for (int64_t element = 0; element < tile.runLength; element += width) {
      if (element && !moves) {
        values.push_back(values.back());
        continue;
      }
      Int offset = getOffset(use, run, element);
      values.append(memory.unpack(
          memory.loadRawOrZero(offset, width, run.isInside), offset, width));
    }
  }
}

/// The loads that `step` depends on, at the points of `level`.
SetVector<const Use *> KernelBody::findLoads(const Step &step, Level level) {
  SmallPtrSet<const Step *, 8> needed = {&step};
  SetVector<const Use *> loads;
  for (const Use &use : llvm::reverse(program.uses)) {
    if (!needed.contains(use.step) || !use.reads || getTileLevel(use) != level)
      continue;
    if (use.producer)
      needed.insert(use.producer->step);
    else
      loads.insert(use.home);
  }
  return loads;
}

/// Starts all the loads that `step` depends on before any arithmetic.
void KernelBody::loadFor(const Step &step, Tile &tile) {
  for (const Use *use : findLoads(step, tile.level))
    load(*use, tile);
}

/// Starts every load but those that passes over a long row repeat.
void KernelBody::loadHeld() {
  SetVector<const Use *> urgent;
  if (held && schedule.lanes > 1)
    urgent =
        findLoads(*llvm::find_if(program.steps, std::mem_fn(&Step::reduces)),
                  Level::Element);
  for (const Use &use : program.uses)
    if (use.isLoaded && getTileLevel(use) == Level::Row)
      load(use, rows);
  if (!held)
    return;
  for (const Use &use : program.uses)
    if (use.isLoaded && getTileLevel(use) == Level::Element &&
        !urgent.contains(&use))
      load(use, *held);
  // Or ptxas starts these only when the others have come back.
  if (!urgent.empty() && !(rows.loaded.empty() && held->loaded.empty()))
    b.barrier();
  for (const Use *use : urgent)
    load(*use, *held);
}

/// What all rows share, such as a norm's weights, is seldom in the L2 cache. It
/// can be on its way while the previous kernel runs.
void KernelBody::prefetchShared() {
  for (const Use &use : program.uses) {
    std::optional<Loops> loops = isa<linalg::LinalgOp>(use.operand->getOwner())
                                     ? use.step->getLoopsOf(*use.operand)
                                     : std::nullopt;
    if (!use.isLoaded || !loops || getTileLevel(use) != Level::Element ||
        !use.step->numRowLoops || !isReadOnlyInput(use.getBuffer()) ||
        ArrayRef(*loops) !=
            ArrayRef(use.step->loops).drop_front(*use.step->numRowLoops))
      continue;
    b.when(b.wrap(launch.getBlockIds().x).equals(0), [&] {
      for (size_t run = 0; run < held->runs.size();
           run += kChunkLength / held->runLength)
        getMemory(use.getBuffer()).prefetch(getOffset(use, held->runs[run], 0));
    });
  }
}

void KernelBody::storeAll(Tile &tile) {
  auto stored = llvm::make_filter_range(program.uses, [&](const Use &use) {
    return use.isStored && use.level == tile.level;
  });
  if (stored.empty())
    return;
  for (const Use &use : stored)
    loadFor(*use.step, tile);
  SmallVector<std::pair<const Use *, Values>> results;
  for (const Use &use : stored)
    results.emplace_back(use.home, getResult(use, tile));
  Int isOwner =
      tile.level == Level::Row ? lanes.getLane().equals(0) : b.boolean(true);
  for (auto [index, run] : llvm::enumerate(tile.runs))
    b.when(run.isInside & isOwner, [&] {
      for (auto &[use, values] : results) {
        Memory memory = getMemory(use->getBuffer());
        int64_t width = schedule.getWidth(use);
        for (int64_t element = 0; element < tile.runLength; element += width)
          memory.store(
              getOffset(*use, run, element),
              ArrayRef(values).slice(index * tile.runLength + element, width));
      }
    });
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

/// The value of `operand` at each point of `tile`, or nulls if it is not read.
Values KernelBody::read(OpOperand &operand, Tile &tile) {
  size_t points = tile.runs.size() * tile.runLength;
  const Use *use = program.findUse(operand);
  if (!use || !use->reads)
    return Values(points, isa<MemRefType>(operand.get().getType())
                              ? nullptr
                              : operand.get());
  if (getTileLevel(*use) == tile.level)
    return use->producer ? getResult(*use->producer, tile)
                         : tile.loaded.at(use->home);
  Values own = read(operand, rows), repeated;
  while (repeated.size() < points)
    repeated.append(own);
  return repeated;
}

Values KernelBody::getResult(const Use &output, Tile &tile) {
  if (!tile.computed.contains(&output))
    compute(*output.step, tile);
  return tile.computed.at(&output);
}

/// Runs the body at each point of `run`, and returns the new `outputs`. These
/// are grouped by point, or are one group that all the points update in turn.
Values KernelBody::runBody(const Step &step, const Run &run, int64_t length,
                           ArrayRef<ValueRange> inputs, Values outputs) {
  Block &body = *step.op.getBlock();
  size_t count = step.op.getNumDpsInits();
  DenseMap<Operation *, Values> gathered;
  for (int64_t element = 0; element < length; ++element) {
    MutableArrayRef<Value> own =
        MutableArrayRef(outputs).slice(element * count % outputs.size(), count);
    IRMapping mapping;
    for (auto [argument, values] : llvm::zip(body.getArguments(), inputs))
      mapping.map(argument, values[element]);
    mapping.map(body.getArguments().drop_front(inputs.size()), own);

    for (Operation &op : body.without_terminator()) {
      auto load = dyn_cast<memref::LoadOp>(op);
      int64_t width =
          load ? schedule.getWidth(program.findUse(load.getMemrefMutable()))
               : 1;
      if (auto index = dyn_cast<linalg::IndexOp>(op)) {
        mapping.map(
            index.getResult(),
            Value(getPoint(step, run, element)[index.getDim()].toIndex()));
      } else if (width > 1) {
        if (element % width == 0)
          gathered[load] =
              getMemory(load.getMemRef())
                  .load(getOffset(load.getMemRef(),
                                  llvm::map_to_vector(
                                      load.getIndices(),
                                      [&](Value index) {
                                        return b.wrap(
                                            mapping.lookupOrDefault(index));
                                      })),
                        width);
        mapping.map(load.getResult(), gathered[load][element % width]);
      } else if (auto copy =
                     dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(
                         b.clone(op, mapping));
                 copy && step.reduces()) {
        // A lane's part of a sum may overflow where no prefix of it does.
        copy->setAttr(copy.getIntegerOverflowAttrName(),
                      b.getAttr<arith::IntegerOverflowFlagsAttr>(
                          arith::IntegerOverflowFlags::none));
      }
    }
    for (auto [output, yielded] :
         llvm::zip_equal(own, body.getTerminator()->getOperands()))
      output = mapping.lookupOrDefault(yielded);
  }
  return outputs;
}

/// Whether the body may run on the zeros that a run outside has loaded.
static bool isHarmless(const Step &step) {
  return llvm::all_of(step.op.getBlock()->without_terminator(),
                      [](Operation &op) { return isPure(&op); });
}

static SmallVector<ValueRange> slice(ArrayRef<Values> operands, size_t run,
                                     int64_t length) {
  return llvm::map_to_vector(operands, [&](const Values &values) {
    return ValueRange(values).slice(run * length, length);
  });
}

SmallVector<Values> KernelBody::readInputs(const Step &step, Tile &tile) {
  return llvm::map_to_vector(
      step.op.getDpsInputOperands(),
      [&](OpOperand *input) { return read(*input, tile); });
}

/// The outputs as they are before `step`, grouped by point.
Values KernelBody::readOutputs(const Step &step, Tile &tile) {
  MutableOperandRange outputs = step.op.getDpsInitsMutable();
  Values all(tile.runs.size() * tile.runLength * outputs.size());
  for (auto [index, output] : llvm::enumerate(outputs))
    for (auto [point, value] : llvm::enumerate(read(output, tile)))
      all[point * outputs.size() + index] =
          value ? value : b.zero(getElementTypeOrSelf(output.get()));
  return all;
}

void KernelBody::setResults(const Step &step, Tile &tile, ValueRange all) {
  MutableOperandRange outputs = step.op.getDpsInitsMutable();
  for (auto [index, value] : llvm::enumerate(all))
    tile.computed[program.findUse(outputs[index % outputs.size()])].push_back(
        value);
}

void KernelBody::compute(const Step &step, Tile &tile) {
  SmallVector<Values> inputs = readInputs(step, tile);
  Values before = readOutputs(step, tile);
  size_t count = before.size() / tile.runs.size();
  for (auto [index, run] : llvm::enumerate(tile.runs)) {
    ValueRange own = ValueRange(before).slice(index * count, count);
    auto body = [&] {
      return runBody(step, run, tile.runLength,
                     slice(inputs, index, tile.runLength), own);
    };
    setResults(step, tile,
               isHarmless(step) ? body() : b.when(run.isInside, body, own));
  }
}

void KernelBody::reduce(const Step &step) {
  Values initial = readOutputs(step, rows), totals = initial;
  size_t count = step.op.getNumDpsInits();
  if (schedule.lanes > 1)
    for (auto [index, total] : llvm::enumerate(totals))
      total = step.combiners[index % count].createNeutral(b);

  totals = forAllElements(totals, [&](Tile &tile, ValueRange carried) {
    loadFor(step, tile);
    SmallVector<Values> inputs = readInputs(step, tile);
    Values sums = carried;
    for (auto [index, run] : llvm::enumerate(tile.runs)) {
      auto body = [&] {
        return runBody(step, run, tile.runLength,
                       slice(inputs, index, tile.runLength), sums);
      };
      if (!isHarmless(step)) {
        sums = b.when(run.isInside, body, sums);
        continue;
      }
      for (auto [sum, next] : llvm::zip_equal(sums, body()))
        sum = b.createOrFold<arith::SelectOp>(run.isInside, next, sum);
    }
    return sums;
  });

  if (schedule.lanes > 1) {
    for (auto [first, combiner] : llvm::enumerate(step.combiners)) {
      Values own;
      for (size_t index = first; index < totals.size(); index += count)
        own.push_back(totals[index]);
      for (auto [row, total] : llvm::enumerate(lanes.reduce(combiner, own)))
        totals[row * count + first] =
            combiner.create(b, initial[row * count + first], total);
    }
  }
  setResults(step, rows, totals);
}

/// Every load comes before every store of the same element, so a buffer may be
/// updated in place.
void KernelBody::buildSteps() {
  loadHeld();
  for (const Step &step : program.steps) {
    if (step.reduces())
      reduce(step);
    else if (step.level == Level::Row)
      compute(step, rows);
  }
  if (llvm::any_of(program.uses, [](const Use &use) {
        return use.isStored && use.level == Level::Element;
      }))
    forAllElements({}, [&](Tile &tile, ValueRange) {
      storeAll(tile);
      return Values();
    });
  storeAll(rows);
}

void KernelBody::build(bool overlaps) {
  Int count = toCoordinate(sizes.rows),
      first = toCoordinate(launch.getBlockIds().x) * schedule.getBlockRows() +
              toCoordinate(lanes.getRowThread()) * rows.runLength;
  bool isWhole = program.rows.factor % schedule.getBlockRows() == 0;
  // A thread with one run and no partners can simply leave.
  bool mayLeave = schedule.lanes == 1 && schedule.rowRuns == 1;
  for (int64_t index = 0; index < schedule.rowRuns; ++index) {
    Int row = first + index * schedule.rowThreads * rows.runLength;
    rows.runs.push_back({row, toCoordinate(b.i32(0)),
                         isWhole || mayLeave ? b.boolean(true) : row < count});
  }
  if (schedule.holdsRow && program.columns != Extent())
    held = getElements(b.i32(0));
  if (overlaps && held && !schedule.runsAcrossRows)
    prefetchShared();
  b.when(mayLeave && !isWhole ? first < count : b.boolean(true),
         [&] { buildSteps(); });
}

//===----------------------------------------------------------------------===//
// The host's side
//===----------------------------------------------------------------------===//

static void requireAlignments(ImplicitLocOpBuilder &b,
                              const RowSchedule &schedule) {
  for (auto [use, width] : schedule.widths) {
    int64_t bytes = width * use->getElementBits() / 8;
    Int address(
        b, memref::ExtractAlignedPointerAsIndexOp::create(b, use->getBuffer()));
    cf::AssertOp::create(
        b, (address % bytes).equals(0),
        llvm::formatv("the address of operand {0} of {1} must be a multiple of "
                      "{2} bytes; splitk.alignment on the argument allows less",
                      use->operand->getOperandNumber(),
                      use->operand->getOwner()->getName(), bytes)
            .str());
  }
}

static AccessPatterns getAccessPatterns(const RowProgram &program) {
  AccessPatterns patterns;
  for (const Use &use : program.uses) {
    // A reduction would see its own output change.
    bool isUnique =
        use.level == Level::Neither ||
        (use.level == Level::Row && use.step->reduces() && !use.writes);
    const void *level =
        use.level == Level::Row ? &program.rows : &program.columns;
    patterns.add(use.home->getBuffer(), isUnique
                                            ? AccessPatterns::Pattern()
                                            : AccessPatterns::Pattern{level});
  }
  return patterns;
}

static SmallVector<PlainLaunch, 0> buildLaunches(const RowProgram &program,
                                                 bool overlaps) {
  Operation *last = program.steps.back().op;
  ImplicitLocOpBuilder b(last->getLoc(), last);
  Sizes sizes(b, program);
  SmallVector<PlainLaunch, 0> launches;
  auto launch = [&](const RowSchedule &schedule) {
    requireAlignments(b, schedule);
    gpu::LaunchOp op = createLaunch(
        b, Int(b, sizes.rows).ceilDiv(schedule.getBlockRows()),
        schedule.getThreads(), LaneReduction::getSharedBytes(schedule));
    KernelBody(program, schedule, sizes, op).build(overlaps);
    launches.push_back({op, getAccessPatterns(program)});
  };

  RowSchedule wide(program, /*isHopeful=*/true);
  if (Value guard = wide.createGuard(b)) {
    auto branch = scf::IfOp::create(b, guard, /*withElseRegion=*/true);
    b.setInsertionPoint(branch.thenYield());
    launch(wide);
    b.setInsertionPoint(branch.elseYield());
    launch(RowSchedule(program, /*isHopeful=*/false));
  } else {
    launch(wide);
  }
  return launches;
}

SmallVector<PlainLaunch, 0> splitk::launchRowProgram(const RowProgram &program,
                                                     bool overlaps) {
  SmallVector<PlainLaunch, 0> launches;
  if (llvm::any_of(program.uses, std::mem_fn(&Use::isStored)))
    launches = buildLaunches(program, overlaps);
  for (const Step &step : program.steps)
    step.op->erase();
  return launches;
}
