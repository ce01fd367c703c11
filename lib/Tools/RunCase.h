//===- RunCase.h - One input of splitk-run --------------------------------===//

#ifndef SPLITK_LIB_TOOLS_RUNCASE_H
#define SPLITK_LIB_TOOLS_RUNCASE_H

#include "splitk/Compiler/Source.h"
#include "splitk/Harness/Rig.h"

namespace mlir::splitk {

struct RunSettings {
  rt::Device *device = nullptr;
  /// The same device, if it is a GPU.
  rt::CudaDevice *gpu = nullptr;
  CompileOptions compile;
  WorkloadOptions workload;
  /// Empty for all public functions.
  std::string function;
  std::optional<double> tolerance;
  unsigned runs = 1;
  bool explain = false;
  bool check = false;
  bool print = false;
  bool benchmark = false;
};

class RunCase {
public:
  /// Compiles the input and runs the oracle. Many threads may do so at once.
  RunCase(StringRef contents, StringRef name, const RunSettings &settings);

  /// Runs on the device and prints what happened, failures to prepare included.
  LogicalResult run();

private:
  struct Function {
    func::FuncOp op;
    unsigned index;
    Workload workload;
    std::vector<rt::HostBuffer> expected;
  };

  LogicalResult prepare();
  LogicalResult load();
  llvm::Error run(const Function &function);

  const RunSettings &settings;
  Source source;
  std::string explanation;
  rt::CompiledModule compiled;
  std::unique_ptr<rt::LoadedModule> loaded;
  std::vector<Function> functions;
  bool prepared;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_TOOLS_RUNCASE_H
