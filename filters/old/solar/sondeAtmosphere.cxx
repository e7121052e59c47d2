#include "sondeAtmosphere.h"

#include <tuple>

namespace sonde {
namespace {

// Changes whenever the samples may have.
Message Fingerprint(const Input& input, const Plasma& plasma) {
  Message print;
  print.Put(input.GetData()->GetUpdateTime());
  print.Put(input.GetTime().value_or(0.0));
  for (const Quantity& quantity : plasma.All()) {
    print.Put(quantity.Array);
    print.Put(quantity.Constant);
    for (vtkDataSet* block : input.GetBlocks())
      print.Put(quantity.IsArray() ? quantity.Find(block)->GetMTime() : 0);
  }
  for (vtkDataSet* block : input.GetBlocks())
    print.Put(block->GetMTime());
  return print;
}

// Rays are cut at every face of a block, so neighbours on one rank are better traced as one.
std::vector<Box> Merged(std::vector<Box> boxes) {
  for (size_t before = 0; before != boxes.size();) {
    before = boxes.size();
    for (int axis = 0; axis < 3; ++axis) {
      const auto row = [axis](const Box& box) {
        const Box section = box.With(axis, 0, 0);
        return std::tuple(section.First, section.Size, box.First[axis]);
      };
      std::sort(boxes.begin(), boxes.end(),
                [&](const Box& a, const Box& b) { return row(a) < row(b); });
      std::vector<Box> joined;
      for (const Box& box : boxes)
        if (!joined.empty() &&
            joined.back().With(axis, joined.back().End(axis), box.Size[axis]) == box)
          joined.back().Size[axis] += box.Size[axis];
        else
          joined.push_back(box);
      boxes = std::move(joined);
    }
  }
  return boxes;
}

// The layer beyond a box's upper ends, as faces, edges and a corner.
std::vector<Box> HaloOf(const Box& box, const sonde_ray_grid& grid) {
  std::vector<Box> parts{box};
  for (int axis = 0; axis < 3; ++axis) {
    const bool wraps = grid.periodic_sides && axis != grid.vertical_axis % 3 && box.First[axis] > 0;
    if (box.End(axis) == grid.size[axis] && !wraps)
      continue;
    for (size_t i = 0, count = parts.size(); i < count; ++i)
      parts.push_back(parts[i].With(axis, box.End(axis) % grid.size[axis], 1));
  }
  return {parts.begin() + 1, parts.end()};
}

} // namespace

sonde_atmosphere* Atmosphere::Update(Job& job, const Volume& volume, const RayGrid& grid,
                                     const Plasma& plasma) {
  Message print = Fingerprint(job.GetInput(), plasma);
  const bool holds = BuiltOn && *BuiltOn == grid && BuiltFrom == print;
  if (job.GetTeam().Sum(holds ? 0.0 : 1.0) > 0.0) {
    BuiltOn.reset();
    Build(job, volume, grid, plasma);
    BuiltOn = grid;
    BuiltFrom = std::move(print);
  }
  return Plan.get();
}

// The input's own arrays are not held on to, or an old time step would stay in memory while the
// next is read. The fingerprint keeps a plan from being used once they are gone.
sonde_plasma_patch Atmosphere::Keep(const Box& box, const std::vector<Fields>& quantities) {
  for (const Fields& fields : quantities)
    if (fields.Storage && fields.Storage->GetReferenceCount() == 1)
      Copies.push_back(fields.Storage);
  sonde_plasma_patch patch{};
  std::copy(box.First.begin(), box.First.end(), patch.first);
  std::copy(box.Size.begin(), box.Size.end(), patch.size);
  patch.temperature = quantities[0][0];
  patch.density = quantities[1][0];
  quantities[2].CopyTo(patch.velocity);
  quantities[3].CopyTo(patch.magnetic_field);
  return patch;
}

void Atmosphere::Build(Job& job, const Volume& volume, const RayGrid& grid, const Plasma& plasma) {
  Plan.reset();
  Copies.clear();
  const sonde_ray_grid whole = grid.Get();
  sonde_atmosphere* created = nullptr;
  job.Check(sonde_atmosphere_create(job.GetContext(), &whole, &created));
  Plan.reset(created);

  std::vector<Box> owned;
  std::vector<sonde_plasma_patch> own_patches;
  for (const Block& block : volume.GetBlocks())
    for (size_t i = 0; block.Data && i < block.Owned.size(); ++i) {
      owned.push_back(block.Owned[i]);
      std::vector<Fields> viewed;
      for (const Quantity& quantity : plasma.All())
        viewed.push_back(volume.View(quantity, block, owned.back()));
      own_patches.push_back(Keep(owned.back(), viewed));
    }
  const std::vector<Box> blocks = Merged(owned);
  std::vector<Box> halos;
  for (const Box& block : blocks)
    for (const Box& part : HaloOf(block, whole))
      halos.push_back(part);
  std::vector<std::vector<Fields>> fetched(halos.size());
  for (const Quantity& quantity : plasma.All()) {
    size_t halo = 0;
    for (Fields& fields : volume.Fetch(quantity, halos))
      fetched[halo++].push_back(std::move(fields));
  }

  size_t next = 0;
  for (const Box& block : blocks) {
    std::vector<sonde_plasma_patch> patches;
    for (size_t i = 0; i < owned.size(); ++i)
      if (block.Contains(owned[i]))
        patches.push_back(own_patches[i]);
    for (const size_t end = next + HaloOf(block, whole).size(); next < end; ++next)
      patches.push_back(Keep(halos[next], fetched[next]));
    job.Check(sonde_atmosphere_add_block(job.GetContext(), created, block.First.data(),
                                         block.Size.data(), patches.data(),
                                         static_cast<int64_t>(patches.size())));
  }
}

} // namespace sonde
