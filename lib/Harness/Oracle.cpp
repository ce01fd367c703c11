//===- Oracle.cpp - Runs the source as plain loops on the host ------------===//

#include "splitk/Harness/Oracle.h"

#include "splitk/IR/GemmOps.h"
#include "splitk/Pipelines/Oracle.h"
#include "splitk/Pipelines/Pipelines.h"
#include "splitk/Planning/Passes.h"
#include "splitk/Runtime/Errors.h"

#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/ExecutionEngine/OptUtils.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/Support/InterleavedRange.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <cstring>
#include <mutex>

using namespace mlir;
using namespace mlir::splitk;
using llvm::Error;
using llvm::Expected;
using rt::BufferLayout;
using rt::HostBuffer;

/// What the running function has allocated, its results included.
static thread_local llvm::SmallPtrSet<void *, 16> allocations;

static void *allocate(size_t bytes) {
  void *memory = llvm::safe_malloc(bytes);
  allocations.insert(memory);
  return memory;
}

static void deallocate(void *memory) {
  if (allocations.erase(memory))
    std::free(memory);
}

Oracle::Oracle() = default;
Oracle::~Oracle() = default;

static Expected<std::unique_ptr<ExecutionEngine>> jit(ModuleOp module) {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
  auto builder = llvm::orc::JITTargetMachineBuilder::detectHost();
  if (!builder)
    return builder.takeError();
  builder->getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  auto machine = builder->createTargetMachine();
  if (!machine)
    return machine.takeError();

  auto optimize = makeOptimizingTransformer(3, 0, machine->get());
  ExecutionEngineOptions options;
  options.transformer = optimize;
  options.enableGDBNotificationListener = false;
  options.enablePerfNotificationListener = false;
  // The engine optimises before it returns, and compiles with this machine.
  auto engine = ExecutionEngine::create(module, options, std::move(*machine));
  if (engine)
    (*engine)->registerSymbols([](llvm::orc::MangleAndInterner intern) {
      auto define = [](auto *function) {
        return llvm::orc::ExecutorSymbolDef::fromPtr(
            function, llvm::JITSymbolFlags::Exported);
      };
      return llvm::orc::SymbolMap{{intern("malloc"), define(allocate)},
                                  {intern("free"), define(deallocate)}};
    });
  return engine;
}

std::unique_ptr<Oracle> Oracle::create(ModuleOp source,
                                       const CompileOptions &options) {
  std::unique_ptr<Oracle> oracle(new Oracle);
  // A function may have the name of one in the C library, or of none.
  OwningOpRef<ModuleOp> renamed = source.clone();
  SymbolTable table(*renamed);
  for (auto function : renamed->getOps<func::FuncOp>()) {
    if (function.isDeclaration())
      continue;
    StringRef name = function.getName();
    if (failed(
            table.rename(function, "splitk.oracle." +
                                       std::to_string(oracle->symbols.size()))))
      return nullptr;
    oracle->symbols[name] = function.getName();
  }
  bool hasSlices =
      source.walk([](PartialGemmOp) { return WalkResult::interrupt(); })
          .wasInterrupted();
  OwningOpRef<ModuleOp> lowered = runPasses(*renamed, [&](OpPassManager &pm) {
    if (hasSlices) {
      buildFrontEndPipeline(pm);
      pm.addPass(createSplitKPlan({.chip = options.chip,
                                   .pins = options.pins,
                                   .batchInvariant = options.batchInvariant,
                                   .tuningFile = options.tuningFile}));
    }
    buildOraclePipeline(pm);
  });
  if (!lowered)
    return nullptr;
  // LLVM IR has no place for the attributes that describe the inputs.
  for (auto function : lowered->getOps<FunctionOpInterface>())
    function.removeArgAttrsAttr();
  if (Error error = jit(*lowered).moveInto(oracle->engine)) {
    source.emitError("cannot compile the oracle: ")
        << llvm::toString(std::move(error));
    return nullptr;
  }
  return oracle;
}

/// Returns a copy of `buffer` whose elements are `type`, of 4 or 8 bits unless
/// it is the buffer's own.
static Expected<HostBuffer> copyAs(const HostBuffer &buffer,
                                   const rt::ScalarType &type) {
  BufferLayout layout = buffer.getLayout();
  layout.type = &type;
  Expected<HostBuffer> copy = HostBuffer::create(layout);
  if (copy)
    layout.forEachPosition([&](int64_t position) {
      copy->store(position, buffer.load(position));
    });
  return copy;
}

/// Copies the memref that `descriptor` starts with, and drops it from there.
static Expected<HostBuffer> takeResult(ArrayRef<int64_t> &descriptor,
                                       const BufferLayout &layout) {
  size_t rank = layout.sizes.size();
  const auto *data = llvm::bit_cast<const char *>(descriptor[1]);
  BufferLayout view{layout.type, llvm::to_vector(descriptor.slice(3, rank)),
                    llvm::to_vector(descriptor.slice(3 + rank, rank)),
                    descriptor[2]};
  descriptor = descriptor.drop_front(3 + 2 * rank);
  if (view.sizes != layout.sizes)
    return rt::makeError("the oracle's result has sizes {0}, not {1}",
                         llvm::interleaved_array(view.sizes).str(),
                         llvm::interleaved_array(layout.sizes).str());
  Expected<HostBuffer> result = HostBuffer::create(layout);
  auto bytes = static_cast<int64_t>(layout.type->getBytes(1));
  int64_t next = 0;
  if (result)
    view.forEachPosition([&](int64_t position) {
      uint64_t bits = 0;
      std::memcpy(&bits, data + position * bytes, bytes);
      result->store(next++, bits);
    });
  return result;
}

Expected<std::vector<HostBuffer>> Oracle::run(const rt::FunctionInfo &function,
                                              const Workload &workload) const {
  // The oracle holds a 4-bit element in a byte, and writes only to copies.
  std::vector<HostBuffer> copies(workload.arguments.size());
  SmallVector<int64_t> words;
  for (auto [info, argument, copy] :
       llvm::zip_equal(function.arguments, workload.arguments, copies)) {
    if (!info.isBuffer) {
      words.push_back(static_cast<int64_t>(argument.load(0)));
      continue;
    }
    bool isPacked = info.type->bits < 8;
    char *data = argument.getData();
    if (isPacked || info.written) {
      const auto *type = isPacked ? rt::ScalarType::lookup("i8") : info.type;
      if (Error error = copyAs(argument, *type).moveInto(copy))
        return error;
      data = copy.getData();
    }
    const BufferLayout &layout = argument.getLayout();
    auto address = llvm::bit_cast<int64_t>(data);
    words.append({address, address, layout.offset});
    words.append(layout.sizes);
    words.append(layout.strides);
  }
  SmallVector<void *> pointers(llvm::make_pointer_range(words));
  SmallVector<int64_t> returned;
  for (const BufferLayout &result : workload.results)
    returned.append(3 + 2 * result.sizes.size(), 0);
  pointers.push_back(returned.data());

  llvm::scope_exit cleanup([] {
    llvm::for_each(allocations, std::free);
    allocations.clear();
  });
  if (Error error =
          engine->invokePacked(symbols.lookup(function.name), pointers))
    return error;

  std::vector<HostBuffer> outputs;
  ArrayRef<int64_t> descriptors = returned;
  for (const BufferLayout &result : workload.results)
    if (Error error =
            takeResult(descriptors, result).moveInto(outputs.emplace_back()))
      return error;
  for (auto [info, copy] : llvm::zip_equal(function.arguments, copies))
    if (info.written)
      if (Error error =
              copyAs(copy, *info.type).moveInto(outputs.emplace_back()))
        return error;
  return outputs;
}
