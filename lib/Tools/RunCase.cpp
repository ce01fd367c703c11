//===- RunCase.cpp - One input of splitk-run ------------------------------===//

#include "RunCase.h"

#include "splitk/Harness/Comparison.h"
#include "splitk/Harness/Oracle.h"
#include "splitk/Runtime/Errors.h"

#include "llvm/ADT/StringExtras.h"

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

  std::unique_ptr<Oracle> oracle;
  SymbolTable symbols(module);
  for (auto [index, info] : llvm::enumerate(compiled.manifest.functions)) {
    if (!settings.function.empty() && info.name != settings.function)
      continue;
    Function &function = functions.emplace_back();
    function.op = symbols.lookup<func::FuncOp>(info.name);
    function.index = index;
    if (failed(report(function.op,
                      Workload::create(function.op, info, settings.workload)
                          .moveInto(function.workload))))
      return failure();
    if (!settings.check)
      continue;
    if (!oracle)
      oracle = Oracle::create(module, settings.compile);
    if (!oracle ||
        failed(report(
            function.op,
            oracle->run(info, function.workload).moveInto(function.expected))))
      return failure();
  }
  if (functions.empty())
    return module.emitError("there is no public function ")
           << (settings.function.empty() ? "to run"
                                         : "'" + settings.function + "'");
  // Loading on a GPU could disturb what another thread is timing.
  return settings.benchmark ? success() : load();
}

Error RunCase::run(const Function &function) {
  auto line = [&]() -> raw_ostream & {
    return outs() << FlatSymbolRefAttr::get(function.op) << ": ";
  };
  llvm::Expected<Rig> rig =
      Rig::create(*settings.device, compiled.manifest.functions[function.index],
                  function.workload);
  if (!rig)
    return rig.takeError();
  auto outputs = rig->run(*loaded, function.index, settings.runs);
  if (!outputs)
    return outputs.takeError();

  if (settings.print) {
    for (auto [index, output] : llvm::enumerate(*outputs)) {
      line() << rig->getOutputName(index) << " =\n";
      output.print(outs());
      outs() << "\n";
    }
  }
  if (settings.check) {
    double tolerance = settings.tolerance.value_or(function.workload.tolerance);
    for (auto [index, output] : llvm::enumerate(*outputs))
      if (Error error = compare(output, function.expected[index], tolerance))
        return rt::makeError("check failed for {0}: {1}",
                             rig->getOutputName(index),
                             llvm::toString(std::move(error)));
    if (Error error = rig->checkInputs())
      return error;
    if (tolerance == 0)
      line() << "check passed (exact)\n";
    else
      line() << llvm::formatv("check passed (tolerance {0:e1})\n", tolerance);
  }
  if (settings.runs > 1)
    line() << "same bits in " << settings.runs << " runs\n";
  if (settings.benchmark) {
    llvm::Expected<double> time =
        rig->measure(*settings.gpu, *loaded, function.index, benchmarkReplays);
    if (!time)
      return time.takeError();
    // A function that writes an argument may also read it, as in C += A * B.
    if (outputs->size() == function.workload.results.size())
      if (Error error = rig->checkRepeated(*outputs, "the timed graphs"))
        return error;
    uint64_t bytes = 0;
    for (const rt::HostBuffer &argument : function.workload.arguments)
      bytes += argument.getBytes().size();
    for (const rt::BufferLayout &result : function.workload.results)
      bytes += result.getBytes();
    line() << llvm::formatv("{0:f2} us, {1:f0} GB/s\n", *time,
                            static_cast<double>(bytes) / *time / 1e3);
  }
  if (!settings.print && !settings.check && !settings.benchmark &&
      settings.runs == 1)
    line() << "ran\n";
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
  for (const Function &function : functions) {
    passed &= succeeded(report(function.op, run(function)));
    flush();
  }
  return success(passed);
}
