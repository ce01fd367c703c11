//===- MBarrier.h - Barriers in shared memory -----------------------------===//

#ifndef SPLITK_LIB_EMULATOR_MBARRIER_H
#define SPLITK_LIB_EMULATOR_MBARRIER_H

#include "MemoryAccess.h"

namespace splitk::emulator {

/// Starts a write to `address` that the mbarrier at `barrierAddress` counts.
/// `produce` fills in the data.
void startTransfer(
    Thread &thread, uint64_t address, Access access, uint64_t barrierAddress,
    bool isAsyncProxy,
    llvm::function_ref<void(llvm::MutableArrayRef<char>)> produce);

/// `cp.async.mbarrier.arrive.noinc`: the phase also waits for the thread's
/// copies.
void arriveAfterCopies(Thread &thread);

} // namespace splitk::emulator

#endif // SPLITK_LIB_EMULATOR_MBARRIER_H
