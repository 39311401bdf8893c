# Copies its last file, a page of the manual, with its figures made anew from the saved outputs before it.
# A table is known by the start of its heading.
BEGIN { FS = "\t" }

# Gives the items of a list numbers, in the order of their first appearance.
function enlist(list, item) {
  if ((list, item) in listed) return
  listed[list, item] = 1
  count[list]++
  items[list, count[list]] = item
}

# Adds a sample to those of a figure, which are kept in order, and returns their median.
function median_with(key, sample, i, n) {
  for (i = n = ++count[key]; i > 1 && samples[key, i - 1] > sample; i--) samples[key, i] = samples[key, i - 1]
  samples[key, i] = sample
  return (samples[key, int((n + 1) / 2)] + samples[key, int(n / 2) + 1]) / 2
}

FILENAME ~ /\.tsv$/ {
  if (NF == 11 && $1 != "program") {
    enlist("programs", $1)
    gain[$1, $2] = $7
    if (least_gain == "" || $7 + 0 < least_gain) least_gain = $7 + 0
    if ($7 + 0 > most_gain) most_gain = $7 + 0
    if ($2 == "small") launches[$1] = sprintf("%.0f → %.0f", $8, $9)
    warm[$1, $2] = sprintf("%s | %s | %s%s | **%sx**", $4, $5, $6, $11 == "-" ? "" : " (" $11 ")", $7)
  } else if (NF == 6 && $2 == "small") {
    enlist("cold", $1)
    cold[$1, $3] = sprintf("%.1f | **%sx**", $4, $6)
  } else if (NF == 5 && $5 ~ /^[mu]s/) {
    enlist($1, $2)
    enlist($1 " contenders", $3)
    figure[$1, $2, $3] = median_with($1 SUBSEP $2 SUBSEP $3, $4 + 0)
    # A launch is compared with the driver's in its own process, whose row comes first.
    if ($3 == "cuLaunchKernel") by_driver[$2] = $4
    if ($2 in by_driver) launch_ratio[$2, $3] = median_with("ratio" SUBSEP $2 SUBSEP $3, $4 / by_driver[$2])
  } else if (NF == 5 && $5 == "GB/s") {
    bandwidth[$2] = $4
    section_of[$2] = $1
    # Smaller arrays may lie in the cache.
    if ($2 ~ / 268435456$/ && $3 == "ptxbind" && $4 + 0 > most_bandwidth) most_bandwidth = $4 + 0
  } else if (NF == 5) {
    enlist($1, $2)
    enlist($1 SUBSEP $2, $3)
    amount[$1, $2, $3, $5] = median_with($1 SUBSEP $2 SUBSEP $3 SUBSEP $5, $4 + 0)
  } else if (/^# [a-z]+: /) {
    conditions[substr($0, 3, index($0, ":") - 3) ".md"] = substr($0, index($0, ":") + 2)
  } else if (split($0, word, /[ ,:]+/) == 11 && word[3] == "programs") {
    summary["geometric mean", word[4]] = word[7]
    summary["median", word[4]] = word[9]
    summary["worst", word[4]] = word[11]
  }
  next
}

function programs(i, name, statistic) {
  for (i = 1; i <= count["programs"]; i++) {
    name = items["programs", i]
    printf "| `%s` | %s | %s | %s |\n", name, launches[name], warm[name, "small"], (name, "large") in warm ? warm[name, "large"] : "| | |"
  }
  for (i = 1; i <= split("geometric mean,median,worst", statistic, ","); i++)
    printf "| %s | | | | | **%sx** | | | | **%sx** |\n", statistic[i], summary[statistic[i], "small"], summary[statistic[i], "large"]
}

function first_steps(i, name) {
  for (i = 1; i <= count["cold"]; i++) {
    name = items["cold", i]
    printf "| `%s` | %s | %s | %s |\n", name, cold[name, 100], cold[name, 1000], cold[name, 10000]
  }
}

# A row for each case of a section, with each contender's figure, and then the last over the one before it.
function contest(section, has_ratio, i, j, before, last) {
  for (i = 1; i <= count[section]; i++) {
    printf "| %s |", items[section, i]
    for (j = 1; j <= count[section " contenders"]; j++) {
      before = last
      last = figure[section, items[section, i], items[section " contenders", j]]
      printf(last < 100 ? " %.2f |" : " %.0f |", last)
    }
    print has_ratio ? sprintf(" **%.2fx** |", last / before) : ""
  }
}

function one_launch(i, j, way, label, place) {
  split("`cuLaunchKernel`,generated wrapper,kernel found by name,C wrapper,`<<<>>>`", label, ",")
  for (i = 1; i <= split("cuLaunchKernel,ptxbind,ptxbind by name,ptxbind from C,<<<>>>", way, ","); i++) {
    printf "| %s |", label[i]
    for (j = 1; j <= split("default stream,on a stream", place, ","); j++)
      printf " %.2f | %.3f |", figure["launch", place[j], way[i]], launch_ratio[place[j], way[i]]
    print ""
  }
}

function threads() {
  printf "| %.2f | %.2f | %.2f |\n", figure["launch", "8 threads", "no lock"], figure["launch", "8 threads", "one mutex"],
    figure["launch", "8 threads", "ptxbind"]
}

# A row for each figure of a section.
function listing(section, i, j, key) {
  for (i = 1; i <= count[section]; i++) {
    for (j = 1; j <= count[section " contenders"]; j++) {
      key = section SUBSEP items[section, i] SUBSEP items[section " contenders", j]
      if (key in figure) printf "| %s | %s | %.1f |\n", items[section, i], items[section " contenders", j], figure[key]
    }
  }
}

# A case is named by a function, a type and a size.
function reductions(section, i, j, name, word, kind, ratio, lowest, size) {
  for (i = 1; i <= count[section]; i++) {
    name = items[section, i]
    split(name, word, " ")
    enlist("reductions", kind = word[1] " " word[2])
    ratio[name] = figure[section, name, "cub"] / figure[section, name, "ptxbind"]
    if (!(kind in lowest) || ratio[name] < lowest[kind]) lowest[kind] = ratio[name]
  }
  for (i = 1; i <= count["reductions"]; i++) {
    split(kind = items["reductions", i], word, " ")
    printf "| `%s`, %s |", word[1], word[2]
    for (j = 1; j <= split("1000,1048576,16777216,268435456,67108861 unaligned", size, ","); j++) printf " %.2fx |", ratio[kind " " size[j]]
    printf " %.2fx |\n", lowest[kind]
  }
}

# A row for each contender in one of the generator's cases.
function generator(name, unit, i, value) {
  for (i = 1; i <= count["generator", name]; i++) {
    value = amount["generator", name, items["generator", name, i], unit]
    printf(value < 1 ? "| %s | %.3f |\n" : value < 100 ? "| %s | %.1f |\n" : "| %s | %.0f |\n", items["generator", name, i], value)
  }
}

function optimizer(i, j, name, key) {
  for (i = 1; i <= count["optimizer"]; i++) {
    printf "| %s |", name = items["optimizer", i]
    for (j = 1; j <= count["optimizer", name]; j++) {
      key = "optimizer" SUBSEP name SUBSEP items["optimizer", name, j]
      printf " %.2f s, %.0f MiB |", amount[key, "s"], amount[key, "MiB"]
    }
    print ""
  }
}

function simulator(i, name) {
  for (i = 1; i <= count["simulator"]; i++) {
    name = items["simulator", i]
    printf "| cuda2go's `%s` | %.0f |\n", name, amount["simulator", name, "simulator", "million thread-instructions/s/core"]
  }
}

# Of the programs that a cell names in backquotes.
function mean_gain(text, size, name, names, i, logarithms) {
  names = split(text, name, "`")
  for (i = 2; i <= names; i += 2) logarithms += log(gain[name[i], size])
  return exp(logarithms / int(names / 2))
}

!/^\|/ { heading = ""; is_replaced = 0 }

heading ~ /^\| Kind of program / && /`/ {
  split($0, cell, "|")
  $0 = sprintf("|%s|%s| %.2fx | %.2fx |", cell[2], cell[3], mean_gain(cell[3], "small"), mean_gain(cell[3], "large"))
}

# The heading names the contenders in backquotes, and a row its case.
heading ~ /^\| Case \| GB\/s / && split($0, cell, "`") == 3 {
  $0 = sprintf("| `%s` | %.0f |", cell[2], bandwidth[cell[2]])
  key = section_of[cell[2]] SUBSEP cell[2]
  for (column = 2; column < split(heading, rival, "`"); column += 2)
    $0 = $0 ((key, rival[column]) in figure ? sprintf(" %.2fx |", figure[key, rival[column]] / figure[key, "ptxbind"]) : " |")
}

is_replaced { next }

# A page is named after its section.
/^Conditions, as saved in / {
  page = FILENAME
  sub(/.*\//, "", page)
  $0 = "Conditions, as saved in [cpu.tsv](cpu.tsv): " conditions[page] "."
}

{
  sub(/[0-9.]+x as fast as a captured CUDA graph\*\* at small sizes and [0-9.]+x/,
    summary["geometric mean", "small"] "x as fast as a captured CUDA graph** at small sizes and " summary["geometric mean", "large"] "x")
  sub(/One launch costs .* from C/, sprintf("One launch costs %.2fx the driver's own call, and %.2fx from C",
    launch_ratio["default stream", "ptxbind"], launch_ratio["default stream", "ptxbind from C"]))
  sub(/gains range from [0-9.]+x to [0-9.]+x/, sprintf("gains range from %.2fx to %.2fx", least_gain, most_gain))
  sub(/move up to [0-9.]+ TB\/s/, sprintf("move up to %.1f TB/s", most_bandwidth / 1000))
  sub(/device-to-device copy moves [0-9,]+ GB/, sprintf("device-to-device copy moves %.0f GB", bandwidth["copy 268435456"]))
  print
}

/^\|/ && heading == "" { heading = $0 }

/^\|---/ {
  is_replaced = 1
  if (heading ~ /^\| Program \| Launches /) programs()
  else if (heading ~ /^\| Program \| 100 steps/) first_steps()
  else if (heading ~ /^\| Floats /) contest("transform", 1)
  else if (heading ~ /^\| Example /) contest("libraries", 0)
  else if (heading ~ /^\| Launched through /) one_launch()
  else if (heading ~ /^\| `cuLaunchKernel` with no lock /) threads()
  else if (heading ~ /^\| What is loaded /) listing("cold-start")
  else if (heading ~ /^\| Sequence /) contest("never-repeating", 1)
  else if (heading ~ /^\| Memory \| No scope /) contest("scopes", 0)
  else if (heading ~ /^\| Reduction /) reductions("kernels-reductions")
  else if (heading ~ /^\| Command \| Seconds of CPU time /) generator("time", "s")
  else if (heading ~ /^\| Code of all targets /) generator("size", "bytes")
  else if (heading ~ /^\| Kernel \| 5,000 instructions /) optimizer()
  else if (heading ~ /^\| Kernel \| Million thread-instructions /) simulator()
  else is_replaced = 0
}
