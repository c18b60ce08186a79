/* Compiled as C99: the header must be usable from C. */
#include <fusewell.h>
#include <stddef.h>

fwStatus PlanSoftmaxFromC(void* in, void* out, const int64_t dims[2], uint64_t* size,
                          fwExecutor** executor) {
  const fwTensor x = {in, FW_FLOAT32, 2, dims, NULL};
  const fwTensor y = {out, FW_FLOAT32, 2, dims, NULL};
  return fwSoftmaxGetWorkspaceSize(&x, -1, NULL, &y, size, executor);
}
