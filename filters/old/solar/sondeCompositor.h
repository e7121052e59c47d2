// The ordered composite across ranks: segments of rays travel to the ranks that have their pixels.
// The kernels put them in depth order there. A Record is a struct that starts with `segment`.
#ifndef sondeCompositor_h
#define sondeCompositor_h

#include "sondeBox.h"
#include "sondeTeam.h"

#include <sonde/rays.h>

namespace sonde {

// What came in for one band, in the order of the ranks that sent it.
template <class Record>
struct Delivery {
  std::vector<Record> Records;
  std::vector<size_t> Ends; // of each rank's records
};

sonde_pixel_window WindowOf(const Box& pixels);

// Collective. Sends outgoing[r] to rank r.
template <class Record>
Delivery<Record> SendRecords(Team& team, std::vector<std::vector<Record>> outgoing) {
  std::vector<Message> messages(outgoing.size());
  for (size_t rank = 0; rank < outgoing.size(); ++rank) {
    const std::vector<Record> records = std::move(outgoing[rank]);
    if (records.empty())
      continue;
    const size_t bytes = records.size() * sizeof(Record);
    messages[rank].Put(records.size());
    std::memcpy(messages[rank].Extend(static_cast<int64_t>(bytes)), records.data(), bytes);
  }
  Delivery<Record> delivery;
  for (Message& message : team.Exchange(std::move(messages))) {
    const size_t start = delivery.Records.size();
    if (!message.AtEnd()) {
      const auto count = message.Take<size_t>();
      const size_t bytes = count * sizeof(Record);
      delivery.Records.resize(start + count);
      std::memcpy(&delivery.Records[start], message.Consume(static_cast<int64_t>(bytes)), bytes);
    }
    delivery.Ends.push_back(delivery.Records.size());
  }
  return delivery;
}

// Each rank's pixels, in runs of rows that all ranks work through together.
class Rounds {
public:
  // Collective. A round holds about as many rays as fit a fixed amount of memory.
  Rounds(Team& team, const Box& own, double bytes_per_ray);

  int64_t GetCount() const { return Count; }
  // Perhaps empty.
  Box GetRows(int rank, int64_t round) const;

private:
  std::vector<Box> Pieces;
  int64_t Count = 1;
};

// All operations but the getters are collective.
class Compositor {
public:
  // `own` is this rank's piece of an image of the size `whole`. Pieces may overlap.
  Compositor(Team& team, const Box& whole, const Box& own);

  // Runs of rows, to be done one after the other so that the segments need little memory.
  std::vector<Box> GetBands(size_t record_bytes) const;

  template <class Record>
  Delivery<Record> Deliver(const Record* records, int64_t count) const {
    std::vector<std::vector<Record>> outgoing(Pieces.size());
    for (const Record* record = records; record < records + count; ++record) {
      const Box pixel{{record->segment.pixel[0], record->segment.pixel[1], 0}, {1, 1, 1}};
      for (const int rank : RanksNear(pixel.First))
        if (Pieces[rank].Contains(pixel))
          outgoing[rank].push_back(*record);
    }
    return SendRecords(*Ranks, std::move(outgoing));
  }

  // Takes the PENDING records back to where they were traced, lets `revise` change them there, and
  // gives them as they return.
  template <class Record, class Revise>
  std::vector<Record> Revisit(const Delivery<Record>& delivery, Revise revise) const {
    const auto is_pending = [](const Record& record) {
      return (record.segment.flags & SONDE_SEGMENT_PENDING) != 0;
    };
    Delivery<Record> asked = SendRecords(*Ranks, BySender(delivery, is_pending));
    revise(asked.Records);
    return SendRecords(*Ranks, BySender(asked, is_pending)).Records;
  }

private:
  const std::vector<int>& RanksNear(const Index& pixel) const {
    return Nearby[pixel[1] / TileSize * TilesAcross + pixel[0] / TileSize];
  }

  template <class Record, class Test>
  static std::vector<std::vector<Record>> BySender(const Delivery<Record>& delivery, Test wanted) {
    std::vector<std::vector<Record>> sorted(delivery.Ends.size());
    for (size_t rank = 0, i = 0; rank < sorted.size(); ++rank)
      for (; i < delivery.Ends[rank]; ++i)
        if (wanted(delivery.Records[i]))
          sorted[rank].push_back(delivery.Records[i]);
    return sorted;
  }

  static constexpr int64_t TileSize = 64;
  Team* Ranks;
  Box Whole;
  std::vector<Box> Pieces;
  int64_t TilesAcross;
  std::vector<std::vector<int>> Nearby; // the ranks whose pieces touch each tile
};

} // namespace sonde

#endif
