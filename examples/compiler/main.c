// Calls @layer of layer.mlir on a stream of its own, and checks the result.

#include "splitk-c/Host.h"

#include <stdio.h>

enum { M = 5, N = 64, K = 4096 };

// MLIR's descriptor of a memref of rank 2.
typedef struct {
  void *allocated, *aligned;
  int64_t offset, sizes[2], strides[2];
} Matrix;

void _mlir_ciface_layer(Matrix *y, Matrix *x, Matrix *w);

static Matrix upload(const float *values, int64_t rows, void *stream) {
  void *memory = mgpuMemAlloc(rows * K * sizeof(float), stream, 0);
  mgpuMemcpy(memory, values, rows * K * sizeof(float), stream);
  return (Matrix){memory, memory, 0, {rows, K}, {K, 1}};
}

int main(void) {
  static float x[M * K], w[N * K], y[M * N];
  for (int i = 0; i < M * K; ++i)
    x[i] = (float)(i % 7 - 3);
  for (int i = 0; i < N * K; ++i)
    w[i] = (float)(i % 21 - 10);

  void *stream = mgpuStreamCreate();
  splitkHostSetStream(stream);
  Matrix gpuX = upload(x, M, stream), gpuW = upload(w, N, stream), gpuY;
  _mlir_ciface_layer(&gpuY, &gpuX, &gpuW);
  mgpuMemcpy(y, gpuY.aligned, sizeof y, stream);
  mgpuMemFree(gpuY.allocated, stream);
  mgpuMemFree(gpuW.allocated, stream);
  mgpuMemFree(gpuX.allocated, stream);
  mgpuStreamSynchronize(stream);
  mgpuStreamDestroy(stream);

  int right = 0;
  for (int i = 0; i < M * N; ++i) {
    float sum = 0;
    for (int k = 0; k < K; ++k)
      sum += x[i / N * K + k] * w[i % N * K + k];
    right += y[i] == (sum > 0 ? sum : 0);
  }
  printf("y[0][0] = %g, and %d of %d results are right\n", y[0], right, M * N);
  return right != M * N;
}
