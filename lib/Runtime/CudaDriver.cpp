//===- CudaDriver.cpp - Loads the CUDA driver and explains its errors -----===//

#include "CudaDriver.h"

#include "splitk/Runtime/Errors.h"

#include <dlfcn.h>
#include <variant>

using namespace llvm;
using namespace splitk;
using namespace splitk::cuda;

/// Returns the driver's functions, or why they cannot be had.
static std::variant<Driver, std::string> loadDriver() {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return formatv("no NVIDIA driver was found ({0}); install one, or use the "
                   "emulator",
                   dlerror());
  Driver driver{};
  const char *missing = nullptr;
  auto resolve = [&]<typename T>(T &function, const char *symbol) {
    function = reinterpret_cast<T>(dlsym(library, symbol));
    if (!function)
      missing = symbol;
  };
#define SPLITK_RESOLVE(name, symbol, ...) resolve(driver.name, #symbol);
  SPLITK_CUDA_FUNCTIONS(SPLITK_RESOLVE)
#undef SPLITK_RESOLVE
  if (!missing)
    return driver;
  dlclose(library);
  return formatv("the NVIDIA driver is too old: it lacks {0}; install one for "
                 "CUDA 12.0 or later",
                 missing);
}

Expected<const Driver &> Driver::get() {
  static const std::variant<Driver, std::string> loaded = loadDriver();
  const auto *driver = std::get_if<Driver>(&loaded);
  if (!driver)
    return createStringError(std::get<std::string>(loaded));
  if (Error error = driver->check(driver->init(0), "start the NVIDIA driver"))
    return error;
  return *driver;
}

static std::string getAdvice(const Driver &driver, Result result) {
  switch (result) {
  case OutOfMemory:
    return "; free some of the GPU's memory, or use smaller operands";
  case StubLibrary:
    return "; libcuda.so.1 is the CUDA toolkit's stub, so take its directory "
           "off LD_LIBRARY_PATH";
  case NoDevice:
  case InvalidDevice:
    return "; check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the emulator";
  case InvalidImage:
  case NoBinaryForGpu:
  case InvalidPtx:
    return "; compile the module for this GPU's chip";
  case UnsupportedPtxVersion: {
    int version = 0;
    driver.getVersion(&version);
    return formatv("; this driver, for CUDA {0}.{1}, is too old for the PTX, "
                   "so update it",
                   version / 1000, version % 1000 / 10);
  }
  case IllegalAddress:
    return "; check that each buffer is on this GPU and as large as its sizes "
           "and strides say";
  case SystemDriverMismatch:
    return "; the driver's library and kernel module differ, so reboot or "
           "reinstall it";
  default:
    return "";
  }
}

Error Driver::explain(Result result, const Twine &action) const {
  const char *name = nullptr;
  getErrorName(result, &name);
  return makeError("failed to {0}: {1} ({2}){3}", action.str(),
                   name ? name : "unknown CUDA error", static_cast<int>(result),
                   getAdvice(*this, result));
}
