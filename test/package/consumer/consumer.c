#include <fusewell.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  float data[] = {1, 2, 3};
  const int64_t dims[] = {3};
  const fwTensor x = {data, FW_FLOAT32, 1, dims, NULL};

  uint64_t size;
  fwExecutor* executor;
  if (fwSoftmaxGetWorkspaceSize(&x, -1, NULL, &x, &size, &executor) != FW_SUCCESS) return 1;
  void* workspace = malloc(size);
  const fwStatus status = fwSoftmax(workspace, size, executor);
  free(workspace);
  printf("%.3f %.3f %.3f\n", data[0], data[1], data[2]);
  return status != FW_SUCCESS;
}
