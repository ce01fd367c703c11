//===- CublasLt.cu - cuBLASLt's heuristics for one product ----------------===//
//
// cuBLASLt is column-major, so a row-major D = A B runs as D' = B' A'.
//
//===----------------------------------------------------------------------===//

#include <cublasLt.h>

#include <cstdint>

namespace {

constexpr int kMaxAlgorithms = 32;
constexpr size_t kWorkspaceBytes = 32 << 20;

/// The product that `selectProduct` last described.
struct Product {
  cublasLtMatmulDescOpaque_t operation;
  cublasLtMatrixLayoutOpaque_t a, b, d;
  cublasLtMatmulHeuristicResult_t algorithms[kMaxAlgorithms];
  bool isDouble;
} product;

cublasLtHandle_t getHandle() {
  static cublasLtHandle_t handle = [] {
    cublasLtHandle_t created = nullptr;
    cublasLtCreate(&created);
    return created;
  }();
  return handle;
}

/// Describes the transpose of a packed `rows` by `columns` operand.
void describe(cublasLtMatrixLayout_t layout,
              cublasLtMatmulDescAttributes_t transposition, cudaDataType type,
              int64_t rows, int64_t columns, bool isRowMajor) {
  int64_t inner = isRowMajor ? columns : rows;
  int64_t outer = isRowMajor ? rows : columns;
  cublasLtMatrixLayoutInit(layout, type, inner, outer, inner);
  cublasOperation_t operation = isRowMajor ? CUBLAS_OP_N : CUBLAS_OP_T;
  cublasLtMatmulDescSetAttribute(&product.operation, transposition, &operation,
                                 sizeof(operation));
}

} // namespace

extern "C" size_t getVersion() { return cublasLtGetVersion(); }

/// Returns how many algorithms the heuristics offer. The first is the default.
extern "C" int selectProduct(int m, int n, int k, cudaDataType input,
                             cudaDataType output, bool isRowMajorA,
                             bool isRowMajorB) {
  product.isDouble = input == CUDA_R_64F;
  cublasLtMatmulDescInit(&product.operation,
                         product.isDouble ? CUBLAS_COMPUTE_64F
                                          : CUBLAS_COMPUTE_32F,
                         product.isDouble ? CUDA_R_64F : CUDA_R_32F);
  describe(&product.b, CUBLASLT_MATMUL_DESC_TRANSA, input, k, n, isRowMajorB);
  describe(&product.a, CUBLASLT_MATMUL_DESC_TRANSB, input, m, k, isRowMajorA);
  cublasLtMatrixLayoutInit(&product.d, output, n, m, n);

  cublasLtMatmulPreferenceOpaque_t preference;
  cublasLtMatmulPreferenceInit(&preference);
  cublasLtMatmulPreferenceSetAttribute(
      &preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &kWorkspaceBytes,
      sizeof(kWorkspaceBytes));
  int count = 0;
  cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      getHandle(), &product.operation, &product.b, &product.a, &product.d,
      &product.d, &preference, kMaxAlgorithms, product.algorithms, &count);
  return status == CUBLAS_STATUS_SUCCESS ? count : 0;
}

extern "C" bool multiply(int algorithm, const void *a, const void *b, void *d,
                         void *workspace, cudaStream_t stream) {
  auto run = [&](auto one) {
    decltype(one) zero = 0;
    return cublasLtMatmul(getHandle(), &product.operation, &one, b, &product.b,
                          a, &product.a, &zero, d, &product.d, d, &product.d,
                          &product.algorithms[algorithm].algo, workspace,
                          kWorkspaceBytes, stream) == CUBLAS_STATUS_SUCCESS;
  };
  return product.isDouble ? run(1.0) : run(1.0f);
}
