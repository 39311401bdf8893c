/* The names that the manual's C fragments use without declaring them. */
#pragma once

#include <stddef.h>

#include "axpy.h"

extern int n;
extern float* values;
extern ptxbind_buffer *x, *y;
extern ptxbind_queue *stream, *batch;

void check(ptxbind_status status);
