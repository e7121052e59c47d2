#include "filters/core/frames.h"

#include <inttypes.h>

sonde_quantity select_frame_image(sonde_job* job, const sonde_input* input, const char* selected,
                                  int components) {
  const sonde_quantity image = input_select_required(job, input, "Image", selected, components);
  const char* rates = note_text(&input->notes, "ImageChannel");
  if (text_is(selected, "Auto") && text_is(image.array, "Image") && input_has_array(input, rates))
    return input_select_required(job, input, "Image", rates, components);
  return image;
}

void record_frame_image(sonde_job* job, const sonde_quantity* image) {
  if (text_starts_with(image->array, "AIA"))
    record_text(job, "ImageChannel", image->array);
}

static bool is_series(sonde_job* job) {
  const sonde_connection connection = job_connection(job, 0);
  return !job_has_input(job, 1) && connection.time_count > 1 && !connection.is_live;
}

static int64_t frames_needed(sonde_frame_choice choice) {
  return sonde_max(choice.gap, 1) + sonde_max(choice.pairs, 1);
}

/* The oldest frame comes first: while an animation plays, the reader has it already. */
double first_frame_time(sonde_job* job, sonde_frame_choice choice) {
  if (!is_series(job) || choice.base >= 0)
    return NAN;
  const sonde_numbers times = job_input_times(job, 0);
  return times.at[sonde_max(step_at(times, job_time(job)) + 1 - frames_needed(choice), 0)];
}

static sonde_pairs pairs_among(sonde_job* job, sonde_numbers times, int gap) {
  return (sonde_pairs){.count = (int)sonde_max(times.count - gap, 0),
                       .gap = gap,
                       .times = times,
                       .inputs = NEW(job, sonde_input*, times.count)};
}

static sonde_pairs one_pair(sonde_job* job, sonde_input* earlier, sonde_input* later,
                            double interval) {
  const sonde_pairs pairs = pairs_among(job, numbers_copy(job, (double[]){0.0, interval}, 2), 1);
  pairs.inputs[0] = earlier;
  pairs.inputs[1] = later;
  return pairs;
}

static sonde_pairs pair_of_ports(sonde_job* job) {
  sonde_input *earlier = job_input(job, 0), *later = job_input(job, 1);
  double interval = later->time - earlier->time;
  /* Two readers each count from the date of their own first file. */
  if (note_has_number(&earlier->notes, "TimeOrigin") &&
      note_has_number(&later->notes, "TimeOrigin"))
    interval += note_number(&later->notes, "TimeOrigin", 0.0) -
                note_number(&earlier->notes, "TimeOrigin", 0.0);
  return one_pair(job, earlier, later, interval != 0.0 ? interval : NAN);
}

static sonde_pairs pair_with_base(sonde_job* job, sonde_numbers times, int base) {
  if (base >= times.count)
    fail(job, "BaseFrame is %d, but Input has only %" PRId64 " time steps. Count them from 0.",
         base, times.count);
  const double time = times.at[step_at(times, job_time(job))];
  sonde_input* later = job_pull(job, 0, time);
  pass_on_notes(job, &later->notes);
  set_output_time(job, time);
  return one_pair(job, job_pull(job, 0, times.at[base]), later, time - times.at[base]);
}

static sonde_pairs pairs_of_series(sonde_job* job, sonde_numbers times, sonde_frame_choice choice) {
  if (choice.gap >= times.count)
    fail(job, "FrameGap is %d, but Input has only %" PRId64 " time steps. Lower FrameGap.",
         choice.gap, times.count);
  const int64_t end = step_at(times, job_time(job)) + 1;
  const int64_t count = sonde_min(end, frames_needed(choice));
  const sonde_pairs pairs =
      pairs_among(job, (sonde_numbers){times.at + end - count, count}, choice.gap);
  set_output_time(job, times.at[end - 1]);
  if (pairs.count == 0) {
    pass_on_notes(job, &job_pull(job, 0, times.at[end - 1])->notes);
    warn(job,
         "Time step %" PRId64 " has no earlier frame to be compared with, so nothing is valid. Go "
         "to time step %d or later.",
         end - 1, choice.gap);
  }
  return pairs;
}

static void drop_frame(sonde_frame_history* history, int64_t frame) {
  sonde_data_release(history->frames.at[frame]);
  memmove(history->frames.at + frame, history->frames.at + frame + 1,
          (size_t)(--history->frames.count - frame) * sizeof(sonde_data*));
}

static void drop_frames(sonde_frame_history* history) {
  while (history->frames.count > 0)
    drop_frame(history, history->frames.count - 1);
  history->steps = 0;
}

void forget_frames(void* history) {
  drop_frames(history);
  pool_clear(&((sonde_frame_history*)history)->pool);
}

static void remember(sonde_job* job, sonde_frame_history* history, const sonde_input* input,
                     double time) {
  const sonde_grid* grid = &layout_of(job, input, SONDE_ON_POINTS)->grid;
  const int64_t count = history->frames.count;
  const double latest = count > 0 ? history->frames.at[count - 1]->time : NAN;
  if (count > 0 && (time < latest || !grid_matches(grid, &history->grid)))
    drop_frames(history);
  if (history->frames.count > 0 && time == latest)
    drop_frame(history, count - 1);
  else
    ++history->steps;

  const sonde_mark mark = job_mark(job);
  sonde_data** frames = NEW(job, sonde_data*, history->frames.count + 1);
  const sonde_grid copy = grid_copy(job, grid);
  for (int64_t i = 0; i < history->frames.count; ++i)
    frames[i] = history->frames.at[i];
  pool_clear(&history->pool);
  job_keep_since(job, mark, &history->pool);
  history->frames.at = frames;
  history->grid = copy;

  sonde_data* frame = data_deep_copy(input->data);
  if (!frame)
    fail_for_memory(job);
  frame->time = time;
  frames[history->frames.count++] = frame;
}

static sonde_pairs pairs_of_history(sonde_job* job, sonde_frame_choice choice) {
  const sonde_input* input = job_input(job, 0);
  const bool live = job_connection(job, 0).is_live;
  const double time = isnan(input->time) && live ? job_time(job) : input->time;
  if (isnan(time))
    fail(job, "Input is a single frame. Give it a time series, or connect a second image as Next.");
  sonde_frame_history* history = job_kept(job);
  remember(job, history, input, time);
  /* Once the base has come it stays in front, followed by the present frame. */
  const bool has_base = choice.base >= 0 && history->steps > choice.base;
  const int64_t kept = choice.base < 0                    ? frames_needed(choice)
                       : history->steps > choice.base + 1 ? 2
                                                          : 1;
  while (history->frames.count > kept)
    drop_frame(history, choice.base >= 0 && kept == 2 ? 1 : 0);

  const sonde_numbers times = numbers_new(job, history->frames.count);
  for (int64_t i = 0; i < times.count; ++i)
    times.at[i] = history->frames.at[i]->time;
  sonde_pairs pairs = pairs_among(job, times, has_base ? (int)times.count - 1 : choice.gap);
  pairs.kept = history->frames.at;
  set_output_time(job, time);
  if (pairs.count == 0 && live)
    job_await_frames(job);
  else if (pairs.count == 0)
    warn(job, "Input has one time step, so nothing is valid. Give it a time series, or connect a "
              "second image as Next.");
  return pairs;
}

sonde_pairs pairs_of_frames(sonde_job* job, sonde_frame_choice choice) {
  if (job_has_input(job, 1))
    return pair_of_ports(job);
  if (!is_series(job))
    return pairs_of_history(job, choice);
  job_release_input(job, 0);
  const sonde_numbers times = job_input_times(job, 0);
  return choice.base >= 0 ? pair_with_base(job, times, choice.base)
                          : pairs_of_series(job, times, choice);
}

bool next_pair(sonde_job* job, sonde_pairs* pairs) {
  if (pairs->done == pairs->count)
    return false;
  const int earlier = pairs->done++, later = earlier + pairs->gap;
  if (earlier > 0)
    input_release(pairs->inputs[earlier - 1]);
  /* Steps are read in their order, and each once. */
  for (int step = earlier; step <= later; ++step) {
    if (pairs->inputs[step] || (step >= pairs->count && step < later))
      continue;
    pairs->inputs[step] = pairs->kept ? input_of_data(job, 0, pairs->kept[step])
                                      : job_pull(job, 0, pairs->times.at[step]);
    if (!pairs->kept)
      pass_on_notes(job, &pairs->inputs[step]->notes);
  }
  pairs->earlier = pairs->inputs[earlier];
  pairs->later = pairs->inputs[later];
  pairs->interval = pairs->times.at[later] - pairs->times.at[earlier];
  job_progress_part(job, earlier, pairs->count);
  return true;
}
