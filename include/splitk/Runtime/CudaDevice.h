//===- CudaDevice.h - An NVIDIA GPU, through its driver -------------------===//

#ifndef SPLITK_RUNTIME_CUDADEVICE_H
#define SPLITK_RUNTIME_CUDADEVICE_H

#include "splitk/Runtime/Device.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace splitk {

/// Works in the GPU's primary context, which the CUDA runtime and PyTorch also
/// use. Any thread may call any method, and its current context is left as it
/// was. A device must outlive the libraries that it loaded.
class CudaDevice : public Device {
public:
  /// Loads the driver on first use. If there is no such GPU, says what to do.
  static llvm::Expected<std::unique_ptr<CudaDevice>> open(int ordinal = 0);

  /// The chip to compile for, such as "sm_90a".
  virtual std::string getChip() const = 0;
  /// The same without opening the GPU, which takes time and some of its memory.
  static llvm::Expected<std::string> detectChip(int ordinal = 0);

  /// What the planner needs beside the chip: the name, the multiprocessors and
  /// a block's bytes of shared memory, as in "NVIDIA H100 PCIe:114:232448".
  virtual std::string describe() const = 0;

  /// The most blocks in a cluster that this GPU has room for, if each takes a
  /// whole multiprocessor.
  virtual llvm::Expected<unsigned> getMaxClusterSize() = 0;

  /// Returns a number that is unique to the graph capture in which `stream`
  /// takes part, or zero if there is none.
  virtual llvm::Expected<uint64_t> getCapture(Stream stream) = 0;

  virtual llvm::Error copyOnDevice(DeviceAddress to, DeviceAddress from,
                                   uint64_t bytes, Stream stream) = 0;

  /// Either address may be the host's.
  virtual llvm::Error copy(DeviceAddress to, DeviceAddress from, uint64_t bytes,
                           Stream stream) = 0;

  /// As `allocate`, but also while a graph is being captured.
  virtual llvm::Expected<DeviceAddress>
  allocateBesideCaptures(uint64_t bytes) = 0;

  virtual llvm::Expected<Stream> createStream() = 0;
  virtual void destroyStream(Stream stream) = 0;
  /// Returns a number that no other stream ever has, unlike its handle.
  /// `stream` must not be capturing.
  virtual llvm::Expected<uint64_t> getStreamId(Stream stream) = 0;

  /// Captures what `enqueue` launches in a graph, and returns the median time
  /// of `replays` runs of it in microseconds. Each starts with L2 full of
  /// unrelated, clean data. It does not wait for work on other streams.
  virtual llvm::Expected<double>
  measure(llvm::function_ref<llvm::Error(Stream)> enqueue,
          unsigned replays) = 0;
  /// Launches a kernel that does nothing, and that no other overlaps. It is
  /// only for the `enqueue` of `measure`.
  virtual llvm::Error launchOrdinaryKernel() = 0;
};

} // namespace splitk

#endif // SPLITK_RUNTIME_CUDADEVICE_H
