//===- Compiling.cpp - The C API's compiler, tuner and tools --------------===//

#include "Handles.h"

#include "splitk/Compiler/Source.h"
#include "splitk/Harness/Lookahead.h"
#include "splitk/Harness/Tuner.h"
#include "splitk/Tools/Tools.h"

using namespace mlir::splitk;

/// Every field that exists so far is in the first version of each struct.
template <typename Options>
static SplitkError *checkSize(const Options *options) {
  if (!options || options->structSize == sizeof(Options))
    return nullptr;
  return new SplitkError{"structSize must be " +
                         std::to_string(sizeof(Options)) + ", but is " +
                         std::to_string(options->structSize)};
}

static SplitkError *convert(const SplitkCompileOptions *from,
                            CompileOptions &to) {
  if (SplitkError *error = checkSize(from); error || !from)
    return error;
  if (from->chip)
    to.chip = from->chip;
  to.pins = llvm::StringRef(from->plan);
  to.tuningFile = llvm::StringRef(from->tuningFile);
  to.batchInvariant = from->batchInvariant;
  switch (from->imageKind) {
  case SplitkImagePtx:
    to.imageKind = rt::ImageKind::Ptx;
    return nullptr;
  case SplitkImageCubin:
    to.imageKind = rt::ImageKind::Cubin;
    return nullptr;
  case SplitkImageEmulator:
    to.imageKind = rt::ImageKind::Emulator;
    return nullptr;
  }
  return new SplitkError{"imageKind is not a SplitkImageKind"};
}

static SplitkError *takeError(Source &source) {
  return new SplitkError{
      llvm::StringRef(source.takeDiagnostics()).rtrim().str()};
}

SplitkError *splitkCompile(SplitkBytes source,
                           const SplitkCompileOptions *options,
                           SplitkModule **module) {
  *module = nullptr;
  CompileOptions converted;
  if (SplitkError *error = convert(options, converted))
    return error;
  Source parsed({source.data, source.size}, "source");
  if (!parsed.getModule())
    return takeError(parsed);
  std::string explanation;
  auto compiled = compile(parsed.getModule(), converted, &explanation);
  if (failed(compiled))
    return takeError(parsed);
  *module = new SplitkModule(std::move(*compiled));
  (*module)->warnings = parsed.takeDiagnostics();
  (*module)->explanation = std::move(explanation);
  return nullptr;
}

SplitkError *splitkTune(SplitkDevice *device, SplitkBytes source,
                        const SplitkCompileOptions *options,
                        const SplitkTuneOptions *tuning) {
  TuneOptions converted;
  converted.compile.chip = device->chip;
  if (SplitkError *error = convert(options, converted.compile))
    return error;
  if (SplitkError *error = checkSize(tuning))
    return error;
  if (!device->gpu || converted.compile.imageKind == rt::ImageKind::Emulator)
    return new SplitkError{"tuning needs a GPU: the emulator cannot be timed"};
  if (converted.compile.tuningFile.empty())
    return new SplitkError{"tuning needs a tuningFile for its results"};
  if (tuning && tuning->candidates)
    converted.candidates = tuning->candidates;
  converted.jobs = rt::getDefaultJobs();

  auto report = [&](const TuneReport &report) {
    if (!tuning || !tuning->progress ||
        report.stage == TuneReport::Stage::Final)
      return true;
    bool isWinner = report.stage == TuneReport::Stage::Winner;
    SplitkTuneProgress progress{
        report.problem.c_str(),
        report.plan.c_str(),
        isWinner ? report.total : report.rank + 1,
        report.total,
        report.failure.empty() ? report.measuredMicroseconds : -1,
        isWinner};
    return tuning->progress(&progress, tuning->userData);
  };
  Source parsed({source.data, source.size}, "source");
  if (!parsed.getModule() ||
      failed(tune(parsed.getModule(), *device->gpu, converted, report)))
    return takeError(parsed);
  return nullptr;
}

int splitkOptMain(int argc, char **argv) { return optMain(argc, argv); }
int splitkCompileMain(int argc, char **argv) { return compileMain(argc, argv); }
int splitkRunMain(int argc, char **argv) { return runMain(argc, argv); }
