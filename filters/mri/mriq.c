/* Sums k-space samples at points: the Q of Parboil's benchmark, or the adjoint F^H d.
 * docs/reconstruction.md has the conventions. */
#include "filters/core/points.h"
#include "filters/mri/kspace_table.h"

#define SETTINGS sonde_mriq_params
static const sonde_option options[] = {
    CHOICE("Quantity", quantity, .choices = "Q FHd",
           .help = "The sum, and the name of its array. Q adds up the coils; FHd has two "
                   "components for each."),
    CHOICE("Method", method, .choices = "Auto Direct NUFFT",
           .help = "Auto takes the faster one, and records it as the field data SumMethod. The "
                   "non-uniform FFT needs an evenly spaced image."),
    NUMBER("Tolerance", tolerance, .least = 1e-12, .most = 0.1, .unit = "1",
           .help = "The relative error in the root mean square. Below 1e-6 the sum is direct, and "
                   "in double precision."),
    {0}};

/* In the order of sonde_mriq_quantity. */
static const sonde_array_spec arrays[] = {
    {"Q", "as Signal squared", "The sum of |Signal|^2 exp(2 pi i k.x), over all coils.", 2},
    {"FHd", "as Signal", "In place of Q: the sum of Signal exp(2 pi i k.x), for each coil.", 2},
    {0}};

static void defaults(void* params) { *(sonde_mriq_params*)params = sonde_mriq_defaults(); }

static void describe(sonde_job* job, const void* unused) {
  (void)unused;
  declare_points(job, 0, NULL, 0);
}

/* Collective. */
static void require_metres(sonde_job* job) {
  sonde_vector low, high;
  input_bounds(job, job_input(job, 0), &low, &high);
  const double size = distance_between(low.at, high.at);
  if (size > 4.0)
    refuse_unusual(
        job,
        "KSpace is in 1/m, but Input is %.3g across, so it is not in metres. Scale it with "
        "Transform: by 0.001 from mm",
        size);
}

static void run(sonde_job* job, const void* untyped) {
  const sonde_mriq_params* params = untyped;
  job_input(job, 0); /* so that its errors come first */
  const sonde_table* table = kspace_table_of(job, 1);
  if (kspace_column_in_other_length(table))
    fail(job,
         "The column %s of KSpace is per mm or cm, but the unit of Input's coordinates is not "
         "known. Give k in its inverse, with no unit in the column's name.",
         kspace_column_in_other_length(table));
  const sonde_kspace kspace = kspace_of(job, table);
  if (text_is(note_text(&table->notes, "TrajectoryUnit"), K_PER_METRE))
    require_metres(job);
  sonde_array_spec sum = complex_spec(job, arrays[params->quantity],
                                      params->quantity == SONDE_MRIQ_FHD ? kspace.coils : 1);
  sum.type = params->tolerance < SONDE_NUFFT_LEAST_TOLERANCE ? SONDE_FLOAT64 : SONDE_FLOAT32;
  sonde_batches* batches = batches_with_results(job, 0, NULL, 0, &sum, 1);
  for (const sonde_batch* batch; (batch = next_batch(job, batches));) {
    sonde_mriq_points points;
    COPY_LATTICE(points.grid, *batch);
    fields_store(batch->positions, points.position);
    sonde_mriq_result result = {.sum = batch->results->at};
    job_check(job, sonde_mriq(job_context(job), params, &kspace, &points, &result));
    record_text(job, "SumMethod", result.method == SONDE_MRIQ_NUFFT ? "NUFFT" : "Direct");
  }
}

const sonde_stage_kind mriq_stage = {
    .name = "MRIQ",
    .summary = "Sum k-space samples at points.",
    .purpose = "Sum k-space samples at points: the Q of Parboil's benchmark, or the adjoint FHd.",
    .help = "k and the coordinates x are taken as they are, so their product must be in cycles. "
            "For an image from the samples, use Sonde MRI Reconstruction.",
    SETTINGS_FROM(options, defaults),
    .computes = true,
    .judges_input = true,
    .inputs = {{"Input", SONDE_PORT_DATA_SET, "Where to sum: an image, or any points."},
               {"KSpace", SONDE_PORT_TABLE, "A table with Kx, Ky, Kz and Signal."}},
    .outputs = {{.gives = SONDE_PORT_LIKE_INPUT, .arrays = arrays, .shown_as = "Slice"}},
    .describe = describe,
    .run = run};
