//===- Core.cpp - The Python extension, its devices and its tools ---------===//
//
// splitk/_core.pyi describes what this module holds.
//
//===----------------------------------------------------------------------===//

#include "Core.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bit>

using namespace splitk::python;

static Device openGpu(int ordinal) {
  SplitkDevice *device = nullptr;
  check(splitkDeviceOpenGpu(ordinal, &device));
  return {{device, {}}, /*isEmulator=*/false};
}

static Device createEmulator() {
  return {{splitkDeviceCreateEmulator(/*seed=*/0), {}}, /*isEmulator=*/true};
}

static uintptr_t allocateZeros(const Device &device, size_t bytes) {
  void *address = nullptr;
  check(splitkDeviceAllocate(device.handle.get(), bytes, &address));
  check(splitkDeviceCopyTo(device.handle.get(), address,
                           std::vector<char>(bytes).data(), bytes));
  return std::bit_cast<uintptr_t>(address);
}

static void synchronize(const Device &device, uintptr_t stream) {
  check(splitkDeviceSynchronize(device.handle.get(),
                                std::bit_cast<void *>(stream)));
}

static size_t findMaxClusterSize(const Device &device) {
  size_t size = 0;
  check(splitkDeviceGetMaxClusterSize(device.handle.get(), &size));
  return size;
}

static uint64_t getCapture(const Device &device, uintptr_t stream) {
  uint64_t capture = 0;
  check(splitkDeviceGetCapture(device.handle.get(),
                               std::bit_cast<void *>(stream), &capture));
  return capture;
}

template <int (*Main)(int, char **)>
static int runTool(const std::vector<nb::bytes> &arguments) {
  std::vector<char *> argv;
  argv.reserve(arguments.size() + 1);
  for (const nb::bytes &argument : arguments)
    argv.push_back(const_cast<char *>(argument.c_str()));
  argv.push_back(nullptr);
  return Main(static_cast<int>(arguments.size()), argv.data());
}

NB_MODULE(_core, scope) {
  // Kernels that a CUDA graph has captured stay for good.
  nb::set_leak_warnings(false);
  scope.attr("version") = splitkGetVersion();

  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<Device>(scope, "Device")
      .def_static("open_gpu", openGpu, Unlocked())
      .def_static("create_emulator", createEmulator)
      .def_prop_ro("name",
                   [](const Device &device) {
                     return splitkDeviceGetName(device.handle.get());
                   })
      .def_prop_ro("chip",
                   [](const Device &device) {
                     return splitkDeviceGetChip(device.handle.get());
                   })
      .def_prop_ro("description",
                   [](const Device &device) {
                     return splitkDeviceDescribe(device.handle.get());
                   })
      .def("allocate_zeros", allocateZeros, Unlocked())
      .def("find_max_cluster_size", findMaxClusterSize, Unlocked())
      .def("get_capture", getCapture)
      .def("synchronize", synchronize, Unlocked());

  bindCompiler(scope);
  bindCall(scope);
  bindTensors(scope);
  bindXla(scope);

  scope.def("compile_main", runTool<splitkCompileMain>);
  scope.def("opt_main", runTool<splitkOptMain>);
  scope.def("run_main", runTool<splitkRunMain>);
}
