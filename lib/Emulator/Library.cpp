//===- Library.cpp - Loads, compiles and launches kernels -----------------===//

#include "Library.h"

#include "Cluster.h"
#include "HostCompiler.h"
#include "Instrument.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/Allocator.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

#include <cstring>
#include <mutex>

using namespace splitk;
using namespace splitk::emulator;
using llvm::Error;
using llvm::StringRef;

template <typename... Values>
static Error fail(const char *format, const Values &...values) {
  return llvm::createStringError(llvm::formatv(format, values...));
}

static Error inKernel(StringRef name, Error error) {
  return error ? fail("kernel '{0}': {1}", name, toString(std::move(error)))
               : Error::success();
}

static uint64_t getProduct(Dim3 sizes) {
  return llvm::SaturatingMultiply<uint64_t>(uint64_t{sizes[0]} * sizes[1],
                                            sizes[2]);
}

/// Reads an attribute such as `"nvvm.reqntid"="32,4"`.
static std::optional<Dim3> getSizes(const llvm::Function &kernel,
                                    StringRef attribute) {
  if (!kernel.hasFnAttribute(attribute))
    return std::nullopt;
  Dim3 sizes = {1, 1, 1};
  StringRef text = kernel.getFnAttribute(attribute).getValueAsString();
  for (auto [size, word] :
       llvm::zip(sizes, llvm::to_vector(llvm::split(text, ','))))
    llvm::to_integer(word, size);
  return sizes;
}

namespace {
class EmulatedKernel : public Kernel {
public:
  EmulatedKernel(Machine &machine, HostCompiler &compiler,
                 llvm::Function &source)
      : machine(machine), compiler(compiler), source(source) {}

  Error prepare() {
    return inKernel(source.getName(), instrument(source, instrumented));
  }

  Error launch(const LaunchConfig &config, llvm::ArrayRef<void *> parameters,
               Stream) override {
    return inKernel(source.getName(), run(config, parameters));
  }

private:
  Error validate(const LaunchConfig &config) const;
  Error run(const LaunchConfig &config, llvm::ArrayRef<void *> parameters);

  Machine &machine;
  HostCompiler &compiler;
  /// Keeps the signature and attributes after the body has moved.
  llvm::Function &source;
  InstrumentedKernel instrumented;
  std::mutex mutex;
  Program program;
};

class EmulatedLibrary : public KernelLibrary {
public:
  Error load(Machine &machine, StringRef image);

  llvm::Expected<Kernel *> getKernel(StringRef name,
                                     const LaunchConfig &) override {
    auto found = kernels.find(name);
    if (found == kernels.end())
      return fail("the module has no kernel '{0}'", name);
    return &found->second;
  }

private:
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  std::unique_ptr<HostCompiler> compiler;
  llvm::StringMap<EmulatedKernel> kernels;
};
} // namespace

/// Applies the limits of sm_90, which no other chip exceeds.
Error EmulatedKernel::validate(const LaunchConfig &config) const {
  constexpr uint64_t kMaxSharedBytes = uint64_t{227} * 1024;
  auto [x, y, z] = config.grid;
  if (!x || !y || !z || x > INT32_MAX || y > 65535 || z > 65535)
    return fail("a grid of {0}x{1}x{2} blocks is out of range", x, y, z);
  uint64_t threads = getProduct(config.block);
  std::optional<Dim3> most = getSizes(source, "nvvm.maxntid");
  if (!threads || threads > 1024 || config.block[2] > 64 ||
      (most && threads > getProduct(*most)) ||
      getSizes(source, "nvvm.reqntid").value_or(config.block) != config.block)
    return fail("it can't run in blocks of {0}x{1}x{2} threads",
                config.block[0], config.block[1], config.block[2]);
  Dim3 cluster = {config.clusterSize, 1, 1};
  if (!config.clusterSize || config.clusterSize > 16 ||
      x % config.clusterSize ||
      getSizes(source, "nvvm.cluster_dim").value_or(cluster) != cluster)
    return fail("it can't run {0} blocks in clusters of {1}", x,
                config.clusterSize);
  uint64_t shared = uint64_t{config.sharedBytes} +
                    instrumented.dynamicSharedOffset - kFirstSharedOffset;
  if (shared > kMaxSharedBytes)
    return fail("it needs {0} bytes of shared memory, but a block has {1}",
                shared, kMaxSharedBytes);
  return Error::success();
}

Error EmulatedKernel::run(const LaunchConfig &config,
                          llvm::ArrayRef<void *> parameters) {
  if (parameters.size() != source.arg_size())
    return fail("it takes {0} parameters, but got {1}", source.arg_size(),
                parameters.size());
  if (Error error = validate(config))
    return error;
  if (std::scoped_lock lock(mutex); !program.entry) {
    auto code = compiler.compile(*instrumented.entry);
    if (!code)
      return code.takeError();
    program = {reinterpret_cast<decltype(Program::entry)>(code->entry),
               code->frameBytes, instrumented.dynamicSharedOffset};
  }

  // The caller's copy of a struct need not have the declared alignment.
  llvm::BumpPtrAllocator storage;
  Parameters copies = {llvm::to_vector(parameters), {}, {}};
  for (auto [argument, value] : llvm::zip_equal(source.args(), copies.values)) {
    if (!argument.hasByValAttr())
      continue;
    uint64_t size =
        argument.getPassPointeeByValueCopySize(source.getDataLayout());
    value = std::memcpy(
        storage.Allocate(size, argument.getParamAlign().valueOrOne()), value,
        size);
    copies.structs.emplace_back(static_cast<char *>(value), size);
  }
  AddressMap addresses = machine.allocations.getAddressMap();
  for (StringRef number :
       llvm::split(source.getFnAttribute("splitk-constant-parameter")
                       .getValueAsString(),
                   ','))
    if (size_t index = 0;
        !number.getAsInteger(10, index) && index < parameters.size())
      copies.constants.push_back(
          addresses.find(*static_cast<DeviceAddress *>(parameters[index])));
  return Cluster(program, config, std::move(copies), std::move(addresses),
                 machine.seed++)
      .runGrid();
}

Error EmulatedLibrary::load(Machine &machine, StringRef image) {
  // The text parser needs a terminating null, which the copy has.
  llvm::SMDiagnostic diagnostic;
  module = llvm::parseIR(*llvm::MemoryBuffer::getMemBufferCopy(image),
                         diagnostic, context);
  if (!module)
    return fail("the emulator needs LLVM IR: line {0}: {1}",
                diagnostic.getLineNo(), diagnostic.getMessage());
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyModule(*module, &stream))
    return fail("invalid LLVM IR: {0}", problems);
  llvm::StripDebugInfo(*module);
  if (Error error = HostCompiler::create(*module).moveInto(compiler))
    return error;

  for (llvm::Function &function : *module)
    if (function.getCallingConv() == llvm::CallingConv::PTX_Kernel &&
        !function.isDeclaration())
      kernels.try_emplace(function.getName(), machine, *compiler, function);
  for (auto &kernel : kernels)
    if (Error error = kernel.second.prepare())
      return error;
  return Error::success();
}

llvm::Expected<std::unique_ptr<KernelLibrary>>
emulator::loadLibrary(Machine &machine, StringRef image) {
  auto library = std::make_unique<EmulatedLibrary>();
  if (Error error = library->load(machine, image))
    return error;
  return library;
}
