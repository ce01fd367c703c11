//===- Allocations.h - The memory that kernels may touch ------------------===//

#ifndef SPLITK_LIB_EMULATOR_ALLOCATIONS_H
#define SPLITK_LIB_EMULATOR_ALLOCATIONS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

namespace splitk::emulator {

/// The valid addresses at one moment.
class AddressMap {
public:
  struct Range {
    uint64_t begin, end;
    auto operator<=>(const Range &) const = default;
  };

  explicit AddressMap(const std::multiset<Range> &unmerged);

  /// Returns the buffer around `address`, or an empty one.
  llvm::ArrayRef<char> find(uint64_t address) const;
  bool contains(uint64_t address, uint64_t size) const;

  /// Says where `address` lies relative to the nearest buffer.
  std::string describe(uint64_t address) const;

private:
  /// Sorted and disjoint.
  std::vector<Range> ranges;
};

/// Owned and borrowed buffers. Thread-safe.
class Allocations {
public:
  llvm::Expected<uint64_t> allocate(uint64_t bytes);
  void deallocate(uint64_t address);

  void add(uint64_t address, uint64_t bytes);
  void remove(uint64_t address, uint64_t bytes);

  AddressMap getAddressMap() const;

private:
  struct Free {
    void operator()(void *memory) const { std::free(memory); }
  };
  struct Buffer {
    std::unique_ptr<void, Free> memory;
    uint64_t bytes;
  };

  mutable std::recursive_mutex mutex;
  std::map<uint64_t, Buffer> owned;
  std::multiset<AddressMap::Range> ranges;
};

/// Device addresses are host addresses.
inline char *toHost(uint64_t address) {
  return reinterpret_cast<char *>(address);
}

inline bool isWithin(uint64_t address, uint64_t size,
                     llvm::ArrayRef<char> bytes) {
  uint64_t offset = address - reinterpret_cast<uint64_t>(bytes.data());
  return offset < bytes.size() && size <= bytes.size() - offset;
}

} // namespace splitk::emulator

#endif // SPLITK_LIB_EMULATOR_ALLOCATIONS_H
