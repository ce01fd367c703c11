//===- Calls.cpp - The C API's loading and running ------------------------===//

#include "Handles.h"

#include "splitk/Runtime/Errors.h"

using namespace splitk;
using llvm::ArrayRef;
using llvm::SmallVector;

static SplitkError *checkIndex(const Manifest &manifest, size_t function) {
  if (function < manifest.functions.size())
    return nullptr;
  return toHandle(makeError("there is no function {0}: the module has {1}",
                            function, manifest.functions.size()));
}

static SmallVector<Argument, 8> convert(const SplitkArgument *arguments,
                                        size_t count) {
  SmallVector<Argument, 8> converted;
  for (const SplitkArgument &argument : ArrayRef(arguments, count))
    converted.push_back(
        {argument.value,
         {argument.sizes, argument.sizes ? argument.rank : 0},
         {argument.strides, argument.strides ? argument.rank : 0}});
  return converted;
}

static SmallVector<Argument, 8> getArguments(const SplitkOperands &operands) {
  return convert(operands.arguments, operands.numArguments);
}

static SmallVector<DeviceAddress> getResults(const SplitkOperands &operands) {
  SmallVector<DeviceAddress> results;
  for (void *result : ArrayRef(operands.results, operands.numResults))
    results.push_back(toAddress(result));
  return results;
}

SplitkError *splitkModuleQuery(const SplitkModule *module, size_t function,
                               const SplitkArgument *arguments,
                               size_t numArguments,
                               SplitkWorkspaceSize *workspace,
                               int64_t *resultSizes) {
  if (SplitkError *error = checkIndex(module->compiled.manifest, function))
    return error;
  const FunctionInfo &info = module->compiled.manifest.functions[function];
  Evaluation evaluation(info);
  if (llvm::Error error = evaluation.evaluate(convert(arguments, numArguments)))
    return toHandle(std::move(error));
  WorkspaceSize size = evaluation.getWorkspaceSize();
  if (workspace)
    *workspace = {size.tickets, size.scratch};
  if (resultSizes)
    for (const ResultInfo &result : info.results)
      for (Expr extent : result.sizes)
        *resultSizes++ = evaluation.get(extent);
  return nullptr;
}

SplitkError *splitkModuleLoad(const SplitkModule *module, SplitkDevice *device,
                              SplitkLoadedModule **loaded) {
  *loaded = nullptr;
  bool isForEmulator = module->compiled.imageKind == ImageKind::Emulator;
  if (isForEmulator != (device->emulator != nullptr))
    return toHandle(
        makeError("cannot load on {0} a module that was compiled {1} "
                  "SplitkImageEmulator",
                  device->name, isForEmulator ? "with" : "without"));
  auto result = LoadedModule::load(*device->device, module->compiled);
  if (result)
    *loaded = new SplitkLoadedModule{std::move(*result)};
  return toHandle(result.takeError());
}

void splitkLoadedModuleDestroy(SplitkLoadedModule *loaded) { delete loaded; }

SplitkError *splitkCallCreate(const SplitkLoadedModule *loaded, size_t function,
                              SplitkCall **call) {
  SplitkError *error = checkIndex(loaded->module->getManifest(), function);
  *call = error ? nullptr : new SplitkCall{Call(*loaded->module, function)};
  return error;
}

void splitkCallDestroy(SplitkCall *call) { delete call; }

SplitkError *splitkCallInitialize(SplitkCall *call, SplitkOperands operands,
                                  void *workspace, uint64_t workspaceBytes,
                                  void *stream) {
  return toHandle(
      call->call.initialize(getArguments(operands), getResults(operands),
                            {toAddress(workspace), workspaceBytes}, stream));
}

SplitkError *splitkCallBind(SplitkCall *call, SplitkOperands operands,
                            void *tickets, uint64_t ticketBytes, void *scratch,
                            uint64_t scratchBytes) {
  return toHandle(call->call.bind(getArguments(operands), getResults(operands),
                                  {toAddress(tickets), ticketBytes},
                                  {toAddress(scratch), scratchBytes}));
}

SplitkError *splitkCallUpdate(SplitkCall *call, SplitkOperands operands) {
  return toHandle(
      call->call.update(getArguments(operands), getResults(operands)));
}

SplitkError *splitkCallRun(SplitkCall *call, void *stream) {
  return toHandle(call->call.run(stream));
}
