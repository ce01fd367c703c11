//===- Rig.h - A workload on a device -------------------------------------===//

#ifndef SPLITK_HARNESS_RIG_H
#define SPLITK_HARNESS_RIG_H

#include "splitk/Harness/Workload.h"
#include "splitk/Runtime/Call.h"
#include "splitk/Runtime/CudaDevice.h"

namespace mlir::splitk {

/// Holds a workload's buffers on a device, for any compilation of its function.
class Rig {
public:
  /// All three must outlive the rig.
  static llvm::Expected<Rig> create(rt::Device &device,
                                    const rt::FunctionInfo &signature,
                                    const Workload &workload);

  /// Runs a function `runs` times, each with its outputs and scratch poisoned,
  /// and fails unless all give the same bits and leave the tickets zero.
  /// Returns the results, and then each argument that the function writes.
  llvm::Expected<std::vector<rt::HostBuffer>>
  run(const rt::LoadedModule &module, unsigned function, unsigned runs = 1);

  /// From now on, results start as zeros. Poison would pass for a NaN.
  void zeroResults() { areResultsZeroed = true; }

  /// Fails unless the outputs now hold the bits that `run` returned as `first`.
  /// `when` names the runs since then.
  llvm::Error checkRepeated(ArrayRef<rt::HostBuffer> first,
                            const Twine &when) const;

  /// Fails if an argument that should only be read has changed.
  llvm::Error checkInputs() const;

  /// Returns the microseconds that one run takes, in a graph of up to 40 that
  /// each read their own copy of the inputs. `gpu` is the rig's device. If
  /// `mixed`, every other run follows an ordinary kernel, as in a model.
  llvm::Expected<double> measure(rt::CudaDevice &gpu,
                                 const rt::LoadedModule &module,
                                 unsigned function, unsigned replays,
                                 bool mixed = false);

  /// Names an element of what `run` returns, as "result 0" or "argument 2".
  std::string getOutputName(size_t index) const;

private:
  Rig(rt::Device &device, const rt::FunctionInfo &signature,
      const Workload &workload)
      : device(device), signature(signature), workload(workload) {}

  bool isRotated(size_t argument) const;
  SmallVector<rt::Argument> getArguments(size_t copy) const;
  SmallVector<rt::DeviceAddress> getResults() const;
  llvm::Expected<rt::WorkspaceSize> initialize(rt::Call &call);
  rt::DeviceAddress getAddress(size_t argument) const;
  llvm::Error upload(size_t argument);
  llvm::Error resetOutputs(rt::WorkspaceSize size);
  llvm::Expected<std::vector<rt::HostBuffer>> downloadOutputs() const;
  llvm::Error checkTickets(uint64_t bytes) const;
  llvm::Error replicateInputs(rt::CudaDevice &gpu);

  rt::Device &device;
  const rt::FunctionInfo &signature;
  const Workload &workload;
  std::vector<rt::DeviceBuffer> arguments, results;
  rt::DeviceBuffer workspace;
  bool areResultsZeroed = false;
  /// Holds the copies of the inputs, and `copies[i][j]` is copy i of argument
  /// j.
  rt::DeviceBuffer pool;
  std::vector<SmallVector<rt::DeviceAddress>> copies;
  /// What the ordinary kernels of a mixed graph take by themselves.
  std::optional<double> ordinaryTime;
};

} // namespace mlir::splitk

#endif // SPLITK_HARNESS_RIG_H
