//===- Grouping.cpp - Chooses the ops that share a kernel -----------------===//

#include "Grouping.h"

#include "Footprint.h"

using namespace mlir;
using namespace mlir::splitk;

namespace {
/// Ops that can all sink to where the walk has come.
struct Group {
  std::unique_ptr<RowProgram> program;
  Footprint footprint;
};
} // namespace

static std::unique_ptr<RowProgram> merge(const RowProgram &x,
                                         const RowProgram &y) {
  SmallVector<RowStage, 0> stages;
  for (const RowProgram *part : {&x, &y})
    stages.append(part->steps.begin(), part->steps.end());
  llvm::sort(stages, [](const RowStage &first, const RowStage &second) {
    return first.op->isBeforeInBlock(second.op);
  });
  return RowProgram::get(stages);
}

/// Open groups never conflict with each other, so any of them may merge.
static void groupBlock(Block &block, const DenseSet<Operation *> &work,
                       SmallVectorImpl<std::unique_ptr<RowProgram>> &closed) {
  std::vector<Group> open;
  for (Operation &op : block) {
    Group own = {nullptr, Footprint(&op)};
    if (auto structured = dyn_cast<linalg::LinalgOp>(op);
        structured && work.contains(&op))
      if (std::optional<RowStage> stage = RowStage::get(structured))
        own.program = RowProgram::get(*stage);

    // One merge can bring the reduction that makes another possible.
    for (bool grew = own.program != nullptr; std::exchange(grew, false);)
      for (Group &group : llvm::reverse(open)) {
        if (!group.program || !group.footprint.sharesBufferWith(own.footprint))
          continue;
        if (auto merged = merge(*group.program, *own.program)) {
          own.program = std::move(merged);
          own.footprint.add(group.footprint);
          group.program = nullptr;
          grew = true;
        }
      }

    for (Group &group : open)
      if (group.program && group.footprint.conflictsWith(own.footprint))
        closed.push_back(std::move(group.program));
    llvm::erase_if(open, [](const Group &group) { return !group.program; });
    if (own.program)
      open.push_back(std::move(own));
  }
  for (Group &group : open)
    closed.push_back(std::move(group.program));
}

SmallVector<std::unique_ptr<RowProgram>>
splitk::findRowPrograms(ArrayRef<Operation *> work) {
  DenseSet<Operation *> ops(llvm::from_range, work);
  SetVector<Block *> blocks;
  for (Operation *op : work)
    blocks.insert(op->getBlock());
  SmallVector<std::unique_ptr<RowProgram>> programs;
  for (Block *block : blocks)
    groupBlock(*block, ops, programs);
  return programs;
}
