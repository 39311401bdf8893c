package ptxbind

// #include "bridge.h"
import "C"

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"unsafe"
)

// Call gives another library's work its place: after all earlier work of the queue, and before all later.
// f gets the CUstream, with its context current. A batch runs f at some time up to the submit, so f must
// hold copies of any values that change before then. It may run on any goroutine that uses the queue, and
// must return or panic.
func (q *Queue) Call(f func(stream uintptr)) {
	queue := q.handle()
	check(C.go_call(queue, waiting.add(f), nil, 0, nil, 0, 0))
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
	queue := q.handle()
	if work.Key == "" {
		refuse("a Work needs a Key, which tells its call from all others on the same addresses")
	}
	block := callBlocks.Get().(*callBlock)
	defer callBlocks.Put(block)
	block.addresses, block.texts = block.addresses[:0], appendText(block.texts[:0], work.Key)
	for _, name := range work.State {
		block.texts = appendText(block.texts, name)
	}
	for _, list := range [...][]unsafe.Pointer{work.Reads, work.Writes, {nil}} { // The last keeps it from being empty.
		for _, p := range list {
			block.addresses = append(block.addresses, address(p))
		}
	}
	check(C.go_call(queue, waiting.add(f), (*C.char)(unsafe.Pointer(&block.texts[0])), C.size_t(len(work.State)),
		&block.addresses[0], C.size_t(len(work.Reads)), C.size_t(len(work.Writes))))
}

// Whatever Go hands to C escapes to the heap, so these are used again.
type callBlock struct {
	addresses []C.uintptr_t
	texts     []byte
}

var callBlocks = sync.Pool{New: func() interface{} { return new(callBlock) }}

// Forget submits, and drops all that a batch has learnt of a key. Call it before destroying what the key's
// calls use, such as a plan.
func (q *Queue) Forget(key string) {
	if q = q.orDefault(); q.isBatch() {
		check(C.go_batch_forget(q.handle(), cText(key)))
	}
}

func appendText(to []byte, text string) []byte {
	if strings.IndexByte(text, 0) >= 0 {
		refuse("%s holds a zero byte", strconv.Quote(text))
	}
	return append(append(to, text...), 0)
}

// cText lasts for one call into C.
func cText(text string) *C.char { return (*C.char)(unsafe.Pointer(&appendText(nil, text)[0])) }

// inContext is for the calls that go to the thread's current context.
func (q *Queue) inContext(f func() *C.failure) {
	var failed *C.failure
	q.orDefault().stream.Call(func(uintptr) { failed = f() })
	check(failed)
}

// functions holds those that C knows by number. A cgo.Handle would allocate for each.
type functions struct {
	sync.Mutex
	all  []func(uintptr)
	free []C.uintptr_t
}

var waiting functions

func (t *functions) add(f func(uintptr)) (number C.uintptr_t) {
	if f == nil {
		refuse("the function of a call is nil")
	}
	t.Lock()
	defer t.Unlock()
	if len(t.free) == 0 {
		t.all, t.free = append(t.all, nil), append(t.free, C.uintptr_t(len(t.all)))
	}
	number, t.free = t.free[len(t.free)-1], t.free[:len(t.free)-1]
	t.all[number] = f
	return number
}

func (t *functions) get(number C.uintptr_t) func(uintptr) {
	t.Lock()
	defer t.Unlock()
	return t.all[number]
}

func (t *functions) remove(number C.uintptr_t) {
	t.Lock()
	defer t.Unlock()
	t.all[number], t.free = nil, append(t.free, number)
}

//export ptxbindRunCall
func ptxbindRunCall(stream, handle C.uintptr_t) (result C.int) {
	returned := false
	defer func() {
		if !returned { // Nothing can stop that, and the queue's next user would wait for ever.
			refuse("the function of a call ended its goroutine, as t.Fatal does; it must return or panic")
		}
	}()
	result = runCall(waiting.get(handle), uintptr(stream))
	returned = true
	return result
}

// A panic must not unwind through the library, which holds locks.
func runCall(f func(uintptr), stream uintptr) (result C.int) {
	defer func() {
		if cause := recover(); result != 0 {
			C.ptxbind_set_error(cText(strings.ReplaceAll(fmt.Sprint(cause), "\x00", "")))
		}
	}()
	result = 1
	f(stream)
	return 0
}

//export ptxbindReleaseCall
func ptxbindReleaseCall(handle C.uintptr_t) { waiting.remove(handle) }
