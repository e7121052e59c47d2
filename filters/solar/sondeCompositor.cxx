#include "sondeCompositor.h"

#include <cmath>

namespace sonde {

sonde_pixel_window WindowOf(const Box& pixels) {
  return {{pixels.First[0], pixels.First[1]}, {pixels.Size[0], pixels.Size[1]}};
}

Compositor::Compositor(Team& team, const Box& whole, const Box& own)
    : Ranks(&team), Whole(whole), TilesAcross(whole.Size[0] / TileSize + 1),
      Nearby(TilesAcross * (whole.Size[1] / TileSize + 1)) {
  Message mine;
  mine.Put(own);
  for (Message& message : team.Share(std::move(mine))) {
    const Box piece = message.Take<Box>();
    for (int64_t j = piece.First[1] / TileSize; j * TileSize < piece.End(1); ++j)
      for (int64_t i = piece.First[0] / TileSize; i * TileSize < piece.End(0); ++i)
        Nearby[j * TilesAcross + i].push_back(static_cast<int>(Pieces.size()));
    Pieces.push_back(piece);
  }
}

std::vector<Box> Compositor::GetBands(size_t record_bytes) const {
  // A segment is held about four times on its way, and a ray meets about the cube root of the
  // ranks.
  const double bytes_per_band = 80e6;
  const double pixels =
      bytes_per_band / (4.0 * static_cast<double>(record_bytes) * std::cbrt(Ranks->GetSize()));
  const int64_t rows = std::max<int64_t>(1, static_cast<int64_t>(pixels) / Whole.Size[0]);
  std::vector<Box> bands;
  for (int64_t row = 0; row < Whole.Size[1]; row += rows)
    bands.push_back(Whole.With(1, row, rows).Clipped(Whole));
  return bands;
}

} // namespace sonde
