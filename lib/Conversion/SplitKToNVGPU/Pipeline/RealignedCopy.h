//===- RealignedCopy.h - Wide copies of lines that start anywhere ---------===//
//
// A line's *head* is what comes before its first address that is a multiple of
// 16 bytes. `cp.async` brings the chunks from there on to the start of the
// line's place in the tile, and the chunk that ends with the head to a tile of
// heads. Once they have landed, the line moves up by the length of its head.
//
//   global memory   |.....abc|defghijk|lmnop...|
//   as it lands     |.....abc|  |defghijk|lmnop000|
//   realigned                   |abcdefgh|ijklmnop|
//
// One warp does all this for a line, so it takes no barrier of the block.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_SPLITKTONVGPU_PIPELINE_REALIGNEDCOPY_H
#define SPLITK_LIB_CONVERSION_SPLITKTONVGPU_PIPELINE_REALIGNEDCOPY_H

#include "Pipeline/Ring.h"

namespace mlir::splitk {

/// The transfer of a `splitk.fill` with heads, which all threads take part in.
class RealignedCopy {
public:
  /// Into `stage` of `ring`.
  RealignedCopy(KernelBuilder &b, const Transfer &transfer, RingOp ring,
                Int stage);

  /// Starts the copies, if the step `exists`.
  void start(Int exists);
  /// Moves the lines into place. The copies of the whole warp must have landed.
  void realign();

private:
  /// What a thread knows of one line of the tile, in elements.
  struct Line {
    /// Of the thread's position in the source.
    Int offset;
    Int headLength;
    /// How much of the line exists.
    Int length;
  };

  /// The line of the position that lies `step` on from the thread's `first`.
  Line getLine(Int first, uint32_t step) const;
  Int getHeadLength(Int first, uint32_t step) const;
  /// Where the chunk that ends with that line's head lands.
  Int getHeadChunk(Int first, uint32_t step) const;
  Int getPlaceInLine(Int position) const;
  void copyChunks();
  void copyHead(Int first, uint32_t step);
  void realignRun(Int first, uint32_t step);

  KernelBuilder &b;
  Transfer transfer;
  SharedType tile;
  Access access;
  /// The elements of a chunk.
  int64_t width;
  int64_t elementBytes;
  bool isAlongK;
  Memory shared;
  Int tileOffset, headsOffset;
  /// To the positions of chunks. Neighbouring lanes copy neighbouring chunks,
  /// but each thread moves a `run` of them, and then those of other lines.
  TileLayout copies, moves;
  LinearMap run;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_SPLITKTONVGPU_PIPELINE_REALIGNEDCOPY_H
