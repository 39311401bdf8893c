/* The names that the manual's C fragments use without declaring them. */
#pragma once

#include <stddef.h>

#include "axpy.h"

extern int n;
extern float* values;
extern ptxbind_buffer *x, *y;
extern ptxbind_queue *stream, *batch;

float* allocate_on_device(int count);
void check(ptxbind_status status);
