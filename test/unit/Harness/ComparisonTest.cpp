//===- ComparisonTest.cpp - What --check accepts and refuses --------------===//

#include "../Errors.h"

#include "splitk/Harness/Comparison.h"

#include <gmock/gmock.h>

#include <cmath>

using namespace splitk;
using testing::HasSubstr;

/// Two rows of `values`, with one element of padding between them.
static HostBuffer make(llvm::StringRef name,
                       const std::vector<double> &values) {
  const ScalarType &type = *ScalarType::lookup(name);
  int64_t columns = std::ssize(values) / 2;
  HostBuffer buffer =
      cantFail(HostBuffer::create({&type, {2, columns}, {columns + 1, 1}, 0}));
  auto next = values.begin();
  buffer.getLayout().forEachPosition(
      [&](int64_t position) { buffer.store(position, encode(type, *next++)); });
  return buffer;
}

TEST(Comparison, ExactMeansEqualValues) {
  HostBuffer expected = make("bf16", {0, NAN, 3, 256});
  EXPECT_EQ(messageOf(compare(make("bf16", {-0.0, -NAN, 3, 256}), expected, 0)),
            "");
  EXPECT_EQ(messageOf(compare(make("bf16", {0, NAN, 3, 258}), expected, 0)),
            "1 of 4 elements differ\n  [1, 1]: got 258, expected 256");
}

TEST(Comparison, NoToleranceExcusesANanOrAnInfinity) {
  HostBuffer expected = make("f32", {1, INFINITY});
  EXPECT_THAT(messageOf(compare(make("f32", {NAN, 1e38}), expected, 0.5)),
              HasSubstr("2 of 2 elements differ"));
}

TEST(Comparison, ARareRoundingPassesButASmallErrorEverywhereFails) {
  std::vector<double> ones(100, 1), rounded = ones;
  rounded[7] = 1.03;
  HostBuffer expected = make("f32", ones);
  EXPECT_EQ(messageOf(compare(make("f32", rounded), expected, 0.01)), "");
  EXPECT_THAT(
      messageOf(compare(make("f32", std::vector(100, 1.03)), expected, 0.01)),
      HasSubstr("the relative RMS error is 3.0e-02"));
}

TEST(Comparison, PaddingMustBeUntouched) {
  for (const char *type : {"f16", "i4"}) {
    HostBuffer actual = make(type, {1, -2, 3, 4});
    actual.store(2, 0);
    EXPECT_THAT(messageOf(compare(actual, make(type, {1, -2, 3, 4}), 0)),
                HasSubstr("the padding 2 elements into the buffer"));
  }
}

TEST(HostBuffer, PacksFourBitElementsLowHalfFirst) {
  EXPECT_EQ(make("i4", {1, -2, 3, 4}).getBytes(), "\xe1\x35\xa4");
}
