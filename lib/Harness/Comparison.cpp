//===- Comparison.cpp - Whether an output is right ------------------------===//

#include "splitk/Harness/Comparison.h"

#include "splitk/Runtime/Errors.h"
#include "llvm/Support/InterleavedRange.h"

#include <cmath>
#include <vector>

using namespace llvm;
using namespace splitk;

static constexpr uint64_t mismatchesShown = 8;

static double getValue(const HostBuffer &buffer, int64_t position) {
  return decode(*buffer.getLayout().type, buffer.load(position));
}

/// Returns the root mean square of the finite elements.
static double getRms(const HostBuffer &buffer) {
  double squares = 0, count = 0;
  buffer.getLayout().forEachPosition([&](int64_t position) {
    if (double value = getValue(buffer, position); std::isfinite(value)) {
      squares += value * value;
      ++count;
    }
  });
  return std::sqrt(squares / std::max(count, 1.0));
}

static std::string formatIndices(ArrayRef<int64_t> sizes, int64_t ordinal) {
  SmallVector<int64_t> indices(sizes.size());
  for (size_t dim = sizes.size(); dim-- > 0; ordinal /= sizes[dim])
    indices[dim] = ordinal % sizes[dim];
  return interleaved_array(indices).str();
}

static Error comparePadding(const HostBuffer &actual,
                            const HostBuffer &expected) {
  const BufferLayout &layout = expected.getLayout();
  // With 4-bit elements, the last byte may be half padding.
  std::vector<bool> isElement(layout.getBytes() * 8 / layout.type->bits);
  layout.forEachPosition([&](int64_t position) { isElement[position] = true; });
  for (int64_t position = 0; position < std::ssize(isElement); ++position)
    if (!isElement[position] &&
        actual.load(position) != expected.load(position))
      return makeError("the padding {0} elements into the buffer was written",
                       position);
  return Error::success();
}

Error splitk::compare(const HostBuffer &actual, const HostBuffer &expected,
                      double tolerance) {
  if (actual.getBytes() == expected.getBytes())
    return Error::success();

  const BufferLayout &layout = expected.getLayout();
  const ScalarType &type = *layout.type;
  double rms = tolerance ? getRms(expected) : 0;
  double slack = tolerance && !type.isFloat() ? 1 : 0;
  double squares = 0;
  uint64_t mismatches = 0;
  int64_t count = 0;
  std::string report;
  layout.forEachPosition([&](int64_t position) {
    int64_t ordinal = count++;
    uint64_t gotBits = actual.load(position);
    uint64_t wantBits = expected.load(position);
    if (gotBits == wantBits)
      return;
    double got = decode(type, gotBits), want = decode(type, wantBits);
    if (type.isFloat() &&
        (got == want || (std::isnan(got) && std::isnan(want))))
      return;
    double error = std::max(std::abs(got - want) - slack, 0.0);
    if (tolerance && std::isfinite(got) && std::isfinite(want) &&
        error <= 4 * tolerance * (std::abs(want) + rms)) {
      squares += error * error;
      return;
    }
    if (mismatches++ < mismatchesShown)
      report +=
          formatv("\n  {0}: got {1}, expected {2}",
                  formatIndices(layout.sizes, ordinal),
                  formatElement(type, gotBits), formatElement(type, wantBits));
  });
  if (mismatches)
    return makeError("{0} of {1} elements differ{2}", mismatches, count,
                     report);
  double errorRms = std::sqrt(squares / static_cast<double>(count));
  if (errorRms > tolerance * rms)
    return makeError("the relative RMS error is {0:e1}, but the tolerance is "
                     "{1:e1}",
                     errorRms / rms, tolerance);
  return comparePadding(actual, expected);
}
