//===- HostCompiler.cpp - Compiles instrumented kernels for the host ------===//

#include "HostCompiler.h"

#include "Numerics.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace splitk::emulator;

// Generated code calls these for 16-bit floats, and not every libgcc has them.
// Such a float travels in the low bits of a float register.
template <const FloatFormat &Format, typename Wide>
static float truncate(Wide value) {
  return std::bit_cast<float>(Format.encode(value));
}
static float extendHalf(float value) {
  return kF16.decode(std::bit_cast<uint32_t>(value));
}

static Error defineConversions(orc::LLJIT &jit) {
  orc::SymbolMap symbols;
  auto add = [&](StringRef name, auto *function) {
    symbols[jit.mangleAndIntern(name)] = orc::ExecutorSymbolDef::fromPtr(
        function, JITSymbolFlags::Exported | JITSymbolFlags::Callable);
  };
  add("__extendhfsf2", &extendHalf);
  add("__truncsfhf2", &truncate<kF16, float>);
  add("__truncdfhf2", &truncate<kF16, double>);
  add("__truncsfbf2", &truncate<kBF16, float>);
  add("__truncdfbf2", &truncate<kBF16, double>);
  return jit.getMainJITDylib().define(orc::absoluteSymbols(std::move(symbols)));
}

HostCompiler::HostCompiler() = default;
HostCompiler::~HostCompiler() = default;

Expected<std::unique_ptr<HostCompiler>> HostCompiler::create(Module &module) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    InitializeNativeTarget();
    InitializeNativeTargetAsmPrinter();
  });

  // The baseline CPU gives the same bits on every host: newer ones have bf16
  // instructions that flush subnormals. Kernels spend their time in the
  // emulator's own code, so optimising them would not pay.
  orc::JITTargetMachineBuilder builder{Triple(sys::getProcessTriple())};
  builder.setCodeGenOptLevel(CodeGenOptLevel::None);
  builder.setRelocationModel(Reloc::PIC_);
  builder.setCodeModel(CodeModel::Small);
  builder.getOptions().AllowFPOpFusion = FPOpFusion::Strict;

  auto compiler = std::make_unique<HostCompiler>();
  if (Error error = builder.createTargetMachine().moveInto(compiler->target))
    return error;
  if (Error error = orc::LLJITBuilder()
                        .setJITTargetMachineBuilder(builder)
                        .setPlatformSetUp(orc::setUpInactivePlatform)
                        .create()
                        .moveInto(compiler->jit))
    return error;
  if (Error error = defineConversions(*compiler->jit))
    return error;
  module.setTargetTriple(compiler->target->getTargetTriple());
  module.setDataLayout(compiler->target->createDataLayout());
  return compiler;
}

Expected<HostCompiler::Code> HostCompiler::compile(Function &function) {
  std::scoped_lock lock(mutex);
  ValueToValueMapTy clones;
  std::unique_ptr<Module> module =
      CloneModule(*function.getParent(), clones, [&](const GlobalValue *value) {
        return value == &function || isa<GlobalVariable>(value);
      });
  for (GlobalVariable &global : make_early_inc_range(module->globals())) {
    global.removeDeadConstantUsers();
    if (global.use_empty())
      global.eraseFromParent();
    else if (!global.isDeclaration())
      global.setLinkage(GlobalValue::PrivateLinkage);
  }

  // The fibers' stacks are sized from the frame, which this warning reports.
  uint64_t frameBytes = 0;
  cast<Function>(clones[&function])->addFnAttr("warn-stack-size", "0");
  module->getContext().setDiagnosticHandlerCallBack(
      [](const DiagnosticInfo *info, void *bytes) {
        if (const auto *frame = dyn_cast<DiagnosticInfoStackSize>(info))
          *static_cast<uint64_t *>(bytes) = frame->getStackSize();
      },
      &frameBytes);
  auto object = orc::SimpleCompiler(*target)(*module);
  module->getContext().setDiagnosticHandlerCallBack(nullptr);
  if (!object)
    return object.takeError();
  if (Error error = jit->addObjectFile(std::move(*object)))
    return error;
  Expected<orc::ExecutorAddr> address = jit->lookup(function.getName());
  if (!address)
    return address.takeError();
  return Code{address->toPtr<void *>(), frameBytes};
}
