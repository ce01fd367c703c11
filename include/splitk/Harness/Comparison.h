//===- Comparison.h - Whether an output is right --------------------------===//

#ifndef SPLITK_HARNESS_COMPARISON_H
#define SPLITK_HARNESS_COMPARISON_H

#include "splitk/Harness/HostBuffer.h"

namespace splitk {

/// Compares two buffers of one layout, whose padding must be the same bits.
///
/// With a `tolerance` of zero, elements must have equal values or both be NaN.
/// Otherwise the errors' root mean square must be within `tolerance` times the
/// expected values' (their RMS), and each error within four times `tolerance`
/// of its expected magnitude plus that RMS. Integers may be off by one more.
///
/// The error lists the first mismatches.
llvm::Error compare(const HostBuffer &actual, const HostBuffer &expected,
                    double tolerance);

} // namespace splitk

#endif // SPLITK_HARNESS_COMPARISON_H
