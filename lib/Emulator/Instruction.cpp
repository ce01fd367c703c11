//===- Instruction.cpp - Decoding, and the special registers --------------===//

#include "Instruction.h"

#include "Cluster.h"

#include "llvm/ADT/StringSwitch.h"

using namespace splitk::emulator;
using llvm::StringRef;

static Behavior decodeVectorRegister(StringRef name) {
  auto [base, axisName] = name.rsplit('.');
  size_t axis = StringRef("xyz").find(axisName);
  if (axisName.size() != 1 || axis == StringRef::npos)
    return {};
  using T = const Thread &;
  auto *read =
      llvm::StringSwitch<Dim3 (*)(T)>(base)
          .Case("tid", [](T t) { return t.getPosition(); })
          .Case("ntid", [](T t) { return t.cluster->config.block; })
          .Case("ctaid", [](T t) { return t.block->position; })
          .Case("nctaid", [](T t) { return t.cluster->config.grid; })
          .Case("cluster.ctaid", [](T t) { return Dim3{t.block->rank, 0, 0}; })
          .Case("cluster.nctaid",
                [](T t) { return Dim3{t.cluster->config.clusterSize, 1, 1}; })
          .Case("clusterid",
                [](T t) {
                  Dim3 position = t.block->position;
                  position[0] /= t.cluster->config.clusterSize;
                  return position;
                })
          .Case("nclusterid", [](T t) { return t.cluster->getClusterGrid(); })
          .Default(nullptr);
  if (!read)
    return {};
  return [=](Thread &thread) { thread.slots[0].set(read(thread)[axis]); };
}

static Behavior decodeRegister(Spelling spelling) {
  StringRef name = spelling.name;
  if (!name.consume_front("read.ptx.sreg."))
    return {};
  using T = const Thread &;
  auto *read = llvm::StringSwitch<uint32_t (*)(T)>(name)
                   .Case("laneid", [](T t) { return t.getLane(); })
                   .Case("warpsize", [](T) { return kWarpSize; })
                   .Case("cluster.ctarank", [](T t) { return t.block->rank; })
                   .Case("cluster.nctarank",
                         [](T t) { return t.cluster->config.clusterSize; })
                   .Default(nullptr);
  if (!read)
    return decodeVectorRegister(name);
  return [=](Thread &thread) { thread.slots[0].set(read(thread)); };
}

static Behavior decodeControl(Spelling spelling) {
  StringRef name = spelling.name;
  if (name == "trap")
    return [](Thread &thread) { thread.fault("executes a trap"); };
  if (name == "assertfail")
    return [](Thread &thread) {
      thread.fault("fails an assertion: {0}",
                   StringRef(toHost(thread.getAddress(0)), thread.getWord(1)));
    };
  if (name == "griddepcontrol.wait")
    return [](Thread &thread) { thread.mayTouchGlobal = true; };
  // These only change how fast a kernel runs.
  if (name.starts_with("createpolicy."))
    return [](Thread &thread) { thread.slots[0].set(uint64_t{0}); };
  if (name.starts_with("griddepcontrol.launch") ||
      name.starts_with("prefetch") || name.starts_with("setmaxnreg.") ||
      name.starts_with("cp.async.bulk.prefetch.") ||
      name.starts_with("cp.async.bulk.tensor.prefetch."))
    return [](Thread &) {};
  return {};
}

Behavior splitk::emulator::decode(Spelling spelling) {
  for (auto *family :
       {decodeRegister, decodeControl, decodeAsyncCopy, decodeBarrier,
        decodeFence, decodeMBarrier, decodeMemoryAccess, decodeMma,
        decodeScalar, decodeWarpInstruction, decodeWgmma, decodeWgmmaRegisters})
    if (Behavior behavior = family(spelling))
      return behavior;
  return {};
}

void splitk::emulator::execute(Thread *thread, const Instruction *instruction,
                               Slot *slots) {
  thread->instruction = instruction;
  thread->slots = slots;
  instruction->behavior(*thread);
}
