//===- Oracle.cpp - Runs the source as plain loops on the host ------------===//

#include "splitk/Harness/Oracle.h"

#include "splitk/Emulator/HostRoutines.h"
#include "splitk/IR/Buffers.h"
#include "splitk/IR/GemmOps.h"
#include "splitk/Pipelines/Oracle.h"
#include "splitk/Pipelines/Pipelines.h"
#include "splitk/Planning/Passes.h"
#include "splitk/Runtime/Errors.h"
#include "splitk/Support/Crashes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/ExecutionEngine/OptUtils.h"
#include "llvm/ADT/DenseMap.h"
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

namespace {
/// Stands in for the C library's allocator while a function runs, and frees
/// what the function leaves, its results included.
class Heap {
public:
  explicit Heap(uint64_t limit) : limit(limit) { current = this; }
  ~Heap() { llvm::for_each(llvm::make_first_range(blocks), std::free); }

  /// Abandons the function if the memory cannot be had.
  static void *allocate(size_t bytes);
  // LLVM turns a malloc that is then zeroed into a calloc.
  static void *allocateZeroed(size_t count, size_t size) {
    size_t bytes = llvm::SaturatingMultiply(count, size);
    return std::memset(allocate(bytes), 0, bytes);
  }
  static void deallocate(void *memory);

  /// Why the function was abandoned, if it was.
  std::string failure;

private:
  static inline thread_local Heap *current;

  uint64_t limit, used = 0;
  DenseMap<void *, size_t> blocks;
};
} // namespace

void *Heap::allocate(size_t bytes) {
  Heap &heap = *current;
  bool fits = bytes <= heap.limit - heap.used;
  if (void *memory = fits ? std::malloc(std::max<size_t>(bytes, 1)) : nullptr) {
    heap.blocks[memory] = bytes;
    heap.used += bytes;
    return memory;
  }
  heap.failure =
      fits ? llvm::formatv("the oracle cannot allocate {0} bytes on the host",
                           bytes)
                 .str()
           : llvm::formatv("the oracle's temporaries take more than the limit "
                           "of {0} MiB; raise it with --memory-limit",
                           heap.limit >> 20)
                 .str();
  rt::abandonWork();
}

void Heap::deallocate(void *memory) {
  current->used -= current->blocks.lookup(memory);
  if (current->blocks.erase(memory))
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
  // With AVX-512, LLVM 22 can store a word where a masked store has one byte.
  if (builder->getTargetTriple().isX86())
    builder->getFeatures().AddFeature("avx512f", /*Enable=*/false);
  builder->getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  auto machine = builder->createTargetMachine();
  if (!machine)
    return machine.takeError();

  auto optimize = makeOptimizingTransformer(/*optLevel=*/2, /*sizeLevel=*/0,
                                            machine->get());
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
      llvm::orc::SymbolMap symbols = rt::getHostRoutines(intern);
      symbols[intern("malloc")] = define(Heap::allocate);
      symbols[intern("calloc")] = define(Heap::allocateZeroed);
      symbols[intern("free")] = define(Heap::deallocate);
      return symbols;
    });
  return engine;
}

std::unique_ptr<Oracle> Oracle::create(ModuleOp source,
                                       const CompileOptions &options) {
  for (Operation &op : source)
    if (isa<gpu::GPUModuleOp, gpu::BinaryOp>(op)) {
      op.emitOpError(
          "has no oracle; check the source that it was lowered from");
      return nullptr;
    }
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
      buildFrontEndPipeline(pm, options.batchInvariant);
      pm.addPass(createSplitKPlan({.chip = options.chip,
                                   .pins = options.pins,
                                   .batchInvariant = options.batchInvariant,
                                   .tuningFile = options.tuningFile,
                                   .gpu = options.gpu}));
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
  descriptor =
      descriptor.drop_front(countDescriptorWords(std::ssize(view.sizes)));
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

/// UBSan would look for a signature in front of `entry`.
[[clang::no_sanitize("function")]] static void
callCompiled(void (*entry)(void **), void **arguments) {
  entry(arguments);
}

Expected<std::vector<HostBuffer>> Oracle::run(const rt::FunctionInfo &function,
                                              const Workload &workload,
                                              uint64_t memoryLimit) const {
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
    returned.append(countDescriptorWords(std::ssize(result.sizes)), 0);
  pointers.push_back(returned.data());

  auto entry = engine->lookupPacked(symbols.lookup(function.name));
  if (!entry)
    return entry.takeError();
  // Made-up inputs may lead a valid function into undefined behaviour.
  Heap heap(memoryLimit);
  if (!rt::survive([&] { callCompiled(*entry, pointers.data()); }))
    return llvm::createStringError(
        heap.failure.empty() ? "the source goes out of bounds on these inputs; "
                               "give it others with splitk.input"
                             : heap.failure);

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
