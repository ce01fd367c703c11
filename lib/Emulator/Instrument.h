//===- Instrument.h - Turns an NVVM kernel into a host function -----------===//

#ifndef SPLITK_LIB_EMULATOR_INSTRUMENT_H
#define SPLITK_LIB_EMULATOR_INSTRUMENT_H

#include "Instruction.h"

#include "llvm/Support/Error.h"

#include <cstdint>
#include <deque>

namespace llvm {
class Function;
} // namespace llvm

namespace splitk::emulator {

struct InstrumentedKernel {
  /// Has the signature of `Program::entry`.
  llvm::Function *entry = nullptr;
  uint32_t dynamicSharedOffset = 0;
  /// The code holds the addresses of these.
  std::deque<Instruction> instructions;
};

/// Moves the body of `kernel` into a new function, in which NVVM instructions
/// and memory accesses call the emulator.
llvm::Error instrument(llvm::Function &kernel, InstrumentedKernel &result);

} // namespace splitk::emulator

#endif // SPLITK_LIB_EMULATOR_INSTRUMENT_H
