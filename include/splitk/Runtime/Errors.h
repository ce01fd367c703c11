//===- Errors.h - Errors with formatted messages --------------------------===//

#ifndef SPLITK_RUNTIME_ERRORS_H
#define SPLITK_RUNTIME_ERRORS_H

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

#include <utility>

namespace splitk {

/// Returns an error whose message is `format`, as `llvm::formatv` fills it in.
template <typename... Args>
llvm::Error makeError(const char *format, Args &&...args) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Args>(args)...).str());
}

} // namespace splitk

#endif // SPLITK_RUNTIME_ERRORS_H
