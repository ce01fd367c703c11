//===- RunMain.cpp - splitk-run -------------------------------------------===//

#include "CommandLine.h"
#include "RunCase.h"
#include "TunePrinter.h"

#include "splitk/Emulator/Emulator.h"
#include "splitk/Harness/Lookahead.h"
#include "splitk/Harness/Survey.h"
#include "splitk/Runtime/Errors.h"
#include "splitk/Tools/Tools.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"

#include <cmath>

using namespace mlir;
using namespace mlir::splitk;
using llvm::Error;
using llvm::Expected;
using rt::makeError;

namespace {
enum class DeviceKind : uint8_t { Auto, Gpu, Emulator };

struct Flags : CompileFlags {
  template <typename T>
  cl::opt<T> flag(StringRef name, StringRef help, const T &initial = {}) {
    return cl::opt<T>(name, cl::desc(help), cl::init(initial),
                      cl::cat(category));
  }
  cl::list<std::string> perArgument(StringRef name, StringRef help,
                                    StringRef form) {
    return cl::list<std::string>(name, cl::desc(help), cl::value_desc(form),
                                 cl::cat(category));
  }

  const WorkloadOptions defaults;
  cl::opt<DeviceKind> device{
      "device", cl::desc("Where to run"), cl::cat(category),
      cl::values(clEnumValN(DeviceKind::Auto, "auto",
                            "the GPU if there is one (the default)"),
                 clEnumValN(DeviceKind::Gpu, "gpu", "the first visible GPU"),
                 clEnumValN(DeviceKind::Emulator, "emulator", "this CPU"))};
  cl::opt<InputKind> inputs{
      "inputs", cl::desc("What the arguments hold"), cl::cat(category),
      cl::values(clEnumValN(InputKind::Auto, "auto",
                            "integers if results are then exact (the default)"),
                 clEnumValN(InputKind::Integers, "integers", "small integers"),
                 clEnumValN(InputKind::Random, "random", "fractions"))};
  cl::opt<bool> check = flag<bool>("check", "Compare with the oracle");
  cl::opt<bool> benchmark = flag<bool>("benchmark", "Time it on a GPU");
  cl::opt<bool> print = flag<bool>("print", "Print the outputs");
  cl::opt<std::string> function =
      flag<std::string>("function", "Run only this function");
  cl::opt<bool> split =
      flag<bool>("split-input-file", "Run each part between '// -----' lines");
  cl::opt<unsigned> jobs = flag<unsigned>(
      "jobs", "Threads that compile ahead (default: the cores, less one)");
  cl::opt<bool> ptxas = flag<bool>(
      "ptxas", "Assemble with the ptxas on PATH rather than in the driver");
  cl::opt<uint64_t> seed =
      flag<uint64_t>("seed", "Chooses the inputs and the emulator's order");
  cl::opt<double> range =
      flag<double>("range", "The inputs' largest magnitude");
  cl::opt<double> tolerance =
      flag<double>("tolerance", "The relative error to allow; 0 is none");
  cl::opt<unsigned> repeat =
      flag<unsigned>("repeat", "Run this often and require the same bits", 1);
  cl::opt<int64_t> dynamicSize = flag(
      "dynamic-size", "The value of each dynamic size", defaults.dynamicSize);
  cl::opt<int64_t> padding = flag(
      "padding", "Elements to add to each dynamic stride", defaults.padding);
  cl::opt<unsigned> offset =
      flag<unsigned>("offset", "The value of each dynamic offset");
  cl::opt<unsigned> memoryLimit = flag<unsigned>(
      "memory-limit", "Refuse buffers of more MiB", defaults.memoryLimit >> 20);
  cl::opt<bool> tune =
      flag<bool>("tune", "Measure plans, and keep the winners in the tuning "
                         "file (default: splitk.tuning)");
  cl::opt<unsigned> tuneCandidates =
      flag<unsigned>("tune-candidates", "Plans to measure for each product",
                     TuneOptions().candidates);
  cl::opt<std::string> tuneLog = flag<std::string>(
      "tune-log", "A CSV file to which each measurement is appended");
  cl::opt<bool> survey =
      flag<bool>("survey", "Time plans for varied problems into the new file "
                           "that is named instead of IR, and then --fit");
  cl::opt<unsigned> surveyProblems =
      flag<unsigned>("survey-problems", "Problems to draw and time", 148);
  cl::list<std::string> surveyAlso{"survey-also",
                                   cl::desc("A problem to time ahead of those"),
                                   cl::value_desc("words"), cl::cat(category)};
  cl::opt<bool> fit = flag<bool>(
      "fit", "Fit the cost model to the timings that are named instead of IR, "
             "print its constants, and keep them in any tuning file");
  cl::opt<unsigned> fitRounds =
      flag<unsigned>("fit-rounds", "Rounds of the fit", RefitOptions().rounds);
  cl::list<std::string> fitOnly{
      "fit-only",
      cl::desc("The constants to fit; the others keep their guesses"),
      cl::value_desc("names"), cl::CommaSeparated, cl::cat(category)};
  cl::list<std::string> shapes =
      perArgument("shape", "Sizes of an argument", "ARG=AxB");
  cl::list<std::string> strides =
      perArgument("strides", "Strides of an argument", "ARG=AxB");
  cl::list<std::string> scalars =
      perArgument("scalar", "The value of an argument", "ARG=VALUE");
};

/// A part of the input.
struct Case {
  /// Blank lines keep the diagnostics' line numbers true.
  std::string getSource() const {
    return std::string(linesBefore, '\n') + text.str();
  }

  StringRef text;
  size_t linesBefore;
};
} // namespace

static bool parseValue(StringRef text, double &value) {
  return llvm::to_float(text, value);
}

static bool parseValue(StringRef text, SmallVector<int64_t> &values) {
  return llvm::all_of(llvm::split(text, 'x'), [&](StringRef number) {
    return llvm::to_integer(number, values.emplace_back(), 10);
  });
}

template <typename T>
static Error parsePerArgument(const cl::list<std::string> &flag,
                              std::map<unsigned, T> &values) {
  for (StringRef text : flag) {
    auto [left, right] = text.split('=');
    unsigned index = 0;
    T value{};
    if (!llvm::to_integer(left, index, 10) || !parseValue(right, value))
      return makeError("--{0} takes {1}, but got '{2}'", flag.ArgStr,
                       flag.ValueStr, text);
    values[index] = value;
  }
  return Error::success();
}

static Expected<RunSettings> getSettings(const Flags &flags) {
  for (const cl::opt<double> *flag : {&flags.range, &flags.tolerance})
    if (*flag < 0 || !std::isfinite(*flag))
      return makeError("--{0} must be finite and not negative", flag->ArgStr);
  for (const cl::opt<unsigned> *flag : {&flags.repeat, &flags.tuneCandidates})
    if (*flag == 0)
      return makeError("--{0} must be at least 1", flag->ArgStr);
  if (flags.dynamicSize < 0 || flags.padding < 0)
    return makeError("--dynamic-size and --padding must not be negative");
  if (flags.jobs > 256)
    return makeError("--jobs must be at most 256");

  for (const cl::opt<bool> *flag : {&flags.tune, &flags.survey}) {
    if (*flag && flags.device == DeviceKind::Emulator)
      return makeError("--{0} needs a GPU: the emulator cannot be timed",
                       flag->ArgStr);
    if (*flag && flags.gpu.getNumOccurrences())
      return makeError("--{0} times the device, and so takes no --gpu",
                       flag->ArgStr);
  }

  RunSettings settings;
  settings.function = flags.function;
  if (flags.tolerance.getNumOccurrences())
    settings.tolerance = flags.tolerance;
  settings.runs = flags.repeat;
  settings.explain = flags.explain;
  settings.check = flags.check;
  settings.print = flags.print;
  settings.benchmark = flags.benchmark;
  WorkloadOptions &workload = settings.workload;
  workload.seed = flags.seed;
  workload.inputs = flags.inputs;
  workload.range = flags.range;
  workload.dynamicSize = flags.dynamicSize;
  workload.padding = flags.padding;
  workload.offset = flags.offset;
  workload.memoryLimit = uint64_t{flags.memoryLimit} << 20;
  if (Error error = parsePerArgument(flags.shapes, workload.shapes))
    return error;
  if (Error error = parsePerArgument(flags.strides, workload.strides))
    return error;
  if (Error error = parsePerArgument(flags.scalars, workload.scalars))
    return error;
  return settings;
}

/// Opens the device, points `settings` at it and says which it is.
static Expected<std::unique_ptr<rt::Device>> openDevice(const Flags &flags,
                                                        RunSettings &settings) {
  std::unique_ptr<rt::Device> device;
  std::string whyNoGpu;
  if (flags.device != DeviceKind::Emulator) {
    Expected<std::unique_ptr<rt::CudaDevice>> gpu = rt::CudaDevice::open();
    if (gpu) {
      settings.gpu = gpu->get();
      device = std::move(*gpu);
    } else if (flags.device == DeviceKind::Gpu || flags.tune || flags.survey) {
      return gpu.takeError();
    } else {
      whyNoGpu = llvm::toString(gpu.takeError());
    }
  }
  if (settings.gpu) {
    settings.compile = flags.getOptions(settings.gpu->getChip());
    if (!flags.gpu.getNumOccurrences())
      settings.compile.gpu = settings.gpu->describe();
    if (flags.ptxas)
      settings.compile.imageKind = rt::ImageKind::Cubin;
  } else {
    device = rt::Emulator::create({.seed = flags.seed});
    settings.compile = flags.getOptions(CompileOptions().chip);
    settings.compile.imageKind = rt::ImageKind::Emulator;
  }
  if (unsigned &limit = settings.compile.maxClusterSize; !limit) {
    limit = rt::largestClusterSize;
    if (settings.gpu)
      if (Error error = settings.gpu->getMaxClusterSize().moveInto(limit))
        return error;
  }
  settings.device = device.get();
  // A survey's output is the constants alone.
  (flags.survey ? llvm::errs() : llvm::outs())
      << "device: " << device->getName() << " (" << settings.compile.chip
      << ")\n";
  if (settings.benchmark && !settings.gpu) {
    llvm::outs() << "benchmark skipped: only a GPU can be timed"
                 << (whyNoGpu.empty() ? "" : ", and " + whyNoGpu) << "\n";
    settings.benchmark = false;
  }
  llvm::outs().flush();
  return device;
}

static SmallVector<Case> getCases(const llvm::MemoryBuffer &input, bool split) {
  if (!split || isBytecode(input))
    return {{input.getBuffer(), 0}};
  SmallVector<Case> cases;
  size_t lines = 0;
  for (StringRef text : llvm::split(input.getBuffer(), "// -----")) {
    // What is left of the marker's line is a comment.
    if (!cases.empty())
      text = text.substr(text.find('\n'));
    cases.push_back({text, lines});
    lines += text.count('\n');
  }
  // A file of cases often starts with a comment, or ends with a marker.
  auto isBlank = [](const Case &part) {
    return llvm::all_of(llvm::split(part.text, '\n'), [](StringRef line) {
      return line.trim().empty() || line.ltrim().starts_with("//");
    });
  };
  if (!llvm::all_of(cases, isBlank))
    llvm::erase_if(cases, isBlank);
  return cases;
}

/// After a fault, a GPU fails everything until the process ends.
static bool hasFaulted(const RunSettings &settings) {
  if (!settings.gpu || !llvm::errorToBool(settings.gpu->synchronize(nullptr)))
    return false;
  reportError("the GPU has faulted, so nothing more can run in this process");
  return true;
}

static int tuneCases(ArrayRef<Case> cases, StringRef name, const Flags &flags,
                     const RunSettings &settings) {
  TunePrinter printer;
  if (!flags.tuneLog.empty())
    if (Error error = printer.openLog(flags.tuneLog))
      return reportError("cannot write " + llvm::toString(std::move(error)));
  TuneOptions options{settings.compile, settings.workload, flags.tuneCandidates,
                      flags.jobs};
  auto print = [&](const TuneReport &report) {
    printer.print(report);
    return true;
  };
  int status = 0;
  for (const Case &part : cases) {
    Source source(part.getSource(), name);
    if (!source.getModule() ||
        failed(tune(source.getModule(), *settings.gpu, options, print)))
      status = 1;
    llvm::errs() << source.takeDiagnostics();
    if (hasFaulted(settings))
      return 1;
  }
  if (status == 0)
    llvm::outs() << "the winners are in " << options.compile.tuningFile << "\n";
  return status;
}

static Error runSurvey(const Flags &flags, RunSettings settings) {
  Expected<std::unique_ptr<rt::Device>> device = openDevice(flags, settings);
  if (!device)
    return device.takeError();
  SmallVector<SurveyProblem> problems;
  for (const std::string &words : flags.surveyAlso) {
    if (Error error = getSurveySource(words).takeError())
      return error;
    problems.push_back({kVariedRole, words});
  }
  problems.append(drawProblems(flags.surveyProblems, settings.workload.seed));
  // The name may be that of a source, or of timings that took minutes.
  std::error_code code;
  llvm::raw_fd_ostream timings(flags.input, code, llvm::sys::fs::CD_CreateNew);
  if (code)
    return llvm::createFileError(flags.input, code);
  return survey(
      *settings.gpu,
      {settings.compile, settings.workload, flags.tuneCandidates, flags.jobs},
      problems, timings, llvm::errs());
}

static int runCases(ArrayRef<Case> cases, StringRef name, const Flags &flags,
                    const RunSettings &settings) {
  size_t passed = 0;
  bool compared = false;
  std::vector<std::unique_ptr<RunCase>> prepared(cases.size());
  rt::lookAhead(
      cases.size(), flags.jobs,
      [&](size_t index) {
        prepared[index] =
            std::make_unique<RunCase>(cases[index].getSource(), name, settings);
      },
      [&](size_t index) {
        passed += succeeded(prepared[index]->run());
        compared |= prepared[index]->hasCompared();
        prepared[index].reset();
        return !hasFaulted(settings);
      });
  if (flags.split)
    llvm::outs() << passed << " of " << cases.size() << " cases passed\n";
  if (passed != cases.size())
    return 1;
  if (settings.check && !compared)
    return reportError("--check has compared nothing: no function has an "
                       "output with an element");
  return 0;
}

int mlir::splitk::runMain(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  Flags flags;
  flags.parse(argc, argv,
              "Compiles functions and runs them on seeded inputs\n");
  Expected<RunSettings> settings = getSettings(flags);
  if (!settings)
    return reportError(llvm::toString(settings.takeError()));
  if (flags.survey)
    if (Error error = runSurvey(flags, *settings))
      return reportError(llvm::toString(std::move(error)));
  std::unique_ptr<llvm::MemoryBuffer> input = flags.readInput();
  if (!input)
    return 1;
  if (flags.survey || flags.fit) {
    Error error = refit(input->getBuffer(), input->getBufferIdentifier(),
                        {flags.tuningFile,
                         flags.fitRounds,
                         flags.explain,
                         {flags.fitOnly.begin(), flags.fitOnly.end()}},
                        llvm::outs(), llvm::errs());
    return error ? reportError(llvm::toString(std::move(error))) : 0;
  }
  Expected<std::unique_ptr<rt::Device>> device = openDevice(flags, *settings);
  if (!device)
    return reportError(llvm::toString(device.takeError()));

  StringRef name = input->getBufferIdentifier();
  SmallVector<Case> cases = getCases(*input, flags.split);
  if (flags.tune) {
    if (settings->compile.tuningFile.empty())
      settings->compile.tuningFile = "splitk.tuning";
    int status = tuneCases(cases, name, flags, *settings);
    if (status ||
        !(flags.check || flags.benchmark || flags.print || flags.explain))
      return status;
  }
  return runCases(cases, name, flags, *settings);
}
