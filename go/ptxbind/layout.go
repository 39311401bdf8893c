package ptxbind

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"sync"
)

// A layout has a letter for each byte of a type. I, F and P begin an integer, a floating-point number and a
// pointer, and - goes on with it. A dot is padding, and ? suits anything.
type layout string

// layouts maps a reflect.Type to its layout.
var layouts sync.Map

func layoutOf(t reflect.Type) layout {
	known, ok := layouts.Load(t)
	if !ok {
		letters := bytes.Repeat([]byte("."), int(t.Size()))
		mark(letters, t)
		known, _ = layouts.LoadOrStore(t, layout(letters))
	}
	return known.(layout)
}

func mark(letters []byte, t reflect.Type) {
	size := int(t.Size())
	numbers := func(letter string, count int) {
		copy(letters, strings.Repeat(letter+strings.Repeat("-", size/count-1), count))
	}
	switch kind := t.Kind(); {
	case kind == reflect.Struct:
		for i := 0; i < t.NumField(); i++ {
			if field := t.Field(i); field.Name == "_" {
				copy(letters[field.Offset:], strings.Repeat("?", int(field.Type.Size())))
			} else {
				mark(letters[field.Offset:], field.Type)
			}
		}
	case kind == reflect.Array && t.Elem().Kind() == reflect.Uint8: // Only these can spell a packed struct.
		copy(letters, strings.Repeat("?", size))
	case kind == reflect.Array:
		for at := 0; at < size; at += int(t.Elem().Size()) {
			mark(letters[at:], t.Elem())
		}
	case kind == reflect.UnsafePointer || kind == reflect.Uintptr:
		numbers("P", 1)
	case kind >= reflect.Bool && kind <= reflect.Uint64:
		numbers("I", 1)
	case kind == reflect.Float32 || kind == reflect.Float64:
		numbers("F", 1)
	case kind == reflect.Complex64 || kind == reflect.Complex128:
		numbers("F", 2)
	default:
		refuse("a kernel cannot take a %v; pass numbers and unsafe.Pointers, or structs and arrays of those", t)
	}
}

// firstDifference is the first byte of the member at which a Go value of the same size goes wrong, or -1.
func (wanted layout) firstDifference(given layout) int {
	start := 0
	for at := range wanted {
		if wanted[at] != '-' && given[at] != '-' {
			start = at
		}
		// Go may fill padding, but not with the rest of a member's value.
		isSpare := wanted[at] == '.' && (given[at] != '-' || strings.IndexByte(".?", wanted[start]) >= 0)
		if wanted[at] != given[at] && wanted[at] != '?' && given[at] != '?' && !isSpare {
			return start
		}
	}
	return -1
}

func (l layout) describe(at int) string {
	rest := string(l[at+1:])
	size := 1 + len(rest) - len(strings.TrimLeft(rest, "-"))
	switch l[at] {
	case 'I':
		return fmt.Sprintf("an int%d", 8*size)
	case 'F':
		return fmt.Sprintf("a float%d", 8*size)
	case 'P':
		return "a pointer"
	case '?':
		return "bytes"
	}
	return "padding"
}
