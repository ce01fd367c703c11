//===- CAPITest.cpp - The C API, through libsplitk.so ---------------------===//

#include "splitk-c/SplitK.h"

#include <gmock/gmock.h>

#include <array>
#include <bit>
#include <csignal>
#include <string>
#include <thread>
#include <vector>

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

static constexpr std::string_view source = R"(
func.func @scaled(%a: tensor<?x256xf32>, %b: tensor<256x8xf32>,
                  %c: tensor<?x8xf32>, %alpha: f32, %beta: f32)
    -> tensor<?x8xf32> {
  %zero = arith.constant 0 : index
  %m = tensor.dim %a, %zero : tensor<?x256xf32>
  %empty = tensor.empty(%m) : tensor<?x8xf32>
  %d = splitk.gemm ins(%a, %b, %c, %alpha, %beta : tensor<?x256xf32>,
                       tensor<256x8xf32>, tensor<?x8xf32>, f32, f32)
                   outs(%empty : tensor<?x8xf32>) {
  ^bb0(%sum: f32, %old: f32, %x: f32, %y: f32):
    %new = splitk.linear_combination %x * %sum + %y * %old : f32
    splitk.yield %new : f32
  } -> tensor<?x8xf32>
  return %d : tensor<?x8xf32>
})";

static std::string messageOf(SplitkError *error) {
  std::string message = error ? splitkErrorGetMessage(error) : "";
  splitkErrorDestroy(error);
  return message;
}

static SplitkCompileOptions getOptions() {
  SplitkCompileOptions options = {};
  options.structSize = sizeof options;
  options.plan = "partitions = 2, combine = last_arriver";
  options.imageKind = SplitkImageEmulator;
  return options;
}

static std::string refusalOf(std::string_view text,
                             const SplitkCompileOptions &options) {
  SplitkModule *module = nullptr;
  std::string message =
      messageOf(splitkCompile({text.data(), text.size()}, &options, &module));
  splitkModuleDestroy(module);
  return message;
}

namespace {
/// Host memory that the emulator may use.
class Borrowed : public std::vector<float> {
public:
  Borrowed(SplitkDevice *device, size_t count, float value)
      : vector(count, value), device(device) {
    EXPECT_EQ(messageOf(splitkDeviceBorrow(device, data(), count * 4)), "");
  }
  ~Borrowed() { splitkDeviceRelease(device, data(), size() * 4); }
  uint64_t getAddress() const { return std::bit_cast<uint64_t>(data()); }

private:
  SplitkDevice *device;
};

class CAPI : public testing::Test {
protected:
  static void SetUpTestSuite() {
    SplitkCompileOptions options = getOptions();
    ASSERT_EQ(messageOf(splitkCompile({source.data(), source.size()}, &options,
                                      &module)),
              "");
    // Every test then runs a module that has been through a cache.
    SplitkModule *restored = nullptr;
    ASSERT_EQ(messageOf(splitkModuleDeserialize(splitkModuleSerialize(module),
                                                &restored)),
              "");
    device = splitkDeviceCreateEmulator(0);
    ASSERT_EQ(messageOf(splitkModuleLoad(restored, device, &loaded)), "");
    splitkModuleDestroy(restored);
  }
  static void TearDownTestSuite() {
    splitkLoadedModuleDestroy(loaded);
    splitkDeviceDestroy(device);
    splitkModuleDestroy(module);
  }

  /// Runs the whole life cycle, with every element of A being `value`.
  static void multiply(int64_t rows, float value) {
    Borrowed a(device, rows * 256, value), b(device, 256UL * 8, 1);
    Borrowed c(device, rows * 8, 10), d(device, rows * 8, -1);
    std::array<int64_t, 2> aSizes = {rows, 256}, cSizes = {rows, 8}, dSizes;
    auto scalar = [](float x) {
      return SplitkArgument{std::bit_cast<uint32_t>(x), 0, nullptr, nullptr};
    };
    std::array arguments = {
        SplitkArgument{a.getAddress(), 2, aSizes.data(), nullptr},
        SplitkArgument{b.getAddress(), 0, nullptr, nullptr},
        SplitkArgument{c.getAddress(), 2, cSizes.data(), nullptr}, scalar(2),
        scalar(3)};
    void *result = d.data();
    SplitkOperands operands{arguments.data(), 5, &result, 1};

    SplitkWorkspaceSize size;
    ASSERT_EQ(messageOf(splitkModuleQuery(module, 0, arguments.data(), 5, &size,
                                          dSizes.data())),
              "");
    EXPECT_THAT(dSizes, ElementsAre(rows, 8));
    uint64_t bytes = size.tickets + size.scratch;
    Borrowed workspace(device, bytes / 4, std::bit_cast<float>(-1));
    SplitkCall *call = nullptr;
    ASSERT_EQ(messageOf(splitkCallCreate(loaded, 0, &call)), "");
    std::string needs = "needs " + std::to_string(bytes) + " bytes";
    EXPECT_THAT(messageOf(splitkCallInitialize(call, operands, nullptr, bytes,
                                               nullptr)),
                HasSubstr(needs));
    EXPECT_THAT(messageOf(splitkCallInitialize(call, operands, workspace.data(),
                                               bytes - 1, nullptr)),
                HasSubstr(needs));
    EXPECT_NE(messageOf(splitkCallRun(call, nullptr)), "");
    EXPECT_THAT(d, Each(-1));
    ASSERT_EQ(messageOf(splitkCallInitialize(call, operands, workspace.data(),
                                             bytes, nullptr)),
              "");
    ASSERT_EQ(messageOf(splitkCallRun(call, nullptr)), "");
    EXPECT_THAT(d, Each(2 * 256 * value + 30));

    // With a beta of zero, C may be absent.
    arguments[2].value = 0;
    arguments[4] = scalar(0);
    ASSERT_EQ(messageOf(splitkCallUpdate(call, operands)), "");
    ASSERT_EQ(messageOf(splitkCallRun(call, nullptr)), "");
    EXPECT_THAT(d, Each(2 * 256 * value));

    // The result may be C itself, but no factor.
    arguments[2].value = d.getAddress();
    arguments[4] = scalar(1);
    ASSERT_EQ(messageOf(splitkCallUpdate(call, operands)), "");
    ASSERT_EQ(messageOf(splitkCallRun(call, nullptr)), "");
    EXPECT_THAT(d, Each(4 * 256 * value));
    result = a.data();
    EXPECT_THAT(messageOf(splitkCallUpdate(call, operands)),
                HasSubstr("result 0 is written, but overlaps argument 0"));
    splitkCallDestroy(call);
  }

  static inline SplitkModule *module;
  static inline SplitkDevice *device;
  static inline SplitkLoadedModule *loaded;
};
} // namespace

TEST_F(CAPI, DescribesTheModule) {
  ASSERT_EQ(splitkModuleGetNumFunctions(module), 1U);
  EXPECT_EQ(splitkModuleGetSignature(module, 1), nullptr);
  const SplitkSignature &signature = *splitkModuleGetSignature(module, 0);
  EXPECT_STREQ(signature.name, "scaled");
  ASSERT_EQ(signature.numArguments, 5U);
  const SplitkValueType &a = signature.arguments[0];
  EXPECT_STREQ(a.elementType, "f32");
  EXPECT_THAT(std::vector(a.sizes, a.sizes + a.rank),
              ElementsAre(SPLITK_DYNAMIC, 256));
  EXPECT_FALSE(a.isWritten);
  EXPECT_FALSE(signature.arguments[3].isBuffer);
  EXPECT_THAT(splitkModuleGetExplanation(module), HasSubstr("partitions = 2"));
  EXPECT_THAT(splitkModuleGetManifest(module), HasSubstr(R"("chip": "sm_80")"));
}

TEST_F(CAPI, TwoThreadsWithTwoWorkspacesShareNothing) {
  std::jthread other([] { multiply(3, 1); });
  multiply(20, 5);
}

TEST_F(CAPI, AResultIsApartFromWhatLaterKernelsUse) {
  constexpr std::string_view twoSteps = R"(
    func.func @f(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
      %e = tensor.empty() : tensor<4xf32>
      %a = linalg.negf ins(%x : tensor<4xf32>) outs(%e : tensor<4xf32>) -> tensor<4xf32>
      // The loop keeps this op out of the first one's kernel.
      %b = linalg.map ins(%x : tensor<4xf32>) outs(%e : tensor<4xf32>) (%in: f32, %out: f32) {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c3 = arith.constant 3 : index
        %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%value = %in) -> f32 {
          %negated = arith.negf %value : f32
          scf.yield %negated : f32
        }
        linalg.yield %last : f32
      }
      return %a, %b : tensor<4xf32>, tensor<4xf32>
    })";
  SplitkCompileOptions options = getOptions();
  SplitkModule *compiled = nullptr;
  SplitkLoadedModule *both = nullptr;
  SplitkCall *call = nullptr;
  ASSERT_EQ(messageOf(splitkCompile({twoSteps.data(), twoSteps.size()},
                                    &options, &compiled)),
            "");
  ASSERT_EQ(messageOf(splitkModuleLoad(compiled, device, &both)), "");
  ASSERT_EQ(messageOf(splitkCallCreate(both, 0, &call)), "");
  Borrowed x(device, 4, -2), y(device, 4, 0);
  auto bind = [&](void *first, void *second) {
    SplitkArgument argument{x.getAddress(), 0, nullptr, nullptr};
    std::array results = {first, second};
    return messageOf(splitkCallBind(call, {&argument, 1, results.data(), 2},
                                    nullptr, 0, nullptr, 0));
  };
  EXPECT_THAT(bind(x.data(), y.data()), HasSubstr("overlaps argument 0"));
  EXPECT_THAT(bind(y.data(), y.data()), HasSubstr("overlaps result 1"));
  ASSERT_EQ(bind(y.data(), x.data()), "");
  ASSERT_EQ(messageOf(splitkCallRun(call, nullptr)), "");
  EXPECT_THAT(x, Each(2));
  EXPECT_THAT(y, Each(2));
  splitkCallDestroy(call);
  splitkLoadedModuleDestroy(both);
  splitkModuleDestroy(compiled);
}

TEST_F(CAPI, ReadsOnlyTheOptionsThatAnOlderProgramHas) {
  SplitkCompileOptions options = getOptions();
  constexpr std::string_view empty = "func.func @f() { return }";
  options.gpu = "nameless";
  EXPECT_THAT(refusalOf(empty, options), HasSubstr("but got 'nameless'"));
  options.structSize = offsetof(SplitkCompileOptions, gpu);
  EXPECT_EQ(refusalOf(empty, options), "");
  options.maxClusterSize = 99;
  EXPECT_THAT(refusalOf(empty, options), HasSubstr("but is 99"));
  options.structSize = offsetof(SplitkCompileOptions, maxClusterSize);
  EXPECT_EQ(refusalOf(empty, options), "");
}

TEST_F(CAPI, SaysWhatIsWorthSplitting) {
  auto ask = [](const char *chip, int64_t m, int64_t n, bool isDynamic) {
    bool isWorth = false;
    std::string message = messageOf(
        splitkIsWorthSplitting(chip, m, n, /*k=*/4096, isDynamic, &isWorth));
    return isWorth ? "yes" : message.empty() ? "no" : message;
  };
  EXPECT_EQ(ask("sm_90a", 64, 128256, true), "yes");
  EXPECT_EQ(ask("sm_90a", 16896, 64, true), "yes");
  EXPECT_EQ(ask("sm_90a", 16897, 64, true), "no");
  EXPECT_EQ(ask("sm_120", 16897, 64, true), "yes");
  EXPECT_EQ(ask("sm_90a", 256, 256, false), "yes");
  EXPECT_EQ(ask("sm_90a", 256, 256, true), "no");
  EXPECT_EQ(ask("sm_90a", INT64_MAX, INT64_MAX, false), "no");
  EXPECT_THAT(ask("sm_90a", -1, 8, false), HasSubstr("are -1x8x4096"));
  EXPECT_THAT(ask("sm_13", 1, 8, false), HasSubstr("unknown chip 'sm_13'"));
  EXPECT_THAT(ask(nullptr, 1, 8, false), HasSubstr("unknown chip ''"));
}

TEST_F(CAPI, ExplainsMistakes) {
  SplitkCompileOptions options = getOptions();
  EXPECT_THAT(refusalOf("\nfunc.func @f(", options), HasSubstr("source:2:"));
  for (const char *attributes :
       {"[[{bufferization.buffer_layout = strided<[1]>}]]",
        "[[{bufferization.buffer_layout = affine_map<(i) -> (i)>}]]"}) {
    options.argumentAttributes = attributes;
    EXPECT_THAT(refusalOf(source, options),
                HasSubstr("argument 0 has the wrong rank"));
  }
  options = getOptions();
  options.chip = "sm_13";
  EXPECT_THAT(refusalOf(source, options), HasSubstr("sm_13"));
  options.structSize = 0;
  EXPECT_THAT(refusalOf(source, options), HasSubstr("structSize must be"));

  SplitkCall *call = nullptr;
  EXPECT_EQ(messageOf(splitkCallCreate(loaded, 1, &call)),
            "there is no function 1: the module has 1");
  EXPECT_THAT(messageOf(splitkTune(device, {source.data(), source.size()},
                                   nullptr, nullptr)),
              HasSubstr("tuning needs a GPU"));
}

TEST_F(CAPI, RefusesMisalignedPointersAndSizesThatOverflow) {
  auto query = [](uint64_t b, int64_t rows) {
    std::array<int64_t, 2> aSizes = {rows, 256}, cSizes = {rows, 8};
    std::array<SplitkArgument, 5> arguments = {};
    arguments[0] = {0, 2, aSizes.data(), nullptr};
    arguments[1].value = b;
    arguments[2] = {0, 2, cSizes.data(), nullptr};
    return messageOf(
        splitkModuleQuery(module, 0, arguments.data(), 5, nullptr, nullptr));
  };
  EXPECT_EQ(query(256, 4), "");
  EXPECT_THAT(query(260, 4),
              HasSubstr("the address of B must be a multiple of 16 bytes"));
  EXPECT_THAT(query(256, int64_t{1} << 31), HasSubstr("M must be at most"));
  EXPECT_THAT(query(256, int64_t{1} << 60), HasSubstr("overflows"));
}

TEST_F(CAPI, WhatWouldBeFatalInLLVMIsAnError) {
  SplitkCompileOptions options = {};
  options.structSize = sizeof options;
  options.chip = "sm_75";
  auto refusalOfBody = [&](const std::string &body) {
    return refusalOf(R"(func.func @f(%a: memref<8xf32>) {
      linalg.map ins(%a : memref<8xf32>) outs(%a : memref<8xf32>) (%x: f32, %old: f32) {)" +
                         body + R"(
        linalg.yield %y : f32
      }
      return
    })",
                     options);
  };
  EXPECT_THAT(
      refusalOfBody("nvvm.cp.async.commit.group %y = arith.negf %x : f32"),
      HasSubstr("'nvvm.cp.async.commit.group' op is device code"));
  EXPECT_THAT(refusalOf("gpu.module @kernels {}", options),
              HasSubstr("'gpu.module' op is device code"));
  EXPECT_THAT(refusalOfBody("%i = arith.fptosi %x : f32 to i128 %y = "
                            "arith.sitofp %i : i128 to f32"),
              HasSubstr("integers of up to 64 bits, not 'i128'"));
  EXPECT_THAT(refusalOfBody(
                  "%v = vector.broadcast %x : f32 to vector<[4]xf32> "
                  "%y = vector.reduction <add>, %v : vector<[4]xf32> into f32"),
              HasSubstr("no scalable vectors"));
}

TEST_F(CAPI, InputThatCrashesMlirIsRefusedAndSignalHandlersStay) {
  auto getHandler = [] {
    struct sigaction action = {};
    sigaction(SIGSEGV, nullptr, &action);
    return action.sa_sigaction;
  };
  auto *before = getHandler();
  SplitkCompileOptions options = getOptions();
  EXPECT_THAT(refusalOf("#a = " + std::string(100000, '['), options),
              HasSubstr("nested deeper than the limit"));
  options.argumentAttributes = "array<index: 1>";
  EXPECT_THAT(refusalOf(source, options), HasSubstr("cannot hold index"));
  EXPECT_EQ(getHandler(), before);
}

TEST_F(CAPI, AFlagInterruptsTheThreadThatWatchesIt) {
  bool flag = true;
  splitkSetInterruptFlag(&flag);
  EXPECT_THAT(refusalOf(source, getOptions()), HasSubstr("interrupted"));
  std::thread([] { EXPECT_EQ(refusalOf(source, getOptions()), ""); }).join();
  splitkSetInterruptFlag(nullptr);
}
