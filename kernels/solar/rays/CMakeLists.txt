# The engine that all kinds of light share. ../euv, ../continuum and ../stokes_image give it their
# physics through crossing.h.
sonde_add_method(rays
  SOURCES
    atmosphere.c camera.c course.c detector.c lattice.c ordering.c ray_job.c segments.c tracer.c
    view.c
  LANES pack_lanes.c)
