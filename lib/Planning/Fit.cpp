//===- Fit.cpp - Fits the cost model to timings ---------------------------===//
//
// The unknowns are the logarithms of each constant over its first guess. Each
// round takes the slopes of the model's own log times by finite differences,
// and descends a short way on that linear stand-in, which is far cheaper.
//
//===----------------------------------------------------------------------===//

#include "splitk/Planning/Fit.h"

#include "CostModel.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace mlir::splitk;

/// Errors beyond this count by their size rather than by its square.
static constexpr double kUsualError = 0.05;
/// Plans whose prices differ by this much are about as likely to be chosen.
static constexpr double kTemperature = 0.015;
/// Beside a weight of one for the errors.
static constexpr double kRegretWeight = 2;
static constexpr double kPullToGuess = 0.001;

/// The most that an unknown moves in the first round.
static constexpr double kFirstReach = 0.4;
static constexpr unsigned kStepsPerRound = 80;
static constexpr double kFiniteStep = 0.02;

using Vector = std::vector<double>;

namespace {
class Fitter {
public:
  Fitter(ArrayRef<TimedProblem> timed, const PlannerOptions &options,
         ArrayRef<std::string> only);
  CostConstants run(unsigned rounds);

private:
  struct Group {
    Problem problem;
    /// These add up to one.
    double weight;
    /// Its range of `plans` and `measured`.
    size_t begin, end;
  };

  CostConstants getConstants(const Vector &unknowns) const;
  Vector predict(const Vector &unknowns) const;
  double getLoss(const Vector &unknowns, const Vector &predicted,
                 Vector &slopes) const;
  Vector descend(const Vector &start, double reach) const;

  const PlannerOptions &options;
  /// The constant behind each unknown.
  std::vector<size_t> free;
  std::vector<Group> groups;
  std::vector<Plan> plans;
  /// Like predictions, these are logarithms.
  Vector measured;
};
} // namespace

Fitter::Fitter(ArrayRef<TimedProblem> timed, const PlannerOptions &options,
               ArrayRef<std::string> only)
    : options(options) {
  CostConstants guesses;
  for (auto [index, constant] : llvm::enumerate(guesses.getAll()))
    if (only.empty() || llvm::is_contained(only, constant.first))
      free.push_back(index);
  double total = 0;
  for (const TimedProblem &problem : timed) {
    if (problem.weight == 0)
      continue;
    total += problem.weight;
    groups.push_back({Problem::get(problem.op), problem.weight, plans.size(),
                      plans.size() + problem.timings.size()});
    for (const Timing &timing : problem.timings) {
      plans.push_back(*Plan::get(timing.plan));
      measured.push_back(std::log(timing.microseconds));
    }
  }
  for (Group &group : groups)
    group.weight /= total;
}

CostConstants Fitter::getConstants(const Vector &unknowns) const {
  CostConstants constants;
  auto all = constants.getAll();
  for (auto [index, unknown] : llvm::zip_equal(free, unknowns))
    *all[index].second *= std::exp(unknown);
  return constants;
}

Vector Fitter::predict(const Vector &unknowns) const {
  CostConstants constants = getConstants(unknowns);
  CostModel model(*options.chip, options);
  model.constants = &constants;
  Vector predicted(plans.size());
  for (const Group &group : groups)
    for (size_t i = group.begin; i < group.end; ++i)
      predicted[i] =
          std::log(model.estimate(group.problem, plans[i]).getTotal());
  return predicted;
}

/// Sets `slopes` to the loss's derivative by each prediction.
double Fitter::getLoss(const Vector &unknowns, const Vector &predicted,
                       Vector &slopes) const {
  double loss =
      kPullToGuess * std::inner_product(unknowns.begin(), unknowns.end(),
                                        unknowns.begin(), 0.0);
  slopes.resize(plans.size());
  Vector odds(plans.size());
  for (const Group &group : groups) {
    size_t count = group.end - group.begin;
    double cheapest =
        *llvm::min_element(ArrayRef(predicted).slice(group.begin, count));
    // The time to expect from a planner that only tends to take the cheapest.
    double allOdds = 0, expected = 0;
    for (size_t i = group.begin; i < group.end; ++i) {
      odds[i] = std::exp((cheapest - predicted[i]) / kTemperature);
      allOdds += odds[i];
      expected += odds[i] * measured[i];
    }
    expected /= allOdds;
    loss += group.weight * kRegretWeight * expected;
    for (size_t i = group.begin; i < group.end; ++i) {
      double error = predicted[i] - measured[i];
      double size = std::sqrt(error * error + kUsualError * kUsualError);
      loss += group.weight * size / count;
      slopes[i] = group.weight * (error / size / count +
                                  kRegretWeight * odds[i] / allOdds *
                                      (expected - measured[i]) / kTemperature);
    }
  }
  return loss;
}

Vector Fitter::descend(const Vector &start, double reach) const {
  Vector predicted = predict(start);
  std::vector<Vector> columns;
  for (size_t j = 0; j < start.size(); ++j) {
    Vector nudged = start;
    nudged[j] += kFiniteStep;
    columns.push_back(predict(nudged));
    for (auto [slope, before] : llvm::zip_equal(columns.back(), predicted))
      slope = (slope - before) / kFiniteStep;
  }

  // Each unknown has a stride of its own, which grows while its direction holds
  // and shrinks when it turns.
  double limit = std::log(CostConstants::kMostChange);
  Vector unknowns = start, slopes, before(start.size()),
         strides(start.size(), reach / 16);
  for (unsigned step = 0; step < kStepsPerRound; ++step) {
    getLoss(unknowns, predicted, slopes);
    for (auto [j, column] : llvm::enumerate(columns)) {
      double slope =
          std::inner_product(column.begin(), column.end(), slopes.begin(),
                             2 * kPullToGuess * unknowns[j]);
      if (slope == 0)
        continue;
      strides[j] =
          std::min(reach / 8, strides[j] * (slope * before[j] < 0 ? 0.5 : 1.2));
      before[j] = slope;
      double next = std::clamp(unknowns[j] - std::copysign(strides[j], slope),
                               std::max(-limit, start[j] - reach),
                               std::min(limit, start[j] + reach));
      double move = next - std::exchange(unknowns[j], next);
      for (size_t i = 0; i < predicted.size(); ++i)
        predicted[i] += move * column[i];
    }
  }
  return unknowns;
}

CostConstants Fitter::run(unsigned rounds) {
  Vector unknowns(free.size()), slopes;
  double loss = getLoss(unknowns, predict(unknowns), slopes);
  double reach = kFirstReach;
  for (unsigned round = 0; round < rounds; ++round) {
    Vector next = descend(unknowns, reach);
    double nextLoss = getLoss(next, predict(next), slopes);
    if (nextLoss < loss)
      std::tie(unknowns, loss) = {next, nextLoss};
    else
      reach /= 2;
  }
  // What is judged must be what a file would hold.
  return llvm::cantFail(
      CostConstants::parse(getConstants(unknowns).print("\n")));
}

CostConstants splitk::fitConstants(ArrayRef<TimedProblem> problems,
                                   const PlannerOptions &options,
                                   unsigned rounds,
                                   ArrayRef<std::string> only) {
  return Fitter(problems, options, only).run(rounds);
}

FitQuality splitk::judgeFit(const TimedProblem &problem,
                            const PlannerOptions &options) {
  CostModel model(*options.chip, options);
  Problem sizes = Problem::get(problem.op);
  FailureOr<SmallVector<Candidate>> ranked = rankPlans(problem.op, options, 1);
  FitQuality quality = {0, HUGE_VAL, 0, false};
  double cheapest = HUGE_VAL;
  for (const Timing &timing : problem.timings) {
    double price = model.estimate(sizes, *Plan::get(timing.plan)).getTotal();
    quality.error += std::abs(std::log(price / timing.microseconds)) /
                     problem.timings.size();
    quality.fastest = std::min(quality.fastest, timing.microseconds);
    if (succeeded(ranked) && timing.plan == ranked->front().plan) {
      quality.isDefaultTimed = true;
      price = 0;
    }
    if (price < cheapest)
      std::tie(cheapest, quality.chosen) =
          std::pair(price, timing.microseconds);
  }
  return quality;
}
