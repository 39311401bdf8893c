// Heats one cell of a rod, first with plain launches and then with a batch.
package main

import (
	"fmt"
	"log"
	"math"
	"unsafe"

	"heat/ptxbind"
)

// The wrappers take a *config with a Grid and a Block.
type config = ptxbind.Config

const (
	cells = 256
	steps = 40
)

func simulate(queue *ptxbind.Queue) (heat [cells]float32) {
	ptxbind.Use(queue)
	rod, source, flow := queue.Alloc(4*cells), queue.Alloc(4*cells), queue.Alloc(4*cells)
	defer queue.Free(rod)
	defer queue.Free(source)
	defer queue.Free(flow)
	queue.Fill32(unsafe.Add(source, 4*cells/2), math.Float32bits(1), 1)

	cfg := &config{Grid: ptxbind.Dim3{X: cells / 128, Y: 1, Z: 1}, Block: ptxbind.Dim3{X: 128, Y: 1, Z: 1}}
	for step := 0; step < steps; step++ {
		k_curvature_async(flow, rod, cells, cfg)
		k_add_scaled_async(flow, source, 4, cells, cfg)
		k_add_scaled_async(rod, flow, 0.25, cells, cfg)
		queue.Submit()
	}
	queue.Download(unsafe.Pointer(&heat), rod, 4*cells)
	return heat
}

func main() {
	stream := ptxbind.NewStream()
	plain := simulate(stream)
	batch := ptxbind.NewBatch(stream)
	if simulate(batch) != plain {
		log.Fatal("the results differ")
	}
	var total float32
	for _, heat := range plain {
		total += heat
	}
	fmt.Printf("the rod holds %.2f, with the same bits from a batch\n", total)
	fmt.Print(batch.Explain())
}
