package ptxbind

// #include "bridge.h"
import "C"

import (
	"fmt"
	"runtime/cgo"
	"strings"
	"unsafe"
)

// Call gives another library's work its place: after all earlier work of the queue, and before all later.
// f gets the CUstream, with its context current. A batch runs f at the submit, so f must hold copies of any
// values that change before then.
func (q *Queue) Call(f func(stream uintptr)) {
	check(C.go_call(q.handle(), C.uintptr_t(cgo.NewHandle(f)), nil, nil, 0, 0))
}

// Work describes a call that only queues work on its stream.
type Work struct {
	Key    string           // all that the work depends on, apart from the addresses below
	Reads  []unsafe.Pointer // device memory that it reads
	Writes []unsafe.Pointer // device memory that it may write
}

// Capture is Call for such work. A batch replays it once its captures have agreed, and f then runs only now
// and then. This is how cuFFT gets fast.
func (q *Queue) Capture(work Work, f func(stream uintptr)) {
	addresses := make([]C.uintptr_t, 0, len(work.Reads)+len(work.Writes)+1)
	for _, list := range [...][]unsafe.Pointer{work.Reads, work.Writes} {
		for _, p := range list {
			addresses = append(addresses, address(p))
		}
	}
	check(C.go_call(q.handle(), C.uintptr_t(cgo.NewHandle(f)), cText(work.Key), &addresses[:1][0],
		C.size_t(len(work.Reads)), C.size_t(len(work.Writes))))
}

// cText lasts for one call into C.
func cText(text string) *C.char {
	if strings.IndexByte(text, 0) >= 0 {
		refuse("%q holds a zero byte", text)
	}
	terminated := make([]byte, len(text)+1)
	copy(terminated, text)
	return (*C.char)(unsafe.Pointer(&terminated[0]))
}

// inContext is for the calls that go to the thread's current context.
func (q *Queue) inContext(f func() *C.failure) {
	var failed *C.failure
	q.stream.Call(func(uintptr) { failed = f() })
	check(failed)
}

//export ptxbindRunCall
func ptxbindRunCall(stream, handle C.uintptr_t) (result C.int) {
	// A panic must not unwind through the library, which holds locks.
	defer func() {
		if cause := recover(); result != 0 {
			C.ptxbind_set_error(cText(strings.ReplaceAll(fmt.Sprint(cause), "\x00", "")))
		}
	}()
	result = 1
	cgo.Handle(handle).Value().(func(uintptr))(uintptr(stream))
	return 0
}

//export ptxbindReleaseCall
func ptxbindReleaseCall(handle C.uintptr_t) { cgo.Handle(handle).Delete() }
