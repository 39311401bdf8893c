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
// f gets the CUstream, with its context current. A batch runs f at some time up to the submit, so f must
// hold copies of any values that change before then.
func (q *Queue) Call(f func(stream uintptr)) {
	check(C.go_call(q.handle(), C.uintptr_t(cgo.NewHandle(f)), nil, 0, nil, 0, 0))
}

// Work describes a call that only queues work on its stream.
type Work struct {
	Key    string           // all that the work depends on, apart from the addresses below
	Reads  []unsafe.Pointer // device memory that it reads
	Writes []unsafe.Pointer // device memory that it may write

	// With State, the call may run beside others. It names all else that it shares with them, such as a plan
	// or a workspace: calls with a name in common keep their order.
	State []string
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
	texts := cText(work.Key, work.State...)
	check(C.go_call(q.handle(), C.uintptr_t(cgo.NewHandle(f)), texts, C.size_t(len(work.State)), &addresses[:1][0],
		C.size_t(len(work.Reads)), C.size_t(len(work.Writes))))
}

// Forget submits, and drops all that a batch has learnt of a key. Call it before destroying what the key's
// calls use, such as a plan.
func (q *Queue) Forget(key string) {
	if q.stream != q {
		check(C.go_batch_forget(q.handle(), cText(key)))
	}
}

// cText ends each text with a zero. The result lasts for one call into C.
func cText(first string, more ...string) *C.char {
	joined := make([]byte, 0, 32)
	add := func(text string) {
		if strings.IndexByte(text, 0) >= 0 {
			refuse("%q holds a zero byte", text)
		}
		joined = append(append(joined, text...), 0)
	}
	add(first)
	for _, text := range more {
		add(text)
	}
	return (*C.char)(unsafe.Pointer(&joined[0]))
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
