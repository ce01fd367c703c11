//===- CudaStopwatch.cpp - Times launches with a cold cache ---------------===//

#include "CudaStopwatch.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace splitk;
using namespace splitk::cuda;

/// Evicts L2 by reading a buffer of zeros. Writing one would leave dirty lines,
/// whose write-back the timed kernels would pay for. The store never happens;
/// it keeps the loads alive.
static constexpr StringLiteral flushPtx = R"(
.version 6.3
.target sm_75
.address_size 64
.visible .entry flush(.param .u64 begin, .param .u64 end) {
  .reg .pred %p;
  .reg .u32 %block, %blocks, %threads, %thread;
  .reg .u64 %at, %end, %first, %step, %low, %high, %seen;
  ld.param.u64 %first, [begin];
  ld.param.u64 %end, [end];
  mov.u32 %block, %ctaid.x;
  mov.u32 %blocks, %nctaid.x;
  mov.u32 %threads, %ntid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %thread, %block, %threads, %thread;
  mul.lo.u32 %threads, %blocks, %threads;
  mad.wide.u32 %at, %thread, 16, %first;
  mul.wide.u32 %step, %threads, 16;
  mov.u64 %seen, 0;
next:
  setp.ge.u64 %p, %at, %end;
  @%p bra done;
  ld.global.v2.u64 {%low, %high}, [%at];
  or.b64 %seen, %seen, %low;
  or.b64 %seen, %seen, %high;
  add.u64 %at, %at, %step;
  bra next;
done:
  setp.ne.u64 %p, %seen, 0;
  @%p st.global.u64 [%first], %seen;
  ret;
}
)";

Expected<std::unique_ptr<Stopwatch>>
Stopwatch::create(const Driver &driver, Device &device, uint64_t l2Bytes,
                  unsigned multiprocessors) {
  std::unique_ptr<Stopwatch> watch(new Stopwatch(driver));
  // Capturing a blocking stream would bar other threads from the null stream.
  if (Error error =
          driver.check(driver.createStream(&watch->stream, streamNonBlocking),
                       "create a stream"))
    return error;
  for (Handle *event : {&watch->start, &watch->stop})
    if (Error error =
            driver.check(driver.createEvent(event, 0), "create an event"))
      return error;

  uint64_t bytes = alignTo(4 * l2Bytes, 16);
  if (Error error =
          DeviceBuffer::allocate(device, bytes).moveInto(watch->ballast))
    return error;
  if (Error error =
          device.fill(watch->ballast.getAddress(), 0, bytes, watch->stream))
    return error;
  watch->flushConfig.grid[0] = 8 * multiprocessors;
  watch->flushConfig.block[0] = 256;
  if (Error error = device.load(flushPtx).moveInto(watch->library))
    return error;
  if (Error error = watch->library->getKernel("flush", watch->flushConfig)
                        .moveInto(watch->flush))
    return error;
  return watch;
}

Stopwatch::~Stopwatch() {
  for (Handle event : {start, stop})
    if (event)
      driver.destroyEvent(event);
  if (stream)
    driver.destroyStream(stream);
}

Error Stopwatch::launchIdle() {
  LaunchConfig config = flushConfig;
  config.grid[0] = 1;
  DeviceAddress nowhere = ballast.getAddress();
  return flush->launch(config, {&nowhere, &nowhere}, stream);
}

Expected<double> Stopwatch::replay(Handle instance) {
  DeviceAddress begin = ballast.getAddress(), end = begin + ballast.getBytes();
  if (Error error = flush->launch(flushConfig, {&begin, &end}, stream))
    return error;
  float milliseconds = 0;
  Result result = driver.recordEvent(start, stream);
  if (result == Success)
    result = driver.launchGraph(instance, stream);
  if (result == Success)
    result = driver.recordEvent(stop, stream);
  if (result == Success)
    result = driver.synchronize(stream);
  if (result == Success)
    result = driver.getElapsedTime(&milliseconds, start, stop);
  if (Error error = driver.check(result, "time a graph"))
    return error;
  return milliseconds * 1e3;
}

Expected<double> Stopwatch::measure(function_ref<Error(Stream)> enqueue,
                                    unsigned replays) {
  Handle graph = nullptr, instance = nullptr;
  scope_exit cleanup([&] {
    if (instance)
      driver.destroyInstance(instance);
    if (graph)
      driver.destroyGraph(graph);
  });
  if (Error error = driver.check(driver.beginCapture(stream, captureRelaxed),
                                 "capture a graph"))
    return error;
  Error enqueued = enqueue(stream);
  Result result = driver.endCapture(stream, &graph);
  if (enqueued)
    return enqueued;
  if (result == Success)
    result = driver.instantiateGraph(&instance, graph, 0);
  if (Error error = driver.check(result, "capture a graph"))
    return error;

  // The first replay also uploads the graph, so it does not count.
  SmallVector<double> times(std::max(replays, 1U) + 1);
  for (double &time : times)
    if (Error error = replay(instance).moveInto(time))
      return error;
  times.erase(times.begin());
  sort(times);
  return times[times.size() / 2];
}
