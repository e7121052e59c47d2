#include "sondeVolume.h"

namespace sonde {
namespace {

int64_t DivideDown(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

sonde_field Packed(const void* data, sonde_type type, const Box& box) {
  return sonde_field_dense(data, type, box.Size[0], box.Size[1], box.Size[2]);
}

// The shifts of each repeat of the grid that `box` touches.
std::vector<Index> RepeatsIn(const Box& box, const Index& period) {
  std::vector<Index> shifts{Index{}};
  for (int axis = 0; axis < 3; ++axis) {
    if (period[axis] <= 0)
      continue;
    std::vector<Index> repeated;
    for (int64_t repeat = DivideDown(box.First[axis], period[axis]);
         repeat * period[axis] < box.End(axis); ++repeat)
      for (Index shift : shifts) {
        shift[axis] = repeat * period[axis];
        repeated.push_back(shift);
      }
    shifts = std::move(repeated);
  }
  return shifts;
}

Box FirstPeriod(Box whole, const Index& period) {
  for (int axis = 0; axis < 3; ++axis)
    if (period[axis] > 0)
      whole.Size[axis] = std::min(whole.Size[axis], period[axis]);
  return whole;
}

} // namespace

Volume::Volume(const Input& input, const std::vector<Quantity>& quantities)
    : Ranks(&input.GetTeam()), Marked(input.HasMarks()), Place(CommonPlace(quantities)),
      Lattice(FindLayout(input, Place)) {}

Fields Volume::View(const Quantity& quantity, const Block& block, const Box& box) const {
  return quantity.View(block.Data, Place, block.Stored.Size, box.Within(block.Stored));
}

std::vector<Volume::Part> Volume::PartsOf(const Box& box, const Index& period) const {
  const Box first_period = FirstPeriod(GetGrid().Whole(), period);
  std::vector<Part> parts;
  int64_t found = 0;
  for (const Index& shift : RepeatsIn(box, period)) {
    const Box wanted = box.Within({shift, {}});
    for (const Block& block : GetBlocks())
      for (const Box& owned : block.Owned)
        if (const Box source = owned.Clipped(wanted).Clipped(first_period); !source.Empty()) {
          parts.push_back({&block, source, source.Within(wanted)});
          found += source.Count();
        }
  }
  if (found != box.Count())
    throw std::logic_error("Samples outside the grid were asked for. Please report this fault.");
  return parts;
}

std::vector<Fields> Volume::Fetch(const Quantity& quantity, const std::vector<Box>& boxes,
                                  const Index& period) const {
  if (!quantity.IsArray() && !(Marked && quantity.WhereHidden))
    return {boxes.size(), ConstantFields(quantity.Constant)};
  const int rank = Ranks->GetRank();
  const sonde_type type =
      quantity.NeedsDouble || !quantity.IsArray() ? SONDE_FLOAT64 : SONDE_FLOAT32;
  const auto bytes_in = [&](const Part& part) {
    return part.Source.Count() * sonde_type_bytes(type);
  };

  std::vector<Fields> fetched(boxes.size());
  std::vector<size_t> assembled;
  Message requests;
  for (size_t i = 0; i < boxes.size(); ++i) {
    const Box box = boxes[i].Empty() ? Box{} : boxes[i];
    const auto holder = std::find_if(GetBlocks().begin(), GetBlocks().end(), [&](const Block& b) {
      return b.Data && b.Held.Clipped(FirstPeriod(GetGrid().Whole(), period)).Contains(box);
    });
    if (holder != GetBlocks().end() && !box.Empty()) {
      fetched[i] = View(quantity, *holder, box);
      continue;
    }
    fetched[i] = AllocateFields(box.Size, quantity.Components, type);
    if (!box.Empty()) {
      assembled.push_back(i);
      requests.Put(box);
    }
  }

  std::vector<Message> all_requests = Ranks->Share(std::move(requests));
  std::vector<Message> answers(all_requests.size());
  for (int asker = 0; asker < Ranks->GetSize(); ++asker)
    while (asker != rank && !all_requests[asker].AtEnd())
      for (const Part& part : PartsOf(all_requests[asker].Take<Box>(), period)) {
        if (part.Owner->Rank != rank)
          continue;
        const Fields source = View(quantity, *part.Owner, part.Source);
        for (const sonde_field& field : source.Components)
          sonde_field_read(&field, 0, part.Source.Count(), type,
                           answers[asker].Extend(bytes_in(part)));
      }
  answers = Ranks->Exchange(std::move(answers));

  for (const size_t i : assembled)
    for (const Part& part : PartsOf(boxes[i], period)) {
      const Fields target = fetched[i].Window(part.Target);
      const Fields local = part.Owner->Data ? View(quantity, *part.Owner, part.Source) : Fields();
      for (int component = 0; component < quantity.Components; ++component)
        CopyField(part.Owner->Data ? local[component]
                                   : Packed(answers[part.Owner->Rank].Consume(bytes_in(part)), type,
                                            part.Source),
                  target[component]);
    }
  return fetched;
}

Fields Volume::Fetch(const Quantity& quantity, const Box& box, const Index& period) const {
  return Fetch(quantity, std::vector<Box>{box}, period)[0];
}

} // namespace sonde
