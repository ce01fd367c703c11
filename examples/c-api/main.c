// Compiles a matmul and runs it on a GPU, or on the emulator if there is none.
//
//   cc main.c -I SPLITK/include -L SPLITK/build/lib -lsplitk

#include <splitk-c/SplitK.h>

#include <stdio.h>
#include <stdlib.h>

enum { M = 2, N = 8, K = 1024 };

static const char source[] =
    "func.func @matmul(%a: memref<2x1024xf32>, %b: memref<1024x8xf32>,\n"
    "                  %c: memref<2x8xf32>) {\n"
    "  linalg.matmul ins(%a, %b : memref<2x1024xf32>, memref<1024x8xf32>)\n"
    "                outs(%c : memref<2x8xf32>)\n"
    "  return\n"
    "}";

static void check(SplitkError *error) {
  if (!error)
    return;
  fprintf(stderr, "%s\n", splitkErrorGetMessage(error));
  exit(1);
}

// Returns device memory that holds `count` copies of `value`.
static void *upload(SplitkDevice *device, size_t count, float value) {
  static float host[K * N];
  for (size_t i = 0; i < count; ++i)
    host[i] = value;
  void *address;
  check(splitkDeviceAllocate(device, count * sizeof(float), &address));
  check(splitkDeviceCopyTo(device, address, host, count * sizeof(float)));
  return address;
}

int main(void) {
  SplitkCompileOptions options = {.structSize = sizeof options};
  SplitkDevice *device;
  splitkErrorDestroy(splitkDeviceOpenGpu(0, &device));
  if (!device) {
    device = splitkDeviceCreateEmulator(0);
    options.imageKind = SplitkImageEmulator;
  }
  options.chip = splitkDeviceGetChip(device);

  SplitkModule *module;
  SplitkLoadedModule *loaded;
  SplitkCall *call;
  check(splitkCompile((SplitkBytes){source, sizeof source - 1}, &options,
                      &module));
  check(splitkModuleLoad(module, device, &loaded));
  check(splitkCallCreate(loaded, 0, &call));

  void *a = upload(device, (size_t)M * K, 1);
  void *b = upload(device, (size_t)K * N, 2);
  void *c = upload(device, (size_t)M * N, 3);
  SplitkArgument arguments[] = {{.value = (uintptr_t)a},
                                {.value = (uintptr_t)b},
                                {.value = (uintptr_t)c}};
  SplitkOperands operands = {.arguments = arguments, .numArguments = 3};

  SplitkWorkspaceSize size;
  check(splitkModuleQuery(module, 0, arguments, 3, &size, NULL));
  uint64_t bytes = size.tickets + size.scratch;
  void *workspace;
  check(splitkDeviceAllocate(device, bytes, &workspace));
  check(splitkCallInitialize(call, operands, workspace, bytes, NULL));
  check(splitkCallRun(call, NULL));

  float result[M][N];
  check(splitkDeviceSynchronize(device, NULL));
  check(splitkDeviceCopyFrom(device, result, c, sizeof result));
  printf("c[1][7] = %g on %s\n", result[1][7], splitkDeviceGetName(device));

  splitkDeviceDeallocate(device, workspace);
  splitkDeviceDeallocate(device, a);
  splitkDeviceDeallocate(device, b);
  splitkDeviceDeallocate(device, c);
  splitkCallDestroy(call);
  splitkLoadedModuleDestroy(loaded);
  splitkModuleDestroy(module);
  splitkDeviceDestroy(device);
  return 0;
}
