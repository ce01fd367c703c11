//===- Refit.cpp - Reads timings, fits to them, and says how well ---------===//

#include "splitk/Compiler/Source.h"
#include "splitk/Harness/Survey.h"
#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Legality.h"
#include "splitk/Planning/Fit.h"
#include "splitk/Planning/TuningFile.h"
#include "splitk/Runtime/Errors.h"

#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace mlir;
using namespace mlir::splitk;
using llvm::Error;
using llvm::formatv;
using rt::makeError;

static constexpr double kCommonWeight = 4;

namespace {
class Timings {
public:
  Error read(StringRef text, StringRef path);
  void judge(StringRef name, const CostConstants &constants, bool explain,
             raw_ostream &os);

  PlannerOptions planner;
  std::vector<TimedProblem> problems;

private:
  struct Label {
    StringRef role, words;
    OwningOpRef<ModuleOp> module;
  };

  Error readProblem(StringRef role, StringRef words);
  Error readLine(StringRef line);
  Error takeError() {
    return llvm::createStringError(
        StringRef(context.takeDiagnostics()).rtrim());
  }

  Source context{"", "timings"};
  /// One for each problem.
  std::vector<Label> labels;
};
} // namespace

Error Timings::readProblem(StringRef role, StringRef words) {
  if (!llvm::is_contained({kCommonRole, kVariedRole, kHeldOutRole}, role))
    return makeError("unknown role '{0}'", role);
  llvm::Expected<std::string> source = getSurveySource(words);
  if (!source)
    return source.takeError();
  auto module =
      parseSourceString<ModuleOp>(*source, context.getModule().getContext());
  if (!module)
    return takeError();
  double weight = role == kCommonRole ? kCommonWeight : role == kVariedRole;
  module->walk([&](GemmOp gemm) { problems.push_back({gemm, weight, {}}); });
  labels.push_back({role, words, std::move(module)});
  return Error::success();
}

Error Timings::readLine(StringRef line) {
  auto columns = llvm::to_vector(llvm::split(line, '\t'));
  if (!planner.chip) {
    if (columns.size() != 3 || columns[0] != "gpu")
      return makeError("expected 'gpu', a chip and a GPU, between tabs");
    planner.chip = lookupChip(columns[1]);
    if (!planner.chip)
      return llvm::createStringError(describeUnknownChip(columns[1]));
    return Gpu::parse(columns[2]).moveInto(planner.gpu);
  }
  if (columns.size() == 3 && columns[0] == "problem")
    return readProblem(columns[1], columns[2]);

  double microseconds = 0;
  if (problems.empty() || columns.size() != 2 ||
      columns[0].getAsDouble(microseconds) || !std::isfinite(microseconds) ||
      microseconds <= 0)
    return makeError("expected a problem, or after one a time and a plan");
  Operation *op = problems.back().op;
  PlanAttr plan =
      parsePlanFields(columns[1], UnknownLoc::get(op->getContext()));
  if (!plan)
    return takeError();
  Problem problem = Problem::get(op);
  if (Violation violation = isComplete(problem, plan) ? checkPlan(problem, plan)
                                                      : "it is not complete")
    return makeError("the plan is illegal: {0}", *violation);
  problems.back().timings.push_back({plan, microseconds});
  // The GPU's room for clusters shows in what it ran.
  planner.maxClusterSize =
      std::max(planner.maxClusterSize, plan.getClusterSize().value_or(1));
  return Error::success();
}

Error Timings::read(StringRef text, StringRef path) {
  auto lines = llvm::to_vector<0>(llvm::split(text, '\n'));
  for (auto [index, line] : llvm::enumerate(lines)) {
    if (index == 0 && line.rtrim() != kTimingsMagic)
      return makeError("{0}:1: expected '{1}'", path, kTimingsMagic);
    if (index == 0 || line.trim().empty())
      continue;
    if (Error error = readLine(line.rtrim()))
      return makeError("{0}:{1}: {2}", path, index + 1,
                       llvm::toString(std::move(error)));
  }
  for (auto [problem, label] : llvm::zip_equal(problems, labels))
    if (problem.timings.empty())
      return makeError("{0}: {1} has no timings", path, label.words);
  if (llvm::none_of(problems, [](auto &problem) { return problem.weight > 0; }))
    return makeError("{0}: there is no problem to fit to", path);
  return Error::success();
}

/// Means are geometric, and each problem counts alike.
void Timings::judge(StringRef name, const CostConstants &constants,
                    bool explain, raw_ostream &os) {
  PlannerOptions options = planner;
  options.constants = &constants;
  for (StringRef role : {kCommonRole, kVariedRole, kHeldOutRole}) {
    double error = 0, share = 0, worst = 1;
    unsigned count = 0, untimed = 0;
    for (auto [problem, label] : llvm::zip_equal(problems, labels)) {
      if (label.role != role)
        continue;
      FitQuality quality = judgeFit(problem, options);
      if (explain)
        os << formatv("{0}: {1}: error {2:P1}, {3:f2} us, best {4:f2} us{5}\n",
                      name, label.words, std::expm1(quality.error),
                      quality.chosen, quality.fastest,
                      quality.isDefaultTimed ? "" : ", default not timed");
      ++count;
      untimed += !quality.isDefaultTimed;
      error += quality.error;
      share += std::log(quality.fastest / quality.chosen);
      worst = std::min(worst, quality.fastest / quality.chosen);
    }
    if (count)
      os << formatv("{0}, {1} {2} problems: error {3:P1}, {4:f3} of the best "
                    "speed (worst {5:f3}), {6} defaults not timed\n",
                    name, count, role, std::expm1(error / count),
                    std::exp(share / count), worst, untimed);
  }
}

Error mlir::splitk::refit(StringRef text, StringRef path,
                          const RefitOptions &options, raw_ostream &constants,
                          raw_ostream &report) {
  CostConstants guesses;
  for (const std::string &name : options.only)
    if (!llvm::is_contained(llvm::make_first_range(guesses.getAll()), name))
      return makeError("the cost model has no constant '{0}'", name);
  Timings timings;
  if (Error error = timings.read(text, path))
    return error;
  const PlannerOptions &planner = timings.planner;
  CostConstants fitted =
      fitConstants(timings.problems, planner, options.rounds, options.only);
  timings.judge("built in", CostConstants::getBuiltIn(), options.explain,
                report);
  timings.judge("fitted", fitted, options.explain, report);
  constants << "# Written by splitk-run --fit, for " << planner.gpu.description
            << "\n"
            << fitted.print("\n") << "\n";
  if (options.tuningFile.empty())
    return Error::success();
  return TuningFile::record(options.tuningFile,
                            getConstantsKey(planner).getText(),
                            {fitted.print(", ")});
}
