/* Checks of parameters, as a table. */
#ifndef SONDE_PULSE_RULES_H
#define SONDE_PULSE_RULES_H

#include "core/context.h"

typedef struct parameter_rule {
  bool good;
  const char* name;
  double value;
  const char* remedy;
} parameter_rule;

static inline bool within(double value, double low, double high) {
  return value >= low && value <= high;
}

static inline sonde_status sonde_check_rules(sonde_context* context, const parameter_rule* rules,
                                             size_t count) {
  for (size_t i = 0; i < count; ++i)
    if (!rules[i].good)
      return sonde_fail(context, SONDE_ERROR_ARGUMENT, "%s is %g. %s.", rules[i].name,
                        rules[i].value, rules[i].remedy);
  return SONDE_OK;
}

#endif
