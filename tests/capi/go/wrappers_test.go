// go_test.cpp runs these beside the wrappers of cases.cu.
package cases

import (
	"math"
	"os"
	"reflect"
	"runtime"
	"sort"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"example.test/project/cases/ptxbind"
)

// A project's own, as mumax3 has it.
type dim3 struct{ X, Y, Z int }
type config struct{ Grid, Block dim3 }

func threads(n int) *config { return &config{dim3{1, 1, 1}, dim3{n, 1, 1}} }

// The signature that cuda2go would write.
var _ func(float32, unsafe.Pointer, unsafe.Pointer, int, *config) = k_axpy_async

func upload(t *testing.T, values ...float32) unsafe.Pointer {
	queue := ptxbind.Default()
	p := queue.Alloc(int64(4 * len(values)))
	t.Cleanup(func() { ptxbind.Default().Free(p) })
	queue.Upload(p, unsafe.Pointer(&values[0]), int64(4*len(values)))
	return p
}

func expect[T any](t *testing.T, p unsafe.Pointer, wanted ...T) {
	t.Helper()
	got := make([]T, len(wanted))
	ptxbind.Default().Download(unsafe.Pointer(&got[0]), p, int64(len(got))*int64(unsafe.Sizeof(got[0])))
	if !reflect.DeepEqual(got, wanted) {
		t.Errorf("got %v, wanted %v", got, wanted)
	}
}

func panics(t *testing.T, text string, f func()) {
	t.Helper()
	defer func() {
		t.Helper()
		cause := recover()
		if err, ok := cause.(*ptxbind.Error); !ok || !strings.Contains(err.Error(), text) {
			t.Errorf("wanted a panic with %q, got %v", text, cause)
		}
	}()
	f()
}

func useBatch(t *testing.T) *ptxbind.Queue {
	before, stream := ptxbind.Default(), ptxbind.NewStream()
	batch := ptxbind.Use(ptxbind.NewBatch(stream, ptxbind.NoTune))
	t.Cleanup(func() {
		ptxbind.Use(before)
		batch.Close()
		stream.Close()
	})
	return batch
}

func TestEveryKindOfArgumentArrives(t *testing.T) {
	type table struct {
		tag     int8
		weights unsafe.Pointer
		span    [2]float32
	}
	out := upload(t, make([]float32, 14)...)
	k_echo_async(out, -5, 15<<60, 0.1, true, 200, table{1, upload(t, 10, 20), [2]float32{1, 2}}, nil, threads(1))
	expect[float64](t, out, -5, 15, 0.1, 1, 200, 22, -1)
}

type tableOf[Tag, Weights, Span any] struct {
	tag     Tag
	weights Weights
	span    Span
}

func TestAStructMustLieAsTheKernelsDoes(t *testing.T) {
	out, weights := upload(t, make([]float32, 14)...), upload(t, 10, 20)
	echo := func(table interface{}) func() {
		return func() { k_echo_async(out, 0, 0, 0, false, 1, table, nil, threads(1)) }
	}
	panics(t, "Table: at byte 0 it has an int64 in place of an int8", echo(tableOf[int, unsafe.Pointer, [2]float32]{}))
	panics(t, "at byte 8 it has an int64 in place of a pointer", echo(tableOf[int8, int64, [2]float32]{}))
	panics(t, "at byte 16 it has a float64 in place of a float32", echo(tableOf[int8, unsafe.Pointer, float64]{}))
	panics(t, "at byte 20 it has padding in place of a float32", echo(tableOf[int8, unsafe.Pointer, float32]{}))
	panics(t, "cannot take a *float32", echo(tableOf[int8, *float32, [2]float32]{}))
	panics(t, "cannot take a []float32", echo([]float32{1}))
	panics(t, "cannot take nil", echo(nil))
	echo(tableOf[[8]byte, uintptr, complex64]{[8]byte{1}, uintptr(weights), 3i})()
	expect[float64](t, unsafe.Add(out, 40), 23)
}

func TestBarePtxTakesIntegersAndPointers(t *testing.T) {
	out := upload(t, 0, 0)
	k_delete_async(out, 1<<40, 30, [2]int32{0, 7}, threads(1))
	expect[int64](t, out, 1<<40+42)
	k_delete_async(out, nil, 1, uint64(2<<32), threads(1))
	expect[int64](t, out, 8)
	panics(t, "argument 2", func() { k_delete_async(out, 1.5, 0, nil, threads(1)) })
}

func TestFreeWaitsForAnotherBatchsWork(t *testing.T) {
	batch, other := useBatch(t), ptxbind.NewStream()
	defer other.Close()
	sum, x := upload(t, 0), other.Alloc(4)
	batch.Fill32(x, math.Float32bits(3), 1)
	k_axpy_async(1, x, sum, 1, threads(1))
	other.Free(x)
	next := other.Alloc(4)
	defer other.Free(next)
	expect[float32](t, sum, 3)
	expect[float32](t, next, 0)
}

func TestAWrapperWithinACallKeepsItsPlace(t *testing.T) {
	batch := useBatch(t)
	one, x := upload(t, 1), upload(t, 1)
	batch.Call(func(uintptr) { k_axpy_async(1, one, x, 1, threads(1)) })
	k_axpy_async(2, x, x, 1, threads(1))
	expect[float32](t, x, 6)
}

func TestShapesOverloadsAndTemplates(t *testing.T) {
	out := upload(t, make([]float32, 7)...)
	k_shape_async(out, &config{dim3{2, 3, 4}, dim3{5, 6, 7}})
	expect[int32](t, out, 2, 3, 4, 5, 6, 7)
	k_pick_int_ptr_float_async(out, 0, threads(1))
	k_fluid_advect_int_minus_3_async(unsafe.Add(out, 4), threads(1))
	expect[int32](t, out, 2, -3)
}

func TestVariablesAfterPreload(t *testing.T) {
	ptxbind.Preload()
	useBatch(t)
	stencil, counter := [4]float32{0, 0, 7, 0}, int32(0)
	cases_module.Set("stencil", unsafe.Pointer(&stencil), 16)
	k_count_async(threads(1))
	cases_module.Get("counter", unsafe.Pointer(&counter), 4)
	if counter != 7 {
		t.Error(counter)
	}
}

func TestErrorsPanicWithTheirCause(t *testing.T) {
	x, queue := upload(t, 1), ptxbind.Default()
	panics(t, "cannot hold 4294967296", func() { k_axpy_async(1, x, x, 1<<32, threads(1)) })
	panics(t, "2000", func() { k_axpy_async(1, x, x, 1, threads(2000)) })
	panics(t, "3-byte struct", func() { k_echo_async(x, 0, 0, 0, false, 1, [3]byte{}, nil, threads(1)) })
	panics(t, "cannot take a string", func() { k_echo_async(x, 0, 0, 0, false, 1, "", nil, threads(1)) })
	panics(t, "pass the end", func() { queue.Fill8(x, 0, 5) })
	panics(t, "negative", func() { queue.Copy(x, x, -1) })
	panics(t, "did not come from Alloc", func() { queue.Free(unsafe.Add(x, 1)) })
	panics(t, "negative", func() { queue.Alloc(-1) })
	batch := useBatch(t)
	panics(t, "is nil", func() { batch.Call(nil) })
	panics(t, "needs a Key", func() { batch.Capture(ptxbind.Work{}, func(uintptr) {}) })
	panics(t, "zero byte", func() { batch.Capture(ptxbind.Work{Key: "a\x00b"}, func(uintptr) {}) })
	batch.Call(func(uintptr) { panic("no plan") })
	panics(t, "no plan", batch.Submit)
	closed := ptxbind.NewStream()
	closed.Close()
	panics(t, "closed", closed.Synchronize)
	expect[float32](t, x, 1)
}

func TestGoroutinesShareKernelsAndKeepTheirErrors(t *testing.T) {
	run := func(t *testing.T) {
		var group sync.WaitGroup
		for i := 1; i <= 8; i++ {
			factor, one, sum := float32(i), upload(t, 1), upload(t, 0)
			group.Add(1)
			go func() {
				defer group.Done()
				for step := 0; step < 50; step++ {
					k_axpy_async(factor, one, sum, 1, threads(1))
					panics(t, "cannot hold", func() { k_axpy_async(1, one, sum, 1<<40, threads(1)) })
				}
				expect(t, sum, 50*factor)
			}()
		}
		group.Wait()
	}
	t.Run("stream", run)
	useBatch(t)
	t.Run("batch", run)
}

func TestBatchFusesAndReplaysCalls(t *testing.T) {
	const steps = 16
	batch := useBatch(t)
	x, y, z := upload(t, 0, 0), upload(t, 0, 0), upload(t, 0, 0)
	calls := 0
	var before ptxbind.Counts
	for step := 0; step < steps; step++ {
		before = batch.Counts()
		batch.Fill32(x, math.Float32bits(2), 2)
		k_axpy_async(1, x, y, 2, threads(256))
		k_axpy_async(2, x, y, 2, threads(256))
		work := ptxbind.Work{Key: "copy", Reads: []unsafe.Pointer{y}, Writes: []unsafe.Pointer{z}, State: []string{"a", "b"}}
		batch.Capture(work, func(native uintptr) {
			calls++
			stream := ptxbind.Borrow(native)
			defer stream.Close()
			stream.Copy(z, y, 8)
		})
		batch.Submit()
		batch.WaitForCompiler()
	}
	if run := batch.Counts().LaunchesRun - before.LaunchesRun; run > 2 || calls >= steps {
		t.Errorf("%d launches in a step, and %d calls: %s", run, calls, batch.Explain())
	}
	expect[float32](t, z, 6*steps, 6*steps)

	batch.Forget("copy")
	batch.Capture(ptxbind.Work{Key: "copy", Reads: []unsafe.Pointer{y}, Writes: []unsafe.Pointer{z}, State: []string{"a", "b"}},
		func(uintptr) { calls = -1 })
	batch.Submit()
	if calls != -1 {
		t.Error("a forgotten call was replayed")
	}
}

func TestGoroutinesCallsEachRunOnceAndInOrder(t *testing.T) {
	batch := useBatch(t)
	var group sync.WaitGroup
	seen := make([][]int, 8)
	for i := range seen {
		own := &seen[i]
		group.Add(1)
		go func() {
			defer group.Done()
			for step := 0; step < 100; step++ {
				step := step
				batch.Call(func(uintptr) { *own = append(*own, step) })
				if step%7 == 0 {
					batch.Submit()
				}
			}
		}()
	}
	group.Wait()
	batch.Submit()
	for _, own := range seen {
		if len(own) != 100 || !sort.IntsAreSorted(own) || own[99] != 99 {
			t.Error(own)
		}
	}
}

func TestAFailureReachesAnotherGoroutinesDownload(t *testing.T) {
	batch, x := useBatch(t), upload(t, 1)
	done := make(chan bool)
	go func() {
		runtime.LockOSThread()
		batch.Call(func(uintptr) { panic("no plan") })
		k_axpy_async(1, x, x, 1, threads(1))
		done <- true
	}()
	<-done
	var value float32
	panics(t, "no plan", func() { batch.Download(unsafe.Pointer(&value), x, 4) })
}

func TestACallThatEndsItsGoroutine(t *testing.T) {
	if os.Getenv("MAY_CRASH") == "" {
		t.Skip("ends the process")
	}
	batch := ptxbind.NewBatch(nil)
	batch.Call(func(uintptr) { runtime.Goexit() })
	batch.Submit()
}

func TestANilQueueIsTheDefault(t *testing.T) {
	var queue *ptxbind.Queue
	batch := useBatch(t)
	x := queue.Alloc(4)
	defer queue.Free(x)
	queue.Fill32(x, 7, 1)
	queue.Forget("none")
	queue.Close()
	if ptxbind.Use(queue) != batch || queue.Explain() != batch.Explain() || queue.Counts().Submits != 1 {
		t.Error(batch.Explain())
	}
	expect[int32](t, x, 7)
}

func TestKernelTimes(t *testing.T) {
	x := upload(t, 1)
	k_axpy_async(1, x, x, 1, threads(1))
	ptxbind.Default().Synchronize()
	times := ptxbind.KernelTimes()
	if len(times) == 0 {
		t.Skip("needs PTXBIND_PROFILE")
	}
	if row := times[0]; row.Name != "axpy" || row.Launches != 1 || row.Time <= 0 {
		t.Error(row)
	}
}
