// Adds 2x to y ten times, through a batch. cgo compiles the generated axpy.c, which lies beside this file.
package main

// #cgo pkg-config: ptxbind
// #include "axpy.h"
import "C"

import (
	"fmt"
	"log"
	"runtime"
	"unsafe"
)

func check(status C.ptxbind_status) {
	if status != C.PTXBIND_OK {
		log.Fatal(C.GoString(C.ptxbind_last_error()))
	}
}

func main() {
	// The current device and the last error belong to a thread.
	runtime.LockOSThread()

	const n = 3
	values := [n]float32{1, 2, 3}
	var x, y *C.ptxbind_buffer
	var batch *C.ptxbind_queue
	check(C.ptxbind_buffer_create(C.PTXBIND_FLOATING, 4, n, unsafe.Pointer(&values), &x))
	defer C.ptxbind_buffer_destroy(x)
	check(C.ptxbind_buffer_create(C.PTXBIND_FLOATING, 4, n, nil, &y))
	defer C.ptxbind_buffer_destroy(y)
	check(C.ptxbind_batch_create(nil, 0, &batch))
	defer C.ptxbind_queue_destroy(batch)

	for step := 0; step < 10; step++ {
		check(C.kernels_axpy(C.ptxbind_linear(n, batch), 2, x, y, n))
		check(C.ptxbind_batch_submit(batch))
	}
	check(C.ptxbind_buffer_download(y, unsafe.Pointer(&values), n))
	fmt.Println(values[0], values[1], values[2])
}
