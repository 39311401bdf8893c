# `make PACKAGE=ptxbind-static` gives a program that needs only glibc and the driver.
PACKAGE = ptxbind
override CPPFLAGS += -Iinclude -DFACTOR=10
PTXBIND := $(shell pkg-config --variable=generator $(PACKAGE))

scale: main.cpp scale.cpp scale.hpp kernel.flags
	$(CXX) -std=c++20 $(CPPFLAGS) $(CXXFLAGS) main.cpp scale.cpp $(shell pkg-config --cflags --libs $(PACKAGE)) -o $@

# The kernels get the host's definitions, and a file notes them so that a change rebuilds both.
KERNEL_FLAGS = $(CPPFLAGS) $(filter -D% -U% -I%,$(CXXFLAGS))
ifneq ($(file <kernel.flags),$(KERNEL_FLAGS))
  $(file >kernel.flags,$(KERNEL_FLAGS))
endif

%.hpp %.cpp: %.cu kernel.flags
	$(PTXBIND) generate --arch 75 $(KERNEL_FLAGS) --depfile $*.d $<

# The headers that the kernels include. The empty rule lets one be removed.
-include $(wildcard *.d)
%.h %.cuh: ;
