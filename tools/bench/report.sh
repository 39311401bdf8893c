# What the benchmark's scripts share. They print what ptxbind-bench does, for `tools/dev figures`.

# Arguments: section, case, contender, value, unit.
report() { printf '%s\t%s\t%s\t%s\t%s\n' "$@"; }

# Arguments: a section, and the conditions of its run other than the toolkit and the processor.
report_conditions() {
  local release processor
  release=$(nvcc --version | sed -n 's/.*release \([0-9.]*\),.*/\1/p')
  processor=$(sed -n '/^model name/{s/[^:]*: //p;q}' /proc/cpuinfo)
  echo "# $1: $2; CUDA $release; ${processor:-$(uname -m)}, $(nproc) cores"
}
