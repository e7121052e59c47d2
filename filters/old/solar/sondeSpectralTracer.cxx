#include "sondeSpectralTracer.h"

#include "sondeCompositor.h"
#include "sondeDetector.h"

#include <cmath>

namespace sonde {
namespace {

using Result = sonde_stokes_image_result;

std::vector<sonde_field*> MapsOf(Result& r) {
  return {&r.field_strength,
          &r.inclination,
          &r.azimuth,
          &r.doppler_velocity,
          &r.magnetic_field[0],
          &r.magnetic_field[1],
          &r.magnetic_field[2],
          &r.temperature,
          &r.height,
          &r.truth_valid,
          &r.valid};
}

sonde_field PartOf(const sonde_field& field, const Box& box) {
  return sonde_field_window(&field, box.First.data(), box.Size.data());
}

Result PartOf(Result outputs, const Box& pixels) {
  for (sonde_field* map : MapsOf(outputs))
    *map = PartOf(*map, pixels);
  for (sonde_field& cube : outputs.stokes)
    cube = PartOf(cube, pixels.With(2, 0, cube.size[2]));
  return outputs;
}

// A ray's samples are held about four times on their way. The same on all ranks.
double BytesPerRay(const Scene& scene, const sonde_view& view) {
  const double levels = static_cast<double>(scene.Grid.size[scene.Grid.vertical_axis % 3]);
  const double slant = 1.0 / std::max(std::cos(view.inclination * M_PI / 180.0), 0.2);
  return 4.0 * 2.0 * sizeof(sonde_ray_sample) * levels * slant;
}

} // namespace

void SpectralTracer::Trace(const sonde_view& view, const Box& pixels, const Result& outputs,
                           double from, double to) const {
  Solve(view, pixels, outputs, from, to);
  Result copy = outputs;
  std::vector<sonde_field> images(outputs.stokes, outputs.stokes + 4);
  for (const sonde_field* map : MapsOf(copy))
    if (map != &copy.valid && map != &copy.truth_valid)
      images.push_back(*map);
  const std::array flags{outputs.valid, outputs.truth_valid};
  const sonde_pixel_window window = WindowOf(pixels);
  Job.Check(sonde_hide_interior(Job.GetContext(), &Scene.Grid, &view, Scene.Photosphere, &window,
                                images.data(), static_cast<int>(images.size()), flags.data(),
                                flags.size()));
}

void SpectralTracer::Solve(const sonde_view& view, const Box& pixels, const Result& outputs,
                           double from, double to) const {
  sonde_context* context = Job.GetContext();
  Team& team = Job.GetTeam();
  if (team.GetSize() == 1) {
    const sonde_pixel_window window = WindowOf(pixels);
    Job.SetProgressSpan(from, to);
    if (!pixels.Empty())
      Job.Check(sonde_stokes_image(context, Plan, Scene.Atmosphere, &view, &Parameters, &window,
                                   &outputs));
    return;
  }
  // Solving is the work, so in each round every rank gets some of its own rows.
  const Rounds rounds(team, pixels, BytesPerRay(Scene, view));
  const double share = (to - from) / static_cast<double>(rounds.GetCount());
  for (int64_t round = 0; round < rounds.GetCount(); ++round, from += share) {
    Job.SetProgressSpan(from, from);
    std::vector<std::vector<sonde_stokes_segment>> outgoing(team.GetSize());
    for (int rank = 0; rank < team.GetSize(); ++rank) {
      const Box rows = rounds.GetRows(rank, round);
      const sonde_pixel_window window = WindowOf(rows);
      sonde_stokes_segment* traced = nullptr;
      int64_t count = 0;
      if (!rows.Empty())
        Job.Check(sonde_stokes_image_trace(context, Plan, Scene.Atmosphere, &view, &Parameters,
                                           &window, &traced, &count));
      outgoing[rank].assign(traced, traced + count);
    }
    const auto segments = SendRecords(team, std::move(outgoing)).Records;
    const Box rows = rounds.GetRows(team.GetRank(), round);
    if (rows.Empty())
      continue;
    const sonde_pixel_window window = WindowOf(rows);
    const Result targets = PartOf(outputs, rows.Within(pixels));
    Job.SetProgressSpan(from, from + share);
    Job.Check(sonde_stokes_image_composite(context, Plan, Scene.Atmosphere, &view, &Parameters,
                                           &window, segments.data(),
                                           static_cast<int64_t>(segments.size()), &targets));
  }
}

// Bands of rows are traced with their margins, so that the sharp cube is never whole in memory.
void SpectralTracer::TraceBlurred(double sigma, const Box& pixels, const Result& outputs) const {
  const Detector detector(Job, Scene, false, sigma);
  const int64_t planes = Parameters.observation.wavelength_count;
  const Box wide = detector.GetFineBox(pixels);
  const Index margin{(wide.Size[0] - pixels.Size[0]) / 2, (wide.Size[1] - pixels.Size[1]) / 2, 0};
  const int64_t band_bytes = 300'000'000, pixel_bytes = 4 * planes * int64_t{sizeof(float)};
  const int64_t rows =
      std::max(band_bytes / pixel_bytes / (wide.Size[0] + 1) - 2 * margin[1], 2 * margin[1] + 1);
  double bands = std::ceil(static_cast<double>(pixels.Size[1]) / static_cast<double>(rows));
  Job.GetTeam().Maximum(&bands, 1);

  for (int64_t i = 0; i < static_cast<int64_t>(bands); ++i) {
    const Box band = pixels.With(1, pixels.First[1] + i * rows, rows).Clipped(pixels);
    const Box fine_box = detector.GetFineBox(band);
    Result fine{};
    const Fields cube = AllocateFields(fine_box.With(2, 0, planes).Size, 4, SONDE_FLOAT32);
    const Fields maps =
        AllocateFields(fine_box.Size, static_cast<int>(MapsOf(fine).size()), SONDE_FLOAT32);
    cube.CopyTo(fine.stokes);
    for (size_t m = 0; m < maps.Components.size(); ++m)
      *MapsOf(fine)[m] = maps[m];
    const double done = static_cast<double>(i + 1) / bands;
    Trace(detector.GetFineView(), fine_box, fine, done - 1.0 / bands, done);
    if (band.Empty())
      continue;

    Result targets = PartOf(outputs, band.Within(pixels));
    Job.SetProgressSpan(done, done);
    for (int s = 0; s < 4; ++s)
      for (int64_t plane = 0; plane < planes; ++plane)
        detector.Record(Job, sigma, PartOf(cube[s], {{0, 0, plane}, fine_box.Size}), nullptr,
                        PartOf(targets.stokes[s], {{0, 0, plane}, band.Size}));
    for (size_t m = 0; m < maps.Components.size(); ++m)
      CopyField(PartOf(maps[m], {margin, band.Size}), *MapsOf(targets)[m]);
    std::vector<double> valid = ReadField(targets.stokes[0], band.Count());
    for (double& value : valid)
      value = std::isfinite(value) ? 1.0 : 0.0;
    sonde_field_write(&targets.valid, 0, band.Count(), SONDE_FLOAT64, valid.data());
  }
}

} // namespace sonde
