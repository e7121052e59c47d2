#include "filters/solar/ray_gas_names.h"

#include "filters/core/text.h"

#include <strings.h>

typedef struct component_names {
  const char* endings[3];
  sonde_named_basis basis;
} component_names;

static const component_names schemes[] = {
    {{"x", "y", "z"}, NAMED_CARTESIAN},   {{"x1", "x2", "x3"}, NAMED_BY_NUMBER},
    {{"0", "1", "2"}, NAMED_BY_NUMBER},   {{"1", "2", "3"}, NAMED_BY_NUMBER},
    {{"r", "theta", "phi"}, NAMED_LOCAL}, {{"r", "th", "ph"}, NAMED_LOCAL},
    {{"r", "t", "p"}, NAMED_LOCAL},       {{"r", "phi", "z"}, NAMED_LOCAL}};

static const sonde_quantity* find(const sonde_input* input, const char* name, int components) {
  const sonde_quantity* found = input_find_array(input, name);
  return found && found->components == components ? found : NULL;
}

const sonde_quantity* usual_scalar(sonde_job* job, const sonde_input* input, const char* names) {
  const sonde_texts each = text_split(job, names, " ");
  for (int64_t i = 0; i < each.count; ++i)
    if (find(input, each.at[i], 1))
      return find(input, each.at[i], 1);
  return NULL;
}

/* Replaces `best` if the scheme finds more. The endings may come first, as in xmom. */
static void try_scheme(sonde_job* job, const sonde_input* input, const char* stem,
                       const component_names* scheme, sonde_vector_parts* best) {
  sonde_vector_parts parts = {.basis = scheme->basis};
  for (; parts.count < 3; ++parts.count) {
    const char* ending = scheme->endings[parts.count];
    const sonde_quantity* found = find(input, text_of(job, "%s%s", stem, ending), 1);
    if (!found && scheme->basis == NAMED_CARTESIAN)
      found = find(input, text_of(job, "%s%s", ending, stem), 1);
    if (!found)
      break;
    parts.at[parts.count] = *found;
  }
  if (parts.count > best->count)
    *best = parts;
}

sonde_vector_parts usual_vector(sonde_job* job, const sonde_input* input, const char* names) {
  const sonde_texts stems = text_split(job, names, " ");
  for (int64_t i = 0; i < stems.count; ++i)
    if (find(input, stems.at[i], 3))
      return (sonde_vector_parts){{*find(input, stems.at[i], 3)}, 1, NAMED_WHOLE};
  sonde_vector_parts best = {0};
  for (int64_t i = 0; i < stems.count * COUNT_OF(schemes) && best.count < 3; ++i)
    try_scheme(job, input, stems.at[i / COUNT_OF(schemes)], &schemes[i % COUNT_OF(schemes)], &best);
  /* A lone vertical component is still a vector that must not be passed over in silence. */
  for (int64_t i = 0; i < stems.count && best.count == 0; ++i) {
    const sonde_quantity* vertical = find(input, text_of(job, "%sz", stems.at[i]), 1);
    if (vertical)
      best = (sonde_vector_parts){{*vertical}, 1, NAMED_CARTESIAN};
  }
  return best;
}

/* The scalars whose first is `first`; only that if it has no usual ending. */
static sonde_vector_parts starting_with(sonde_job* job, const sonde_input* input,
                                        const sonde_quantity* first) {
  sonde_vector_parts best = {{*first}, 1, NAMED_BY_NUMBER};
  const int64_t length = (int64_t)strlen(first->array);
  for (const component_names* scheme = schemes; scheme < schemes + COUNT_OF(schemes); ++scheme) {
    const int64_t stem = length - (int64_t)strlen(scheme->endings[0]);
    if (stem > 0 && strcasecmp(first->array + stem, scheme->endings[0]) == 0)
      try_scheme(job, input, text_part(job, first->array, stem), scheme, &best);
  }
  return best;
}

sonde_vector_parts chosen_vector(sonde_job* job, const sonde_input* input, const char* selected) {
  if (find(input, selected, 3))
    return (sonde_vector_parts){{*find(input, selected, 3)}, 1, NAMED_WHOLE};
  if (find(input, selected, 1)) {
    const sonde_vector_parts parts = starting_with(job, input, find(input, selected, 1));
    return parts.count > 1 ? parts : (sonde_vector_parts){0};
  }
  const sonde_texts names = text_split(job, selected, strchr(selected, ',') ? "," : " ");
  sonde_vector_parts parts = {.count = (int)names.count, .basis = NAMED_BY_NUMBER};
  if (names.count < 2 || names.count > 3)
    return (sonde_vector_parts){0};
  for (int i = 0; i < parts.count; ++i) {
    if (!find(input, names.at[i], 1))
      return (sonde_vector_parts){0};
    parts.at[i] = *find(input, names.at[i], 1);
  }
  parts.basis = starting_with(job, input, parts.at).basis;
  return parts;
}

const char* names_of_parts(sonde_job* job, const sonde_vector_parts* parts) {
  const char* names[3] = {parts->at[0].array, parts->at[1].array, parts->at[2].array};
  return text_join(job, (sonde_texts){names, parts->count}, " ");
}

bool selects_none(const char* selected) {
  return text_is(selected, "") || text_is(selected, "None");
}

bool is_left_open(const sonde_input* input, const char* selected, const char* name) {
  return text_is(selected, name) && !input_has_array(input, name);
}
