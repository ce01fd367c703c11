// What the host chooses, and what the library's own allocator promises. With an
// argument, makes the mistake that it names.

#include "Matrices.h"
#include "MockDriver.h"

Lowered _mlir_ciface_branch, _mlir_ciface_loop_over_k;

enum { M = 9, K = 72 };
static Matrix a, b;

static void *allocateOn(void *expected, uint64_t bytes, void *stream) {
  void *memory;
  REQUIRE(stream == expected && !cuMemAlloc_v2(&memory, bytes));
  return memory;
}

static void freeOn(void *expected, void *memory, void *stream) {
  REQUIRE(stream == expected && !cuMemFree_v2(memory));
}

static void *refuse(void *context, uint64_t bytes, void *stream) {
  return NULL;
}

static void multiply(Lowered *function, void *stream) {
  Matrix d;
  splitkHostSetStream(stream);
  function(&d, &a, &b);
  REQUIRE(!cuStreamSynchronize(stream));
  requireProduct(d.aligned, M, K);
  REQUIRE(!cuMemsetD8Async(d.aligned, 0xff, M * N * sizeof(float), stream));
  mgpuMemFree(d.allocated, stream);
}

// Returns the address that a block had.
static void *borrow(void *stream) {
  void *memory = mgpuMemAlloc(4096, stream, 0);
  mgpuMemFree(memory, stream);
  return memory;
}

static void reusesMemoryOnlyOnOneStream(void *stream) {
  multiply(_mlir_ciface_branch, stream);
  void *first = borrow(stream);
  int live = cuMockCountLive();
  multiply(_mlir_ciface_branch, stream);
  REQUIRE(borrow(stream) == first && cuMockCountLive() == live);

  void *other = mgpuStreamCreate();
  multiply(_mlir_ciface_branch, other);
  REQUIRE(borrow(other) != first);
  mgpuStreamDestroy(other);
  REQUIRE(cuMockCountLive() == live);
}

static void givesAGraphItsOwnMemory(void *stream) {
  void *eager = borrow(stream), *graph, *instance;
  Matrix d;
  splitkHostSetStream(stream);
  REQUIRE(!cuStreamBeginCapture_v2(stream, 0));
  void *captured = borrow(stream);
  _mlir_ciface_branch(&d, &a, &b);
  REQUIRE(!cuStreamEndCapture(stream, &graph));
  REQUIRE(captured != eager && borrow(stream) == eager);
  REQUIRE(!cuGraphInstantiateWithFlags(&instance, graph, 0));
  for (int replay = 0; replay < 2; ++replay) {
    REQUIRE(!cuMemsetD8Async(d.aligned, 0xff, M * N * sizeof(float), stream));
    REQUIRE(!cuGraphLaunch(instance, stream));
    requireProduct(d.aligned, M, K);
  }
  REQUIRE(!cuGraphExecDestroy(instance) && !cuGraphDestroy(graph));
}

static void freesIdleMemoryWhenTheGpuIsFull(void *stream) {
  multiply(_mlir_ciface_loop_over_k, stream);
  int live = cuMockCountLive();
  // The allocation follows two questions, and a look at the context before
  // each.
  cuMockFail(6, 2);
  void *memory = mgpuMemAlloc(1 << 20, stream, 0);
  REQUIRE(cuMockFail(0, 0) == 0 && memory && cuMockCountLive() < live);
}

int main(int argc, char **argv) {
  enterContext();
  a = makeFactor(hostA, M, K, 1);
  b = makeFactor(hostB, N, K, 1);
  void *stream = mgpuStreamCreate();
  if (argc > 1 && !strcmp(argv[1], "sizes"))
    b.sizes[1] -= 8;
  if (argc > 1 && !strcmp(argv[1], "allocator"))
    splitkHostSetAllocator(&(SplitkHostAllocator){refuse, freeOn, NULL});

  reusesMemoryOnlyOnOneStream(stream);
  givesAGraphItsOwnMemory(stream);
  freesIdleMemoryWhenTheGpuIsFull(stream);
  splitkHostSetAllocator(&(SplitkHostAllocator){allocateOn, freeOn, stream});
  multiply(_mlir_ciface_loop_over_k, stream);

  mgpuStreamDestroy(stream);
  freeFactor(a);
  freeFactor(b);
  leaveContext();
}
