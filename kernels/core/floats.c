#include "core/floats.h"

#ifdef __SSE__
#include <xmmintrin.h>

enum {
  FLAGS = 0x003f,
  DENORMALS_ARE_ZERO = 0x0040,
  TRAPS_MASKED = 0x1f80,
  FLUSH_TO_ZERO = 0x8000
};

static bool may_trap(void) { return (_mm_getcsr() & TRAPS_MASKED) != TRAPS_MASKED; }
bool sonde_floats_are_default(void) { return (_mm_getcsr() & ~(unsigned)FLAGS) == TRAPS_MASKED; }
void sonde_flush_denormals(void) { _mm_setcsr(_mm_getcsr() | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO); }
#else
/* C has no way to ask. */
static bool may_trap(void) { return true; }
bool sonde_floats_are_default(void) { return false; }
void sonde_flush_denormals(void) {}
#endif

void sonde_reset_floats(sonde_float_modes* before) {
  before->are_default = sonde_floats_are_default();
  fegetenv(&before->environment);
  fesetenv(FE_DFL_ENV);
}

void sonde_restore_floats(const sonde_float_modes* before) { fesetenv(&before->environment); }

void sonde_mask_traps(sonde_float_modes* before) {
  before->are_default = !may_trap();
  if (!before->are_default)
    feholdexcept(&before->environment);
}
