# Prints the figures of its first file, a run's output, and then those of its second, the saved ones, for each
# measurement that the run did not make. It keeps only those that belong in the second file, and drops all other lines.
BEGIN { FS = "\t" }

function measurement() {
  if (NF == 11 || /^# [0-9]+ programs, /) return "programs"
  if (NF == 6) return "cold"
  if (/^# / && needs_no_gpu(substr($0, 3, index($0, ":") - 3))) return substr($0, 3, index($0, ":") - 3)
  return NF == 5 ? $1 : ""
}

function needs_no_gpu(section) { return section ~ /^(generator|optimizer|simulator)$/ }

# What the programs in examples/libraries print.
sub(/ us a step$/, "\tus") {
  sub(/, plain: /, "\tplain\t")
  sub(/, batch: /, "\tbatch\t")
  $0 = "libraries\t" $0
}

FILENAME == ARGV[1] && /^(FAILED|ptxbind-[a-z]+):/ { problem = "the run failed: " $0; exit }
FILENAME == ARGV[1] && /^# / && measurement() == "" && !/H100/ && ARGV[2] ~ /h100/ {
  print "note: the manual speaks of an H100, and this is " $0 >"/dev/stderr"
}
measurement() == "" { next }
FILENAME == ARGV[1] { is_new[measurement()] = ++figures }
needs_no_gpu(measurement()) != (ARGV[2] ~ /cpu/) { next }
FILENAME == ARGV[1] || !(measurement() in is_new)

END {
  if (problem == "" && figures == 0) problem = "there are no figures in " ARGV[1]
  if (problem == "") exit
  print problem >"/dev/stderr"
  exit 1
}
