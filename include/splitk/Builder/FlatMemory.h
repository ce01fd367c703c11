//===- FlatMemory.h - Loads and stores by element offset ------------------===//

#ifndef SPLITK_BUILDER_FLATMEMORY_H
#define SPLITK_BUILDER_FLATMEMORY_H

#include "splitk/Builder/KernelBuilder.h"

namespace mlir::splitk {

/// Reinterprets a buffer of bytes as `type`, from `firstByte` on.
Value viewBytes(KernelBuilder &b, Value bytes, MemRefType type, Int firstByte);

/// A flat buffer that is addressed in elements, even packed ones. An access of
/// several elements is aligned to its size.
class Memory {
public:
  /// `buffer` has rank 1, and holds `element` or its storage type.
  Memory(KernelBuilder &b, Value buffer, Type element)
      : b(b), buffer(buffer), element(element) {}
  /// Reinterprets all of a buffer of bytes.
  static Memory view(KernelBuilder &b, Value bytes, Type element);

  Value getBuffer() const { return buffer; }
  Int getIndex(Int offset) const;
  /// The storage elements that `count` elements take.
  int64_t getStoredCount(int64_t count) const;
  /// A pointer in the NVVM address space that the buffer lies in.
  Value getPointer(Int offset) const;

  /// These move `count` elements as one opaque value.
  Type getRawType(int64_t count) const;
  Value loadRaw(Int offset, int64_t count) const;
  /// Reads global memory only if `condition` holds.
  Value loadRawOrZero(Int offset, int64_t count, Int condition) const;
  void storeRaw(Int offset, Value raw) const;

  /// Starts global memory on its way to the L2 cache, which is always safe.
  void prefetch(Int offset) const;

  /// The `count` elements in `raw`, which comes from `offset`.
  Values unpack(Value raw, Int offset, int64_t count) const;
  Values load(Int offset, int64_t count) const {
    return unpack(loadRaw(offset, count), offset, count);
  }
  void store(Int offset, ValueRange elements) const;

private:
  bool isPacked() const { return element.isInteger(4); }

  KernelBuilder &b;
  Value buffer;
  Type element;
};

} // namespace mlir::splitk

#endif // SPLITK_BUILDER_FLATMEMORY_H
