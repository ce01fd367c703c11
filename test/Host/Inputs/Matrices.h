// Factors on the GPU, and the check of their product.

#include "Driver.h"

#include "splitk-c/Host.h"

#include <string.h>

enum { N = 64, MostM = 80, MostK = 256 };

typedef struct {
  void *allocated, *aligned;
  int64_t offset, sizes[2], strides[2];
} Matrix;

typedef void Lowered(Matrix *d, Matrix *a, Matrix *b);

static _Float16 hostA[MostM * MostK], hostB[N * MostK];
static float hostD[MostM * N];

// Whole numbers make every sum exact. With fractions, its bits show its order.
static Matrix makeFactor(_Float16 *values, int64_t rows, int64_t k,
                         int isWhole) {
  void *memory = NULL;
  for (int64_t i = 0; i < rows * k; ++i)
    values[i] =
        (_Float16)(isWhole ? rand() % 9 - 4 : (rand() % 2001 - 1000) / 77.0);
  if (rows && k) {
    REQUIRE(!cuMemAlloc_v2(&memory, rows * k * 2));
    REQUIRE(!cuMemcpyHtoD_v2(memory, values, rows * k * 2));
  }
  return (Matrix){memory, memory, 0, {rows, k}, {k, 1}};
}

static void freeFactor(Matrix factor) {
  REQUIRE(!factor.allocated || !cuMemFree_v2(factor.allocated));
}

static void requireProduct(void *d, int64_t m, int64_t k) {
  REQUIRE(!m || !cuMemcpyDtoH_v2(hostD, d, m * N * sizeof(float)));
  for (int64_t i = 0; i < m * N; ++i) {
    float sum = 0;
    for (int64_t j = 0; j < k; ++j)
      sum += (float)hostA[i / N * k + j] * (float)hostB[i % N * k + j];
    REQUIRE(hostD[i] == sum);
  }
}

static void enterContext(void) {
  void *context;
  REQUIRE(!cuDevicePrimaryCtxRetain(&context, 0) &&
          !cuCtxPushCurrent_v2(context));
}

static void leaveContext(void) {
  void *context;
  REQUIRE(!cuCtxPopCurrent_v2(&context) && !cuDevicePrimaryCtxRelease_v2(0));
}
