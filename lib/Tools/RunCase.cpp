//===- RunCase.cpp - One input of splitk-run ------------------------------===//

#include "RunCase.h"

#include "splitk/Harness/Comparison.h"
#include "splitk/Runtime/Errors.h"

using namespace mlir;
using namespace mlir::splitk;
using llvm::Error;
using llvm::outs;

static constexpr unsigned benchmarkReplays = 15;

static LogicalResult report(Operation *op, Error error) {
  if (!error)
    return success();
  InFlightDiagnostic diagnostic = op->emitError();
  if (auto function = dyn_cast<func::FuncOp>(op))
    diagnostic << FlatSymbolRefAttr::get(function) << ": ";
  return diagnostic << llvm::toString(std::move(error));
}

static raw_ostream &startLine(func::FuncOp function) {
  return outs() << FlatSymbolRefAttr::get(function) << ": ";
}

RunCase::RunCase(StringRef contents, StringRef name,
                 const RunSettings &settings)
    : settings(settings), source(contents, name),
      prepared(source.getModule() && succeeded(prepare())) {}

LogicalResult RunCase::load() {
  return report(
      source.getModule(),
      rt::LoadedModule::load(*settings.device, compiled).moveInto(loaded));
}

LogicalResult RunCase::prepare() {
  ModuleOp module = source.getModule();
  FailureOr<rt::CompiledModule> result = compile(
      module, settings.compile, settings.explain ? &explanation : nullptr);
  if (failed(result))
    return failure();
  compiled = std::move(*result);

  for (auto [index, info] : llvm::enumerate(compiled.manifest.functions))
    if (settings.function.empty() || info.name == settings.function)
      selected.push_back(index);
  if (selected.empty())
    return module.emitError("there is no public function ")
           << (settings.function.empty() ? "to run"
                                         : "'" + settings.function + "'");
  if (settings.check) {
    oracle = Oracle::create(module, settings.compile);
    if (!oracle)
      return failure();
  }
  first = setUp(selected.front());
  // Loading on a GPU could disturb what another thread is timing.
  return settings.benchmark ? success() : load();
}

std::optional<RunCase::Trial> RunCase::setUp(unsigned index) {
  const rt::FunctionInfo &info = compiled.manifest.functions[index];
  Trial trial{source.getModule().lookupSymbol<func::FuncOp>(info.name), index};
  if (failed(
          report(trial.op, Workload::create(trial.op, info, settings.workload)
                               .moveInto(trial.workload))))
    return std::nullopt;
  if (oracle && failed(report(trial.op, oracle
                                            ->run(info, trial.workload,
                                                  settings.workload.memoryLimit)
                                            .moveInto(trial.expected))))
    return std::nullopt;
  return trial;
}

Error RunCase::compareAll(const Trial &trial, const Rig &rig,
                          ArrayRef<rt::HostBuffer> outputs,
                          double tolerance) const {
  for (auto [index, output] : llvm::enumerate(outputs))
    if (Error error = compare(output, trial.expected[index], tolerance))
      return rt::makeError("check failed for {0}: {1}",
                           rig.getOutputName(index),
                           llvm::toString(std::move(error)));
  return rig.checkInputs();
}

Error RunCase::check(const Trial &trial, Rig &rig,
                     ArrayRef<rt::HostBuffer> outputs) {
  double tolerance = settings.tolerance.value_or(trial.workload.tolerance);
  if (Error error = compareAll(trial, rig, outputs, tolerance))
    return error;

  bool hasElements = false, resemblesPoison = false;
  for (auto [index, expected] : llvm::enumerate(trial.expected)) {
    if (expected.getLayout().getNumElements() == 0)
      continue;
    hasElements = true;
    rt::Census census(expected);
    if (!census.finite && !trial.workload.isHandPicked)
      return rt::makeError(
          "nothing to compare in {0}: it is all NaN or infinite on these "
          "inputs; choose others with --range or splitk.input",
          rig.getOutputName(index));
    resemblesPoison |= census.nans && index < trial.workload.results.size();
  }
  if (!hasElements) {
    startLine(trial.op) << "nothing to compare: no output has an element\n";
    return Error::success();
  }
  if (resemblesPoison) {
    rig.zeroResults();
    auto again = rig.run(*loaded, trial.index);
    if (!again)
      return again.takeError();
    if (Error error = compareAll(trial, rig, *again, tolerance))
      return error;
  }

  compared = true;
  if (tolerance == 0)
    startLine(trial.op) << "check passed (exact)\n";
  else
    startLine(trial.op) << llvm::formatv("check passed (tolerance {0:e1})\n",
                                         tolerance);
  return Error::success();
}

Error RunCase::benchmark(const Trial &trial, Rig &rig,
                         ArrayRef<rt::HostBuffer> outputs) {
  llvm::Expected<double> time =
      rig.measure(*settings.gpu, *loaded, trial.index, benchmarkReplays);
  if (!time)
    return time.takeError();
  // A function that writes an argument may also read it, as in C += A * B.
  if (outputs.size() == trial.workload.results.size())
    if (Error error = rig.checkRepeated(outputs, "the timed graphs"))
      return error;
  uint64_t bytes = 0;
  for (const rt::HostBuffer &argument : trial.workload.arguments)
    bytes += argument.getBytes().size();
  for (const rt::BufferLayout &result : trial.workload.results)
    bytes += result.getBytes();
  bytes -= trial.workload.idleBytes;
  startLine(trial.op) << llvm::formatv("{0:f2} us, {1:f0} GB/s\n", *time,
                                       static_cast<double>(bytes) / *time /
                                           1e3);
  return Error::success();
}

Error RunCase::run(const Trial &trial) {
  llvm::Expected<Rig> rig =
      Rig::create(*settings.device, compiled.manifest.functions[trial.index],
                  trial.workload);
  if (!rig)
    return rig.takeError();
  auto outputs = rig->run(*loaded, trial.index, settings.runs);
  if (!outputs)
    return outputs.takeError();

  if (settings.print) {
    for (auto [index, output] : llvm::enumerate(*outputs)) {
      startLine(trial.op) << rig->getOutputName(index) << " =\n";
      output.print(outs());
      outs() << "\n";
    }
  }
  if (settings.check)
    if (Error error = check(trial, *rig, *outputs))
      return error;
  if (settings.runs > 1)
    startLine(trial.op) << "same bits in " << settings.runs << " runs\n";
  if (settings.benchmark)
    return benchmark(trial, *rig, *outputs);
  if (!settings.print && !settings.check && settings.runs == 1)
    startLine(trial.op) << "ran\n";
  return Error::success();
}

LogicalResult RunCase::run() {
  auto flush = [&] {
    outs().flush();
    llvm::errs() << source.takeDiagnostics();
  };
  outs() << explanation;
  bool canRun = prepared && (loaded || succeeded(load()));
  bool passed = canRun;
  flush();
  if (!canRun)
    return failure();
  for (unsigned index : selected) {
    std::optional<Trial> trial =
        index == selected.front() ? std::move(first) : setUp(index);
    passed &= trial && succeeded(report(trial->op, run(*trial)));
    flush();
  }
  return success(passed);
}
