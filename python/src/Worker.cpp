//===- Worker.cpp - Long work that Ctrl-C can stop ------------------------===//

#include "Worker.h"

#include "Core.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>
#include <vector>

using namespace splitk::python;
using namespace std::chrono_literals;

struct Worker::State {
  void waitUntilDone() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return isDone; });
  }

  /// Makes the process wait for the work before it destroys LLVM's globals.
  /// Needs the GIL.
  static void finishBeforeExit(std::shared_ptr<State> state) {
    static std::vector<std::shared_ptr<State>> left;
    static constexpr auto waitForAll = [] {
      for (const std::shared_ptr<State> &each : left)
        if (each->process == getpid())
          each->waitUntilDone();
    };
    // What is registered last runs first. An uncaught Ctrl-C ends the process
    // with a signal, which destroys nothing and so need not wait.
    [[maybe_unused]] static int registered =
        Py_AtExit([] { std::atexit(waitForAll); });
    std::erase_if(left, [](const auto &each) { return each.use_count() == 1; });
    left.push_back(std::move(state));
  }

  /// A forked child has none of its parent's threads.
  pid_t process = getpid();
  bool isInterrupted = false;
  std::mutex mutex;
  std::condition_variable changed;
  bool isDone = false;
  const std::function<void()> *callback = nullptr;
};

Worker::Worker() : state(std::make_shared<State>()) {}

void Worker::run(std::function<void()> work, OnInterrupt onInterrupt) {
  std::thread([state = state, work = std::move(work)] {
    splitkSetInterruptFlag(&state->isInterrupted);
    work();
    std::scoped_lock lock(state->mutex);
    state->isDone = true;
    state->changed.notify_all();
  }).detach();

  // Any other thread would be killed if it asked for the GIL during an exit.
  // glibc has gettid() only from 2.30.
  bool getsSignals = syscall(SYS_gettid) == getpid();
  std::unique_lock lock(state->mutex);
  try {
    while (!state->isDone) {
      state->changed.wait_for(lock, 20ms,
                              [&] { return state->isDone || state->callback; });
      const std::function<void()> *callback = state->callback;
      lock.unlock();
      if (callback || getsSignals) {
        nb::gil_scoped_acquire locked;
        if (callback)
          (*callback)();
        if (PyErr_CheckSignals() != 0)
          throw nb::python_error();
      }
      lock.lock();
      if (callback) {
        state->callback = nullptr;
        state->changed.notify_all();
      }
    }
  } catch (const std::exception &) {
    lock.lock();
    std::atomic_ref(state->isInterrupted) = true;
    state->changed.notify_all();
    lock.unlock();
    if (onInterrupt == OnInterrupt::Wait) {
      state->waitUntilDone();
    } else {
      nb::gil_scoped_acquire locked;
      State::finishBeforeExit(state);
    }
    throw;
  }
}

bool Worker::callBack(const std::function<void()> &callback) {
  std::unique_lock lock(state->mutex);
  state->callback = &callback;
  state->changed.notify_all();
  state->changed.wait(lock,
                      [&] { return !state->callback || state->isInterrupted; });
  return !state->isInterrupted;
}
