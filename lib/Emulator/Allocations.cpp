//===- Allocations.cpp - The memory that kernels may touch ----------------===//

#include "Allocations.h"

#include "Ordering.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <cstring>

using namespace splitk::emulator;

AddressMap::AddressMap(const std::multiset<Range> &unmerged) {
  for (Range range : unmerged) {
    if (!ranges.empty() && range.begin < ranges.back().end)
      ranges.back().end = std::max(ranges.back().end, range.end);
    else
      ranges.push_back(range);
  }
}

llvm::ArrayRef<char> AddressMap::find(uint64_t address) const {
  auto range = llvm::partition_point(
      ranges, [&](Range candidate) { return candidate.end <= address; });
  if (range == ranges.end() || address < range->begin)
    return {};
  return {toHost(range->begin), range->end - range->begin};
}

bool AddressMap::contains(uint64_t address, uint64_t size) const {
  return isWithin(address, size, find(address));
}

std::string AddressMap::describe(uint64_t address) const {
  if (ranges.empty() || address == 0)
    return llvm::formatv("address {0:x}", address);
  auto distance = [&](Range range) {
    return address < range.begin ? range.begin - address
                                 : address - std::min(address, range.end);
  };
  Range nearest = *llvm::min_element(
      ranges, [&](Range a, Range b) { return distance(a) < distance(b); });
  return llvm::formatv("offset {0} of a buffer of {1} bytes",
                       static_cast<int64_t>(address - nearest.begin),
                       nearest.end - nearest.begin);
}

llvm::Expected<uint64_t> Allocations::allocate(uint64_t bytes) {
  constexpr uint64_t kAlignment = 256;
  // The gap keeps a small overrun from landing in the next buffer.
  constexpr uint64_t kGap = 4096;
  constexpr uint64_t kLimit = uint64_t{1} << 40;
  std::unique_ptr<void, Free> memory(
      bytes > kLimit
          ? nullptr
          : std::aligned_alloc(kAlignment,
                               llvm::alignTo(bytes + kGap, kAlignment)));
  if (!memory)
    return llvm::createStringError(llvm::formatv(
        "the emulator is out of memory: cannot allocate {0} bytes", bytes));
  std::memset(memory.get(), kPoison, bytes);

  auto address = reinterpret_cast<uint64_t>(memory.get());
  std::scoped_lock lock(mutex);
  owned[address] = {std::move(memory), bytes};
  add(address, bytes);
  return address;
}

void Allocations::deallocate(uint64_t address) {
  std::scoped_lock lock(mutex);
  if (auto buffer = owned.extract(address))
    remove(address, buffer.mapped().bytes);
}

void Allocations::add(uint64_t address, uint64_t bytes) {
  std::scoped_lock lock(mutex);
  ranges.insert({address, address + bytes});
}

void Allocations::remove(uint64_t address, uint64_t bytes) {
  std::scoped_lock lock(mutex);
  ranges.extract({address, address + bytes});
}

AddressMap Allocations::getAddressMap() const {
  std::scoped_lock lock(mutex);
  return AddressMap(ranges);
}
