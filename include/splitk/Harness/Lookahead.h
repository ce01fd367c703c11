//===- Lookahead.h - Prepares work on threads, and takes it in order ------===//

#ifndef SPLITK_HARNESS_LOOKAHEAD_H
#define SPLITK_HARNESS_LOOKAHEAD_H

#include "llvm/Support/Threading.h"

#include <cstddef>
#include <deque>
#include <future>

namespace splitk {

/// Leaves a core to the thread that drives the device.
inline unsigned getDefaultJobs() {
  return llvm::hardware_concurrency().compute_thread_count() - 1;
}

/// Calls `consume(i, prepare(i))` on this thread for each i below `count` in
/// turn, until it returns false. Up to `jobs` threads run `prepare` ahead.
template <typename Prepare, typename Consume>
void lookAhead(size_t count, unsigned jobs, Prepare prepare, Consume consume) {
  std::deque<std::future<decltype(prepare(0))>> pending;
  std::launch policy = jobs > 1 ? std::launch::async : std::launch::deferred;
  for (size_t index = 0, next = 0; index < count; ++index) {
    while (next < count && (pending.empty() || pending.size() < jobs))
      pending.push_back(std::async(policy, prepare, next++));
    if (!consume(index, pending.front().get()))
      return;
    pending.pop_front();
  }
}

} // namespace splitk

#endif // SPLITK_HARNESS_LOOKAHEAD_H
