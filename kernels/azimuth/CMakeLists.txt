sonde_add_method(azimuth SOURCES azimuth.c potential.c regions.c LANES anneal_cpu.c CUDA anneal_cuda.cu)
