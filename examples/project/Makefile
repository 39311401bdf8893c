# `make PACKAGE=ptxbind-static` gives a program that needs only glibc and the driver.
PACKAGE = ptxbind
CPPFLAGS = -Iinclude -DFACTOR=10
PTXBIND := $(shell pkg-config --variable=generator $(PACKAGE))

scale: main.cpp scale.cpp scale.hpp
	$(CXX) -std=c++20 $(CPPFLAGS) $(CXXFLAGS) main.cpp scale.cpp $(shell pkg-config --cflags --libs $(PACKAGE)) -o $@

%.hpp %.cpp: %.cu
	$(PTXBIND) generate --arch 75 $(CPPFLAGS) --depfile $*.d $<

# The headers that the kernels include. The empty rule lets one be removed.
-include $(wildcard *.d)
%.h %.cuh: ;
