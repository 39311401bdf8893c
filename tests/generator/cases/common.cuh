// Types that two modules share.
#pragma once

enum class Edge : signed char { open = -1, periodic = 5 };

struct Mesh {
  int cells[3];
  Edge edge;
  const float* weights;
};

template <class T, unsigned N>
struct Tuple {
  T items[N];
};
