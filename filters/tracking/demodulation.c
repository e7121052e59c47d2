#include "filters/tracking/demodulation.h"

#include "filters/core/slips.h"
#include "tracking/strain/carrier.h"

#define SETTINGS demodulation_settings
const sonde_option demodulation_options[] = {
    GROUP("IQ"),
    NUMBER("DemodulationFrequency", frequency, .most = 2000, .unit = "MHz",
           .recorded = "DemodulationFrequency", .flags = STAGE_READS_IT,
           .help = "0 takes the field data of this name or Frequency, or else measures it from the "
                   "frames. The spacing along the lines must be in mm, or have a LengthScale."),
    NUMBER("SoundSpeed", sound_speed, .initial = "0", .least = 50, .most = 20000, .unit = "m/s",
           .recorded = "SoundSpeed",
           .help =
               "By which the lines' times became depths. 0 takes the field data, or else 1540."),
    {0}};

static const double most_cycles = 6.0;

demodulation demodulation_of(sonde_job* job, const demodulation_settings* given,
                             const sonde_input* input, double spacing) {
  const sonde_notes* notes = &input->notes;
  const double millimetres = fabs(spacing) * input_millimetres(input, AUTO_LENGTH_UNIT, 1.0);
  demodulation known = {
      .megahertz = 5e-4 * (given->sound_speed > 0.0 ? given->sound_speed : 1540.0) / millimetres,
      .is_set = given->frequency > 0.0};
  const double frequency = known.is_set ? given->frequency
                                        : note_number(notes, "DemodulationFrequency",
                                                      note_number(notes, "Frequency", NAN));
  known.carrier = copysign(frequency / known.megahertz, spacing);
  known.is_unspaced = fabs(spacing) == 1.0 && !note_has_number(notes, "LengthScale");
  if (!known.is_unspaced && fabs(known.carrier) > 0.01 && fabs(known.carrier) <= most_cycles)
    return known;
  if (known.is_set)
    fail(job,
         "Input's samples lie %g mm apart along the lines, which is %g periods at a "
         "DemodulationFrequency of %g MHz. Give them their spacing in mm, or set it to 0.",
         millimetres, fabs(known.carrier), frequency);
  known.carrier = NAN;
  return known;
}

int rf_samples_in(const demodulation* known) {
  return isnan(known->carrier) ? 3 : (int)fmax(round(4.0 * fabs(known->carrier)), 1.0);
}

double match_iq_frames(sonde_job* job, const demodulation* known, sonde_matching_plan* plan,
                       const sonde_matching_params* parameters, sonde_matching_frames frames,
                       const sonde_matching_result* result) {
  double shown = NAN;
  frames.carrier = known->carrier;
  job_check(job,
            match_iq(job_context(job), plan, parameters, &frames, known->is_set, result, &shown));
  if (isnan(frames.carrier))
    warn(job,
         "The IQ data have no recorded frequency that fits them, and move too little or too evenly "
         "to show one. So their "
         "envelopes were matched, which is noisier. To use the phase, set DemodulationFrequency.");
  else if (fabs(fabs(shown / known->carrier) - 1.0) > 0.05)
    warn(job,
         "The IQ data were demodulated at about %.3g MHz by their own phase, and not at %.3g MHz. "
         "%s. Check DemodulationFrequency, SoundSpeed and the spacing along the lines.",
         fabs(shown) * known->megahertz, fabs(known->carrier) * known->megahertz,
         known->is_set ? "Your value was used" : "Their own was used");
  const double frequency = fabs(frames.carrier) * known->megahertz;
  return known->is_unspaced || frequency > 2000.0 ? NAN : frequency;
}
