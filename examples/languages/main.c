// Adds 2x to y ten times, through a batch.
#include <stdio.h>
#include <stdlib.h>

#include "axpy.h"

static void check(ptxbind_status status) {
  if (status == PTXBIND_OK) return;
  fprintf(stderr, "%s\n", ptxbind_last_error());
  exit(1);
}

int main(void) {
  enum { n = 3 };
  float values[n] = {1, 2, 3};
  ptxbind_buffer *x, *y;
  ptxbind_queue* batch;
  check(ptxbind_buffer_create(PTXBIND_FLOATING, sizeof(float), n, values, &x));
  check(ptxbind_buffer_create(PTXBIND_FLOATING, sizeof(float), n, NULL, &y));
  check(ptxbind_batch_create(NULL, 0, &batch));

  for (int step = 0; step < 10; ++step) {
    check(kernels_axpy(ptxbind_linear(n, batch), 2.0f, x, y, n));
    check(ptxbind_batch_submit(batch));
  }
  check(ptxbind_buffer_download(y, values, n));
  printf("%.0f %.0f %.0f\n", values[0], values[1], values[2]);

  ptxbind_queue_destroy(batch);
  ptxbind_buffer_destroy(x);
  ptxbind_buffer_destroy(y);
}
