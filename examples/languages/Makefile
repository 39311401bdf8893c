# One program in three languages, over the same C wrapper.
PACKAGE = ptxbind
PTXBIND := $(shell pkg-config --variable=generator $(PACKAGE))
CPPFLAGS := $(shell pkg-config --cflags $(PACKAGE))
LDLIBS := $(shell pkg-config --libs $(PACKAGE))
CFLAGS = -std=c99 -O2 -Wall -Wextra -Wpedantic

all: axpy-c axpy-fortran axpy-rust

%.h %.c: %.cu
	$(PTXBIND) generate --lang c --arch 75 $<

axpy-c: main.c axpy.o axpy.h
	$(CC) $(CPPFLAGS) $(CFLAGS) main.c axpy.o $(LDLIBS) -o $@

axpy-fortran: main.f90 axpy.o
	gfortran -std=f2018 $^ $(LDLIBS) -o $@

axpy-rust: main.rs axpy.o
	printf -- '-Clink-arg=%s\n' axpy.o $(LDLIBS) > rustc.flags
	rustc --edition 2021 main.rs @rustc.flags -o $@
