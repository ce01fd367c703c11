// Runs each product as lowered code, or with any argument through the generated
// header. Checks those of whole numbers, and prints a hash of the others.

#include "Matrices.h"

#include "own.h"

static own_module module;
static int live;

// Gives exactly what is asked for, so that the emulator sees any overrun.
static void *allocate(void *context, uint64_t bytes, void *stream) {
  void *memory;
  REQUIRE(!cuMemAlloc_v2(&memory, bytes));
  ++live;
  return memory;
}

static void release(void *context, void *memory, void *stream) {
  REQUIRE(!cuMemFree_v2(memory));
  --live;
}

#define PRODUCT(name)                                                          \
  Lowered _mlir_ciface_##name;                                                 \
  static void launch_##name(Matrix *d, Matrix *a, Matrix *b) {                 \
    int64_t m = a->sizes[0], k = a->sizes[1];                                  \
    d->allocated = d->aligned = mgpuMemAlloc(m * N * sizeof(float), NULL, 0);  \
    own_##name##_arguments call = {                                            \
        a->aligned, m, k, b->aligned, k, d->aligned};                          \
    uint64_t bytes = own_##name##_workspace_size(&call, NULL).workspace_bytes; \
    void *workspace = mgpuMemAlloc(bytes, NULL, 0);                            \
    REQUIRE(!own_##name##_initialize(&module, &call, workspace, bytes, NULL)   \
                 .error);                                                      \
    REQUIRE(                                                                   \
        !own_##name##_launch(&module, &call, workspace, bytes, NULL).error);   \
    mgpuMemFree(workspace, NULL);                                              \
  }
#include "products.inc"
#undef PRODUCT

static void run(const char *name, Lowered *function) {
  static const struct {
    int m, k, isWhole;
  } cases[] = {{19, 200, 1}, {3, 136, 0}, {2, 0, 1}, {0, 64, 1}};
  fprintf(stderr, "%s\n", name);
  for (int i = 0; i < 4; ++i) {
    int m = cases[i].m, k = cases[i].k;
    Matrix a = makeFactor(hostA, m, k, cases[i].isWhole);
    Matrix b = makeFactor(hostB, N, k, cases[i].isWhole), d;
    function(&d, &a, &b);
    if (cases[i].isWhole) {
      requireProduct(d.aligned, m, k);
    } else {
      uint32_t bits[MostM * N], hash = 0;
      REQUIRE(!cuMemcpyDtoH_v2(bits, d.aligned, m * N * sizeof(float)));
      for (int j = 0; j < m * N; ++j)
        hash = hash * 31 + bits[j];
      fprintf(stderr, "bits %08x\n", hash);
    }
    mgpuMemFree(d.allocated, NULL);
    REQUIRE(live == 0);
    freeFactor(a);
    freeFactor(b);
  }
}

int main(int argc, char **argv) {
  enterContext();
  splitkHostSetAllocator(&(SplitkHostAllocator){allocate, release, NULL});
  REQUIRE(argc == 1 || !own_load(&module).error);
#define PRODUCT(name)                                                          \
  run(#name, argc == 1 ? _mlir_ciface_##name : launch_##name);
#include "products.inc"
  if (argc > 1)
    own_unload(&module);
  leaveContext();
}
