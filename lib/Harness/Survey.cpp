//===- Survey.cpp - Timings to fit the cost model to ----------------------===//

#include "splitk/Harness/Survey.h"

#include "splitk/Compiler/Source.h"
#include "splitk/IR/GemmOps.h"
#include "splitk/Mma/Family.h"
#include "splitk/Runtime/Errors.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace mlir;
using namespace mlir::splitk;
using llvm::Error;
using llvm::formatv;

/// The layers of well-known models, and the products that split-K is known for.
static constexpr std::array kCommonSizes = {
    "1x4096x4096",   "16x4096x4096", "1x4096x14336",  "16x4096x14336",
    "64x4096x14336", "8x1280x8192",  "32x1280x8192",  "16x2112x7168",
    "128x2112x7168", "1x256x7168",   "16x256x7168",   "128x256x7168",
    "32x16x4096",    "256x64x14336", "32x32x32768",   "64x64x16384",
    "64x64x262144",  "128x128x4096", "128x128x65536", "256x256x32768",
    "768x768x16384", "8x512x500000"};

namespace {
struct Sizes {
  double least, most;
  int64_t multiple;
};

/// A kind of problem to draw from.
struct Kind {
  Sizes m, n, k;
  StringRef types = "bf16 f32 bf16", layouts = "mk nk";
};
} // namespace

static constexpr Sizes kColumns = {1024, 32768, 128},
                       kDepths = {2048, 16384, 256};

// Their number shares no factor with the period of those that are held out.
static constexpr Kind kKinds[] = {
    // Decoding, routers, LoRA and small, deep products.
    {{1, 32, 1}, {1024, 12288, 128}, {2048, 12288, 128}},
    {{1, 256, 1}, {32, 512, 32}, {2048, 8192, 128}},
    {{4, 512, 4}, {8, 128, 8}, {2048, 16384, 256}},
    {{16, 256, 16}, {16, 256, 16}, {8192, 262144, 1024}},
    // Weight gradients, many rows, and B along N.
    {{64, 1024, 32},
     {64, 1024, 32},
     {4096, 32768, 64},
     "bf16 f32 f32",
     "km kn"},
    {{64, 512, 16}, {512, 8192, 64}, {1024, 8192, 64}},
    {{1, 128, 1}, {256, 8192, 64}, {1024, 16384, 64}, "f16 f32 f16", "mk kn"},
    // Whole layers with more tokens, and anything in between.
    {{33, 256, 1}, kColumns, kDepths},
    {{96, 512, 1}, kColumns, {1024, 16384, 128}},
    {{96, 512, 1}, {1024, 8192, 128}, kDepths},
    {{512, 4096, 1}, {1024, 8192, 128}, {1024, 8192, 128}},
    {{1, 512, 1}, {16, 32768, 8}, {512, 262144, 8}},
    {{16, 512, 1}, {16, 32768, 8}, {512, 32768, 8}},
    // Odd sizes, and lines that start within a cache line.
    {{1, 200, 1}, {30, 2000, 1}, {1000, 30000, 1}},
    {{1, 128, 1}, {64, 4096, 8}, {1000, 30000, 8}},
    // Other types.
    {{1, 256, 1}, {256, 8192, 128}, {2048, 16384, 128}, "f8E4M3FN f32 bf16"},
    {{8, 256, 8}, {64, 4096, 64}, {2048, 65536, 128}, "i8 i32 i32"},
    {{4, 128, 4}, {32, 1024, 32}, {2048, 32768, 64}, "f32 f32 f32"},
    {{4, 128, 4}, {32, 512, 32}, {2048, 32768, 64}, "f64 f64 f64"},
    // Quantized weights.
    {{1, 16, 1}, kColumns, kDepths, "bf16 f32 bf16", "mk kn int4k"},
    {{1, 16, 1}, kColumns, kDepths, "bf16 f32 bf16", "mk nk int4k"},
    {{17, 128, 1}, kColumns, kDepths, "f16 f32 f16", "mk kn int4k"},
    {{1, 128, 1}, kColumns, kDepths, "f16 f32 f16", "mk kn int4n"},
    {{1, 128, 1}, kColumns, kDepths, "bf16 f32 bf16", "mk nk int8k"},
    {{1, 128, 1}, kColumns, kDepths, "f8E4M3FN f32 bf16", "mk nk fold"},
    // Experts.
    {{4, 512, 4},
     {512, 2048, 256},
     {512, 4096, 256},
     "bf16 f32 bf16",
     "mk nk groups64"},
    {{2, 128, 2},
     {1024, 8192, 256},
     {1024, 4096, 256},
     "bf16 f32 bf16",
     "mk nk int4k groups8"},
};
static constexpr unsigned kHeldOutPeriod = 4;

/// Sizes are uniform in their logarithm.
static std::string draw(const Kind &kind, uint64_t &state) {
  auto size = [&](const Sizes &range) {
    double unit = std::ldexp(rt::nextRandom(state) >> 11, -53);
    return range.multiple *
           std::llround(range.least * std::pow(range.most / range.least, unit) /
                        range.multiple);
  };
  constexpr int64_t kMostElements = 1 << 28;
  int64_t m = size(kind.m), n = size(kind.n), k = size(kind.k);
  if ((m + n) * k > kMostElements)
    return draw(kind, state);
  return formatv("{0}x{1}x{2} {3} {4}", m, n, k, kind.types, kind.layouts);
}

/// The planner's favourites, and a few of each family and fill, so that the fit
/// also learns what the present model underrates.
static SmallVector<Candidate>
getCandidates(Operation *op, PlannerOptions planner, size_t count) {
  SmallVector<Candidate> all;
  auto add = [&](const Twine &pins, size_t most) {
    if (most == 0)
      return;
    planner.pins = parsePlanFields(pins.str(), op->getLoc());
    // Not every family or fill has a legal plan.
    for (const Candidate &candidate :
         rankPlans(op, planner, most).value_or(SmallVector<Candidate>()))
      if (llvm::none_of(all, [&](const Candidate &other) {
            return other.plan == candidate.plan;
          }))
        all.push_back(candidate);
  };
  add("", count);
  for (const MmaFamily *family : MmaFamily::getAll()) {
    Problem problem = Problem::get(op);
    if (!family->isWorthTrying(problem, problem.arithmetic, *planner.chip,
                               /*batchInvariant=*/false))
      continue;
    add("main_loop = " + family->getName(), count / 6);
    add("fill = tma, main_loop = " + family->getName(), count / 6);
  }
  for (StringRef pins :
       {"fill = threads", "overlap = early", "overlap = late",
        "slicing = stream_k", "alignment_d = 1", "fill = tma, evict_b = false",
        "fill = tma, evict_b = true"})
    add(pins, count / 12);
  if (Problem problem = Problem::get(op);
      std::min(problem.m, problem.n) > 32 && !problem.grouping)
    for (StringRef schedule :
         {"multicast_m = 1, multicast_n = 1", "multicast_m = 2",
          "multicast_n = 2", "partitions = 1", "combine = cluster"})
      for (StringRef swap : {"swap = false, ", "swap = true, "})
        add(swap + schedule, count / 12);
  // Batch-invariant mode takes such plans for many rows.
  if (Problem::get(op).m > 256)
    add("combine = serial, partitions = 4", count / 6);
  return all;
}

static Error timeProblem(StringRef role, StringRef words, rt::CudaDevice &gpu,
                         const TuneOptions &options, raw_ostream &timings,
                         raw_ostream &progress) {
  Source source(llvm::cantFail(getSurveySource(words)), "problem");
  if (!source.getModule())
    return llvm::createStringError(source.takeDiagnostics());
  Operation *op = nullptr;
  source.getModule().walk([&](GemmOp gemm) { op = gemm; });
  FailureOr<PlannerOptions> planner = getPlannerOptions(
      options.compile, gpu, UnknownLoc::get(op->getContext()));
  if (failed(planner))
    return llvm::createStringError(source.takeDiagnostics());
  SmallVector<Candidate> candidates = getCandidates(
      op, *planner, options.candidates * (role == kCommonRole ? 5 : 2) / 2);

  // A longer run replaces a short one.
  llvm::MapVector<size_t, double> times;
  auto note = [&](const TuneReport &report) {
    if (report.failure.empty())
      times[report.rank] = report.measuredMicroseconds;
    else
      progress << "dropped " << report.plan << ": " << report.failure << "\n";
    return true;
  };
  if (!candidates.empty())
    if (Error error = timePlans(op, candidates, gpu, options, note))
      return rt::makeError("cannot time {0}: {1}", words,
                           llvm::toString(std::move(error)));
  if (!times.empty())
    timings << "problem\t" << role << "\t" << words << "\n";
  for (auto [rank, microseconds] : times)
    timings << formatv("{0:f3}\t{1}\n", microseconds,
                       printPlanFields(candidates[rank].plan));
  timings.flush();
  progress << words << ": " << times.size() << " plans\n";
  return Error::success();
}

SmallVector<SurveyProblem> mlir::splitk::drawProblems(unsigned count,
                                                      uint64_t seed) {
  SmallVector<SurveyProblem> problems;
  // The kinds take turns, so that a survey that is cut short is still varied.
  for (unsigned index = 0, common = 0; index < count; ++index) {
    unsigned drawn = index - common;
    if (index % 3 == 2 && common < kCommonSizes.size())
      problems.push_back(
          {kCommonRole, formatv("{0} {1} {2}", kCommonSizes[common++],
                                kKinds[0].types, kKinds[0].layouts)});
    else
      problems.push_back(
          {drawn % kHeldOutPeriod == 1 ? kHeldOutRole : kVariedRole,
           draw(kKinds[drawn % std::size(kKinds)], seed)});
  }
  return problems;
}

Error mlir::splitk::survey(rt::CudaDevice &gpu, const TuneOptions &options,
                           ArrayRef<SurveyProblem> problems,
                           raw_ostream &timings, raw_ostream &progress) {
  timings << kTimingsMagic << "\ngpu\t" << options.compile.chip << "\t"
          << gpu.describe() << "\n";
  for (const auto &[role, words] : problems) {
    if (Error error =
            timeProblem(role, words, gpu, options, timings, progress)) {
      // Only a fault of the GPU spoils the problems to come.
      if (llvm::errorToBool(gpu.synchronize(nullptr)))
        return error;
      progress << llvm::toString(std::move(error)) << "\n";
    }
  }
  return Error::success();
}
