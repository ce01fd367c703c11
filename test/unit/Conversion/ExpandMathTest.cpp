//===- ExpandMathTest.cpp - Expanded math against libm --------------------===//
//
// Prints the errors that docs/epilogue-math.md lists.
//
//===----------------------------------------------------------------------===//

#include "splitk/Conversion/ExpandMath/Passes.h"
#include "splitk/Emulator/Emulator.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <random>

using namespace mlir;
using llvm::formatv;
using testing::ElementsAre;

namespace {

/// Runs `body`, which makes `%r` from `%x` and `%y`, on each pair of inputs.
template <typename T>
std::vector<T> evaluate(StringRef type, const std::string &body,
                        std::vector<T> x, std::vector<T> y) {
  DialectRegistry registry;
  registry.insert<arith::ArithDialect, gpu::GPUDialect, math::MathDialect>();
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  std::string source = formatv(R"(
    gpu.module @m {{
      llvm.func @k(%xs: !llvm.ptr, %ys: !llvm.ptr) attributes {{nvvm.kernel} {{
        %i = nvvm.read.ptx.sreg.ctaid.x : i32
        %px = llvm.getelementptr %xs[%i] : (!llvm.ptr, i32) -> !llvm.ptr, {0}
        %py = llvm.getelementptr %ys[%i] : (!llvm.ptr, i32) -> !llvm.ptr, {0}
        %x = llvm.load %px : !llvm.ptr -> {0}
        %y = llvm.load %py : !llvm.ptr -> {0}
        {1}
        llvm.store %r, %px : {0}, !llvm.ptr
        llvm.return
      }
    })",
                               type, body);
  OwningOpRef<Operation *> module = parseSourceString(source, &context);
  auto passes = PassManager::on<gpu::GPUModuleOp>(&context);
  passes.addPass(mlir::splitk::createExpandMathPass());
  passes.addPass(createArithToLLVMConversionPass());
  if (!module || failed(passes.run(*module)))
    return {};
  llvm::LLVMContext llvmContext;
  std::string image;
  llvm::raw_string_ostream(image)
      << *translateModuleToLLVMIR(*module, llvmContext);

  auto device = ::splitk::Emulator::create();
  auto library = llvm::cantFail(device->load(image));
  ::splitk::LaunchConfig config = {
      .grid = {static_cast<uint32_t>(x.size()), 1, 1}};
  uint64_t xs = device->borrow(x.data(), x.size() * sizeof(T));
  uint64_t ys = device->borrow(y.data(), y.size() * sizeof(T));
  EXPECT_EQ(toString(llvm::cantFail(library->getKernel("k", config))
                         ->launch(config, {&xs, &ys}, nullptr)),
            "");
  return x;
}

using Exact = long double;

struct Function {
  const char *op;
  Exact (*unary)(Exact);
  /// The most ulps in f32 and in f64. Negative if there is no expansion.
  double floatBound, doubleBound;
  Exact (*binary)(Exact, Exact) = nullptr;
};

/// A NaN, an infinity or a zero must be the right one.
template <typename T>
double getUlps(T got, Exact exact) {
  using Limits = std::numeric_limits<T>;
  auto rounded = static_cast<T>(exact);
  if (std::isnan(got) && std::isnan(exact))
    return 0;
  if (std::isnan(got) || std::isnan(exact) ||
      std::signbit(got) != std::signbit(exact))
    return Limits::infinity();
  if (exact == 0 || std::isinf(rounded))
    return got == rounded ? 0 : Limits::infinity();
  int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return std::ldexp(std::abs(got - exact), Limits::digits - 1 - exponent);
}

template <typename T>
double measure(const Function &function, StringRef type) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> special;
  for (T size : {T(0), Limits::denorm_min(), Limits::min(), T(0.5), T(1), T(2),
                 T(2.5), T(3), std::numbers::pi_v<T>, T(88.5), T(89), T(710),
                 Limits::max(), Limits::infinity(), Limits::quiet_NaN()})
    special.insert(special.end(), {size, -size});
  std::vector<T> x, y;
  for (T first : special)
    for (T second : special) {
      x.push_back(first);
      y.push_back(second);
    }
  // Most inputs are of moderate size. The rest have any exponent.
  std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed)
  auto draw = [&] {
    int range = random() % 4 ? 7 : Limits::max_exponent;
    return std::ldexp(std::uniform_real_distribution<T>(-1, 1)(random),
                      std::uniform_int_distribution(-range, range)(random));
  };
  while (x.size() < 20000) {
    x.push_back(draw());
    y.push_back(draw());
  }

  std::vector<T> got = evaluate(type,
                                formatv("%r = {0} %x{1} : {2}", function.op,
                                        function.binary ? ", %y" : "", type),
                                x, y);
  bool isPeriodic = llvm::is_contained<StringRef>(
      {"math.sin", "math.cos", "math.tan"}, function.op);
  double worst = 0;
  for (auto [first, second, result] : llvm::zip_equal(x, y, got)) {
    Exact exact = function.binary ? function.binary(first, second)
                                  : function.unary(first);
    if (type == "f64" && isPeriodic && std::abs(first) > 0x1p48)
      exact = Limits::quiet_NaN();
    double ulps = getUlps(result, exact);
    if (ulps > (type == "f64" ? function.doubleBound : function.floatBound) &&
        ulps > worst)
      ADD_FAILURE() << type.str() << " " << first << ", " << second << " gives "
                    << result << ", which is " << ulps << " ulps from "
                    << exact;
    worst = std::max(worst, ulps);
  }
  return worst;
}

class AccuracyTest : public testing::TestWithParam<Function> {};

TEST_P(AccuracyTest, StaysWithinItsBound) {
  const Function &function = GetParam();
  llvm::outs() << formatv("| `{0}` | {1:f1} |", function.op,
                          measure<float>(function, "f32"));
  if (function.doubleBound >= 0)
    llvm::outs() << formatv(" {0:f1} |", measure<double>(function, "f64"));
  llvm::outs() << "\n";
}

constexpr Function kFunctions[] = {
    {"math.exp", expl, 3, 2},
    {"math.exp2", exp2l, 1, 2},
    {"math.expm1", expm1l, 4, 2},
    {"math.log", logl, 2, 2},
    {"math.log2", log2l, 2, 2},
    {"math.log10", log10l, 3, 3},
    {"math.log1p", log1pl, 2, 2},
    {"math.erf", erfl, 2, 16},
    {"math.erfc", erfcl, 6, -1},
    {"math.sqrt", sqrtl, 0.5, 0.501},
    {"math.rsqrt", [](Exact x) { return 1 / sqrtl(x); }, 1, 2},
    {"math.cbrt", cbrtl, 1, 1},
    {"math.sinh", sinhl, 5, 4},
    {"math.cosh", coshl, 5, 4},
    {"math.tanh", tanhl, 3, 3},
    {"math.asinh", asinhl, 3, 3},
    {"math.acosh", acoshl, 3, 3},
    {"math.atanh", atanhl, 3, 3},
    {"math.sin", sinl, 2, 2},
    {"math.cos", cosl, 2, 2},
    {"math.tan", tanl, 4, 4},
    {"math.asin", asinl, 3, 3},
    {"math.acos", acosl, 3, 3},
    {"math.atan", atanl, 2, 2},
    {"math.round", roundl, 0, 0},
    {"math.roundeven", rintl, 0, 0},
    {"math.floor", floorl, 0, 0},
    {"math.ceil", ceill, 0, 0},
    {"math.trunc", truncl, 0, 0},
    {"math.atan2", nullptr, 3, 3, atan2l},
    {"math.powf", nullptr, 0.501, 256, powl},
    {"arith.remf", nullptr, 0, -1, fmodl},
};

INSTANTIATE_TEST_SUITE_P(
    Functions, AccuracyTest, testing::ValuesIn(kFunctions),
    [](const auto &info) {
      return StringRef(info.param.op).split('.').second.str();
    });

TEST(ExpandMathTest, RaisesToWholePowers) {
  EXPECT_THAT(evaluate<float>("f32",
                              R"(%n = arith.fptosi %y : f32 to i32
                                 %r = math.fpowi %x, %n : f32, i32)",
                              {3, -2, 0, 2}, {5, -3, 0, 100}),
              ElementsAre(243, -0.125, 1, 0x1p100));
  EXPECT_THAT(evaluate<int32_t>("i32", "%r = math.ipowi %x, %y : i32",
                                {3, -1, 2, 0, -2}, {5, -3, -1, 0, 3}),
              ElementsAre(243, -1, 0, 1, -8));
}

class Float8Test : public testing::TestWithParam<const char *> {};

TEST_P(Float8Test, CastsLikeAPFloat) {
  StringRef type = GetParam();
  const llvm::fltSemantics &format =
      type == "f8E5M2" ? APFloat::Float8E5M2() : APFloat::Float8E4M3FN();
  // Each value and tie of the format is among these, with its neighbours.
  std::vector<float> x;
  for (uint32_t high = 0; high < 1U << 13; ++high)
    for (int offset : {-1, 0, 1})
      x.push_back(std::bit_cast<float>((high << 19) + offset));

  for (const char *cast : {"%n = arith.truncf %x : f32 to {0}",
                           R"(%d = arith.extf %x : f32 to f64
                              %e = arith.addf %d, %d : f64
                              %f = arith.constant 0.5 : f64
                              %g = arith.mulf %e, %f : f64
                              %n = arith.truncf %g : f64 to {0})"}) {
    std::vector<float> got =
        evaluate("f32",
                 formatv(cast, type).str() +
                     formatv("\n%r = arith.extf %n : {0} to f32", type).str(),
                 x, x);
    for (auto [input, result] : llvm::zip_equal(x, got)) {
      APFloat exact(input);
      bool isInexact = false;
      exact.convert(format, APFloat::rmNearestTiesToEven, &isInexact);
      ASSERT_EQ(getUlps(result, exact.convertToFloat()), 0) << input;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Formats, Float8Test,
                         testing::Values("f8E4M3FN", "f8E5M2"));

} // namespace
