PTXBIND := $(shell pkg-config --variable=generator ptxbind)

squares: main.cpp squares.cpp squares.hpp
	mpicxx -std=c++20 main.cpp squares.cpp $(shell pkg-config --cflags --libs ptxbind) -o $@

%.hpp %.cpp: %.cu
	$(PTXBIND) generate --arch 75 $<
