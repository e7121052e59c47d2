/* Some of a lattice's nodes, in whole cubes. A lattice can then be fine enough for a thin structure
 * that winds through it. */
#ifndef SONDE_CORE_SPARSE_NODES_H
#define SONDE_CORE_SPARSE_NODES_H

#include <stdint.h>

enum {
  CUBE_SIDE = 8,
  CUBE_NODES = CUBE_SIDE * CUBE_SIDE * CUBE_SIDE,
  CUBE_KEY_BITS = 20 /* for each axis */
};

/* Values lie cube after cube, with x fastest in each. Without keys, all nodes are meant. */
typedef struct sparse_nodes {
  int64_t cubes;
  int64_t* keys; /* rising */
} sparse_nodes;

/* Of the cube that holds a node. */
static inline int64_t cube_key(const int64_t node[3]) {
  return (node[2] / CUBE_SIDE << CUBE_KEY_BITS | node[1] / CUBE_SIDE) << CUBE_KEY_BITS |
         node[0] / CUBE_SIDE;
}

static inline int64_t cube_start(int64_t key, int axis) {
  return CUBE_SIDE * (key >> axis * CUBE_KEY_BITS & ((1 << CUBE_KEY_BITS) - 1));
}

static inline int64_t place_in_cube(const int64_t node[3]) {
  return (node[2] % CUBE_SIDE * CUBE_SIDE + node[1] % CUBE_SIDE) * CUBE_SIDE + node[0] % CUBE_SIDE;
}

/* The number of the first cube whose key is no less than `key`. */
static inline int64_t cubes_before(const sparse_nodes* nodes, int64_t key) {
  int64_t first = 0;
  for (int64_t count = nodes->cubes; count > 0; count /= 2)
    if (nodes->keys[first + count / 2] < key)
      first += count / 2 + 1, --count;
  return first;
}

/* The number of the first value of a cube, or -1 if it is absent. */
static inline int64_t first_of_cube(const sparse_nodes* nodes, int64_t key) {
  const int64_t cube = cubes_before(nodes, key);
  return cube < nodes->cubes && nodes->keys[cube] == key ? cube * CUBE_NODES : -1;
}

#endif
