//===- RowKernel.cpp - Launches a row program -----------------------------===//

#include "RowKernel.h"

#include "LaneReduction.h"
#include "Launch.h"
#include "RowMemory.h"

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
class KernelBody {
public:
  KernelBody(const RowProgram &program, const RowSchedule &schedule,
             const RowSizes &sizes, gpu::LaunchOp launch);

  void build(bool overlaps);

private:
  RowTile getElements(Int turn) {
    return points.getElements(rows.runs.front(), lanes.getLane(), turn);
  }
  Values forAllElements(ValueRange initial,
                        function_ref<Values(RowTile &, ValueRange)> body);

  Values read(OpOperand &operand, RowTile &tile);
  SmallVector<Values> readInputs(const Step &step, RowTile &tile);
  Values readOutputs(const Step &step, RowTile &tile);
  void setResults(const Step &step, RowTile &tile, ValueRange all);
  Values getResult(const Use &output, RowTile &tile);
  Values runBody(const Step &step, const RowRun &run, int64_t length,
                 ArrayRef<ValueRange> inputs, Values outputs);
  void compute(const Step &step, RowTile &tile);
  void reduce(const Step &step);
  void storeAll(RowTile &tile);
  void buildSteps();

  const RowProgram &program;
  const RowSchedule &schedule;
  const RowSizes &sizes;
  gpu::LaunchOp launch;
  KernelBuilder b;
  LaneReduction lanes;
  RowPoints points;
  RowMemory memory;
  RowTile rows;
  /// All of the thread's elements, if it holds them at once.
  std::optional<RowTile> held;
};
} // namespace

KernelBody::KernelBody(const RowProgram &program, const RowSchedule &schedule,
                       const RowSizes &sizes, gpu::LaunchOp launch)
    : program(program), schedule(schedule), sizes(sizes), launch(launch),
      b(launch.getBody().front().getTerminator()), lanes(b, schedule),
      points(b, program, schedule, sizes), memory(b, points),
      rows(Level::Row, schedule.getRunRows()) {}

Values
KernelBody::forAllElements(ValueRange initial,
                           function_ref<Values(RowTile &, ValueRange)> body) {
  if (held)
    return body(*held, initial);
  Int turns = points.toCoordinate(sizes.columns)
                  .ceilDiv(schedule.heldChunks * schedule.lanes * kChunkLength);
  return b.loop(turns.toI32(), initial, [&](Int turn, ValueRange carried) {
    b.keepLoopRolled();
    RowTile tile = getElements(turn);
    return body(tile, carried);
  });
}

/// The value of `operand` at each point of `tile`, or nulls if it is not read.
Values KernelBody::read(OpOperand &operand, RowTile &tile) {
  size_t count = tile.runs.size() * tile.runLength;
  const Use *use = program.findUse(operand);
  if (!use || !use->reads)
    return Values(count, isa<MemRefType>(operand.get().getType())
                             ? nullptr
                             : operand.get());
  if (getTileLevel(*use) == tile.level)
    return use->producer ? getResult(*use->producer, tile)
                         : tile.loaded.at(use->home);
  Values own = read(operand, rows), repeated;
  while (repeated.size() < count)
    repeated.append(own);
  return repeated;
}

Values KernelBody::getResult(const Use &output, RowTile &tile) {
  if (!tile.computed.contains(&output))
    compute(*output.step, tile);
  return tile.computed.at(&output);
}

/// Runs the body at each point of `run`, and returns the new `outputs`. These
/// are grouped by point, or are one group that all the points update in turn.
Values KernelBody::runBody(const Step &step, const RowRun &run, int64_t length,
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
            Value(
                points.getPoint(step, run, element)[index.getDim()].toIndex()));
      } else if (width > 1) {
        if (element % width == 0)
          gathered[load] =
              memory.gather(load.getMemRef(),
                            llvm::map_to_vector(
                                load.getIndices(),
                                [&](Value index) {
                                  return b.wrap(mapping.lookupOrDefault(index));
                                }),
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

SmallVector<Values> KernelBody::readInputs(const Step &step, RowTile &tile) {
  return llvm::map_to_vector(
      step.op.getDpsInputOperands(),
      [&](OpOperand *input) { return read(*input, tile); });
}

/// The outputs as they are before `step`, grouped by point.
Values KernelBody::readOutputs(const Step &step, RowTile &tile) {
  MutableOperandRange outputs = step.op.getDpsInitsMutable();
  Values all(tile.runs.size() * tile.runLength * outputs.size());
  for (auto [index, output] : llvm::enumerate(outputs))
    for (auto [point, value] : llvm::enumerate(read(output, tile)))
      all[point * outputs.size() + index] =
          value ? value : b.zero(getElementTypeOrSelf(output.get()));
  return all;
}

void KernelBody::setResults(const Step &step, RowTile &tile, ValueRange all) {
  MutableOperandRange outputs = step.op.getDpsInitsMutable();
  for (auto [index, value] : llvm::enumerate(all))
    tile.computed[program.findUse(outputs[index % outputs.size()])].push_back(
        value);
}

void KernelBody::compute(const Step &step, RowTile &tile) {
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

  totals = forAllElements(totals, [&](RowTile &tile, ValueRange carried) {
    memory.loadFor(step, tile);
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

void KernelBody::storeAll(RowTile &tile) {
  auto stored = llvm::make_filter_range(program.uses, [&](const Use &use) {
    return use.isStored && use.level == tile.level;
  });
  if (stored.empty())
    return;
  for (const Use &use : stored)
    memory.loadFor(*use.step, tile);
  SmallVector<std::pair<const Use *, Values>> results;
  for (const Use &use : stored)
    results.emplace_back(use.home, getResult(use, tile));
  Int isOwner =
      tile.level == Level::Row ? lanes.getLane().equals(0) : b.boolean(true);
  for (auto [index, run] : llvm::enumerate(tile.runs))
    b.when(run.isInside & isOwner, [&] {
      for (auto &[use, values] : results)
        memory.store(
            *use, run,
            ArrayRef(values).slice(index * tile.runLength, tile.runLength));
    });
}

/// Every load comes before every store of the same element, so a buffer may be
/// updated in place.
void KernelBody::buildSteps() {
  memory.loadHeld(rows, held);
  for (const Step &step : program.steps) {
    if (step.reduces())
      reduce(step);
    else if (step.level == Level::Row)
      compute(step, rows);
  }
  if (llvm::any_of(program.uses, [](const Use &use) {
        return use.isStored && use.level == Level::Element;
      }))
    forAllElements({}, [&](RowTile &tile, ValueRange) {
      storeAll(tile);
      return Values();
    });
  storeAll(rows);
}

void KernelBody::build(bool overlaps) {
  Int count = points.toCoordinate(sizes.rows),
      first = points.toCoordinate(launch.getBlockIds().x) *
                  schedule.getBlockRows() +
              points.toCoordinate(lanes.getRowThread()) * rows.runLength;
  bool isWhole = program.rows.factor % schedule.getBlockRows() == 0;
  // A thread with one run and no partners can simply leave.
  bool mayLeave = schedule.lanes == 1 && schedule.rowRuns == 1;
  for (int64_t index = 0; index < schedule.rowRuns; ++index) {
    Int row = first + index * schedule.rowThreads * rows.runLength;
    rows.runs.push_back({row, points.toCoordinate(b.i32(0)),
                         isWhole || mayLeave ? b.boolean(true) : row < count});
  }
  if (schedule.holdsRow && program.columns != Extent())
    held = getElements(b.i32(0));
  if (overlaps && held && !schedule.runsAcrossRows)
    memory.prefetchShared(*held, launch.getBlockIds().x);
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
  RowSizes sizes(b, program);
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
