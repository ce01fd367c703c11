// Runs layer.mlir with nothing but the NVIDIA driver:
//
//   splitk-compile layer.mlir --emit c -o layer.h
//   cc main.c -I. -l:libcuda.so.1

#include "layer.h"

#include <stdio.h>
#include <stdlib.h>

// With the CUDA toolkit, include <cuda.h> instead.
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuDevicePrimaryCtxRelease_v2(int device);
int cuCtxPushCurrent_v2(void *context);
int cuCtxPopCurrent_v2(void **context);
int cuMemAlloc_v2(void **address, size_t bytes);
int cuMemFree_v2(void *address);
int cuMemcpyHtoD_v2(void *to, const void *from, size_t bytes);
int cuMemcpyDtoH_v2(void *to, const void *from, size_t bytes);

enum { Tokens = 3, N = 64, K = 2048, HalfOne = 0x3c00, HalfTwo = 0x4000 };

static void checkDriver(int result) {
  if (result) {
    fprintf(stderr, "CUDA error %d\n", result);
    exit(1);
  }
}

static layer_status check(layer_status status) {
  if (status.error) {
    fprintf(stderr, "%s (CUDA error %d)\n", status.error, status.driver_result);
    exit(1);
  }
  return status;
}

// Returns device memory that holds `count` copies of an f16.
static void *upload(size_t count, uint16_t bits) {
  static uint16_t host[N * K];
  for (size_t i = 0; i < count; ++i)
    host[i] = bits;
  void *address;
  checkDriver(cuMemAlloc_v2(&address, count * sizeof bits));
  checkDriver(cuMemcpyHtoD_v2(address, host, count * sizeof bits));
  return address;
}

int main(void) {
  void *context;
  checkDriver(cuInit(0));
  checkDriver(cuDevicePrimaryCtxRetain(&context, 0));
  checkDriver(cuCtxPushCurrent_v2(context));
  layer_module module;
  check(layer_load(&module));

  float y[Tokens][N];
  void *x = upload((size_t)Tokens * K, HalfOne);
  void *w = upload((size_t)N * K, HalfTwo);
  layer_project_arguments arguments = {
      .arg0 = x, .arg0_size0 = Tokens, .arg1 = w};
  checkDriver(cuMemAlloc_v2(&arguments.result0, sizeof y));

  uint64_t bytes =
      check(layer_project_workspace_size(&arguments, NULL)).workspace_bytes;
  void *workspace = NULL;
  if (bytes)
    checkDriver(cuMemAlloc_v2(&workspace, bytes));
  check(layer_project_initialize(&module, &arguments, workspace, bytes, NULL));
  check(layer_project_launch(&module, &arguments, workspace, bytes, NULL));
  checkDriver(cuMemcpyDtoH_v2(y, arguments.result0, sizeof y));
  printf("y[2][63] = %g\n", y[2][63]);

  if (workspace)
    cuMemFree_v2(workspace);
  cuMemFree_v2(arguments.result0);
  cuMemFree_v2(x);
  cuMemFree_v2(w);
  layer_unload(&module);
  cuCtxPopCurrent_v2(&context);
  cuDevicePrimaryCtxRelease_v2(0);
  return 0;
}
