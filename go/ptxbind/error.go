// Package ptxbind is what generated kernel wrappers call, with the memory, streams and batches around them.
//
// Device memory is an unsafe.Pointer from any allocator. Every function may be called from any goroutine,
// and panics with an *Error if it fails.
package ptxbind

// #cgo pkg-config: ptxbind
// #include "bridge.h"
import "C"

import (
	"fmt"
	"unsafe"
)

// Status is the kind of an Error.
type Status int

const (
	Refused     Status = C.PTXBIND_REFUSED       // a wrong argument, or a Call that panicked
	OutOfMemory Status = C.PTXBIND_OUT_OF_MEMORY // on the device or the host
	DriverError Status = C.PTXBIND_DRIVER_ERROR  // a driver call failed, or a kernel faulted
	Unavailable Status = C.PTXBIND_UNAVAILABLE   // there is no working driver with a device
)

// Error is the value of this package's panics.
type Error struct {
	Status       Status
	DriverStatus int // the driver's CUresult, or 0
	Message      string
}

func (e *Error) Error() string { return e.Message }

func check(failed *C.failure) {
	if failed != nil {
		defer C.free(unsafe.Pointer(failed))
		panic(&Error{Status(failed.status), int(failed.driver_status), C.GoString(C.message_of(failed))})
	}
}

func refuse(format string, values ...interface{}) {
	panic(&Error{Status: Refused, Message: fmt.Sprintf(format, values...)})
}

func sizeOf(count int64) C.size_t {
	if count < 0 {
		refuse("a size is negative: %d", count)
	}
	return C.size_t(count)
}
