//===- Xla.cpp - Runs calls inside XLA's programs -------------------------===//
//
// A custom call names its kernels by a digest, and holds no address. So a
// program from XLA's persistent cache finds the same kernels, or none.
//
//===----------------------------------------------------------------------===//

#include "Call.h"

#include <nanobind/stl/string.h>
#include <xla/ffi/api/ffi.h>

#include <bit>
#include <cfenv>
#include <map>
#include <shared_mutex>

using namespace splitk::python;
namespace ffi = xla::ffi;

/// The emulator's, as in splitk/_devices.py.
static constexpr int32_t hostOrdinal = -1;

namespace {
struct Target {
  Call *call;
  /// The bits of each scalar argument, with room for the buffers' addresses.
  std::vector<uint64_t> values;
};

/// Nothing tells when XLA drops a program, so targets are never removed.
class Registry {
public:
  /// Never destroyed, since XLA's threads may outlast static objects.
  static Registry &get() {
    static auto *registry = new Registry;
    return *registry;
  }

  /// Returns false if there already is such a target.
  bool add(const std::string &key, int32_t ordinal, Target target) {
    std::scoped_lock lock(mutex);
    return targets[ordinal].try_emplace(key, std::move(target)).second;
  }

  const Target *find(std::string_view key, int32_t ordinal) {
    std::shared_lock lock(mutex);
    auto ofDevice = targets.find(ordinal);
    if (ofDevice == targets.end())
      return nullptr;
    auto found = ofDevice->second.find(key);
    return found == ofDevice->second.end() ? nullptr : &found->second;
  }

private:
  std::shared_mutex mutex;
  std::map<int32_t, std::map<std::string, Target, std::less<>>> targets;
};
} // namespace

static void registerCall(const std::string &key, int32_t ordinal, Call &call,
                         const nb::sequence &scalars) {
  std::vector<uint64_t> values(call.signature->numArguments);
  for (size_t index = 0, next = 0; index < values.size(); ++index)
    if (!call.signature->arguments[index].isBuffer)
      values[index] = call.getBits(index, scalars[next++]);
  if (Registry::get().add(key, ordinal, {&call, std::move(values)}))
    nb::find(call).release();
}

static uint64_t getStart(const ffi::AnyBuffer &buffer) {
  return std::bit_cast<uintptr_t>(buffer.untyped_data());
}

static ffi::Error run(void *stream, int32_t ordinal, std::string_view key,
                      ffi::RemainingArgs operands,
                      ffi::Result<ffi::AnyBuffer> output,
                      ffi::Result<ffi::AnyBuffer> workspace) {
  const Target *target = Registry::get().find(key, ordinal);
  if (!target)
    return {ffi::ErrorCode::kNotFound,
            "splitk has no kernels " + std::string(key) + " for device " +
                std::to_string(ordinal) +
                ": a program must be lowered in the process that runs it"};

  std::vector<uint64_t> values = target->values;
  values.back() = getStart(*output);
  for (size_t index = 0, next = 0; index + 1 < values.size(); ++index) {
    if (!target->call->signature->arguments[index].isBuffer)
      continue;
    ffi::ErrorOr<ffi::AnyBuffer> operand = operands.get<ffi::AnyBuffer>(next++);
    if (operand.has_error())
      return operand.error();
    values[index] = getStart(*operand);
  }
  try {
    // XLA's memory holds anything, so each launch zeroes its own tickets.
    target->call->launch(values, std::bit_cast<uintptr_t>(stream),
                         /*tickets=*/0, getStart(*workspace),
                         /*watchesSignals=*/false);
  } catch (const std::exception &error) {
    return ffi::Error::Internal(error.what());
  }
  return ffi::Error::Success();
}

static ffi::Error emulate(std::string_view key, ffi::RemainingArgs operands,
                          ffi::Result<ffi::AnyBuffer> output,
                          ffi::Result<ffi::AnyBuffer> workspace) {
  // XLA's threads flush subnormal numbers to zero, and a GPU does not.
  std::fenv_t environment;
  std::fegetenv(&environment);
  std::fesetenv(FE_DFL_ENV);
  ffi::Error error =
      run(/*stream=*/nullptr, hostOrdinal, key, operands, output, workspace);
  std::fesetenv(&environment);
  return error;
}

template <typename Binding>
static auto bindOperands(Binding binding) {
  return std::move(binding)
      .template Attr<std::string_view>("key")
      .RemainingArgs()
      .template Ret<ffi::AnyBuffer>()
      .template Ret<ffi::AnyBuffer>();
}

XLA_FFI_DEFINE_HANDLER(cpuHandler, emulate, bindOperands(ffi::Ffi::Bind()));

// A launch neither allocates nor waits, so XLA may capture it in a CUDA graph.
XLA_FFI_DEFINE_HANDLER(cudaHandler, run,
                       bindOperands(ffi::Ffi::Bind()
                                        .Ctx<ffi::PlatformStream<void *>>()
                                        .Ctx<ffi::DeviceOrdinal>()),
                       {ffi::Traits::kCmdBufferCompatible});

void splitk::python::bindXla(nb::module_ &scope) {
  scope.def("register_xla_call", registerCall);
  scope.attr("xla_cpu_handler") =
      nb::capsule(reinterpret_cast<void *>(cpuHandler));
  scope.attr("xla_cuda_handler") =
      nb::capsule(reinterpret_cast<void *>(cudaHandler));
}
