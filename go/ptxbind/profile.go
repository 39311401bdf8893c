package ptxbind

// #include "bridge.h"
import "C"

import (
	"runtime/cgo"
	"time"
)

// Go ends without C's exit handlers, where the table of PTXBIND_PROFILE and PTXBIND_SYNC is printed.
func init() { check(C.go_report_after_exit()) }

// KernelTime is one row of that table.
type KernelTime struct {
	Name          string
	Launches      int
	TimedLaunches int           // those seen to have finished
	Time          time.Duration // on the GPU, for those
}

// KernelTimes lists the slowest first. It is empty without PTXBIND_PROFILE or PTXBIND_SYNC.
func KernelTimes() (times []KernelTime) {
	handle := cgo.NewHandle(&times)
	defer handle.Delete()
	check(C.go_kernel_times(C.uintptr_t(handle)))
	return times
}

//export ptxbindVisitTime
func ptxbindVisitTime(row *C.ptxbind_kernel_time, handle C.uintptr_t) {
	times := cgo.Handle(handle).Value().(*[]KernelTime)
	*times = append(*times, KernelTime{C.GoString(row.name), int(row.launches), int(row.timed_launches),
		time.Duration(float64(row.milliseconds) * float64(time.Millisecond))})
}
