//===- FitTest.cpp - The cost model's constants and their fitter ----------===//

#include "splitk/Planning/Fit.h"

#include "splitk/Compiler/Source.h"
#include "splitk/Harness/Survey.h"
#include "splitk/IR/GemmOps.h"

#include "gtest/gtest.h"

#include <deque>

using namespace mlir::splitk;

TEST(Fit, RecoversTheConstantsThatMadeTheTimings) {
  CostConstants truth;
  truth.memorySpeed = 1.5;
  truth.launch = 1.4;
  PlannerOptions options;
  options.chip = lookupChip("sm_90a");
  options.constants = &truth;

  std::deque<Source> sources;
  std::vector<TimedProblem> problems;
  for (std::string size : {"1x16x256", "16x256x7168", "8x4096x4096",
                           "16x8192x14336", "64x64x262144"}) {
    sources.emplace_back(
        cantFail(getSurveySource(size + " bf16 f32 bf16 mk nk")), "problem");
    sources.back().getModule().walk([&](GemmOp gemm) {
      problems.push_back({gemm, 1, {}});
      for (const Candidate &candidate :
           rankPlans(gemm, options, 24)
               .value_or(llvm::SmallVector<Candidate>()))
        problems.back().timings.push_back(
            {candidate.plan, candidate.predictedMicroseconds});
    });
  }

  options.constants = nullptr;
  CostConstants fitted = fitConstants(problems, options, 12);
  EXPECT_NEAR(fitted.memorySpeed, truth.memorySpeed, 0.1);
  // So few problems cannot tell apart the constants that add a fixed time.
  EXPECT_NEAR(
      fitConstants(problems, options, 12, {"memory_speed", "launch"}).launch,
      truth.launch, 0.05);
  options.constants = &fitted;
  for (const TimedProblem &problem : problems)
    EXPECT_LT(judgeFit(problem, options).error, 0.03);
}

TEST(CostConstants, KeepTheirGuessesWhereAFileIsSilent) {
  CostConstants guesses,
      read = cantFail(CostConstants::parse(
          "# A, b\nlaunch = 2, unheard_of = 3\nticket = 1e9"));
  EXPECT_EQ(read.launch, 2);
  EXPECT_EQ(read.extraWave, guesses.extraWave);
  EXPECT_EQ(read.ticket, guesses.ticket * CostConstants::kMostChange);
  for (const char *text : {"launch", "launch = 0", "launch = nan"})
    EXPECT_TRUE(errorToBool(CostConstants::parse(text).takeError())) << text;
}
