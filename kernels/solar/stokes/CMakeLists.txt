sonde_add_method(stokes
  SOURCES inversion.c lines.c model.c noise_level.c quiet_sun.c response.c synthesis.c
  LANES genetic_cpu.c inversion_cpu.c synthesis_cpu.c
  CUDA inversion_cuda.cu synthesis_cuda.cu)
