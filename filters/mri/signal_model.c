#include "filters/mri/signal_model.h"

/* In mm^2/s: from far below that of fat to far above that of hot water. */
#define LEAST_DIFFUSIVITY 1e-6
#define MOST_DIFFUSIVITY 0.1

#define SETTINGS sonde_model_settings
const sonde_option model_options[] = {
    GROUP("Voxels"),
    CHOICE("SignalModel", model, .choices = "Auto PhaseGraph Spins",
           .help =
               "PhaseGraph fills each voxel with tissue, so that spoilers spoil and slices have "
               "their profile. Spins puts a spin at each point. Auto takes the graph for the "
               "signal of an image, a grid or a mesh, unless SpinsPerVoxel is set."),
    QUANTITY("T2Star", t2_star,
             "The decay time of a gradient echo in ms, with a Lorentzian line; 0 for that of T2.",
             .most = INFINITY, .flags = OR_NOT_FINITE, .unit = "ms", .usual = {0.1, INFINITY}),
    QUANTITY("Diffusivity", diffusivity,
             "In mm2/s; water has about 0.003. An array has one component, or a tensor's six: XX, "
             "YY, ZZ, XY, YZ and XZ.",
             .most = INFINITY, .unit = "mm2/s", .usual = {LEAST_DIFFUSIVITY, MOST_DIFFUSIVITY}),
    ARRAY_UNIT("Diffusivity", "Diffusivity", "mm2/s m2/s um2/ms um2/s", LEAST_DIFFUSIVITY,
               MOST_DIFFUSIVITY),
    NUMBER("SpinsPerVoxel", spins_per_voxel, .most = 1e6, .unit = "1", .flags = ADVANCED,
           .shown_if = "SignalModel!=PhaseGraph",
           .help = "Any number above 0 asks for point spins: so many fill each voxel of an image, "
                   "along its three axes, where 0 counts as 1. The results are their mean."),
    {0}};

void select_graph_quantities(sonde_job* job, const sonde_model_settings* s, sonde_quantity* t2_star,
                             sonde_quantity* diffusivity) {
  const sonde_input* input = job_input(job, 0);
  *t2_star = input_select(job, input, "T2Star", s->t2_star.array, &s->t2_star.constant, 1);
  const sonde_quantity* array = input_find_array(input, s->diffusivity.array);
  const bool is_tensor = array && (array->components == 6 || array->components == 9);
  *diffusivity = input_select(job, input, "Diffusivity", s->diffusivity.array,
                              (double[MOST_CONSTANTS]){s->diffusivity.constant},
                              is_tensor ? array->components : 1);
}

void add_graph_quantities(sonde_fields t2_star, sonde_fields diffusivity, sonde_spins* spins) {
  const int in_full_tensor[6] = {0, 4, 8, 1, 5, 2};
  spins->t2_star = *t2_star.at;
  spins->diffusivities = diffusivity.count > 1 ? 6 : 1;
  for (int part = 0; part < spins->diffusivities; ++part)
    spins->diffusivity[part] = diffusivity.at[diffusivity.count == 9 ? in_full_tensor[part] : part];
}

bool asks_for_point_spins(const sonde_model_settings* s, const sonde_bloch_params* solver) {
  const int* counts = s->spins_per_voxel;
  return s->model == MODEL_AUTO ? counts[0] > 0 || counts[1] > 0 || counts[2] > 0 ||
                                      solver->solver != SONDE_BLOCH_EXACT
                                : s->model == MODEL_SPINS;
}

/* Collective. */
static bool fills_space(sonde_job* job, const sonde_input* input) {
  bool has_cells = input->all_lattices;
  for (int64_t i = 0; i < input->blocks.count; ++i)
    has_cells |= input->blocks.at[i]->cells > 0 && input->blocks.at[i]->cell_dimension > 1;
  return team_any(job, has_cells);
}

bool uses_phase_graph(sonde_job* job, const sonde_model_settings* s,
                      const sonde_bloch_params* solver, const sonde_quantity graph_quantities[2],
                      const sonde_waveform* rows) {
  bool has_array = false, has_constant = false;
  for (int i = 0; i < 2; ++i) {
    has_array |= graph_quantities[i].array != NULL;
    has_constant |= !graph_quantities[i].array && graph_quantities[i].constant[0] != 0.0;
  }
  if (!asks_for_point_spins(s, solver))
    return s->model == MODEL_PHASE_GRAPH || has_array || has_constant ||
           (fills_space(job, job_input(job, 0)) && sonde_waveform_sample_count(rows) > 0);
  if (has_constant)
    fail(job, "Point spins have neither T2Star nor Diffusivity. Set these to 0, or SignalModel to "
              "PhaseGraph.");
  if (has_array)
    warn(job, "Point spins leave out the arrays of T2Star and Diffusivity. Set SignalModel to "
              "PhaseGraph to use them, or choose None for them.");
  return false;
}

static void destroy_graph(void* graph) { sonde_graph_destroy(*(sonde_graph**)graph); }

const sonde_graph* plan_phase_graph(sonde_job* job, const sonde_quantity* quantities, int64_t count,
                                    sonde_survey* own, sonde_graph_request request) {
  sonde_message message = {0};
  MESSAGE_PUT(job, &message, *own);
  sonde_message* surveys = team_share(job, message);
  for (int rank = 0; rank < team_size(job); ++rank)
    if (rank != team_rank(job))
      sonde_join_surveys(own, message_consume(job, &surveys[rank], sizeof *own));
  sonde_even_lattice lattice;
  if (input_is_even(job, quantities, count, &lattice))
    COPY_LATTICE(own->lattice, lattice);
  request.survey = own;
  sonde_graph** graph = NEW(job, sonde_graph*, 1);
  job_defer(job, destroy_graph, (void*)graph);
  job_check(job, sonde_graph_create(job_context(job), &request, graph));
  return *graph;
}

sonde_model_used graph_used(const sonde_graph* graph) {
  sonde_model_used model = {.is_graph = true, .fills_voxels = true};
  model.flat_axis = sonde_graph_flat_axis(graph, model.flat_step);
  return model;
}

sonde_model_used point_spins_used(sonde_job* job, const sonde_model_settings* s,
                                  const sonde_quantity* quantities, int64_t count,
                                  const sonde_labels* labels) {
  sonde_model_used model = {.flat_axis = -1};
  sonde_even_lattice lattice;
  if (!job_input(job, 0)->all_images || !input_is_even(job, quantities, count, &lattice) ||
      labels->slice_count == 0)
    return model;
  for (int a = 0; a < 3; ++a) {
    const double* step = lattice.step[a];
    const double across = dot(step, labels->slices->normal);
    if (s->spins_per_voxel[a] < 2 || !(across * across > 0.5 * dot(step, step)))
      continue;
    model.fills_voxels = true;
    model.flat_axis = lattice.size[a] == 1 ? a : -1;
    memcpy(model.flat_step, step, sizeof model.flat_step);
  }
  return model;
}

void record_model(sonde_job* job, int port, const sonde_model_used* model, double metres_per_unit) {
  sonde_notes* notes = output_notes(job, port);
  notes_set_text(job, notes, "SignalModel", model->is_graph ? "PhaseGraph" : "Spins");
  notes_set_numbers(job, notes, "SpinsFillVoxels", (double[]){model->fills_voxels}, 1);
  if (model->flat_axis < 0)
    return;
  const sonde_numbers steps = note_numbers(job, notes, "SpinSteps");
  vector_store(vector_scaled(vector_of(model->flat_step), metres_per_unit),
               steps.at + (int64_t)3 * model->flat_axis);
  notes_set_numbers(job, notes, "SpinSteps", steps.at, steps.count);
}
