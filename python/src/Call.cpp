//===- Call.cpp - Loading and launching, for Python -----------------------===//

#include "Call.h"

#include "Worker.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <cmath>

using namespace splitk::python;

namespace {
/// Lets the emulator's kernels touch some host memory for a while.
class Loan {
public:
  explicit Loan(SplitkDevice *device) : device(device) {}
  Loan(const Loan &) = delete;
  ~Loan() {
    for (std::span<char> range : ranges)
      splitkDeviceRelease(device, range.data(), range.size());
  }

  void add(uint64_t address, Extent extent) {
    std::span range(std::bit_cast<char *>(address + extent.begin),
                    extent.end - extent.begin);
    if (range.empty())
      return;
    check(splitkDeviceBorrow(device, range.data(), range.size()));
    ranges.push_back(range);
  }

private:
  SplitkDevice *device;
  std::vector<std::span<char>> ranges;
};
} // namespace

static Extent getExtent(const Layout &layout, int64_t elementBits) {
  int64_t first = 0, last = 0;
  for (size_t axis = 0; axis < layout.first.size(); ++axis) {
    if (layout.first[axis] == 0)
      return {};
    int64_t reach = (layout.first[axis] - 1) * layout.second[axis];
    (reach < 0 ? first : last) += reach;
  }
  return {first * elementBits / 8, ((last + 1) * elementBits + 7) / 8};
}

Call::Call(const LoadedModule &loaded, size_t function,
           std::vector<Argument> given)
    : device(loaded.device),
      signature(splitkModuleGetSignature(loaded.module.handle.get(), function)),
      described(std::move(given)) {
  SplitkCall *call = nullptr;
  check(splitkCallCreate(loaded.handle.get(), function, &call));
  handle.reset(call);

  for (const Argument &argument : described) {
    if (const auto *layout = std::get_if<Layout>(&argument))
      arguments.push_back({0, layout->first.size(), layout->first.data(),
                           layout->second.data()});
    else
      arguments.push_back({std::get<uint64_t>(argument), 0, nullptr, nullptr});
  }
  std::span resultTypes(signature->results, signature->numResults);
  Dimensions resultSizes;
  for (const SplitkValueType &type : resultTypes)
    resultSizes.resize(resultSizes.size() + type.rank);
  check<std::invalid_argument>(
      splitkModuleQuery(loaded.module.handle.get(), function, arguments.data(),
                        arguments.size(), &workspaceSize, resultSizes.data()));

  for (size_t index = 0; index < described.size(); ++index) {
    const SplitkValueType &type = signature->arguments[index];
    extents.push_back(
        type.isBuffer
            ? getExtent(std::get<Layout>(described[index]), type.elementBits)
            : Extent());
  }
  auto next = resultSizes.begin();
  for (const SplitkValueType &type : resultTypes) {
    int64_t count = 1;
    for (int64_t size : resultShapes.emplace_back(next, next + type.rank))
      count *= size;
    next += type.rank;
    extents.push_back(getExtent({{count}, {1}}, type.elementBits));
  }
  results.resize(resultTypes.size());
}

static uint64_t getIntegerOrAddress(nb::handle operand) {
  return PyLong_Check(operand.ptr()) ? nb::cast<uint64_t>(operand)
                                     : getAddress(operand);
}

uint64_t Call::getBits(size_t index, nb::handle operand) const {
  if (!PyFloat_CheckExact(operand.ptr()))
    return getIntegerOrAddress(operand);
  auto value = nb::cast<double>(operand);
  if (signature->arguments[index].elementBits == 64)
    return std::bit_cast<uint64_t>(value);
  auto narrow = static_cast<float>(value);
  if (std::isinf(narrow) && !std::isinf(value))
    throw std::overflow_error(
        nb::str("{} does not fit in a float32").format(operand).c_str());
  return std::bit_cast<uint32_t>(narrow);
}

void Call::run(const nb::list &operands, uintptr_t stream, uintptr_t tickets,
               nb::handle workspace) {
  std::vector<uint64_t> values(extents.size());
  for (size_t index = 0; index < values.size(); ++index)
    values[index] = getBits(index, operands[index]);
  uint64_t memory = getIntegerOrAddress(workspace);
  nb::gil_scoped_release unlocked;
  launch(values, stream, tickets, memory, /*watchesSignals=*/true);
}

void Call::launch(std::span<const uint64_t> values, uintptr_t stream,
                  uintptr_t tickets, uint64_t workspace, bool watchesSignals) {
  bool clearsTickets = workspaceSize.tickets && !tickets;
  uint64_t bytes =
      workspaceSize.scratch + (clearsTickets ? workspaceSize.tickets : 0);

  Loan loan(device.handle.get());
  if (device.isEmulator) {
    for (size_t index = 0; index < values.size(); ++index)
      loan.add(values[index], extents[index]);
    loan.add(workspace, {0, static_cast<int64_t>(bytes)});
  }

  std::scoped_lock lock(mutex);
  auto value = values.begin();
  for (SplitkArgument &argument : arguments)
    argument.value = *value++;
  for (void *&result : results)
    result = std::bit_cast<void *>(*value++);
  SplitkOperands bound{arguments.data(), arguments.size(), results.data(),
                       results.size()};
  auto toPointer = [](uintptr_t address) {
    return std::bit_cast<void *>(address);
  };
  check<std::invalid_argument>(
      clearsTickets
          ? splitkCallInitialize(handle.get(), bound, toPointer(workspace),
                                 bytes, toPointer(stream))
          : splitkCallBind(handle.get(), bound, toPointer(tickets),
                           workspaceSize.tickets, toPointer(workspace), bytes));
  if (!device.isEmulator || !watchesSignals)
    return check(splitkCallRun(handle.get(), toPointer(stream)));
  Owned<SplitkError, splitkErrorDestroy> error;
  Worker().run([&] { error.reset(splitkCallRun(handle.get(), nullptr)); },
               Worker::OnInterrupt::Wait);
  check(error.release());
}

void splitk::python::bindCall(nb::module_ &scope) {
  nb::class_<LoadedModule>(scope, "LoadedModule")
      .def(nb::init<const Module &, const Device &>(), nb::keep_alive<1, 2>(),
           nb::keep_alive<1, 3>(), nb::call_guard<nb::gil_scoped_release>());

  nb::class_<Call>(scope, "Call")
      .def(nb::init<const LoadedModule &, size_t, std::vector<Argument>>(),
           nb::keep_alive<1, 2>())
      .def_prop_ro("ticket_bytes",
                   [](const Call &call) { return call.workspaceSize.tickets; })
      .def_prop_ro("scratch_bytes",
                   [](const Call &call) { return call.workspaceSize.scratch; })
      .def_ro("result_shapes", &Call::resultShapes)
      .def("run", &Call::run);
}
