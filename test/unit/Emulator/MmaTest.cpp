//===- MmaTest.cpp - Fragments of mma.sync and ldmatrix -------------------===//

#include "Fixture.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <cstring>

using namespace splitk::test;
using llvm::APFloat;
using llvm::formatv;

namespace {

/// How a matrix's elements are held. Integers have no `format`.
struct Fragment {
  const char *registerType;
  unsigned bits;
  const llvm::fltSemantics *format = nullptr;
  bool isUnsigned = false;

  uint64_t encode(int value) const {
    if (!format)
      return value & llvm::maskTrailingOnes<uint64_t>(bits);
    return APFloat(*format, std::to_string(value))
        .bitcastToAPInt()
        .getZExtValue();
  }

  /// A value that every type holds. Unsigned ones use their top bit.
  int draw(unsigned salt) const {
    int value = static_cast<int>(salt * 2654435761U >> 29);
    return isUnsigned ? (1 << bits) - 1 - value : value - 4;
  }
};

struct Form {
  const char *name;
  unsigned m, k;
  Fragment a, b, sum;
};

class MmaTest : public KernelTest, public testing::WithParamInterface<Form> {
protected:
  static constexpr size_t kLaneBytes = 256;

  /// Puts element `index` of the fragment at `start` of a lane's registers.
  static void put(std::vector<uint32_t> &words, unsigned lane, unsigned start,
                  Fragment fragment, unsigned index, int value) {
    size_t bit =
        8 * (lane * kLaneBytes + start) + size_t{index} * fragment.bits;
    uint64_t code = fragment.encode(value);
    words[bit / 32] |= code << bit % 32;
    if (fragment.bits == 64)
      words[bit / 32 + 1] = code >> 32;
  }

  static std::string getKernel(const Form &form) {
    std::string body = R"(%from = getelementptr [256 x i8], ptr %in, i32 %tid
                          %to = getelementptr [256 x i8], ptr %out, i32 %tid
                       )";
    std::string operands, results;
    auto load = [&](Fragment fragment, unsigned start, unsigned elements) {
      unsigned step = fragment.bits == 64 ? 8 : 4;
      results.clear();
      for (unsigned at = start; at < start + elements * fragment.bits / 8;
           at += step) {
        body += formatv("%p{0} = getelementptr i8, ptr %from, i32 {0}\n"
                        "%r{0} = load {1}, ptr %p{0}\n",
                        at, fragment.registerType);
        operands += formatv(",{1} %r{0}", at, fragment.registerType);
        results += std::string(",") + fragment.registerType;
      }
    };
    load(form.a, 0, form.m * form.k / 32);
    load(form.b, 64, form.k / 4);
    load(form.sum, 128, form.m / 4);
    return body + formatv("%d = call {0} @llvm.nvvm.mma.{1}({2})\n"
                          "store {0} %d, ptr %to",
                          "{" + results.substr(1) + "}", form.name,
                          operands.substr(1))
                      .str();
  }
};

TEST_P(MmaTest, Multiplies) {
  const Form &form = GetParam();
  auto a = [&](unsigned row, unsigned k) { return form.a.draw(row * 67 + k); };
  auto b = [&](unsigned k, unsigned n) { return form.b.draw(k * 11 + n + 5); };
  config.block[0] = 32;
  in.assign(8 * kLaneBytes, 0);
  std::vector<uint32_t> expected = out = in;

  unsigned packed = std::max(1U, 32 / form.a.bits);
  for (unsigned lane = 0; lane < 32; ++lane) {
    unsigned group = lane / 4, member = lane % 4;
    for (unsigned i = 0; i < form.m * form.k / 32; ++i)
      put(in, lane, 0, form.a, i,
          a(group + i / packed % 2 * 8,
            (member + i / packed / 2 * 4) * packed + i % packed));
    for (unsigned i = 0; i < form.k / 4; ++i)
      put(in, lane, 64, form.b, i,
          b((member + i / packed * 4) * packed + i % packed, group));
    for (unsigned i = 0; i < form.m / 4; ++i) {
      int sum = static_cast<int>(4 * lane + i);
      put(in, lane, 128, form.sum, i, sum);
      for (unsigned k = 0; k < form.k; ++k)
        sum += a(group + i / 2 * 8, k) * b(k, 2 * member + i % 2);
      put(expected, lane, 0, form.sum, i, sum);
    }
  }
  ASSERT_EQ(run(getKernel(form)), "");
  EXPECT_EQ(out, expected);
}

std::vector<Form> getForms() {
  Fragment f16 = {"<2 x half>", 16, &APFloat::IEEEhalf()};
  Fragment bf16 = {"i32", 16, &APFloat::BFloat()};
  Fragment tf32 = {"i32", 32, &APFloat::IEEEsingle()};
  Fragment f32 = {"float", 32, &APFloat::IEEEsingle()};
  Fragment f64 = {"double", 64, &APFloat::IEEEdouble()};
  Fragment e4m3 = {"i32", 8, &APFloat::Float8E4M3FN()};
  Fragment e5m2 = {"i32", 8, &APFloat::Float8E5M2()};
  Fragment s8 = {"i32", 8}, u8 = {"i32", 8, nullptr, true};
  Fragment s4 = {"i32", 4}, u4 = {"i32", 4, nullptr, true};
  Fragment s32 = {"i32", 32};
  return {
      {"m16n8k8.row.col.f16.f16", 16, 8, f16, f16, f16},
      {"m16n8k16.row.col.f32.f32", 16, 16, f16, f16, f32},
      {"m16n8k16.row.col.bf16", 16, 16, bf16, bf16, f32},
      {"m16n8k4.row.col.tf32", 16, 4, tf32, tf32, f32},
      {"m16n8k8.row.col.tf32", 16, 8, tf32, tf32, f32},
      {"m8n8k4.row.col.f64", 8, 4, f64, f64, f64},
      {"m16n8k16.row.col.f64", 16, 16, f64, f64, f64},
      {"m16n8k32.row.col.f32.e4m3.e5m2.f32", 16, 32, e4m3, e5m2, f32},
      {"m8n8k16.row.col.s8", 8, 16, s8, s8, s32},
      {"m16n8k32.row.col.satfinite.u8.s8", 16, 32, u8, s8, s32},
      {"m8n8k32.row.col.u4", 8, 32, u4, u4, s32},
      {"m16n8k64.row.col.s4.u4", 16, 64, s4, u4, s32},
  };
}

INSTANTIATE_TEST_SUITE_P(Forms, MmaTest, testing::ValuesIn(getForms()),
                         [](const auto &info) {
                           return edit(info.param.name, ".", "_");
                         });

TEST_F(KernelTest, IntegerMmaWrapsOrSaturates) {
  std::string body = R"(
    %d = call {i32, i32} @llvm.nvvm.mma.m8n8k16.row.col.satfinite.s8(
        i32 1, i32 1, i32 2147483647, i32 0)
    %x = extractvalue {i32, i32} %d, 0
    store i32 %x, ptr %result)";
  EXPECT_EQ(run(body), "");
  EXPECT_EQ(out[0], 0x7FFFFFFFU);
  EXPECT_EQ(run(edit(body, "satfinite.")), "");
  EXPECT_EQ(out[0], 0x80000003U);
  config.block[0] = 48;
  expectFault(body, "only 16 live lanes");
}

TEST_F(KernelTest, LoadsMatrices) {
  // Shared memory holds the 16-bit values 0, 1, 2 and so on.
  for (uint32_t &word : in)
    word = 2 * word | (2 * word + 1) << 16;
  std::string body = R"(
    %x = load i32, ptr %source
    store i32 %x, ptr addrspace(3) %mine
    call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
    %line = and i32 %tid, 15
    %row = getelementptr [8 x i16], ptr addrspace(3) @smem, i32 %line
    %both = call {i32, i32} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x2.b16.p3(
        ptr addrspace(3) %row)
    %second = extractvalue {i32, i32} %both, 1
    store i32 %second, ptr %result)";
  EXPECT_EQ(run(body), "");
  EXPECT_EQ(out[9], 82U | 83U << 16);
  EXPECT_EQ(run(edit(body, "x2", "x2.trans")), "");
  EXPECT_EQ(out[9], 82U | 90U << 16);
}

} // namespace
