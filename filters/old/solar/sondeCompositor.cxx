#include "sondeCompositor.h"

#include <cmath>

namespace sonde {
namespace {

std::vector<Box> SharePieces(Team& team, const Box& own) {
  Message mine;
  mine.Put(own);
  std::vector<Box> pieces;
  for (Message& message : team.Share(std::move(mine)))
    pieces.push_back(message.Take<Box>());
  return pieces;
}

} // namespace

sonde_pixel_window WindowOf(const Box& pixels) {
  return {{pixels.First[0], pixels.First[1]}, {pixels.Size[0], pixels.Size[1]}};
}

Rounds::Rounds(Team& team, const Box& own, double bytes_per_ray) : Pieces(SharePieces(team, own)) {
  const double bytes_per_round = 200e6;
  for (const Box& piece : Pieces) {
    const double needed = static_cast<double>(piece.Count()) * bytes_per_ray / bytes_per_round;
    Count = std::max(Count, std::min(piece.Size[1], 1 + static_cast<int64_t>(needed)));
  }
}

Box Rounds::GetRows(int rank, int64_t round) const {
  const Box& piece = Pieces[rank];
  const int64_t first = piece.Size[1] * round / Count, end = piece.Size[1] * (round + 1) / Count;
  return piece.With(1, piece.First[1] + first, end - first);
}

Compositor::Compositor(Team& team, const Box& whole, const Box& own)
    : Ranks(&team), Whole(whole), TilesAcross(whole.Size[0] / TileSize + 1),
      Nearby(TilesAcross * (whole.Size[1] / TileSize + 1)) {
  for (const Box& piece : SharePieces(team, own)) {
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
