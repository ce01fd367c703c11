//===- HostCompiler.h - Compiles instrumented kernels for the host --------===//

#ifndef SPLITK_LIB_EMULATOR_HOSTCOMPILER_H
#define SPLITK_LIB_EMULATOR_HOSTCOMPILER_H

#include "llvm/Support/Error.h"

#include <cstdint>
#include <memory>
#include <mutex>

namespace llvm {
class Function;
class Module;
class TargetMachine;
namespace orc {
class LLJIT;
} // namespace orc
} // namespace llvm

namespace splitk::emulator {

/// Compiles the functions of one module, and owns their code. Thread-safe.
class HostCompiler {
public:
  struct Code {
    void *entry;
    uint64_t frameBytes;
  };

  /// Also retargets `module` to the host.
  static llvm::Expected<std::unique_ptr<HostCompiler>>
  create(llvm::Module &module);

  HostCompiler();
  ~HostCompiler();

  llvm::Expected<Code> compile(llvm::Function &function);

private:
  std::mutex mutex;
  std::unique_ptr<llvm::TargetMachine> target;
  std::unique_ptr<llvm::orc::LLJIT> jit;
};

} // namespace splitk::emulator

#endif // SPLITK_LIB_EMULATOR_HOSTCOMPILER_H
