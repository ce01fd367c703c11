//===- Errors.h - Errors as text that a matcher can read ------------------===//

#ifndef SPLITK_TEST_UNIT_ERRORS_H
#define SPLITK_TEST_UNIT_ERRORS_H

#include "llvm/Support/Error.h"

#include <string>

namespace splitk {

/// Empty on success.
inline std::string messageOf(llvm::Error error) {
  return llvm::toString(std::move(error));
}

template <typename T>
std::string messageOf(llvm::Expected<T> value) {
  return messageOf(value.takeError());
}

} // namespace splitk

#endif // SPLITK_TEST_UNIT_ERRORS_H
