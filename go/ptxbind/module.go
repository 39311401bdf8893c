package ptxbind

// #include "bridge.h"
import "C"

import (
	"strings"
	"sync"
	"unsafe"
)

// Module is the kernels of one generated file.
type Module struct {
	table []string
	once  sync.Once
	made  *C.ptxbind_module
}

// NewModule takes a generated table in parts. Nothing is read or loaded until it is needed.
func NewModule(table []string) *Module {
	m := &Module{table: table}
	modules.Store(m, nil)
	return m
}

var modules sync.Map

// Preload starts to compile every module on all cores, and returns. Otherwise each is compiled at its first
// launch, which is slow until the driver's cache has it.
func Preload() {
	modules.Range(func(m, _ interface{}) bool {
		C.ptxbind_module_enter(m.(*Module).handle())
		return true
	})
	Default().inContext(func() *C.failure { return C.go_preload() })
}

func (m *Module) handle() *C.ptxbind_module {
	m.once.Do(func() {
		table := strings.Join(m.table, "")
		m.made = C.new_module(C.CString(table), C.size_t(len(table)))
	})
	return m.made
}

// Get copies a __device__ or __constant__ variable to the host, after the Default queue's work so far.
func (m *Module) Get(name string, to unsafe.Pointer, bytes int64) {
	text, size := cText(name), sizeOf(bytes)
	Default().inContext(func() *C.failure { return C.go_module_get(m.handle(), text, (*C.char)(to), size) })
}

// Set changes a variable in its place in the Default queue, without a wait.
func (m *Module) Set(name string, from unsafe.Pointer, bytes int64) {
	check(C.go_module_set_on(m.handle(), cText(name), (*C.char)(from), sizeOf(bytes), Default().handle()))
}

// Dim3 is the extent of a grid or a block.
type Dim3 struct{ X, Y, Z int }

// Config suits the wrappers of a package that has none of its own: type config = ptxbind.Config.
type Config struct{ Grid, Block Dim3 }

// Whatever Go hands to C escapes to the heap, so the blocks are used again.
var blocks = sync.Pool{New: func() interface{} { return new([]int64) }}

// Launch queues a kernel, by its number in the table, on the Default queue. Generated wrappers call it.
func (m *Module) Launch(kernel int, grid, block Dim3, arguments ...Argument) {
	kept := blocks.Get().(*[]int64)
	words := append((*kept)[:0], int64(grid.X), int64(grid.Y), int64(grid.Z), int64(block.X), int64(block.Y), int64(block.Z))
	for i := range arguments {
		if argument := &arguments[i]; argument.record == nil {
			words = append(words, argument.sizeAndKind, argument.bits)
		} else {
			words = append(append(words, argument.sizeAndKind), *argument.record...)
		}
	}
	failed := C.go_launch(address(unsafe.Pointer(m.handle())), C.size_t(kernel), address(unsafe.Pointer(Default().handle())),
		(*C.int64_t)(unsafe.Pointer(&words[0])), C.size_t(len(arguments)))
	*kept = words
	blocks.Put(kept)
	check(failed)
}
