//===- Compiler.cpp - Compiling and tuning, for Python --------------------===//

#include "Core.h"
#include "Worker.h"

#include <nanobind/stl/string.h>

#include <span>

using namespace splitk::python;

namespace {
struct CompileError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Options {
  std::string chip, plan, argumentAttributes;
  bool batchInvariant;
  SplitkImageKind imageKind;
  std::string tuningFile;
  size_t maxClusterSize;
  bool allowDeviceCode;
  std::string gpu;

  SplitkCompileOptions get() const {
    return {sizeof(SplitkCompileOptions),
            chip.c_str(),
            plan.c_str(),
            tuningFile.c_str(),
            batchInvariant,
            imageKind,
            argumentAttributes.c_str(),
            allowDeviceCode,
            maxClusterSize,
            gpu.c_str()};
  }
};

/// All that a compile touches, since it may outlive an interrupted call.
struct Compilation {
  std::string source;
  Options options;
  Module module;
  Owned<SplitkError, splitkErrorDestroy> error;
};

struct Reporter {
  nb::callable callback;
  Worker worker;
};
} // namespace

static SplitkBytes view(const nb::bytes &bytes) {
  return {bytes.c_str(), bytes.size()};
}

static nb::bytes copy(SplitkBytes bytes) {
  return nb::bytes(bytes.data, bytes.size);
}

/// A diagnostic quotes its source, which need not be in UTF-8.
static nb::object decode(const char *text) {
  return nb::bytes(text).attr("decode")("utf-8", "backslashreplace");
}

static void
initialize(Options *options, const std::string &chip, const std::string &plan,
           const std::string &argumentAttributes, bool batchInvariant,
           bool forEmulator, const nb::bytes &tuningFile, size_t maxClusterSize,
           bool asCubin, bool allowDeviceCode, const std::string &gpu) {
  SplitkImageKind forGpu = asCubin ? SplitkImageCubin : SplitkImagePtx;
  new (options) Options{chip,
                        plan,
                        argumentAttributes,
                        batchInvariant,
                        forEmulator ? SplitkImageEmulator : forGpu,
                        tuningFile.c_str(),
                        maxClusterSize,
                        allowDeviceCode,
                        gpu};
}

static bool isWorthSplitting(const std::string &chip, int64_t m, int64_t n,
                             int64_t k, bool isDynamic, bool isHalf) {
  bool isWorth = false;
  auto *ask = isHalf ? splitkIsHalfWorthSplitting : splitkIsWorthSplitting;
  check<std::invalid_argument>(ask(chip.c_str(), m, n, k, isDynamic, &isWorth));
  return isWorth;
}

static Module compile(const nb::bytes &source, const Options &options) {
  auto job = std::make_shared<Compilation>();
  job->source.assign(source.c_str(), source.size());
  job->options = options;
  {
    nb::gil_scoped_release unlocked;
    Worker().run(
        [job] {
          SplitkCompileOptions converted = job->options.get();
          SplitkModule *module = nullptr;
          job->error.reset(splitkCompile(
              {job->source.data(), job->source.size()}, &converted, &module));
          job->module.handle.reset(module);
        },
        Worker::OnInterrupt::Leave);
  }
  if (job->error)
    throw CompileError(
        nb::cast<std::string>(decode(splitkErrorGetMessage(job->error.get()))));
  return std::move(job->module);
}

static Module deserialize(const nb::bytes &bytes) {
  SplitkModule *module = nullptr;
  check<std::invalid_argument>(splitkModuleDeserialize(view(bytes), &module));
  return {{module, {}}};
}

static bool report(const SplitkTuneProgress *progress, void *userData) {
  auto &reporter = *static_cast<Reporter *>(userData);
  return reporter.worker.callBack([&] {
    reporter.callback(progress->problem, progress->plan, progress->done,
                      progress->total, progress->microseconds,
                      progress->isWinner);
  });
}

static void tune(const Device &device, const nb::bytes &source,
                 const Options &options, size_t candidates,
                 nb::callable callback) {
  SplitkBytes bytes = view(source);
  SplitkCompileOptions converted = options.get();
  Reporter reporter{std::move(callback), {}};
  SplitkTuneOptions tuning{sizeof(tuning), candidates, report, &reporter};
  Owned<SplitkError, splitkErrorDestroy> error;
  {
    nb::gil_scoped_release unlocked;
    reporter.worker.run(
        [&] {
          error.reset(
              splitkTune(device.handle.get(), bytes, &converted, &tuning));
        },
        Worker::OnInterrupt::Wait);
  }
  check(error.release());
}

static nb::list describeDimensions(const int64_t *values, size_t rank) {
  nb::list described;
  for (int64_t value : std::span(values, values ? rank : 0))
    described.append(value == SPLITK_DYNAMIC ? nb::none() : nb::cast(value));
  return described;
}

static nb::list describeTypes(const SplitkValueType *types, size_t count) {
  nb::list described;
  for (const SplitkValueType &type : std::span(types, count))
    described.append(
        nb::make_tuple(type.elementType, type.isBuffer, type.isWritten,
                       describeDimensions(type.sizes, type.rank),
                       describeDimensions(type.strides, type.rank)));
  return described;
}

static nb::list describeFunctions(const Module &module) {
  nb::list described;
  while (const SplitkSignature *function =
             splitkModuleGetSignature(module.handle.get(), described.size()))
    described.append(nb::make_tuple(
        function->name,
        describeTypes(function->arguments, function->numArguments),
        describeTypes(function->results, function->numResults)));
  return described;
}

template <auto Get>
static nb::object getText(const Module &module) {
  return decode(Get(module.handle.get()));
}

template <auto Get>
static nb::bytes getBytes(const Module &module) {
  return copy(Get(module.handle.get()));
}

void splitk::python::bindCompiler(nb::module_ &scope) {
  nb::exception<CompileError> error(scope, "CompileError", PyExc_ValueError);
  error.attr("__module__") = "splitk";

  nb::class_<Options>(scope, "Options")
      .def("__init__", initialize, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg("as_cubin") = false,
           nb::arg("allow_device_code") = false, nb::arg("gpu") = "");

  nb::class_<Module>(scope, "Module")
      .def_static("compile", compile)
      .def_static("deserialize", deserialize)
      .def("serialize", getBytes<splitkModuleSerialize>)
      .def_prop_ro("image", getBytes<splitkModuleGetImage>)
      .def_prop_ro("manifest", getText<splitkModuleGetManifest>)
      .def_prop_ro("warnings", getText<splitkModuleGetWarnings>)
      .def_prop_ro("explanation", getText<splitkModuleGetExplanation>)
      .def_prop_ro("functions", describeFunctions);

  scope.def("is_worth_splitting", isWorthSplitting);
  scope.def("tune", tune);
}
