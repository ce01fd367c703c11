//===- Routing.h - Which rows each group has ------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BLOCK_SCHEDULE_ROUTING_H
#define SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BLOCK_SCHEDULE_ROUTING_H

#include "Block/BlockLowering.h"

namespace mlir::splitk {

/// Each block works the routing out for itself, so no kernel has to sort first.
/// The rows without a group count as one more group, which comes last.
class Routing {
public:
  /// Emits the count of each group's rows and tiles, which all threads run.
  Routing(KernelBuilder &b, ScheduleOp op);

  /// The tiles along M of the first `count` groups.
  Int getTilesBefore(int64_t count) const {
    return loadEntry(b, firstTiles, b.i32(count));
  }
  int64_t getGroups() const { return groups; }

  /// Gives `item`, whose M counts the rows of all tiles, its group and its
  /// rows. Each warp keeps its own list, so that a producer can run ahead.
  void route(WorkItem &item);

private:
  Value viewList(Int firstByte, int64_t length);
  void store(Value list, Int index, Int value);
  void forEachShare(Int count, Int worker, int64_t workers,
                    function_ref<void(Int)> body);
  Int read(Int index);
  Int readGroupOf(Int row);
  void readAll();
  void scan(Value list, function_ref<Int(Int)> get,
            function_ref<Int(Int, Int)> combine);
  Int countRows(Int group);
  Int findGroup(Int tile);
  void listRows(Value list, Int group, Int skipped);
  void listMatches(Value list, Int group, Int skipped);

  KernelBuilder &b;
  ScheduleOp op;
  Access source;
  bool hasOffsets;
  int64_t groups, tileRows;
  RoutingLayout layout;
  Int m, lane;
  /// By group. With indices, the second holds each one's number of rows.
  Value firstTiles, firstRows;
  /// Each thread's variables for the tile along M that it routed last, and its
  /// group.
  Value lastTile, lastGroup;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BLOCK_SCHEDULE_ROUTING_H
