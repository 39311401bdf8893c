package ptxbind

// #include "bridge.h"
import "C"

import (
	"sync"
	"sync/atomic"
)

// Queue is a stream or a batch. Its work goes to the context in which it was made, from any goroutine.
// A nil *Queue stands for Default().
type Queue struct {
	open   *C.ptxbind_queue
	stream *Queue     // a batch's, or itself
	text   sync.Mutex // guards the text that Explain copies
}

func (q *Queue) orDefault() *Queue {
	if q == nil {
		return Default()
	}
	return q
}

func (q *Queue) isBatch() bool { return q.stream != q }

func (q *Queue) handle() *C.ptxbind_queue {
	if q = q.orDefault(); q.open == nil {
		refuse("the stream or batch has been closed")
	}
	return q.open
}

// NewStream makes a stream in the calling thread's context, or on device 0 if it has none. The stream keeps
// its order with the default stream.
func NewStream() *Queue {
	q := new(Queue)
	q.stream = q
	q.open = made(func(handle **C.ptxbind_queue) *C.failure { return C.go_stream_create(handle) })
	return q
}

// Borrow wraps a CUstream of the program's. Zero is the default stream of the calling thread's context.
func Borrow(native uintptr) *Queue {
	q := new(Queue)
	q.stream = q
	q.open = made(func(handle **C.ptxbind_queue) *C.failure { return C.go_stream_borrow(C.uintptr_t(native), handle) })
	return q
}

// Option turns one of a batch's optimisations off.
type Option int

const (
	NoMerge           Option = C.PTXBIND_NO_MERGE
	NoFuse            Option = C.PTXBIND_NO_FUSE
	NoBake            Option = C.PTXBIND_NO_BAKE
	NoDependentLaunch Option = C.PTXBIND_NO_DEPENDENT_LAUNCH
	NoTune            Option = C.PTXBIND_NO_TUNE
	NoEarlyStart      Option = C.PTXBIND_NO_EARLY_START
	NoGroupSteps      Option = C.PTXBIND_NO_GROUP_STEPS
)

// NewBatch makes a queue that notes its work, and runs it on the stream as fewer, rewritten kernels with the
// same results. Submit before code that is not in a Call uses or frees its memory.
func NewBatch(stream *Queue, options ...Option) *Queue {
	stream = stream.orDefault()
	var flags C.int
	for _, option := range options {
		flags |= C.int(option)
	}
	open := made(func(handle **C.ptxbind_queue) *C.failure { return C.go_batch_create(stream.handle(), flags, handle) })
	return &Queue{open: open, stream: stream.stream}
}

func made(create func(**C.ptxbind_queue) *C.failure) (handle *C.ptxbind_queue) {
	check(create(&handle))
	return handle
}

var (
	current atomic.Value
	choice  sync.Mutex
)

// Default is the queue of every generated wrapper. Until Use is called, that is the default stream of the
// context in which it was first needed.
func Default() *Queue {
	if current.Load() == nil {
		choice.Lock()
		defer choice.Unlock()
		if current.Load() == nil {
			current.Store(Borrow(0))
		}
	}
	return current.Load().(*Queue)
}

// Use makes q the Default of all goroutines, and returns it. Work of the previous one is submitted.
func Use(q *Queue) *Queue {
	q = q.orDefault()
	q.handle()
	choice.Lock()
	previous, _ := current.Swap(q).(*Queue)
	choice.Unlock()
	if previous != nil && previous.open != nil {
		previous.Submit()
	}
	return q
}

// Submit starts a batch's noted work, and does not wait for it. On a stream it does nothing.
func (q *Queue) Submit() {
	if q = q.orDefault(); q.isBatch() {
		check(C.go_batch_submit(q.handle()))
	}
}

// Synchronize submits, and waits for the queue's work.
func (q *Queue) Synchronize() { check(C.go_queue_synchronize(q.handle())) }

// Close submits and releases the queue. No other goroutine may be using it. Close a batch before its stream.
// On nil it does nothing.
func (q *Queue) Close() {
	if q == nil || q.open == nil {
		return
	}
	defer func() {
		C.ptxbind_queue_destroy(q.open)
		q.open = nil
	}()
	q.Submit()
}

// Counts says what a batch has done so far.
type Counts struct {
	Submits          int
	PlainRuns        int // runs that were launched one by one
	NewPlans         int
	Replays          int // runs that went through a plan
	RewrittenReplays int // those with a rewritten kernel
	Fallbacks        int // times that a baked value or a fused range changed
	LaunchesNoted    int
	LaunchesRun      int // fewer, by merging and fusion
	EarlyStarts      int // times that part of a step went ahead of its submit
}

// Counts panics on a stream, as Explain and WaitForCompiler do.
func (q *Queue) Counts() Counts {
	var c C.ptxbind_counts
	check(C.go_batch_counts(q.handle(), &c))
	return Counts{int(c.submits), int(c.plain_runs), int(c.new_plans), int(c.replays), int(c.rewritten_replays),
		int(c.fallbacks), int(c.launches_noted), int(c.launches_run), int(c.early_starts)}
}

// Explain says what a batch merged, fused or baked, why not more, and what to change.
func (q *Queue) Explain() string {
	q = q.orDefault()
	q.text.Lock()
	defer q.text.Unlock()
	var text *C.char
	check(C.go_batch_explain(q.handle(), &text))
	return C.GoString(text)
}

// WaitForCompiler waits for a batch's rewritten kernels. Only benchmarks and tests need it.
func (q *Queue) WaitForCompiler() { check(C.go_batch_wait_for_compiler(q.handle())) }
