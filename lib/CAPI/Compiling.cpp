//===- Compiling.cpp - The C API's compiler, tuner and tools --------------===//

#include "Handles.h"

#include "splitk/Compiler/Source.h"
#include "splitk/Harness/Tuner.h"
#include "splitk/Parsing/Parsing.h"
#include "splitk/Planning/Profitability.h"
#include "splitk/Support/Interrupts.h"
#include "splitk/Tools/Tools.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Verifier.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir::splitk;

/// `olderSizes` are those of the struct's earlier versions.
template <typename Options>
static SplitkError *checkSize(const Options *options,
                              llvm::ArrayRef<size_t> olderSizes = {}) {
  if (!options || options->structSize == sizeof(Options) ||
      llvm::is_contained(olderSizes, options->structSize))
    return nullptr;
  return new SplitkError{"structSize must be " +
                         std::to_string(sizeof(Options)) + ", but is " +
                         std::to_string(options->structSize)};
}

static SplitkError *convert(const SplitkCompileOptions *from,
                            CompileOptions &to) {
  constexpr size_t firstSize = offsetof(SplitkCompileOptions, maxClusterSize);
  constexpr size_t secondSize = offsetof(SplitkCompileOptions, gpu);
  if (SplitkError *error = checkSize(from, {firstSize, secondSize});
      error || !from)
    return error;
  if (from->structSize > firstSize)
    to.maxClusterSize = std::min<size_t>(from->maxClusterSize, UINT_MAX);
  if (from->structSize > secondSize)
    to.gpu = llvm::StringRef(from->gpu);
  if (from->chip)
    to.chip = from->chip;
  to.pins = llvm::StringRef(from->plan);
  to.tuningFile = llvm::StringRef(from->tuningFile);
  to.batchInvariant = from->batchInvariant;
  to.allowDeviceCode = from->allowDeviceCode;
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

static mlir::LogicalResult specialize(mlir::ModuleOp module,
                                      const SplitkCompileOptions *options) {
  using namespace mlir;
  if (!module)
    return failure();
  StringRef text = options ? options->argumentAttributes : nullptr;
  if (text.empty())
    return success();
  auto refuse = [&] {
    return emitError(module.getLoc(),
                     "argumentAttributes must have an array for each public "
                     "function, with a dictionary for each argument, but is ")
           << text;
  };
  auto functions =
      llvm::filter_to_vector(module.getOps<func::FuncOp>(), [](auto function) {
        return function.isPublic() && !function.isDeclaration();
      });
  auto all = dyn_cast_if_present<ArrayAttr>(
      parseAttributeSafely(text, module.getContext()));
  if (!all || all.size() != functions.size())
    return refuse();
  for (auto [function, attribute] : llvm::zip(functions, all)) {
    auto list = dyn_cast<ArrayAttr>(attribute);
    if (!list || list.size() > function.getNumArguments() ||
        !llvm::all_of(list, llvm::IsaPred<DictionaryAttr>))
      return refuse();
    for (auto [index, added] :
         llvm::enumerate(list.getAsRange<DictionaryAttr>()))
      for (NamedAttribute named : added) {
        auto layout = dyn_cast<MemRefLayoutAttrInterface>(named.getValue());
        auto type =
            dyn_cast<RankedTensorType>(function.getArgument(index).getType());
        // A memref's type states its own layout.
        if (layout && !type)
          continue;
        if (layout && layout.getAffineMap().getNumDims() != type.getRank())
          return function.emitError("argument ")
                 << index << " has the wrong rank for " << layout;
        // Only a dialect that is loaded verifies its attributes.
        module.getContext()->getOrLoadDialect(
            named.getName().strref().split('.').first);
        function.setArgAttr(index, named.getName(), named.getValue());
      }
  }
  return verify(module);
}

static SplitkError *askWorth(const char *chip, const ProductSizes &sizes,
                             bool *isWorth) {
  *isWorth = false;
  const Chip *found = lookupChip(chip);
  if (!found)
    return new SplitkError{describeUnknownChip(chip)};
  if (sizes.m < 0 || sizes.n < 0 || sizes.k < 0)
    return new SplitkError{
        llvm::formatv("sizes must not be negative, but are {0}x{1}x{2}",
                      sizes.m, sizes.n, sizes.k)};
  *isWorth = isWorthSplitting(sizes, *found);
  return nullptr;
}

SplitkError *splitkIsWorthSplitting(const char *chip, int64_t m, int64_t n,
                                    int64_t k, bool isDynamic, bool *isWorth) {
  return askWorth(chip, {/*batch=*/1, m, n, k, isDynamic, /*isHalf=*/false},
                  isWorth);
}

SplitkError *splitkIsHalfWorthSplitting(const char *chip, int64_t m, int64_t n,
                                        int64_t k, bool isDynamic,
                                        bool *isWorth) {
  return askWorth(chip, {/*batch=*/1, m, n, k, isDynamic, /*isHalf=*/true},
                  isWorth);
}

SplitkError *splitkCompile(SplitkBytes source,
                           const SplitkCompileOptions *options,
                           SplitkModule **module) {
  *module = nullptr;
  CompileOptions converted;
  if (SplitkError *error = convert(options, converted))
    return error;
  Source parsed({source.data, source.size}, "source");
  if (failed(specialize(parsed.getModule(), options)))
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
  if (unsigned &limit = converted.compile.maxClusterSize; !limit)
    if (llvm::Error error = device->gpu->getMaxClusterSize().moveInto(limit))
      return rt::toHandle(std::move(error));
  if (tuning && tuning->candidates)
    converted.candidates = tuning->candidates;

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
  if (failed(specialize(parsed.getModule(), options)) ||
      failed(tune(parsed.getModule(), *device->gpu, converted, report)))
    return takeError(parsed);
  return nullptr;
}

void splitkSetInterruptFlag(const bool *flag) { rt::setInterruptFlag(flag); }

int splitkOptMain(int argc, char **argv) { return optMain(argc, argv); }
int splitkCompileMain(int argc, char **argv) { return compileMain(argc, argv); }
int splitkRunMain(int argc, char **argv) { return runMain(argc, argv); }
