//===- HostOverlaps.cpp - The buffers that a function needs apart ---------===//
//
// There are two rules. Within a kernel, threads run in any order, so what it
// writes must be apart from its other buffers, except for an update in place.
// Across kernels, memrefs may alias as they do in the source. But a tensor or a
// result is a value, which bufferization took to have its memory to itself.
//
//===----------------------------------------------------------------------===//

#include "HostReader.h"

#include "splitk/Compiler/Elements.h"
#include "splitk/IR/KernelAccesses.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::splitk;
using rt::Expr;

SmallVector<size_t> HostReader::getOwners(const View &view) const {
  auto owners = llvm::to_vector_of<size_t>(view.arguments);
  for (size_t index : view.allocations)
    if (std::optional<int64_t> result = allocations[index].result)
      owners.push_back(function.arguments.size() + *result);
  return owners;
}

void HostReader::separate(const rt::ViewInfo &written,
                          const rt::ViewInfo &other, bool mayCoincide,
                          Expr condition, const Twine &message) {
  if (condition == 0 || (mayCoincide && written == other))
    return;
  std::tuple key(function.addView(written), function.addView(other),
                 mayCoincide);
  auto [entry, isNew] =
      separationIndices.try_emplace(key, function.separations.size());
  if (isNew)
    function.separations.push_back(
        {0, std::get<0>(key), std::get<1>(key), mayCoincide, message.str()});
  history.separations.resize(function.separations.size());
  Expr &needed = history.separations[entry->second];
  needed = exprs.select(exprs.select(isInRound, condition, 0), 1, needed);
}

void HostReader::separateFromEarlierWrites(const View &view) {
  auto isValue = [&](size_t owner) {
    return owner >= valueArguments.size() || valueArguments[owner];
  };
  for (size_t owner : getOwners(view))
    for (auto [earlier, isWritten] : llvm::enumerate(history.writes))
      if (earlier != owner && (isValue(earlier) || isValue(owner)))
        separate(callerBuffers[earlier].view, callerBuffers[owner].view,
                 /*mayCoincide=*/false, isWritten,
                 callerBuffers[earlier].name + " is written, but overlaps " +
                     callerBuffers[owner].name);
}

void HostReader::separateOperands(Value written, Value other,
                                  bool mayCoincide) {
  View x = getView(written), y = getView(other);
  SmallVector<size_t> xOwners = getOwners(x), yOwners = getOwners(y);
  // What the function allocates for itself meets nothing but its own views.
  if ((xOwners.empty() || yOwners.empty()) &&
      llvm::none_of(x.allocations, [&](size_t index) {
        return llvm::is_contained(y.allocations, index);
      }))
    return;
  auto describe = [](Value buffer, const View &view) -> rt::ViewInfo {
    return {getScalarType(cast<MemRefType>(buffer.getType()).getElementType()),
            view.base, view.offset, view.sizes, view.strides};
  };
  auto getName = [&](ArrayRef<size_t> owners) {
    return owners.size() == 1 ? callerBuffers[owners[0]].name : "a buffer";
  };
  separate(describe(written, x), describe(other, y), mayCoincide, 1,
           xOwners == yOwners
               ? "a view of " + getName(xOwners) +
                     " is written, but overlaps another that is in use"
               : getName(xOwners) + " is written, but overlaps " +
                     getName(yOwners));
}

LogicalResult HostReader::readAccesses(gpu::LaunchFuncOp op,
                                       const rt::LaunchInfo &launch) {
  Attribute attribute = op->getAttr(kAccessesAttrName);
  if (!attribute || !isPlaced)
    return success();
  auto accesses = dyn_cast<DenseI32ArrayAttr>(attribute);
  if (!accesses || accesses.size() != op.getNumKernelOperands())
    return op.emitOpError()
           << "needs " << kAccessesAttrName << " to be an array<i32> of length "
           << op.getNumKernelOperands() << ", but it is " << attribute;
  SmallVector<std::pair<Value, int64_t>> used;
  for (auto [operand, access] :
       llvm::zip_equal(op.getKernelOperands(), accesses.asArrayRef()))
    if (access && isa<MemRefType>(operand.getType()))
      used.emplace_back(operand, access);

  auto recordWrites = [&] {
    for (auto [buffer, access] : used)
      if (access < 0)
        for (size_t owner : getOwners(getView(buffer)))
          history.writes[owner] = 1;
  };
  // One thread keeps the source's order, as a series of kernels does.
  bool isSerial = llvm::count(launch.grid, Expr(1)) == 3 &&
                  llvm::count(launch.block, 1U) == 3;
  if (isSerial)
    recordWrites();
  for (auto [buffer, access] : used)
    separateFromEarlierWrites(uses.emplace_back(getView(buffer)));
  if (isSerial)
    return success();
  recordWrites();
  for (auto [written, pattern] : used)
    for (auto [other, access] : used)
      if (pattern < 0 && other != written)
        separateOperands(written, other, /*mayCoincide=*/access == -pattern);
  return success();
}

void HostReader::mergeHistory(Expr condition, History taken) {
  for (auto list : {&History::writes, &History::separations}) {
    size_t size = std::max((taken.*list).size(), (history.*list).size());
    (taken.*list).resize(size);
    (history.*list).resize(size);
    for (auto [a, b] : llvm::zip_equal(taken.*list, history.*list))
      b = exprs.select(condition, a, b);
  }
}

void HostReader::closeLoopHistory(History before, size_t firstUse,
                                  Expr isInside, Expr repeats,
                                  Expr isNonEmpty) {
  // A round cannot tell which branches other iterations take, so every write in
  // the body counts. It comes before every use in the next iteration.
  std::vector<Expr> writes = before.writes;
  for (auto [after, inside] : llvm::zip_equal(writes, history.writes)) {
    if (after == inside)
      continue;
    after = exprs.select(isNonEmpty, 1, after);
    inside = 1;
  }
  llvm::SaveAndRestore atBackEdge(isInRound, repeats);
  for (const View &view : llvm::drop_begin(uses, firstUse))
    separateFromEarlierWrites(view);
  mergeHistory(exprs.negate(isInside), std::move(before));
  history.writes = std::move(writes);
}
