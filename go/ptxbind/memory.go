package ptxbind

// #include "bridge.h"
import "C"

import (
	"sync"
	"unsafe"
)

// buffers maps each address that Alloc gave out to its handle.
var buffers sync.Map

func address(p unsafe.Pointer) C.uintptr_t { return C.uintptr_t(uintptr(p)) }

// Alloc returns zeroed device memory in the queue's context, for a program without an allocator of its own.
func (q *Queue) Alloc(bytes int64) unsafe.Pointer {
	var buffer *C.ptxbind_buffer
	var start C.uintptr_t
	size := sizeOf(bytes)
	q.inContext(func() *C.failure { return C.go_buffer_create(size, &buffer) })
	check(C.go_buffer_address(buffer, &start))
	if start == 0 {
		C.ptxbind_buffer_destroy(buffer)
		return nil
	}
	buffers.Store(start, buffer)
	return *(*unsafe.Pointer)(unsafe.Pointer(&start))
}

// Free submits the queue, and releases memory from Alloc once the work on it has ended.
func (q *Queue) Free(p unsafe.Pointer) {
	if p == nil {
		return
	}
	q.Submit()
	buffer, ok := buffers.LoadAndDelete(address(p))
	if !ok {
		refuse("%p did not come from Alloc, or has been freed", p)
	}
	C.ptxbind_buffer_destroy(buffer.(*C.ptxbind_buffer))
}

// Fill8 sets count bytes of device memory.
func (q *Queue) Fill8(to unsafe.Pointer, value uint8, count int64) {
	check(C.go_fill(address(to), C.uint64_t(value), 1, sizeOf(count), q.handle()))
}

// Fill32 sets count words of device memory. For a float32, pass math.Float32bits of it.
func (q *Queue) Fill32(to unsafe.Pointer, value uint32, count int64) {
	check(C.go_fill(address(to), C.uint64_t(value), 4, sizeOf(count), q.handle()))
}

// Copy copies within device memory.
func (q *Queue) Copy(to, from unsafe.Pointer, bytes int64) {
	check(C.go_copy(address(to), address(from), sizeOf(bytes), q.handle()))
}

// Upload copies from the host, whose memory may be changed as soon as it returns.
func (q *Queue) Upload(to, from unsafe.Pointer, bytes int64) {
	check(C.go_upload(address(to), (*C.char)(from), sizeOf(bytes), q.handle()))
}

// Download copies to the host after the queue's work so far, and waits for that.
func (q *Queue) Download(to, from unsafe.Pointer, bytes int64) {
	check(C.go_download((*C.char)(to), address(from), sizeOf(bytes), q.handle()))
}
