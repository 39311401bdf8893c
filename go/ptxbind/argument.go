package ptxbind

// #include "bridge.h"
import "C"

import (
	"math"
	"reflect"
	"unsafe"
)

// Argument is a value for a kernel. The launch checks that it suits its parameter.
type Argument struct {
	sizeAndKind int64
	bits        int64
	record      *[]int64
}

// Pointer is an address in device memory, or nil.
func Pointer(p unsafe.Pointer) Argument {
	return Argument{8<<8 | C.PTXBIND_POINTER, int64(uintptr(p)), nil}
}

// Int and Uint suit any integer parameter that can hold the value.
func Int(v int64) Argument   { return Argument{8<<8 | C.PTXBIND_SIGNED, v, nil} }
func Uint(v uint64) Argument { return Argument{8<<8 | C.PTXBIND_UNSIGNED, int64(v), nil} }

func Float32(v float32) Argument {
	return Argument{4<<8 | C.PTXBIND_FLOATING, int64(math.Float32bits(v)), nil}
}

func Float64(v float64) Argument {
	return Argument{8<<8 | C.PTXBIND_FLOATING, int64(math.Float64bits(v)), nil}
}

func Bool(v bool) Argument {
	if v {
		return Argument{1<<8 | C.PTXBIND_BOOL, 1, nil}
	}
	return Argument{1<<8 | C.PTXBIND_BOOL, 0, nil}
}

// Bytes is for a parameter of which only the width is known. It passes a number, an unsafe.Pointer or nil as
// such, and a struct or an array as it lies in memory.
func Bytes(v interface{}) Argument {
	if v == nil {
		return Pointer(nil)
	}
	switch value := reflect.ValueOf(v); {
	case value.Kind() == reflect.UnsafePointer:
		return Pointer(value.UnsafePointer())
	case value.CanInt():
		return Argument{int64(value.Type().Size())<<8 | C.PTXBIND_SIGNED, value.Int(), nil}
	case value.CanUint():
		return Argument{int64(value.Type().Size())<<8 | C.PTXBIND_UNSIGNED, int64(value.Uint()), nil}
	}
	return Struct(v, "", "")
}

// Struct passes a struct, an array or a number as it lies in memory, if that is the layout of the kernel's type.
func Struct(v interface{}, name string, wanted layout) Argument {
	if v == nil {
		refuse("a kernel cannot take nil for a %s", name)
	}
	value := reflect.ValueOf(v)
	given := layoutOf(value.Type())
	if len(given) == len(wanted) { // The launch reports another size.
		if at := wanted.firstDifference(given); at >= 0 {
			refuse("a %T cannot stand for the kernel's %s: at byte %d it has %s in place of %s",
				v, name, at, given.describe(at), wanted.describe(at))
		}
	}
	copied := reflect.New(value.Type())
	copied.Elem().Set(value)
	size := len(given)
	words := make([]int64, size/8+1)
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), size), unsafe.Slice((*byte)(copied.UnsafePointer()), size))
	words = words[:(size+7)/8]
	return Argument{int64(size)<<8 | C.PTXBIND_RECORD, 0, &words}
}
