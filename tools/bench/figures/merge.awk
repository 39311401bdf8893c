# Prints the figures of its first file, a run's output, and then those of its second, the saved ones, for each
# measurement that the run did not make. All other lines are dropped.
BEGIN { FS = "\t" }

function measurement() {
  if (NF == 11 || /^# [0-9]+ programs, /) return "programs"
  if (NF == 6) return "cold"
  return NF == 5 ? $1 : ""
}

# What the programs in examples/libraries print.
sub(/ us a step$/, "\tus") {
  sub(/, plain: /, "\tplain\t")
  sub(/, batch: /, "\tbatch\t")
  $0 = "libraries\t" $0
}

FILENAME == ARGV[1] && /^(FAILED|ptxbind-[a-z]+):/ { problem = "the run failed: " $0; exit }
FILENAME == ARGV[1] && /^# / && measurement() == "" && !/H100/ { print "note: the manual speaks of an H100, and this is " $0 >"/dev/stderr" }
measurement() == "" { next }
FILENAME == ARGV[1] { is_new[measurement()] = ++figures; print; next }
!(measurement() in is_new)

END {
  if (problem == "" && figures == 0) problem = "there are no figures in " ARGV[1]
  if (problem == "") exit
  print problem >"/dev/stderr"
  exit 1
}
