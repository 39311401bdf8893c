// examples/languages, examples/go and examples/mpi, against an install.
#include "adoption/consumer.hpp"

using namespace ptxbind::test;

namespace {

void check_example(const std::string& program) {
  const Consumer consumer("examples/languages", shared_install());
  CHECK_THAT(consumer.run({"make", program}), !mentions("warning"));
  CHECK(consumer.run({consumer.path(program)}) == "20 40 60\n");

  const ptxbind::Outcome failure = consumer.attempt({consumer.path(program)}, {"PTXBIND_DRIVER=/nowhere"});
  CHECK(failure.exit_code == 1);
  CHECK_THAT(failure.output, mentions("no CUDA driver"));
}

}  // namespace

TEST_CASE("a C program runs a batch") {
  NEEDS_PROGRAMS("nvcc", "make", "cc");
  check_example("axpy-c");
}

TEST_CASE("a Fortran program runs a batch") {
  NEEDS_PROGRAMS("nvcc", "make", "cc", "gfortran");
  check_example("axpy-fortran");
}

TEST_CASE("a Rust program runs a batch") {
  NEEDS_PROGRAMS("nvcc", "make", "cc", "rustc");
  check_example("axpy-rust");
}

TEST_CASE("a Go program runs a batch") {
  NEEDS_PROGRAMS("nvcc", "make", "cc", "go");
  const Consumer consumer("examples/go", shared_install_as("plain"));  // cgo splits flags at blanks.
  consumer.run({"make"});
  CHECK_THAT(consumer.run({consumer.path("heat")}), mentions("holds 40.00, with the same bits"));
  CHECK_THAT(consumer.attempt({consumer.path("heat")}, {"PTXBIND_DRIVER=/nowhere"}).output,
             mentions("panic: ") && mentions("no CUDA driver"));
}

TEST_CASE("each of two MPI ranks takes its own device") {
  NEEDS_PROGRAMS("nvcc", "make", "mpicxx", "mpiexec");
  const Consumer consumer("examples/mpi", shared_install());
  // MPICH and Open MPI are each kept to shared memory and the loopback interface.
  const auto run_two = [&](const char* program) {
    return consumer.run(
        {"mpiexec", "-n", "2", program},
        {"PTXBIND_DRIVER=sim:devices=2", "HYDRA_IFACE=lo", "HYDRA_LAUNCHER=fork", "UCX_TLS=self,sm",
         "FI_PROVIDER=tcp", "FI_TCP_IFACE=lo", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader",
         "OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_rmaps_base_oversubscribe=1", "OMPI_ALLOW_RUN_AS_ROOT=1",
         "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"});
  };

  consumer.write("size.cpp", R"(
    #include <mpi.h>
    #include <cstdio>
    int main() {
      int size = 0;
      MPI_Init(nullptr, nullptr);
      MPI_Comm_size(MPI_COMM_WORLD, &size);
      std::printf("a job of %d\n", size);
      MPI_Finalize();
    }
  )");
  consumer.run({"mpicxx", "size.cpp", "-o", "size"});
  SKIP_UNLESS(run_two("./size").find("a job of 1") == std::string::npos,
              "this mpiexec starts each process as a job of its own, as Ubuntu 24.04's mpich does");

  consumer.run({"make"});
  const std::string output = run_two("./squares");
  CHECK_THAT(output, mentions("rank 0 uses device 0"));
  CHECK_THAT(output, mentions("rank 1 uses device 1"));
  CHECK_THAT(output, mentions("the sum over a job of 2 is " + std::to_string(1999LL * 2000 * 3999 / 6)));
}
