//===- Functions.h - Elementary functions of f32 and f64 ------------------===//
//
// None of them branches. Each handles infinities, NaN and signed zeros as C
// does.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_EXPANDMATH_FUNCTIONS_H
#define SPLITK_LIB_CONVERSION_EXPANDMATH_FUNCTIONS_H

#include "Real.h"

namespace mlir::splitk {

Real exp(Real x);
Real exp2(Real x);
Real expm1(Real x);
Real log(Real x);
Real log2(Real x);
Real log10(Real x);
Real log1p(Real x);
Real pow(Real x, Real y);
Real cbrt(Real x);
Real erf(Real x);

Real sinh(Real x);
Real cosh(Real x);
Real tanh(Real x);
Real asinh(Real x);
Real acosh(Real x);
Real atanh(Real x);

Real sin(Real x);
Real cos(Real x);
Real tan(Real x);
Real asin(Real x);
Real acos(Real x);
Real atan(Real x);
Real atan2(Real y, Real x);

/// Rounds the quotient towards zero. Takes only f32.
Real remainder(Real x, Real y);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_EXPANDMATH_FUNCTIONS_H
