//===- Cutlass.cuh - CUTLASS's kernels behind one signature ---------------===//
//
// cutlass.py instantiates one of these templates for each configuration.
//
//===----------------------------------------------------------------------===//

#include <cutlass/epilogue/thread/linear_combination.h>
#include <cutlass/epilogue/thread/linear_combination_clamp.h>
#include <cutlass/gemm/device/gemm.h>
#include <cutlass/gemm/device/gemm_splitk_parallel.h>

using namespace cutlass;
using gemm::GemmShape;

/// All matrices are packed.
struct Arguments {
  int m, n, k, partitions;
  double alpha, beta;
  void *a, *b, *c, *d, *workspace;
  cudaStream_t stream;
};

template <typename Element, typename Layout>
TensorRef<Element, Layout> packed(void *data, int rows, int columns) {
  return {static_cast<Element *>(data), Layout::packed({rows, columns})};
}

template <typename Gemm, typename Compute>
bool runGemm(const Arguments &args) {
  using In = typename Gemm::ElementA;
  using Out = typename Gemm::ElementC;
  typename Gemm::Arguments arguments(
      {args.m, args.n, args.k},
      packed<In, typename Gemm::LayoutA>(args.a, args.m, args.k),
      packed<In, typename Gemm::LayoutB>(args.b, args.k, args.n),
      packed<Out, typename Gemm::LayoutC>(args.c, args.m, args.n),
      packed<Out, typename Gemm::LayoutC>(args.d, args.m, args.n),
      {Compute(float(args.alpha)), Compute(float(args.beta))}, args.partitions);
  Gemm gemm;
  return gemm.initialize(arguments, args.workspace) == Status::kSuccess &&
         gemm.run(args.stream) == Status::kSuccess;
}

template <typename In, typename Sum, typename Out, typename LayoutA,
          typename LayoutB, typename LayoutD, typename OpClass, typename Arch,
          typename Block, typename Warp, typename Instruction, int Stages,
          int InWidth, int SumWidth, int OutWidth>
bool runSplitK(const Arguments &args) {
  using Gemm = gemm::device::GemmSplitKParallel<
      In, LayoutA, In, LayoutB, Out, LayoutD, Sum, OpClass, Arch, Block, Warp,
      Instruction, epilogue::thread::LinearCombination<Out, OutWidth, Sum, Sum>,
      epilogue::thread::Convert<Sum, SumWidth, Sum>,
      reduction::thread::ReduceAdd<Sum, Sum, OutWidth>,
      gemm::threadblock::GemmSplitKHorizontalThreadblockSwizzle, Stages,
      InWidth, InWidth>;
  return runGemm<Gemm, Sum>(args);
}

/// B must be shuffled as `reorder_column` does it.
template <typename Element, typename Arch, typename Block, typename Warp,
          typename Instruction, int Stages>
bool runInterleaved(const Arguments &args) {
  constexpr int kGroup = 256 / sizeof_bits<Element>::value;
  using Columns = layout::ColumnMajorInterleaved<kGroup>;
  using Gemm = gemm::device::Gemm<
      Element, Columns, Element, layout::RowMajorInterleaved<kGroup>, Element,
      Columns, int32_t, arch::OpClassTensorOp, Arch, Block, Warp, Instruction,
      epilogue::thread::LinearCombinationClamp<Element, kGroup / 4, int32_t,
                                               float>,
      gemm::threadblock::GemmIdentityThreadblockSwizzle<>, Stages>;
  return runGemm<Gemm, float>(args);
}

/// Adds the f32 slices in `args.a`.
template <typename Out, int Width, int Rows, int Columns>
bool runReduction(const Arguments &args) {
  using Reduce = reduction::kernel::ReduceSplitK<
      MatrixShape<Rows, Columns>,
      epilogue::thread::LinearCombination<Out, Width, float, float>,
      reduction::thread::ReduceAdd<float, float, Width>>;
  MatrixCoord size(args.m, args.n);
  typename Reduce::Params params(
      size, args.partitions, size_t(args.m) * args.n,
      packed<float, layout::RowMajor>(args.a, args.m, args.n),
      packed<Out, layout::RowMajor>(args.d, args.m, args.n),
      packed<Out, layout::RowMajor>(args.c, args.m, args.n),
      {float(args.alpha), float(args.beta)});
  Kernel<Reduce>
      <<<Reduce::grid_shape(size), Reduce::block_shape(), 0, args.stream>>>(
          params);
  return cudaGetLastError() == cudaSuccess;
}
