//===- Tuner.cpp - Measures the planner's best candidates -----------------===//

#include "splitk/Harness/Tuner.h"

#include "splitk/Compiler/Source.h"
#include "splitk/Harness/Comparison.h"
#include "splitk/Harness/Lookahead.h"
#include "splitk/Harness/Rig.h"
#include "splitk/IR/Buffers.h"
#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Problem.h"
#include "splitk/Pipelines/Pipelines.h"
#include "splitk/Planning/CostConstants.h"
#include "splitk/Planning/TuningFile.h"
#include "splitk/Runtime/Errors.h"
#include "splitk/Support/Interrupts.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mlir::splitk;
using llvm::Error;
using llvm::Expected;
using Stage = TuneReport::Stage;

static constexpr unsigned trialReplays = 3;
static constexpr unsigned finalReplays = 15;
static constexpr size_t finalists = 4;

/// The routing decides the time, so one that the source gives is kept.
static Attribute getGivenRouting(OpOperand &operand) {
  Operation *op = operand.getOwner();
  auto argument = dyn_cast<BlockArgument>(operand.get());
  if (!getGrouping(op) ||
      operand.getOperandNumber() != (isa<ReduceOp>(op) ? 1 : 2) ||
      ShapedType::isDynamic(Problem::get(op).m) || !argument ||
      !argument.getOwner()->isEntryBlock())
    return nullptr;
  auto source = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
  return source ? source.getArgAttr(argument.getArgNumber(), "splitk.input")
                : nullptr;
}

/// Returns a function that does only `siblings`, on arguments of its own.
static OwningOpRef<func::FuncOp> isolate(const Siblings &siblings) {
  ImplicitLocOpBuilder b(siblings.front()->getLoc(),
                         siblings.front()->getContext());
  auto function = func::FuncOp::create(b, "tuned", b.getFunctionType({}, {}));
  Block *body = function.addEntryBlock();
  b.setInsertionPointToStart(body);
  for (Operation *op : siblings) {
    SmallVector<Value> operands;
    for (OpOperand &operand : op->getOpOperands()) {
      Value original = operand.get();
      if (matchPattern(original, m_Constant())) {
        operands.push_back(b.clone(*original.getDefiningOp())->getResult(0));
        continue;
      }
      unsigned index = body->getNumArguments();
      NamedAttrList attributes;
      if (Attribute routing = getGivenRouting(operand))
        attributes.append("splitk.input", routing);
      if (siblings.size() > 1 && &operand == &op->getOpOperands().back())
        attributes.append(kNoAliasAttrName, b.getUnitAttr());
      (void)function.insertArgument(index, original.getType(),
                                    attributes.getDictionary(b.getContext()),
                                    b.getLoc());
      operands.push_back(body->getArgument(index));
    }
    b.clone(*op)->setOperands(operands);
  }
  func::ReturnOp::create(b);
  return function;
}

namespace {
/// Tunes one launch, and records the winner if there is a key.
class Contest {
public:
  Contest(const Siblings &siblings, std::string key, rt::CudaDevice &gpu,
          const TuneOptions &options,
          function_ref<bool(const TuneReport &)> report)
      : function(isolate(siblings)), key(std::move(key)), gpu(gpu),
        options(options), report(report) {}

  Error run(ArrayRef<Candidate> candidates);

private:
  struct Entry {
    std::string source, fields;
    double predicted = 0, measured = 0;
    rt::CompiledModule module;
    std::string failure;
  };

  void build(Entry &entry) const;
  Error setUp(const Entry &first);
  Error measure(Entry &entry, Stage stage);
  Error compete(Entry &entry, Stage stage);
  Error announce(const Entry &entry, Stage stage) const;

  OwningOpRef<func::FuncOp> function;
  std::string key;
  rt::CudaDevice &gpu;
  const TuneOptions &options;
  function_ref<bool(const TuneReport &)> report;
  std::vector<Entry> entries;
  Workload workload;
  std::optional<Rig> rig;
  /// The outputs of the planner's own choice.
  std::vector<rt::HostBuffer> reference;
};
} // namespace

/// Runs on any thread.
void Contest::build(Entry &entry) const {
  Source source(entry.source, "candidate");
  FailureOr<rt::CompiledModule> module = failure();
  if (source.getModule())
    module = compile(source.getModule(),
                     {.chip = options.compile.chip,
                      .pins = {},
                      .tuningFile = {},
                      .batchInvariant = options.compile.batchInvariant,
                      .imageKind = options.compile.imageKind});
  if (succeeded(module))
    entry.module = std::move(*module);
  else
    entry.failure = source.takeDiagnostics();
}

Error Contest::setUp(const Entry &first) {
  const rt::FunctionInfo &signature = first.module.manifest.functions.front();
  if (Error error = Workload::create(*function, signature, options.workload)
                        .moveInto(workload))
    return error;
  Expected<Rig> created = Rig::create(gpu, signature, workload);
  if (!created)
    return created.takeError();
  rig.emplace(std::move(*created));
  return Error::success();
}

Error Contest::measure(Entry &entry, Stage stage) {
  if (!entry.failure.empty())
    return llvm::createStringError(entry.failure);
  if (!rig)
    if (Error error = setUp(entry))
      return error;
  auto loaded = rt::LoadedModule::load(gpu, entry.module);
  if (!loaded)
    return loaded.takeError();
  Expected<std::vector<rt::HostBuffer>> outputs = rig->run(**loaded, 0);
  if (!outputs)
    return outputs.takeError();
  for (auto [output, expected] : llvm::zip(*outputs, reference))
    if (Error error = compare(output, expected, workload.tolerance))
      return rt::makeError("wrong result: {0}",
                           llvm::toString(std::move(error)));
  if (Error error =
          rig->measure(gpu, **loaded, 0,
                       stage == Stage::Trial ? trialReplays : finalReplays,
                       /*mixed=*/true)
              .moveInto(entry.measured))
    return error;
  if (Error error = rig->checkRepeated(*outputs, "the timed graphs"))
    return error;
  if (reference.empty())
    reference = std::move(*outputs);
  return Error::success();
}

Error Contest::announce(const Entry &entry, Stage stage) const {
  if (report({stage, key, entry.fields,
              static_cast<size_t>(&entry - entries.data()), entries.size(),
              entry.predicted, entry.measured, entry.failure}))
    return Error::success();
  return rt::makeError("stopped on request");
}

/// Fails only if the contest cannot go on.
Error Contest::compete(Entry &entry, Stage stage) {
  if (rt::isInterrupted())
    return rt::makeError("interrupted");
  if (Error error = measure(entry, stage))
    entry.failure = llvm::toString(std::move(error));
  if (Error error = announce(entry, stage))
    return error;
  // The first entry is the others' reference, and a fault disables a GPU.
  if (!entry.failure.empty() &&
      (&entry == entries.data() || llvm::errorToBool(gpu.synchronize(nullptr))))
    return rt::makeError("{0}\nwith the plan {1}", entry.failure, entry.fields);
  return Error::success();
}

Error Contest::run(ArrayRef<Candidate> candidates) {
  Siblings siblings;
  for (Operation &op : function->front())
    if (isProduct(&op))
      siblings.push_back(&op);
  for (const Candidate &candidate : candidates) {
    Entry &entry = entries.emplace_back();
    setPlan(siblings, candidate.plan);
    llvm::raw_string_ostream os(entry.source);
    function->print(os, OpPrintingFlags().useLocalScope().assumeVerified());
    entry.fields = printPlanFields(candidate.plan);
    entry.predicted = candidate.predictedMicroseconds;
  }

  std::optional<Error> stopped;
  rt::lookAhead(
      entries.size(), options.jobs,
      [&](size_t index) { build(entries[index]); },
      [&](size_t index) {
        if (Error error = compete(entries[index], Stage::Trial))
          stopped.emplace(std::move(error));
        return !stopped;
      });
  if (stopped)
    return std::move(*stopped);

  auto isFaster = [](const Entry *a, const Entry *b) {
    return std::tuple(!a->failure.empty(), a->measured, a) <
           std::tuple(!b->failure.empty(), b->measured, b);
  };
  SmallVector<Entry *> best(llvm::make_pointer_range(entries));
  llvm::erase_if(best, [](Entry *entry) { return !entry->failure.empty(); });
  llvm::sort(best, isFaster);
  best.truncate(std::min(best.size(), finalists));
  if (!llvm::is_contained(best, entries.data()))
    best.push_back(entries.data());
  for (Entry *entry : best)
    if (Error error = compete(*entry, Stage::Final))
      return error;

  const Entry &winner = **llvm::min_element(best, isFaster);
  if (!key.empty())
    if (Error error = TuningFile::record(options.compile.tuningFile, key,
                                         {winner.fields, winner.measured}))
      return error;
  return announce(winner, Stage::Winner);
}

Error mlir::splitk::timePlans(Operation *op, ArrayRef<Candidate> candidates,
                              rt::CudaDevice &gpu, const TuneOptions &options,
                              function_ref<bool(const TuneReport &)> report) {
  return Contest({op}, /*key=*/"", gpu, options, report).run(candidates);
}

FailureOr<PlannerOptions>
mlir::splitk::getPlannerOptions(const CompileOptions &options,
                                const rt::CudaDevice &gpu, Location loc) {
  PlannerOptions planner;
  planner.chip = lookupChip(options.chip);
  if (!planner.chip)
    return emitError(loc, describeUnknownChip(options.chip));
  if (options.maxClusterSize)
    planner.maxClusterSize = options.maxClusterSize;
  if (Error error = Gpu::parse(gpu.describe()).moveInto(planner.gpu))
    return emitError(loc, llvm::toString(std::move(error)));
  return planner;
}

LogicalResult
mlir::splitk::tune(ModuleOp source, rt::CudaDevice &gpu,
                   const TuneOptions &options,
                   function_ref<bool(const TuneReport &)> report) {
  const CompileOptions &compile = options.compile;
  FailureOr<PlannerOptions> found =
      getPlannerOptions(compile, gpu, source.getLoc());
  if (failed(found))
    return failure();
  PlannerOptions &planner = *found;
  planner.batchInvariant = compile.batchInvariant;
  Expected<TuningFile> file = TuningFile::read(compile.tuningFile);
  Expected<CostConstants> constants =
      file ? getConstants(*file, planner) : file.takeError();
  if (!constants)
    return source.emitError(llvm::toString(constants.takeError()));
  planner.constants = &*constants;
  if (!compile.pins.empty()) {
    planner.pins = parsePlanFields(compile.pins, source.getLoc());
    if (!planner.pins)
      return failure();
  }
  OwningOpRef<ModuleOp> lowered = runPasses(source, [&](OpPassManager &pm) {
    buildFrontEndPipeline(pm, compile.batchInvariant, compile.pins);
  });
  if (!lowered)
    return failure();

  llvm::StringSet<> seen;
  auto tuneOne = [&](const Siblings &siblings,
                     std::optional<int64_t> m) -> LogicalResult {
    Operation *op = siblings.front();
    planner = getOptionsFor(siblings, planner);
    planner.expectedM = m;
    std::string key = getTuningKey(op, planner).getText();
    if (!seen.insert(key).second)
      return success();
    FailureOr<SmallVector<Candidate>> candidates =
        rankPlans(op, planner, options.candidates);
    if (failed(candidates))
      return failure();
    TuneOptions own = options;
    own.workload.shapes = own.workload.strides = {};
    own.workload.scalars = {};
    own.workload.dynamicSize = m.value_or(options.workload.dynamicSize);
    if (Error error = Contest(siblings, key, gpu, own, report).run(*candidates))
      return op->emitError("cannot tune: ") << llvm::toString(std::move(error));
    return success();
  };
  for (const Siblings &siblings : chooseLaunches(*lowered, planner)) {
    SmallVector<std::optional<int64_t>> counts = {std::nullopt};
    if (ShapedType::isDynamic(Problem::get(siblings.front()).m)) {
      counts.assign(std::begin(kRowBounds), std::end(kRowBounds));
      counts.push_back(kManyRows);
    }
    for (std::optional<int64_t> rows : counts)
      if (failed(tuneOne(siblings, rows)))
        return failure();
  }
  if (seen.empty())
    return source.emitError("there is no matrix product to tune");
  return success();
}
