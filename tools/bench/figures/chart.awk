# Draws the README's chart from the output of ptxbind-programs: a row for each program, and a column for each size.
BEGIN {
  FS = "\t"
  ways = split("plain launches,captured graph,batch", way, ",")
  split("#9aa0a6,#5f8dd3,#e07b39", colour, ",")
  sizes = split("small,large", size, ",")
  split("launch-bound size,bandwidth-bound size", heading, ",")
}

NF == 11 && ($2 == "small" || $2 == "large") {
  if (!($1 in known)) name[known[$1] = ++programs] = $1
  for (w = 1; w <= ways; w++) {
    time[$1, $2, w] = $(3 + w)
    if ($(3 + w) > slowest[$1, $2]) slowest[$1, $2] = $(3 + w)
  }
  gain[$1, $2] = $7
}

END {
  left = 80; column = 310; longest = 200; bar = 10; row = ways * bar + 8; top = 68
  printf "<svg xmlns='http://www.w3.org/2000/svg' width='700' height='%d' font-family='sans-serif' font-size='12'>\n", top + programs * row
  print "<rect width='100%' height='100%' fill='white'/>"
  print "<text x='10' y='18' font-weight='bold'>Microseconds a step, and the batch's gain over the graph</text>"
  for (w = 1; w <= ways; w++) {
    x = left + (w - 1) * 125
    printf "<rect x='%d' y='28' width='10' height='10' fill='%s'/><text x='%d' y='37'>%s</text>\n", x, colour[w], x + 15, way[w]
  }
  for (s = 1; s <= sizes; s++) printf "<text x='%d' y='60' font-style='italic'>%s</text>\n", left + (s - 1) * column, heading[s]
  for (p = 1; p <= programs; p++) {
    y = top + (p - 1) * row
    printf "<text x='%d' y='%d' text-anchor='end'>%s</text>\n", left - 8, y + 19, name[p]
    for (s = 1; s <= sizes; s++) {
      if (!((name[p], size[s]) in gain)) continue
      x = left + (s - 1) * column
      for (w = 1; w <= ways; w++) {
        width = longest * time[name[p], size[s], w] / slowest[name[p], size[s]]
        printf "<rect x='%d' y='%d' width='%.1f' height='%d' fill='%s'/>", x, y + (w - 1) * bar, width, bar - 1, colour[w]
        printf "<text x='%.1f' y='%d' font-size='9'>%s</text>\n", x + width + 4, y + w * bar - 2, time[name[p], size[s], w]
      }
      printf "<text x='%d' y='%d' font-weight='bold'>%sx</text>\n", x + longest + 45, y + 19, gain[name[p], size[s]]
    }
  }
  print "</svg>"
}
