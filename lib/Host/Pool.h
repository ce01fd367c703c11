//===- Pool.h - GPU memory that is reused in stream order -----------------===//

#ifndef SPLITK_LIB_HOST_POOL_H
#define SPLITK_LIB_HOST_POOL_H

#include "splitk/Runtime/CudaDevice.h"
#include "llvm/ADT/DenseMap.h"

#include <map>
#include <mutex>
#include <vector>

namespace splitk {

/// A block goes only to later work of the stream that it was given back on, so
/// nothing waits. One that is given back during a capture stays with that
/// graph.
class Pool {
public:
  /// If `isZeroed`, blocks start as zeros and must be given back so.
  Pool(CudaDevice &device, bool isZeroed)
      : device(device), isZeroed(isZeroed) {}
  ~Pool();

  llvm::Expected<DeviceAddress> take(uint64_t bytes, Stream stream);
  /// Returns false if the block is not one of this pool's.
  llvm::Expected<bool> giveBack(DeviceAddress block, Stream stream);
  /// Frees the idle blocks of a stream that is about to be destroyed.
  llvm::Error forget(Stream stream);

private:
  /// Work that runs in order: a stream's, or its part of one capture.
  struct Queue {
    auto operator<=>(const Queue &) const = default;

    uint64_t capture, stream;
  };

  llvm::Expected<Queue> getQueue(Stream stream);
  llvm::Error clearAtOnce(DeviceAddress block, uint64_t bytes);
  void freeIdle(llvm::function_ref<bool(Queue)> isChosen);

  CudaDevice &device;
  bool isZeroed;
  std::mutex mutex;
  llvm::DenseMap<DeviceAddress, uint64_t> sizes;
  std::map<std::pair<Queue, uint64_t>, std::vector<DeviceAddress>> idle;
};

} // namespace splitk

#endif // SPLITK_LIB_HOST_POOL_H
