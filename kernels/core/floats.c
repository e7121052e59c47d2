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

/* Not every C library resets the vector unit's modes. */
void sonde_default_floats(void) {
  fesetenv(FE_DFL_ENV);
  _mm_setcsr(TRAPS_MASKED);
}
#elif defined(__aarch64__)
enum {
  TRAPS = 0x9f00,
  FLUSH_TO_ZERO = 1 << 24
};

static uint64_t control_register(void) {
  uint64_t bits;
  __asm__ volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}

static bool may_trap(void) { return control_register() & TRAPS; }
bool sonde_floats_are_default(void) { return control_register() == 0; }
void sonde_flush_denormals(void) {
  __asm__ volatile("msr fpcr, %0" : : "r"(control_register() | FLUSH_TO_ZERO));
}
void sonde_default_floats(void) { fesetenv(FE_DFL_ENV); }
#else
/* C has no way to ask. */
static bool may_trap(void) { return true; }
bool sonde_floats_are_default(void) { return false; }
void sonde_flush_denormals(void) {}
void sonde_default_floats(void) { fesetenv(FE_DFL_ENV); }
#endif

void sonde_reset_floats(sonde_float_modes* before) {
  before->are_default = sonde_floats_are_default();
  fegetenv(&before->environment);
  sonde_default_floats();
}

void sonde_restore_floats(const sonde_float_modes* before) { fesetenv(&before->environment); }

void sonde_mask_traps(sonde_float_modes* before) {
  before->are_default = !may_trap();
  if (!before->are_default)
    feholdexcept(&before->environment);
}
