PTXBIND := $(shell pkg-config --variable=generator ptxbind)

heat: main.go heat_wrapper.go
	go build -o $@

%_wrapper.go: %.cu
	$(PTXBIND) generate --lang go --namespace main --arch 75 $<
