//===- Scalar.cpp - Arithmetic instructions of one thread -----------------===//
//
// The approximate instructions are as exact as the host's libm, so their errors
// are smaller than a GPU's.
//
//===----------------------------------------------------------------------===//

#include "Cluster.h"
#include "Numerics.h"

#include "llvm/ADT/StringSwitch.h"

#include <bit>
#include <cmath>

using namespace splitk::emulator;
using llvm::StringRef;

static float flush(float value, bool flushes) {
  return flushes && std::fpclassify(value) == FP_SUBNORMAL
             ? std::copysign(0.0F, value)
             : value;
}

/// Decodes the f32 instructions named `operation.mode[.ftz][.f|.f32]`.
static Behavior decodeArithmetic(StringRef name) {
  if (!name.consume_back(".f32"))
    name.consume_back(".f");
  bool flushes = name.consume_back(".ftz");
  using F = float;
  auto *function =
      llvm::StringSwitch<F (*)(F, F)>(name)
          .Case("ex2.approx", [](F x, F) { return std::exp2(x); })
          .Case("lg2.approx", [](F x, F) { return std::log2(x); })
          .Case("sin.approx", [](F x, F) { return std::sin(x); })
          .Case("cos.approx", [](F x, F) { return std::cos(x); })
          .Case("tanh.approx", [](F x, F) { return std::tanh(x); })
          .Cases({"rcp.approx", "rcp.rn"}, [](F x, F) { return 1 / x; })
          .Cases({"sqrt.approx", "sqrt.rn"},
                 [](F x, F) { return std::sqrt(x); })
          .Case("rsqrt.approx",
                [](F x, F) { return static_cast<F>(1 / std::sqrt(double{x})); })
          .Case("add.rn", [](F x, F y) { return x + y; })
          .Case("mul.rn", [](F x, F y) { return x * y; })
          .Cases({"div.rn", "div.full"}, [](F x, F y) { return x / y; })
          .Default(nullptr);
  if (!function)
    return {};
  return [=](Thread &thread) {
    Slot *slots = thread.slots;
    slots[0].set(flush(function(flush(slots[0].get<F>(), flushes),
                                flush(slots[1].get<F>(), flushes)),
                       flushes));
  };
}

/// Rounds two floats and packs them, the first in the high half.
static Behavior packPair(FloatFormat format, bool saturates) {
  return [=](Thread &thread) {
    auto round = [&](unsigned slot) {
      return format.encode(thread.slots[slot].get<float>(), saturates);
    };
    thread.slots[0].set(round(0) * 2 * format.getSignBit() | round(1));
  };
}

static Behavior narrowHalves(FloatFormat format) {
  return [=](Thread &thread) {
    auto round = [&](uint32_t half) {
      return format.encode(kF16.decode(half), /*saturate=*/true);
    };
    uint32_t pair = thread.getWord(0);
    thread.slots[0].set(round(pair >> 16) << 8 | round(pair));
  };
}

static Behavior widenPair(FloatFormat format) {
  return [=](Thread &thread) {
    uint32_t pair = thread.getWord(0);
    thread.slots[0].set(kF16.encode(format.decode(pair >> 8)) << 16 |
                        kF16.encode(format.decode(pair)));
  };
}

static Behavior roundToTF32(bool tiesToEven) {
  return [=](Thread &thread) {
    uint32_t bits = thread.getWord(0);
    if (std::isnan(std::bit_cast<float>(bits)))
      bits = 0x7FFFFFFF;
    else
      bits += tiesToEven ? 0xFFF + (bits >> 13 & 1) : 0x1000;
    thread.slots[0].set(bits & ~0x1FFFU);
  };
}

static void permuteBytes(Thread &thread) {
  uint64_t bytes = uint64_t{thread.getWord(1)} << 32 | thread.getWord(0);
  uint32_t result = 0;
  for (unsigned i = 0; i < 4; ++i) {
    unsigned selector = thread.getWord(2) >> (4 * i);
    uint32_t byte = bytes >> (8 * (selector & 7)) & 0xFF;
    result |= (selector & 8 ? (byte >> 7) * 0xFF : byte) << (8 * i);
  }
  thread.slots[0].set(result);
}

/// Bit 4a + 2b + c of the last operand is the result for the bits a, b and c.
static void applyTruthTable(Thread &thread) {
  uint32_t result = 0;
  for (unsigned row = 0; row < 8; ++row) {
    auto matches = [&](unsigned slot) {
      return row & 4 >> slot ? thread.getWord(slot) : ~thread.getWord(slot);
    };
    if (thread.getWord(3) >> row & 1)
      result |= matches(0) & matches(1) & matches(2);
  }
  thread.slots[0].set(result);
}

Behavior splitk::emulator::decodeScalar(Spelling spelling) {
  return llvm::StringSwitch<Behavior>(spelling.name)
      .Case("ff.to.e4m3x2.rn", packPair(kE4M3, /*saturates=*/true))
      .Case("ff.to.e5m2x2.rn", packPair(kE5M2, /*saturates=*/true))
      .Case("f16x2.to.e4m3x2.rn", narrowHalves(kE4M3))
      .Case("f16x2.to.e5m2x2.rn", narrowHalves(kE5M2))
      .Case("ff2f16x2.rn", packPair(kF16, /*saturates=*/false))
      .Case("ff2bf16x2.rn", packPair(kBF16, /*saturates=*/false))
      .Case("e4m3x2.to.f16x2.rn", widenPair(kE4M3))
      .Case("e5m2x2.to.f16x2.rn", widenPair(kE5M2))
      .Case("f2tf32.rna", roundToTF32(/*tiesToEven=*/false))
      .Case("f2tf32.rn", roundToTF32(/*tiesToEven=*/true))
      .Case("prmt", permuteBytes)
      .Case("lop3.b32", applyTruthTable)
      .Default(decodeArithmetic(spelling.name));
}
