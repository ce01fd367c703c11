//===- Call.cpp - A function with its arguments, ready to run -------------===//

#include "splitk/Runtime/Call.h"

#include "splitk/Runtime/Errors.h"
#include "splitk/Runtime/Separations.h"
#include "llvm/ADT/STLExtras.h"

using namespace llvm;
using namespace splitk;

static Error checkMemory(const FunctionInfo &function, StringRef what,
                         Memory memory, uint64_t needed) {
  if (needed == 0)
    return Error::success();
  if (!memory.address)
    return makeError("'{0}' needs {1} bytes of {2}, but got a null pointer",
                     function.name, needed, what);
  if (memory.bytes < needed)
    return makeError("'{0}' needs {1} bytes of {2}, but got {3}", function.name,
                     needed, what, memory.bytes);
  if (memory.address % bufferAlignment)
    return makeError("'{0}' needs its {1} aligned to {2} bytes, but got {3:x}",
                     function.name, what, bufferAlignment, memory.address);
  return Error::success();
}

Call::Call(const LoadedModule &module, unsigned function)
    : module(module), index(function),
      function(module.getManifest().functions[function]),
      evaluation(this->function) {}

Error Call::canImplement(ArrayRef<Argument> arguments) const {
  return Evaluation(function).evaluate(arguments);
}

Expected<WorkspaceSize>
Call::getWorkspaceSize(ArrayRef<Argument> arguments) const {
  Evaluation query(function);
  if (Error error = query.evaluate(arguments))
    return error;
  return query.getWorkspaceSize();
}

Error Call::initialize(ArrayRef<Argument> arguments,
                       ArrayRef<DeviceAddress> results, Memory workspace,
                       Stream stream) {
  ready = false;
  tickets = scratch = {};
  Expected<WorkspaceSize> size = getWorkspaceSize(arguments);
  if (!size)
    return size.takeError();
  if (Error error =
          checkMemory(function, "workspace", workspace, size->getTotal()))
    return error;
  // Nothing is zeroed until the workspace is known to be apart from the rest.
  Error error = bind(
      arguments, results, {workspace.address, size->tickets},
      {workspace.address + size->tickets, workspace.bytes - size->tickets});
  if (!error && size->tickets)
    error =
        module.getDevice().fill(workspace.address, 0, size->tickets, stream);
  if (error) {
    ready = false;
    // They may not be zero, so `update` must not use them.
    tickets = {};
  }
  return error;
}

Error Call::bind(ArrayRef<Argument> arguments, ArrayRef<DeviceAddress> results,
                 Memory tickets, Memory scratch) {
  this->tickets = tickets;
  this->scratch = scratch;
  return update(arguments, results);
}

Error Call::update(ArrayRef<Argument> arguments,
                   ArrayRef<DeviceAddress> results) {
  ready = false;
  if (results.size() != function.results.size())
    return makeError("'{0}' has {1} results, but got {2}", function.name,
                     function.results.size(), results.size());
  if (Error error =
          evaluation.evaluate(arguments, {results, module.getConstants(),
                                          tickets.address, scratch.address}))
    return error;
  if (Error error = checkAddresses(arguments, results))
    return error;
  launches.clear();
  arena.Reset();
  if (Error error = evaluation.forEachRound([&] { return prepareRound(); }))
    return error;
  ready = true;
  return Error::success();
}

Error Call::checkAddresses(ArrayRef<Argument> arguments,
                           ArrayRef<DeviceAddress> results) const {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const ArgumentInfo &info = function.arguments[i];
    if (info.isBuffer && !arguments[i].value && !info.optional &&
        !evaluation.isEmpty(info.sizes))
      return makeError("argument {0} of '{1}' is a null pointer", i,
                       function.name);
  }
  for (size_t i = 0; i < results.size(); ++i)
    if ((!results[i] || results[i] % bufferAlignment) &&
        !evaluation.isEmpty(function.results[i].sizes))
      return makeError("result {0} of '{1}' must be non-null and aligned to "
                       "{2} bytes, but is at {3:x}",
                       i, function.name, bufferAlignment, results[i]);
  WorkspaceSize size = evaluation.getWorkspaceSize();
  if (Error error =
          checkMemory(function, "zeroed workspace", tickets, size.tickets))
    return error;
  return checkMemory(function, "scratch workspace", scratch, size.scratch);
}

static TensorMapSpec getSpec(const TensorMapInfo &map,
                             const Evaluation &evaluation) {
  TensorMapSpec spec;
  spec.base = evaluation.get(map.base);
  spec.elementBytes = map.elementBytes;
  for (Expr size : map.sizes)
    spec.sizes.push_back(evaluation.get(size));
  for (Expr stride : map.strideBytes)
    spec.strideBytes.push_back(evaluation.get(stride));
  spec.box = map.box;
  spec.swizzleBytes = map.swizzleBytes;
  return spec;
}

Error Call::prepareRound() {
  if (const Separation *broken = findOverlap(function, evaluation))
    return makeError("cannot run '{0}': {1}", function.name, broken->message);
  for (auto [position, launch] : enumerate(function.launches)) {
    if (!evaluation.isLaunched(launch))
      continue;
    LaunchConfig config = getLaunchConfig(launch);
    for (size_t axis = 0; axis < 3; ++axis)
      config.grid[axis] = evaluation.get(launch.grid[axis]);
    size_t count = launch.parameters.size();
    MutableArrayRef<void *> pointers(arena.Allocate<void *>(count), count);
    launches.push_back({&module.getKernel(index, position), config, pointers});

    for (auto [pointer, parameter] : zip_equal(pointers, launch.parameters)) {
      if (const auto *map = std::get_if<TensorMapInfo>(&parameter)) {
        Expected<TensorMap> encoded =
            module.getDevice().encode(getSpec(*map, evaluation));
        if (!encoded)
          return encoded.takeError();
        pointer = new (arena.Allocate<TensorMap>()) TensorMap(*encoded);
      } else {
        pointer = new (arena.Allocate<int64_t>())
            int64_t(evaluation.get(std::get<Expr>(parameter)));
      }
    }
  }
  return Error::success();
}

Error Call::run(Stream stream) {
  if (!ready)
    return makeError("cannot run '{0}' before it is initialised",
                     function.name);
  for (const Launch &launch : launches)
    if (Error error =
            launch.kernel->launch(launch.config, launch.parameters, stream))
      return error;
  return Error::success();
}
