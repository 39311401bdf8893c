# Draws the README's chart from the benchmark's output: awk -f tools/bench/chart.awk docs/h100.tsv > docs/chart.svg
BEGIN {
  FS = "\t"
  rivals = split("plain launches,captured graph,batch", rival, ",")
  split("#9aa0a6,#5f8dd3,#e07b39", colour, ",")
}

$2 !~ /waiting/ {
  if ($3 == "captured graph") name[++cases] = $2
  time[$2, $3] = $4
}

END {
  left = 235; longest = 380; bar = 11; row = rivals * bar + 9; top = 50
  printf "<svg xmlns='http://www.w3.org/2000/svg' width='700' height='%d' font-family='sans-serif' font-size='12'>\n", top + cases * row
  print "<rect width='100%' height='100%' fill='white'/>"
  print "<text x='10' y='18' font-weight='bold'>Microseconds a step, each scaled to its plain launches</text>"
  for (r = 1; r <= rivals; r++) {
    x = left + (r - 1) * 125
    printf "<rect x='%d' y='28' width='10' height='10' fill='%s'/><text x='%d' y='37'>%s</text>\n", x, colour[r], x + 15, rival[r]
  }
  for (c = 1; c <= cases; c++) {
    y = top + (c - 1) * row
    printf "<text x='%d' y='%d' text-anchor='end'>%s</text>\n", left - 8, y + 20, name[c]
    for (r = 1; r <= rivals; r++) {
      width = longest * time[name[c], rival[r]] / time[name[c], rival[1]]
      printf "<rect x='%d' y='%d' width='%.1f' height='%d' fill='%s'/>", left, y + (r - 1) * bar, width, bar - 1, colour[r]
      printf "<text x='%.1f' y='%d' font-size='10'>%.1f</text>\n", left + width + 4, y + r * bar - 2, time[name[c], rival[r]]
    }
  }
  print "</svg>"
}
