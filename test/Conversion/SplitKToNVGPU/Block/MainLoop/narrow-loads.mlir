// Without cp.async, each thread copies 128 single bytes of A and 64 of B for a stage. The code holds 32 of each, once
// for the first steps and once for the others, and no branch around them.

// RUN: splitk-run %s --device emulator --chip sm_75 --check
// RUN: splitk-compile %s --chip sm_75 | grep -c '@%%p[0-9]* ld.global.b8' | grep -x 128
// RUN: %if ptxas %{ splitk-compile %s --chip sm_75 --emit cubin -o %t.cubin %}

func.func @f(%a: memref<67x1031xi8>, %b: memref<1031x33xi8>, %d: memref<67x33xi32>) {
  splitk.gemm {plan = #splitk.plan<block = 64x32x256, warp = 32x16x256, partitions = 1>}
      ins(%a, %b : memref<67x1031xi8>, memref<1031x33xi8>) outs(%d : memref<67x33xi32>) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}
