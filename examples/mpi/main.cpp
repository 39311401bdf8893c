// Each rank takes its own GPU and sums its share of the squares. `mpiexec -n 2 ./squares`
#include <mpi.h>

#include <cstdio>

#include <ptxbind/ptxbind.hpp>

#include "squares.hpp"

namespace {

/// The rank among those on this machine, which is what tells its GPUs apart.
int local_rank() {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  int rank = 0;
  MPI_Comm_rank(machine, &rank);
  MPI_Comm_free(&machine);
  return rank;
}

unsigned long long sum_of_share(int rank) {
  // Before any buffer or launch, which would otherwise go to device 0. Ranks share if there are too few.
  ptxbind::Device(local_rank() % ptxbind::Device::count()).make_current();
  std::printf("rank %d uses device %d\n", rank, ptxbind::Device::current().ordinal());

  constexpr int share = 1000;
  ptxbind::Buffer<unsigned long long> sum(1);
  kernels::add_squares(ptxbind::linear(share), sum, rank * share, share);
  return sum.to_host().front();
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    const unsigned long long own = sum_of_share(rank);
    unsigned long long total = 0;
    MPI_Reduce(&own, &total, 1, MPI_UNSIGNED_LONG_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) std::printf("the sum over a job of %d is %llu\n", ranks, total);
  } catch (const ptxbind::Error& error) {
    std::fprintf(stderr, "rank %d: %s\n", rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
