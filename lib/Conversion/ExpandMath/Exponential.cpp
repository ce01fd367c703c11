//===- Exponential.cpp - Exponentials, logarithms and their kin -----------===//

#include "Functions.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

using namespace mlir;
using namespace mlir::splitk;
using std::numbers::ln2;
using std::numbers::log2e;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// A NaN stays a NaN.
static Real clamp(Real x, double low, double high) {
  Real raised = x.unless(x < low, low);
  return raised.unless(x > high, high);
}

/// Returns x - n ln 2, with ln 2 in twice the precision of x.
static Real subtractLn2(Real x, Real n) {
  double low = x.isDouble() ? 0x1.abc9e3b39803fp-56 : -0x1.05c610ca86c39p-29;
  return fma(n, -low, fma(n, -ln2, x));
}

/// Returns e^x - 1 from the first `terms` terms of its series.
static Real expm1Series(Real x, int terms) {
  Real rest = series(x, terms - 1, [](int i) { return 1 / factorial(i + 2); });
  return fma(rest * x, x, x);
}

/// Returns e^r 2^n in f64, for a small r and a whole n of at most 2,000.
static Real scaledExp(Real r, Real n) {
  auto powerOfTwo = [](Real exponent) {
    // The sum holds the biased exponent in its lowest bits.
    Value bits = (exponent + (0x1p52 + 1023)).getBits();
    return exponent.withBits(arith::ShLIOp::create(exponent.getBuilder(), bits,
                                                   exponent.getInteger(52)));
  };
  // Two steps reach the subnormals and infinity.
  Real half = roundEven(n * 0.5);
  Real scaled = (expm1Series(r, 13) + 1.0) * powerOfTwo(half);
  return scaled * powerOfTwo(n - half);
}

Real splitk::exp2(Real x) {
  if (!x.isDouble())
    return x.callIntrinsic("llvm.nvvm.ex2.approx");
  x = clamp(x, -1100, 1100);
  Real n = roundEven(x);
  return scaledExp((x - n) * ln2, n);
}

Real splitk::exp(Real x) {
  if (x.isDouble()) {
    x = clamp(x, -760, 760);
    Real n = roundEven(x * log2e);
    return scaledExp(subtractLn2(x, n), n);
  }
  // The factor makes up for the rounding of `power`. It strays from 1 only
  // where the result is zero or infinite, and there it must be finite.
  Real power = x * log2e;
  Real factor = (subtractLn2(x, power) + 1.0)
                    .apply<arith::MaxNumFOp>(0.5)
                    .apply<arith::MinNumFOp>(2.0);
  return exp2(power) * factor;
}

Real splitk::expm1(Real x) {
  Real small = copySign(expm1Series(x, x.isDouble() ? 18 : 10), x);
  Real large = exp(x) - 1.0;
  return large.unless(abs(x) < 1.0, small);
}

namespace {
/// The logarithm of a positive, finite x is `exponent ln 2 + rest`.
struct Logarithm {
  Real exponent, rest;
};
} // namespace

static Logarithm splitLogarithm(Real x) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  Value isTiny = x < 0x1p-100;
  Value bits = x.unless(isTiny, x * 0x1p64).getBits();

  // Takes out the power of two that leaves sqrt(1/2) <= 1 + f < sqrt(2).
  Value shift = x.getInteger(x.getMantissaBits());
  Value least = x.like(std::numbers::sqrt2 / 2).getBits();
  Value power =
      arith::ShRSIOp::create(b, arith::SubIOp::create(b, bits, least), shift);
  Real f = x.withBits(arith::SubIOp::create(
               b, bits, arith::ShLIOp::create(b, power, shift))) -
           1.0;
  Real exponent(b, arith::SIToFPOp::create(b, x.getType(), power));

  // log(1 + f) = 2 atanh(s), and 2 s = f - s f.
  Real s = f / (f + 2.0), z = s * s;
  Real tail =
      series(z, x.isDouble() ? 10 : 4, [](int i) { return 2.0 / (2 * i + 3); });
  return {exponent.unless(isTiny, exponent - 64.0),
          fma(s, fma(tail, z, -f), f)};
}

static Real patchLogarithm(Real x, Real result) {
  result = x.unless(x < kInfinity, result);
  result = result.unless(x.equals(0.0), -kInfinity);
  return result.unless(x < 0.0, kNaN);
}

Real splitk::log(Real x) {
  auto [exponent, rest] = splitLogarithm(x);
  return patchLogarithm(x, fma(exponent, ln2, rest));
}

Real splitk::log2(Real x) {
  auto [exponent, rest] = splitLogarithm(x);
  return patchLogarithm(x, fma(rest, log2e, exponent));
}

Real splitk::log10(Real x) {
  auto [exponent, rest] = splitLogarithm(x);
  using std::numbers::log10e;
  return patchLogarithm(x, fma(exponent, ln2 * log10e, rest * log10e));
}

Real splitk::log1p(Real x) {
  // The second term makes up for the rounding of `sum`.
  Real sum = x + 1.0, plain = log(sum);
  Real corrected = copySign(plain + (x - (sum - 1.0)) / sum, x);
  return plain.unless(abs(plain) < kInfinity, corrected);
}

/// Returns x^y in f64, for an x that is not negative.
static Real powOfMagnitude(Real x, Real y) {
  auto [exponent, rest] = splitLogarithm(x);
  Real power = patchLogarithm(x, fma(rest, log2e, exponent)) * y;
  // Taking `n` out first keeps the bits that `power` has rounded away.
  Real n = roundEven(clamp(power, -1100, 1100));
  Real r = fma(y, rest, fma(y, exponent, -n) * ln2);
  return scaledExp(r.unless(abs(power) > 1100.0, 0.0), n);
}

Real splitk::pow(Real x, Real y) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  Real size = abs(x);
  Real result = powOfMagnitude(size.toDouble(), y.toDouble()).to(x.getType());
  result = result.unless(size.equals(1.0), 1.0);

  using arith::CmpFPredicate;
  Value isFraction = roundEven(y).is(CmpFPredicate::UNE, y);
  Real half = y * 0.5;
  Value isOdd = abs(half - roundEven(half)).equals(0.5);
  result = result.unless(isOdd, copySign(result, x));
  Value isNegative = x.unless(x.equals(-kInfinity), 0.0) < 0.0;
  result =
      result.unless(arith::AndIOp::create(b, isNegative, isFraction), kNaN);
  return result.unless(y.equals(0.0), 1.0);
}

Real splitk::cbrt(Real x) {
  Real size = abs(x), guess = exp2(log2(size) * (1.0 / 3));
  Real root = fma(size / (guess * guess) - guess, 1.0 / 3, guess);
  // The step of Newton's method gives NaN at zero and at infinity.
  return x.unless(root > 0.0, copySign(root, x));
}

Real splitk::erf(Real x) {
  Real size = abs(x), square = x * x;
  if (x.isDouble()) {
    // A series with no negative term, so nothing cancels.
    auto coefficient = [](int i) {
      double product = 2 * std::numbers::inv_sqrtpi;
      for (int factor = 1; factor <= i; ++factor)
        product /= factor + 0.5;
      return product;
    };
    Real sum = series(square, 100, coefficient);
    Real result = sum * exp(-square) * size;
    return copySign(clamp(result, 0, 1).unless(size > 5.9, 1.0), x);
  }
  // Minimax fits of erf(x) / x - 1 below 1, and of log2 erfc(x) from 1 to 4.
  Real small = fma(
      x,
      polynomial(square, {0.128379166, -0.37612626, 0.112835854, -0.026853811,
                          0.00518832635, -0.000801017974, 7.85381053e-05}),
      x);
  // Past 4 the second fit only falls, so it needs no clamp.
  Real tail =
      polynomial(size - 1.0, {-2.66841674, -3.80721235, -1.21651936,
                              -0.0591879562, 0.0130218426, -0.00165972777})
          .callIntrinsic("llvm.nvvm.ex2.approx.ftz");
  Real large = copySign(x.like(1.0) - tail, x);
  return large.unless(size < 1.0, small);
}

/// Returns e^x / 2, which is finite for longer than e^x is.
static Real halfExp(Real x) {
  Real root = exp(x * 0.5);
  return root * 0.5 * root;
}

Real splitk::sinh(Real x) {
  Real size = abs(x), e = expm1(size);
  Real result = (e + e / (e + 1.0)) * 0.5;
  Real huge = halfExp(size);
  return copySign(result.unless(size > 80.0, huge), x);
}

Real splitk::cosh(Real x) {
  Real size = abs(x), e = exp(size);
  Real result = fma(e, 0.5, x.like(0.5) / e);
  Real huge = halfExp(size);
  return result.unless(size > 80.0, huge);
}

Real splitk::tanh(Real x) {
  Real e = expm1(abs(x) * -2.0);
  return copySign(e / (e + 2.0), x);
}

/// Past this, 1 is nothing beside x^2.
constexpr double kHuge = 0x1p30;

Real splitk::asinh(Real x) {
  Real size = abs(x), square = x * x;
  Real argument = size + square / (sqrt(square + 1.0) + 1.0);
  Value isHuge = size > kHuge;
  Real result = log1p(argument.unless(isHuge, size - 1.0));
  return copySign(result.unless(isHuge, result + ln2), x);
}

Real splitk::acosh(Real x) {
  Real t = x - 1.0;
  Real argument = t + sqrt(t) * sqrt(x + 1.0);
  Value isHuge = x > kHuge;
  Real result = log1p(argument.unless(isHuge, t));
  return result.unless(isHuge, result + ln2);
}

Real splitk::atanh(Real x) {
  Real size = abs(x), twice = size + size;
  return copySign(log1p(twice / (x.like(1.0) - size)) * 0.5, x);
}
