//===- Core.h - What the parts of the Python extension share --------------===//

#ifndef SPLITK_PYTHON_CORE_H
#define SPLITK_PYTHON_CORE_H

#include "splitk-c/SplitK.h"

#include <nanobind/nanobind.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace splitk::python {

namespace nb = nanobind;

template <auto Destroy>
struct Deleter {
  template <typename T>
  void operator()(T *pointer) const {
    Destroy(pointer);
  }
};
template <typename T, auto Destroy>
using Owned = std::unique_ptr<T, Deleter<Destroy>>;

/// Throws if there is an error. nanobind raises the matching Python exception.
template <typename Exception = std::runtime_error>
void check(SplitkError *error) {
  if (Owned<SplitkError, splitkErrorDestroy> owned{error})
    throw Exception(splitkErrorGetMessage(error));
}

struct Device {
  Owned<SplitkDevice, splitkDeviceDestroy> handle;
  bool isEmulator;
};

struct Module {
  Owned<SplitkModule, splitkModuleDestroy> handle;
};

/// The address of a tensor whose type has DLPack's C exchange API.
uint64_t getAddress(nb::handle tensor);

void bindCall(nb::module_ &scope);
void bindCompiler(nb::module_ &scope);
void bindTensors(nb::module_ &scope);
void bindXla(nb::module_ &scope);

} // namespace splitk::python

#endif // SPLITK_PYTHON_CORE_H
