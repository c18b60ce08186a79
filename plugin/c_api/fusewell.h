/* Fusewell's operators on the CPU, in the two-phase form of CANN's aclnn calls.
 *
 *   int64_t dims[] = {2, 3};
 *   fwTensor x = {in, FW_FLOAT32, 2, dims, NULL}, y = {out, FW_FLOAT32, 2, dims, NULL};
 *   uint64_t size;
 *   fwExecutor* executor;
 *   if (fwSoftmaxGetWorkspaceSize(&x, -1, NULL, &y, &size, &executor)) puts(fwGetLastError());
 *   void* workspace = malloc(size);
 *   if (fwSoftmax(workspace, size, executor)) puts(fwGetLastError());
 *
 * The first call checks and plans. The second runs, and frees the executor unless it was made
 * repeatable. Any thread may make any call, but an executor serves one thread at a time. */
#ifndef FUSEWELL_H_
#define FUSEWELL_H_

#include <stdint.h> /* NOLINT(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

#define FW_API __attribute__((visibility("default")))

/* NOLINTBEGIN(modernize-use-using, performance-enum-size) */

/* The numbers are those of aclnnStatus. */
typedef int32_t fwStatus;
enum {
  FW_SUCCESS = 0,
  FW_ERR_PARAM_NULLPTR = 161001,
  FW_ERR_PARAM_INVALID = 161002,
  FW_ERR_RUNTIME = 361001, /* The system refused memory or threads. */
  FW_ERR_INNER = 561000    /* A fault in Fusewell. */
};

/* The numbers are those of aclDataType. */
typedef int32_t fwDataType;
enum {
  FW_FLOAT32 = 0,
  FW_FLOAT16 = 1,
  FW_INT8 = 2,
  FW_INT32 = 3,
  FW_UINT8 = 4,
  FW_INT16 = 6,
  FW_UINT16 = 7,
  FW_UINT32 = 8,
  FW_INT64 = 9,
  FW_UINT64 = 10,
  FW_FLOAT64 = 11,
  FW_BOOL = 12,
  FW_BFLOAT16 = 27
};

enum { FW_MAX_RANK = 8 };

/* A strided view of the caller's memory. The first phase copies all of it but the elements. */
typedef struct fwTensor {
  void* data; /* The element at index 0, aligned to its size. May be NULL if there are none. */
  fwDataType dtype;
  int32_t rank;           /* 0 for a scalar. */
  const int64_t* dims;    /* `rank` of them. */
  const int64_t* strides; /* In elements, of any sign. NULL means dense and row-major. */
} fwTensor;

typedef struct fwExecutor fwExecutor;

/* NOLINTEND(modernize-use-using, performance-enum-size) */

/* ---- The library ---- */

FW_API const char* fwGetVersion(void);
/* Why this thread's last failed call failed. Valid until its next one. */
FW_API const char* fwGetLastError(void);
/* The threads that executors planned from now on may use. 0, the default, means one for each CPU
 * that this process may run on. Results do not depend on it. */
FW_API fwStatus fwSetThreadCount(int32_t count);
FW_API int32_t fwGetThreadCount(void);

/* ---- Executors ---- */

/* The second phase of any op. The workspace needs no alignment and may be NULL if its size is 0.
 * Allocates nothing. A call that fails leaves the executor alive. */
FW_API fwStatus fwExecute(void* workspace, uint64_t size, fwExecutor* executor);
/* Keeps the executor until fwDestroyExecutor. */
FW_API fwStatus fwSetExecutorRepeatable(fwExecutor* executor);
/* Points the executor at other memory with the same layouts: one address for each tensor that was
 * not NULL, in order. Not while it runs. */
FW_API fwStatus fwSetExecutorAddresses(fwExecutor* executor, const void* const* inputs,
                                       void* const* outputs);
FW_API fwStatus fwDestroyExecutor(fwExecutor* executor); /* NULL is allowed. */

/* ---- Operators ----
 * Tensors are float32, float16 or bfloat16 unless it says otherwise. An output may share memory
 * with inputs in any way. "Optional" means that the pointer may be NULL. */

/* `tile` is optional: one extent for each dimension of x. */
FW_API fwStatus fwSoftmaxGetWorkspaceSize(const fwTensor* x, int64_t axis, const int64_t* tile,
                                          const fwTensor* y, uint64_t* size, fwExecutor** executor);
FW_API fwStatus fwSoftmax(void* workspace, uint64_t size, fwExecutor* executor);

FW_API fwStatus fwLogSoftmaxGetWorkspaceSize(const fwTensor* x, int64_t axis, const int64_t* tile,
                                             const fwTensor* y, uint64_t* size,
                                             fwExecutor** executor);
FW_API fwStatus fwLogSoftmax(void* workspace, uint64_t size, fwExecutor* executor);

/* No axes means all of them. */
FW_API fwStatus fwLogSumExpGetWorkspaceSize(const fwTensor* x, const int64_t* axes,
                                            int32_t axis_count, int32_t keepdims, const fwTensor* y,
                                            uint64_t* size, fwExecutor** executor);
FW_API fwStatus fwLogSumExp(void* workspace, uint64_t size, fwExecutor* executor);

/* The variance divides by n - correction. The outputs share one type, which need not be x's. */
FW_API fwStatus fwWelfordGetWorkspaceSize(const fwTensor* x, const int64_t* axes,
                                          int32_t axis_count, int32_t keepdims, double correction,
                                          const fwTensor* mean, const fwTensor* variance,
                                          uint64_t* size, fwExecutor** executor);
FW_API fwStatus fwWelford(void* workspace, uint64_t size, fwExecutor* executor);

/* Over the axes from `axis` on. Optional: scale, bias, and the float32 outputs mean and rstd. */
FW_API fwStatus fwLayerNormGetWorkspaceSize(const fwTensor* x, const fwTensor* scale,
                                            const fwTensor* bias, int64_t axis, double epsilon,
                                            const fwTensor* y, const fwTensor* mean,
                                            const fwTensor* rstd, uint64_t* size,
                                            fwExecutor** executor);
FW_API fwStatus fwLayerNorm(void* workspace, uint64_t size, fwExecutor* executor);

/* LayerNorm of x + residual. The output `sum` is optional too. */
FW_API fwStatus fwAddLayerNormGetWorkspaceSize(const fwTensor* x, const fwTensor* residual,
                                               const fwTensor* scale, const fwTensor* bias,
                                               int64_t axis, double epsilon, const fwTensor* y,
                                               const fwTensor* sum, const fwTensor* mean,
                                               const fwTensor* rstd, uint64_t* size,
                                               fwExecutor** executor);
FW_API fwStatus fwAddLayerNorm(void* workspace, uint64_t size, fwExecutor* executor);

/* Optional: scale and rstd. */
FW_API fwStatus fwRMSNormGetWorkspaceSize(const fwTensor* x, const fwTensor* scale, int64_t axis,
                                          double epsilon, const fwTensor* y, const fwTensor* rstd,
                                          uint64_t* size, fwExecutor** executor);
FW_API fwStatus fwRMSNorm(void* workspace, uint64_t size, fwExecutor* executor);

/* x is [N, C, ...]. Optional: scale and bias, each [C]. */
FW_API fwStatus fwGroupNormGetWorkspaceSize(const fwTensor* x, const fwTensor* scale,
                                            const fwTensor* bias, int64_t groups, double epsilon,
                                            const fwTensor* y, uint64_t* size,
                                            fwExecutor** executor);
FW_API fwStatus fwGroupNorm(void* workspace, uint64_t size, fwExecutor* executor);

/* x / max(sqrt(sum(x^2)), epsilon) */
FW_API fwStatus fwL2NormGetWorkspaceSize(const fwTensor* x, int64_t axis, double epsilon,
                                         const fwTensor* y, uint64_t* size, fwExecutor** executor);
FW_API fwStatus fwL2Norm(void* workspace, uint64_t size, fwExecutor* executor);

/* Adds x to each lane's mean and m2. `count`, of any type, is i on the i-th call: a scalar, or one
 * for each lane. A lane keeps its state if its count is 0 or it is not among the first `length`;
 * a `length` of -1 means all. */
FW_API fwStatus fwWelfordUpdateGetWorkspaceSize(const fwTensor* x, const fwTensor* mean,
                                                const fwTensor* m2, const fwTensor* count,
                                                int64_t length, const fwTensor* new_mean,
                                                const fwTensor* new_m2, uint64_t* size,
                                                fwExecutor** executor);
FW_API fwStatus fwWelfordUpdate(void* workspace, uint64_t size, fwExecutor* executor);

/* Merges the lanes of the last axis. `counts`, of any type, is optional. Without it the first
 * `head_length` lanes (-1 for all) have seen `head_count` values and the rest `tail_count`. */
FW_API fwStatus fwWelfordFinalizeGetWorkspaceSize(const fwTensor* mean, const fwTensor* m2,
                                                  const fwTensor* counts, int64_t head_count,
                                                  int64_t head_length, int64_t tail_count,
                                                  double correction, const fwTensor* total_mean,
                                                  const fwTensor* variance, uint64_t* size,
                                                  fwExecutor** executor);
FW_API fwStatus fwWelfordFinalize(void* workspace, uint64_t size, fwExecutor* executor);

FW_API fwStatus fwAcosGetWorkspaceSize(const fwTensor* x, const fwTensor* y, uint64_t* size,
                                       fwExecutor** executor);
FW_API fwStatus fwAcos(void* workspace, uint64_t size, fwExecutor* executor);

/* dy / (1 + x^2) */
FW_API fwStatus fwAtanGradGetWorkspaceSize(const fwTensor* x, const fwTensor* dy,
                                           const fwTensor* dx, uint64_t* size,
                                           fwExecutor** executor);
FW_API fwStatus fwAtanGrad(void* workspace, uint64_t size, fwExecutor* executor);

/* a and b are of any type and broadcast. log(exp(a) + exp(b)) is base -1, scale 1 and shift 0. */
FW_API fwStatus fwLogAddExpGetWorkspaceSize(const fwTensor* a, const fwTensor* b, double base,
                                            double scale, double shift, const fwTensor* y,
                                            uint64_t* size, fwExecutor** executor);
FW_API fwStatus fwLogAddExp(void* workspace, uint64_t size, fwExecutor* executor);

/* Any formula, as one fused op: a fused node's `program` attribute, or text such as
 * "x: f32; e = exp(x); return e / sum(e, axes=[-1])". */
FW_API fwStatus fwProgramGetWorkspaceSize(const char* program, const fwTensor* inputs,
                                          int32_t input_count, const fwTensor* outputs,
                                          int32_t output_count, uint64_t* size,
                                          fwExecutor** executor);
FW_API fwStatus fwProgram(void* workspace, uint64_t size, fwExecutor* executor);

#ifdef __cplusplus
}
#endif

#endif /* FUSEWELL_H_ */
