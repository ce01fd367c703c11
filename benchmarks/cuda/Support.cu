//===- Support.cu - The read floor, and an ordinary small kernel ----------===//

#include <cstdint>
#include <cuda_runtime.h>

namespace {

constexpr int kThreads = 256;
constexpr int kLoadsInFlight = 8;

__device__ unsigned sink;

__global__ void readKernel(const uint4 *data, size_t count) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
#endif
  size_t stride = size_t(gridDim.x) * kThreads;
  unsigned digest = 0;
  for (size_t first = blockIdx.x * kThreads + threadIdx.x; first < count;
       first += kLoadsInFlight * stride) {
    uint4 words[kLoadsInFlight] = {};
#pragma unroll
    for (int load = 0; load < kLoadsInFlight; ++load)
      if (size_t index = first + load * stride; index < count)
        words[load] = __ldg(data + index);
    for (uint4 word : words)
      digest += word.x + word.y + word.z + word.w;
  }
  // Almost never true, but the compiler has to keep the loads.
  if (digest == 0x9e3779b9)
    sink = digest;
}

__global__ void ordinaryKernel(float *values) {
  values[blockIdx.x * kThreads + threadIdx.x] *= 0.5f;
}

} // namespace

extern "C" bool readBytes(const void *data, size_t bytes, int blocks,
                          bool overlap, cudaStream_t stream) {
  cudaLaunchAttribute attribute = {};
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = {};
  config.gridDim = blocks;
  config.blockDim = kThreads;
  config.stream = stream;
  config.attrs = &attribute;
  config.numAttrs = overlap;
  return cudaLaunchKernelEx(&config, readKernel,
                            static_cast<const uint4 *>(data),
                            bytes / sizeof(uint4)) == cudaSuccess;
}

/// `count` is a multiple of 256.
extern "C" bool halveValues(float *values, int count, cudaStream_t stream) {
  ordinaryKernel<<<count / kThreads, kThreads, 0, stream>>>(values);
  return cudaGetLastError() == cudaSuccess;
}
