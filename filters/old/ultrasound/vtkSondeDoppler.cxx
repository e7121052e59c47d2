#include "vtkSondeDoppler.h"

#include "sondeFlowPatch.h"
#include "sondeProbe.h"
#include "sondeScales.h"

#include <vtkObjectFactory.h>

#include <cmath>
#include <numeric>

vtkStandardNewMacro(vtkSondeDoppler);

struct vtkSondeDoppler::Plan {
  std::vector<double> Steps; // the input's times; empty for a steady flow
  double Seconds = 1.0;      // in their unit
  double Window = 0.0;       // of one spectrum, in seconds
  double Wavelength = 0.0;
  sonde::Grid Spectrogram;
  std::unique_ptr<sonde_doppler_plan, void (*)(sonde_doppler_plan*)> Handle{
      nullptr, sonde_doppler_plan_destroy};

  const sonde_doppler_info& Info() const { return *sonde_doppler_plan_describe(Handle.get()); }
  int64_t Spectra() const { return Spectrogram.Axes[0].Size; }
  int64_t Bins() const { return Spectrogram.Axes[1].Size; }
  double TimeOf(int64_t spectrum) const { return Spectrogram.Position({spectrum, 0, 0})[0]; }
};

// The time steps around the present spectrum. Each is read once, since time only goes forward.
class vtkSondeDoppler::Frames {
public:
  Frames(vtkSondeDoppler* filter, sonde::Job& job, const Plan& plan)
      : Filter(filter), Work(job), Planned(plan) {}

  // Collective. The result lasts until the next call.
  sonde_flow Around(double time) {
    const std::vector<double>& steps = Planned.Steps;
    const size_t first = sonde::StepAt(steps, (time - 0.5 * Planned.Window) / Planned.Seconds);
    const size_t end =
        std::min(sonde::StepAt(steps, (time + 0.5 * Planned.Window) / Planned.Seconds) + 2,
                 std::max<size_t>(steps.size(), 1));
    Kept.erase(Kept.begin(), Kept.lower_bound(first));
    Times.clear();
    Velocities.clear();
    for (size_t step = first; step < end; ++step) {
      if (!Kept.count(step))
        Kept.emplace(step, Read(step));
      const sonde::FlowPatch& patch = Kept.at(step);
      if (!patch.HasLatticeOf(Kept.at(first)))
        sonde::Fail("The flow's grid changes between time steps. Apply Resample To Image first, "
                    "with fixed bounds.");
      Times.push_back(steps.empty() ? 0.0 : steps[step] * Planned.Seconds);
      Velocities.insert(Velocities.end(), patch.Velocity.Components.begin(),
                        patch.Velocity.Components.end());
    }
    const sonde::FlowPatch& patch = Kept.at(first);
    sonde_flow flow{
        {}, {}, {}, static_cast<int64_t>(Times.size()), Times.data(), Velocities.data()};
    sonde::PlaceLattice(flow, patch.Size, patch.Origin, patch.Steps);
    return flow;
  }

private:
  // With no array called Velocity, the only vectors serve, such as OpenFOAM's U.
  sonde::Quantity SelectVelocity(const sonde::Input& input) const {
    std::string name = Filter->VelocityArray, only;
    if ((name == "Velocity" || name == "Auto") && !input.HasArray(name)) {
      bool unique = true;
      for (const sonde::Quantity& array : input.GetArrays())
        if (array.Components == 3 && array.Array != "Normals") {
          unique = unique && (only.empty() || only == array.Array);
          only = array.Array;
        }
      name = unique && !only.empty() ? only : "Velocity";
    }
    return input.SelectRequired("Velocity", name, 3).Hiding(0.0);
  }

  sonde::FlowPatch Read(size_t step) const {
    const sonde::Input input =
        Planned.Steps.empty() ? Work.GetInput(0) : Work.PullInput(0, Planned.Steps[step]);
    sonde::FlowPatch patch(input, SelectVelocity(input), sonde::MillimetresIn(Filter->LengthUnit),
                           Planned.Wavelength, Planned.Info());
    auto* values = static_cast<float*>(patch.Velocity[0].data);
    const int64_t count = 3 * sonde::Box{{}, patch.Size}.Count();
    if (Filter->VelocityScale == 0.0)
      RequireMeasurable(std::accumulate(values, values + count, 0.0F, [](float most, float value) {
        return std::isfinite(value) ? std::max(most, std::abs(value)) : most;
      }));
    else
      std::for_each(values, values + count,
                    [&](float& value) { value *= static_cast<float>(Filter->VelocityScale); });
    return patch;
  }

  // Blood stays under 7 m/s even in a stenosis.
  void RequireMeasurable(double speed) const {
    const double nyquist = 0.25 * Planned.Wavelength * Filter->PRF;
    if (speed > 7.0 && speed > 10.0 * nyquist)
      sonde::Fail("The flow in the gate reaches ", speed, " m/s, but this PRF measures only ",
                  nyquist,
                  " m/s. Set VelocityScale: to 0.001 for mm/s, to 0.01 for cm/s, or to 1 "
                  "if the flow is that fast.");
  }

  vtkSondeDoppler* Filter;
  sonde::Job& Work;
  const Plan& Planned;
  std::map<size_t, sonde::FlowPatch> Kept;
  std::vector<double> Times;
  std::vector<sonde_field> Velocities;
};

namespace {

// For each spectrum: its bins, those of the mean, and then the measures.
enum Measure {
  TOTAL_POWER,
  MEAN_SHIFT,
  PEAK_SHIFT,
  MEASURES
};

void WriteSpectrogram(sonde::Job& job, const sonde::Grid& grid, const std::vector<double>& rows,
                      double dynamic_range) {
  const sonde::Box whole = grid.Whole();
  const int64_t bins = whole.Size[1];
  const auto view = [&](int64_t first) {
    return sonde::Fields{{{const_cast<double*>(&rows[first]),
                           SONDE_FLOAT64,
                           {whole.Size[0], bins, 1},
                           {2 * bins + MEASURES, 1, 0},
                           0.0}},
                         nullptr};
  };
  const sonde::Image image = job.MakeImage(0, grid);
  const sonde::Box& box = image.GetBox();
  const sonde_field decibels = image.Add({"PowerDB"})[0];
  sonde::CopyField(view(0).Window(box)[0], image.Add({"Power", 1, SONDE_FLOAT64})[0]);
  sonde::CopyField(view(bins).Window(box)[0], image.Add({"MeanPower", 1, SONDE_FLOAT64})[0]);
  const std::vector<double> all = sonde::ReadField(view(0)[0], whole.Count());
  const double strongest = *std::max_element(all.begin(), all.end());
  std::vector<double> levels = sonde::ReadField(view(0).Window(box)[0], box.Count());
  for (double& level : levels)
    level = level > 0.0 ? std::max(10.0 * std::log10(level / strongest), -dynamic_range)
                        : -dynamic_range;
  sonde_field_write(&decibels, 0, box.Count(), SONDE_FLOAT64, levels.data());
  if (strongest == 0.0)
    job.Warn("The gate hears no moving blood. Move it into the flow, or lower WallFilter.");
}

} // namespace

vtkSondeDoppler::vtkSondeDoppler() {
  this->AddOutputPort(Gives::Image);
  this->AddOutputPort(Gives::Table);
}

void vtkSondeDoppler::ChooseTimes(sonde::Job& job, Plan& plan) {
  if (job.HasInput(0) && job.GetInputTimes(0).size() > 1 && !sonde::IsLive(this, 0))
    plan.Steps = job.GetInputTimes(0);
  const sonde::Input input =
      plan.Steps.empty() ? job.GetInput(0) : job.PullInput(0, plan.Steps.front());
  sonde::RequireScale("TimeScale", this->TimeScale);
  const std::optional<double> seconds =
      this->TimeScale > 0.0 ? this->TimeScale : input.GetFieldData().GetNumber("TimeScale");
  // ParaView numbers a series of files that hold no time, and no flow is sampled once a second.
  const auto is_count = [](double time) { return time == std::round(time); };
  if (!seconds && !plan.Steps.empty() &&
      std::all_of(plan.Steps.begin(), plan.Steps.end(), is_count))
    sonde::Fail("The flow's times are whole numbers, so they count steps and are not in seconds. "
                "Set TimeScale to the seconds in one unit.");
  plan.Seconds = seconds.value_or(1.0);
  if (!(this->PRF > 0.0) || this->Pulses < 1 || !(plan.Seconds > 0.0))
    sonde::Fail("PRF is ", this->PRF, " kHz, Pulses ", this->Pulses, " and TimeScale ",
                plan.Seconds, ". Make all three positive.");
  if (this->Spectra < 0 || this->Spectra > 1000000)
    sonde::Fail("Spectra is ", this->Spectra,
                ". Set it to a count up to a million, or to 0 for a default.");
  plan.Window = 1e-3 * this->Pulses / this->PRF;

  double from = this->TimeRange[0], to = this->TimeRange[1];
  if (!(from <= to && std::isfinite(to - from)))
    sonde::Fail("TimeRange runs from ", from, " to ", to,
                " s. Give the earlier time first, or set both to 0.");
  int64_t count = this->Spectra;
  if (from == 0.0 && to == 0.0 && plan.Steps.empty()) {
    count = count > 0 ? count : 16;
    to = static_cast<double>(count) * plan.Window;
  } else if (from == 0.0 && to == 0.0) {
    from = plan.Steps.front() * plan.Seconds;
    to = plan.Steps.back() * plan.Seconds;
  }
  const double span = std::max(to - from - plan.Window, 0.0);
  if (count == 0) // windows that overlap by half
    count = static_cast<int64_t>(std::min(2.0 * span / plan.Window + 1.001, 400.0));
  const double step = count > 1 && span > 0.0 ? span / static_cast<double>(count - 1) : plan.Window;
  plan.Spectrogram.Axes[0] = {count, 0, step};
  plan.Spectrogram.Origin[0] = 0.5 * (from + to - static_cast<double>(count - 1) * step);
}

vtkSondeDoppler::Plan vtkSondeDoppler::MakePlan(sonde::Job& job, bool will_run) {
  Plan plan;
  this->ChooseTimes(job, plan);
  const sonde::Probe& probe = this->GetProbe(job);
  sonde_doppler_params params = sonde_doppler_defaults();
  params.medium = {this->ChooseSoundSpeed(job), this->Attenuation, this->AttenuationExponent};
  std::copy_n(this->Gate, 3, params.gate);
  params.gate_length = this->GateLength;
  params.prf = this->PRF;
  params.pulses = this->Pulses;
  params.scatterers = this->Scatterers;
  params.angle = this->DopplerAngle;
  params.baseline = this->Baseline;
  params.wall_filter = this->WallFilter;
  params.seed = static_cast<uint64_t>(this->Seed);
  params.spectra = will_run ? plan.Spectra() : 1;
  sonde_doppler_plan* handle = nullptr;
  job.Check(sonde_doppler_plan_create(job.GetContext(), &params, probe.Get(), &handle));
  plan.Handle.reset(handle);
  plan.Wavelength = probe.Wavelength(params.medium.sound_speed);
  const sonde_doppler_info& info = plan.Info();
  plan.Spectrogram.Axes[1] = {params.pulses, 0, info.shift_step * info.velocity_per_shift};
  plan.Spectrogram.Origin[1] = info.first_shift * info.velocity_per_shift;
  return plan;
}

void vtkSondeDoppler::Describe(sonde::Job& job) {
  job.DeclareTimes({});
  job.Declare(0, this->MakePlan(job, false).Spectrogram);
}

void vtkSondeDoppler::Execute(sonde::Job& job) {
  if (!(std::abs(this->VelocityScale) < 1e30))
    sonde::Fail("VelocityScale is ", this->VelocityScale,
                ". Set it to the m/s in a unit of the velocity.");
  if (!(this->DynamicRange > 0.0 && this->DynamicRange <= 400.0))
    sonde::Fail("DynamicRange is ", this->DynamicRange, ". Set it to between 1 and 400 dB.");
  job.SetProgressSpan(0.0, 0.3);
  const Plan plan = this->MakePlan(job, true);
  const int64_t spectra = plan.Spectra(), bins = plan.Bins(), length = 2 * bins + MEASURES;
  std::vector<double> rows(spectra * length);
  Frames frames(this, job, plan);
  sonde::Team& team = job.GetTeam();
  for (int64_t i = 0; i < spectra; ++i) {
    const double share = 0.7 / static_cast<double>(spectra),
                 done = 0.3 + share * static_cast<double>(i);
    job.SetProgressSpan(done, done + share);
    const sonde_flow flow = frames.Around(plan.TimeOf(i));
    if (i % team.GetSize() != team.GetRank())
      continue;
    double* row = &rows[i * length];
    sonde_doppler_result result{row, row + bins, 0.0, 0.0, 0.0};
    job.Check(sonde_doppler_spectrum(job.GetContext(), plan.Handle.get(), &flow, plan.TimeOf(i),
                                     static_cast<uint64_t>(i), &result));
    row[2 * bins + TOTAL_POWER] = result.total_power;
    row[2 * bins + MEAN_SHIFT] = result.mean_shift;
    row[2 * bins + PEAK_SHIFT] = result.peak_shift;
  }
  team.Sum(rows.data(), spectra * length);

  WriteSpectrogram(job, plan.Spectrogram, rows, this->DynamicRange);
  if (vtkTable* table = job.GetOutputTable(1)) {
    const auto add = [&](const char* name, const auto& value_of) {
      auto* column =
          static_cast<double*>(sonde::AddColumn(table, {name, 1, SONDE_FLOAT64}, spectra)[0].data);
      for (int64_t i = 0; i < spectra; ++i)
        column[i] = value_of(i);
    };
    const auto measure = [&](Measure kind, double scale) {
      return [&, kind, scale](int64_t i) { return scale * rows[i * length + 2 * bins + kind]; };
    };
    add("Time", [&](int64_t i) { return plan.TimeOf(i); });
    add("MeanVelocity", measure(MEAN_SHIFT, plan.Info().velocity_per_shift));
    add("PeakVelocity", measure(PEAK_SHIFT, plan.Info().velocity_per_shift));
    add("MeanFrequency", measure(MEAN_SHIFT, 1.0));
    add("PeakFrequency", measure(PEAK_SHIFT, 1.0));
    add("Power", measure(TOTAL_POWER, 1.0));
  }
  job.Drop("LengthScale");
  job.Drop("TimeScale");
  job.Record().Set("PRF", this->PRF);
  job.Record().Set("DopplerAngle", this->DopplerAngle);
  job.Record().Set("GatePosition", std::vector<double>(plan.Info().gate, plan.Info().gate + 3));
}
