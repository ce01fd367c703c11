// Calls arithmetic.mlir through its header, as C or as C++.

#include "ops.h"

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
int cuCtxPushCurrent_v2(void *context);
int cuCtxPopCurrent_v2(void **context);
#ifdef __cplusplus
}
#endif

static void show(ops_status status) {
  fprintf(stderr, "status: %s\n", status.error ? status.error : "ok");
}

int main(void) {
  static ops_tensor_map memory[5];
  ops_module module;
  show(ops_load(&module));
  cuCtxPushCurrent_v2(NULL);
  show(ops_load(&module));
  ops_k2____ops____arguments arguments = {-7, 2, memory, 5};
  show(ops_k2____ops____launch(&module, &arguments, NULL, 0, NULL));
  arguments.arg1 = 0;
  show(ops_k2____ops____launch(&module, &arguments, NULL, 0, NULL));
  arguments.arg1 = -8;
  show(ops_k2____ops____launch(&module, &arguments, NULL, 0, NULL));
  ops_unload(&module);
  return cuCtxPopCurrent_v2(NULL);
}
