//===- Trigonometric.cpp - Periodic functions and their inverses ----------===//

#include "Functions.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>
#include <limits>
#include <numbers>

using namespace mlir;
using namespace mlir::splitk;
using std::numbers::pi;

namespace {
/// An angle of `quarters` right angles and `rest` radians.
struct Angle {
  /// Whole, from -2 to 2.
  Real quarters;
  /// At most pi / 4 either way.
  Real rest;
};
} // namespace

/// Keeps only the distance to the nearest whole number. It is exact.
static Real wrap(Real turns) { return turns - roundEven(turns); }

static Angle reduceDouble(Real x) {
  // Past this the quotient is too coarse, and the result is NaN.
  x = x.unless(abs(x) > 0x1p48, std::numeric_limits<double>::quiet_NaN());
  Real quarters = roundEven(x * (2 / pi)), rest = x;
  for (double part : {pi / 2, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110})
    rest = fma(quarters, -part, rest);
  return {wrap(quarters * 0.25) * 4.0, rest};
}

/// Reduces any f32. Its products with 29 bits of 1 / (2 pi) are exact in f64.
static Angle reduceFloat(Real x) {
  Real wide = x.toDouble(), turns = wide.like(0.0);
  double scale = 1;
  for (int digits : {0x517CC1B, 0xE4E4415, 0x53F84EA, 0x1F47D4D3, 0xEE06DB1,
                     0x95993C4, 0x72083FC}) {
    scale *= 0x1p-29;
    turns = wrap(turns + wrap(wide * (digits * scale)));
  }
  Real quarters = roundEven(turns * 4.0);
  Real rest = fma(turns, 4.0, -quarters) * (pi / 2);
  return {quarters.to(x.getType()), rest.to(x.getType())};
}

namespace {
struct SineAndCosine {
  Real sine, cosine;
};
} // namespace

static SineAndCosine sincos(Real x) {
  auto [quarters, rest] = x.isDouble() ? reduceDouble(x) : reduceFloat(x);
  Real z = -(rest * rest);
  int terms = x.isDouble() ? 9 : 5;
  Real odd = series(z, terms, [](int i) { return 1 / factorial(2 * i + 3); });
  Real sine = fma(odd * z, rest, rest);
  Real cosine =
      series(z, terms + 1, [](int i) { return 1 / factorial(2 * i); });

  Value isHalfTurn = abs(quarters).equals(2.0);
  Value isQuarterTurn = abs(quarters).equals(1.0);
  Real turnedSine = sine.unless(isHalfTurn, -sine);
  turnedSine = turnedSine.unless(isQuarterTurn, cosine * quarters);
  Real turnedCosine = cosine.unless(isHalfTurn, -cosine);
  turnedCosine = turnedCosine.unless(isQuarterTurn, -sine * quarters);
  return {turnedSine.unless(x.equals(0.0), x), turnedCosine};
}

Real splitk::sin(Real x) { return sincos(x).sine; }

Real splitk::cos(Real x) { return sincos(x).cosine; }

Real splitk::tan(Real x) {
  auto [sine, cosine] = sincos(x);
  return sine / cosine;
}

/// Takes a t from 0 to 1.
static Real atanOfFraction(Real t) {
  Value isLarge = t > 0.5;
  Real below = t - 1.0;
  Real s = t.unless(isLarge, below / (t + 1.0)), z = -(s * s);
  Real odd = series(z, t.isDouble() ? 24 : 10,
                    [](int i) { return 1.0 / (2 * i + 3); });
  Real angle = fma(odd * z, s, s);
  return angle.unless(isLarge, angle + pi / 4);
}

Real splitk::atan2(Real y, Real x) {
  Real across = abs(x), up = abs(y);
  Value isSteep = up > across;
  Real smaller = up.unless(isSteep, across);
  Real ratio = smaller / across.unless(isSteep, up);
  // Two infinities or two zeros have no quotient, but they have an angle.
  ratio = ratio.unless(up.equals(across), 1.0);
  ratio = ratio.unless((up + across).equals(0.0), 0.0);
  Real angle = atanOfFraction(ratio);
  angle = angle.unless(isSteep, -angle + pi / 2);
  Value isBehind = copySign(x.like(1.0), x) < 0.0;
  return copySign(angle.unless(isBehind, -angle + pi), y);
}

Real splitk::atan(Real x) { return atan2(x, x.like(1.0)); }

/// Returns the third side of a right triangle whose longest side is 1.
static Real otherLeg(Real x) { return sqrt(fma(-x, x, 1.0)); }

Real splitk::asin(Real x) { return atan2(x, otherLeg(x)); }

Real splitk::acos(Real x) { return atan2(otherLeg(x), x); }

/// Long division in f64, 28 bits at a time so that each step is exact.
Real splitk::remainder(Real x, Real y) {
  Real rest = abs(x).toDouble(), divisor = abs(y).toDouble();
  for (int shift = 252; shift >= 0; shift -= 28) {
    Real step = divisor * std::ldexp(1.0, shift);
    rest = fma(-(rest / step).apply<math::TruncOp>(), step, rest);
  }
  Real result = copySign(rest.to(x.getType()), x);
  Real size = abs(x);
  return result.unless(size < abs(y), x);
}
