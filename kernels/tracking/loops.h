#ifndef SONDE_TRACKING_LOOPS_H
#define SONDE_TRACKING_LOOPS_H

/* Before a loop of any length, whose loads a GPU should have in flight together. */
#ifdef __CUDACC__
#define OVERLAP_TURNS _Pragma("unroll 4")
#else
#define OVERLAP_TURNS
#endif

#endif
