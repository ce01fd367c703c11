//===- Rig.cpp - A workload on a device -----------------------------------===//

#include "splitk/Harness/Rig.h"

#include "splitk/Runtime/Errors.h"

using namespace mlir;
using namespace mlir::splitk;
using llvm::Error;
using llvm::Expected;
using rt::DeviceBuffer;
using rt::HostBuffer;
using rt::makeError;

/// A timed graph has as many launches as these two allow.
static constexpr uint64_t maxCopies = 40;
static constexpr uint64_t maxPoolBytes = 1500 << 20;

Expected<Rig> Rig::create(rt::Device &device, const rt::FunctionInfo &signature,
                          const Workload &workload) {
  Rig rig(device, signature, workload);
  rig.arguments.resize(workload.arguments.size());
  for (auto [index, argument] : llvm::enumerate(workload.arguments)) {
    if (!signature.arguments[index].isBuffer)
      continue;
    if (Error error =
            DeviceBuffer::allocate(device, workload.skews[index] +
                                               argument.getBytes().size())
                .moveInto(rig.arguments[index]))
      return error;
    if (Error error = rig.upload(index))
      return error;
  }
  for (const rt::BufferLayout &result : workload.results)
    if (Error error = DeviceBuffer::allocate(device, result.getBytes())
                          .moveInto(rig.results.emplace_back()))
      return error;
  return rig;
}

rt::DeviceAddress Rig::getAddress(size_t argument) const {
  return arguments[argument].getAddress() + workload.skews[argument];
}

Error Rig::upload(size_t argument) {
  StringRef bytes = workload.arguments[argument].getBytes();
  if (bytes.empty())
    return Error::success();
  return device.copyToDevice(getAddress(argument), bytes.data(), bytes.size());
}

bool Rig::isRotated(size_t argument) const {
  return arguments[argument].getBytes() &&
         !signature.arguments[argument].written;
}

/// Copy 0 is the original.
SmallVector<rt::Argument> Rig::getArguments(size_t copy) const {
  SmallVector<rt::Argument> list;
  for (auto [index, argument] : llvm::enumerate(workload.arguments)) {
    const rt::BufferLayout &layout = argument.getLayout();
    rt::DeviceAddress base =
        copy ? copies[copy][index] + workload.skews[index] : getAddress(index);
    list.push_back({signature.arguments[index].isBuffer
                        ? base + layout.getOffsetBytes()
                        : argument.load(0),
                    layout.sizes, layout.strides});
  }
  return list;
}

SmallVector<rt::DeviceAddress> Rig::getResults() const {
  SmallVector<rt::DeviceAddress> addresses;
  for (const DeviceBuffer &result : results)
    addresses.push_back(result.getAddress());
  return addresses;
}

Expected<rt::WorkspaceSize> Rig::initialize(rt::Call &call) {
  SmallVector<rt::Argument> list = getArguments(0);
  Expected<rt::WorkspaceSize> size = call.getWorkspaceSize(list);
  if (!size)
    return size;
  uint64_t bytes = size->getTotal();
  if (bytes > workspace.getBytes())
    if (Error error = DeviceBuffer::allocate(device, bytes).moveInto(workspace))
      return error;
  if (bytes)
    if (Error error = device.fill(workspace.getAddress(), 0xff, bytes, nullptr))
      return error;
  if (Error error = call.initialize(list, getResults(),
                                    {workspace.getAddress(), bytes}, nullptr))
    return error;
  return size;
}

Error Rig::resetOutputs(rt::WorkspaceSize size) {
  if (size.scratch)
    if (Error error = device.fill(workspace.getAddress() + size.tickets, 0xff,
                                  size.scratch, nullptr))
      return error;
  for (auto [buffer, layout] : llvm::zip_equal(results, workload.results))
    if (buffer.getBytes())
      if (Error error =
              device.fill(buffer.getAddress(),
                          areResultsZeroed ? 0 : rt::getPoison(*layout.type),
                          buffer.getBytes(), nullptr))
        return error;
  for (auto [index, info] : llvm::enumerate(signature.arguments))
    if (info.written)
      if (Error error = upload(index))
        return error;
  return Error::success();
}

static Expected<HostBuffer> download(rt::Device &device,
                                     rt::DeviceAddress address,
                                     const rt::BufferLayout &layout) {
  Expected<HostBuffer> copy = HostBuffer::create(layout);
  if (copy && layout.getBytes())
    if (Error error =
            device.copyToHost(copy->getData(), address, layout.getBytes()))
      return error;
  return copy;
}

Expected<std::vector<HostBuffer>> Rig::downloadOutputs() const {
  if (Error error = device.synchronize(nullptr))
    return error;
  std::vector<HostBuffer> outputs;
  for (auto [buffer, layout] : llvm::zip_equal(results, workload.results))
    if (Error error = download(device, buffer.getAddress(), layout)
                          .moveInto(outputs.emplace_back()))
      return error;
  for (auto [index, info, original] :
       llvm::enumerate(signature.arguments, workload.arguments))
    if (info.written)
      if (Error error =
              download(device, getAddress(index), original.getLayout())
                  .moveInto(outputs.emplace_back()))
        return error;
  return outputs;
}

std::string Rig::getOutputName(size_t index) const {
  if (index < results.size())
    return "result " + std::to_string(index);
  SmallVector<size_t> written;
  for (auto [argument, info] : llvm::enumerate(signature.arguments))
    if (info.written)
      written.push_back(argument);
  return "argument " + std::to_string(written[index - results.size()]);
}

Error Rig::checkTickets(uint64_t bytes) const {
  std::string tickets(bytes, '\0');
  if (bytes)
    if (Error error =
            device.copyToHost(tickets.data(), workspace.getAddress(), bytes))
      return error;
  size_t stale = tickets.find_first_not_of('\0');
  if (stale != std::string::npos)
    return makeError("ticket {0} was not left zero", stale / 4);
  return Error::success();
}

Expected<std::vector<HostBuffer>> Rig::run(const rt::LoadedModule &module,
                                           unsigned function, unsigned runs) {
  rt::Call call(module, function);
  Expected<rt::WorkspaceSize> size = initialize(call);
  if (!size)
    return size.takeError();
  std::vector<HostBuffer> first;
  for (unsigned run = 0; run < runs; ++run) {
    if (Error error = resetOutputs(*size))
      return error;
    if (Error error = call.run(nullptr))
      return error;
    if (Error error = run == 0 ? downloadOutputs().moveInto(first)
                               : checkRepeated(first, "run " + Twine(run + 1)))
      return error;
  }
  if (Error error = checkTickets(size->tickets))
    return error;
  return first;
}

Error Rig::checkRepeated(ArrayRef<HostBuffer> first, const Twine &when) const {
  Expected<std::vector<HostBuffer>> outputs = downloadOutputs();
  if (!outputs)
    return outputs.takeError();
  for (auto [index, output] : llvm::enumerate(first))
    if (output.getBytes() != (*outputs)[index].getBytes())
      return makeError("{0} has other bits after {1} than after the first run",
                       getOutputName(index), when.str());
  return Error::success();
}

Error Rig::checkInputs() const {
  // In pieces, so that a large weight is not held a third time.
  constexpr size_t pieceBytes = 4 << 20;
  std::string piece;
  for (auto [index, argument] : llvm::enumerate(workload.arguments)) {
    StringRef original = argument.getBytes();
    for (size_t at = 0; isRotated(index) && at < original.size();
         at += pieceBytes) {
      piece.resize(std::min(pieceBytes, original.size() - at));
      if (Error error = device.copyToHost(piece.data(), getAddress(index) + at,
                                          piece.size()))
        return error;
      if (piece != original.substr(at, pieceBytes))
        return makeError("argument {0} should only be read, but has changed",
                         index);
    }
  }
  return Error::success();
}

Error Rig::replicateInputs(rt::CudaDevice &gpu) {
  auto getSlotBytes = [&](size_t index) {
    return isRotated(index) ? llvm::alignTo(arguments[index].getBytes(), 1024)
                            : 0;
  };
  uint64_t bytes = 0;
  for (size_t index = 0; index < arguments.size(); ++index)
    bytes += getSlotBytes(index);
  uint64_t count =
      std::clamp<uint64_t>(maxPoolBytes / (bytes + 1), 1, maxCopies);
  if (Error error =
          DeviceBuffer::allocate(device, (count - 1) * bytes).moveInto(pool))
    return error;

  std::vector<SmallVector<rt::DeviceAddress>> made(count);
  rt::DeviceAddress next = pool.getAddress();
  for (SmallVector<rt::DeviceAddress> &copy : llvm::drop_begin(made)) {
    for (auto [index, original] : llvm::enumerate(arguments)) {
      copy.push_back(isRotated(index) ? next : original.getAddress());
      if (isRotated(index))
        if (Error error = gpu.copyOnDevice(next, original.getAddress(),
                                           original.getBytes(), nullptr))
          return error;
      next += getSlotBytes(index);
    }
  }
  copies = std::move(made);
  return Error::success();
}

Expected<double> Rig::measure(rt::CudaDevice &gpu,
                              const rt::LoadedModule &module, unsigned function,
                              unsigned replays, bool mixed) {
  if (copies.empty())
    if (Error error = replicateInputs(gpu))
      return error;
  rt::Call call(module, function);
  Expected<rt::WorkspaceSize> size = initialize(call);
  if (!size)
    return size.takeError();
  if (Error error = device.synchronize(nullptr))
    return error;
  auto launchOrdinary = [&](rt::Stream) -> Error {
    for (size_t copy = 1; copy < copies.size(); copy += 2)
      if (Error error = gpu.launchOrdinaryKernel())
        return error;
    return Error::success();
  };
  mixed &= copies.size() > 1;
  if (mixed && !ordinaryTime)
    if (Error error =
            gpu.measure(launchOrdinary, replays).moveInto(ordinaryTime))
      return error;
  Expected<double> total = gpu.measure(
      [&](rt::Stream stream) -> Error {
        for (size_t copy = 0; copy < copies.size(); ++copy) {
          if (mixed && copy % 2)
            if (Error error = gpu.launchOrdinaryKernel())
              return error;
          if (Error error = call.update(getArguments(copy), getResults()))
            return error;
          if (Error error = call.run(stream))
            return error;
        }
        return Error::success();
      },
      replays);
  if (!total)
    return total;
  if (Error error = checkTickets(size->tickets))
    return error;
  return (*total - (mixed ? *ordinaryTime : 0)) /
         static_cast<double>(copies.size());
}
