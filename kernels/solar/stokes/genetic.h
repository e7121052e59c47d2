/* The genetic inversion of Harker and Mighell's GENESIS: each parameter is a Gray-coded integer
 * within a search region, the operators are bit masks, and the region contracts around the fittest.
 * No derivative is used.
 *
 * Here all lanes, and all of a team, hold one pixel and share out its population. */
#ifndef SONDE_STOKES_GENETIC_H
#define SONDE_STOKES_GENETIC_H

#include "solar/stokes/guess.h"

enum {
  LARGEST_GENE = 0xffff,
  EPOCH = 6 /* generations between contractions */
};

typedef struct population {
  uint16_t genes[2][POPULATION][PARAMETERS]; /* parents and children, in turn */
  real misfit[2][POPULATION];
  int rank[POPULATION];
  real low[PARAMETERS], range[PARAMETERS]; /* the search region */
} population;

LANE_FUNCTION real first_lane(lane x) {
  real values[LANE_COUNT];
  lane_store(values, x);
  return values[0];
}

/* From 0 to 1. */
LANE_FUNCTION real decode_gene(unsigned gray) {
  for (int shift = 1; shift < 16; shift *= 2)
    gray ^= gray >> shift;
  return (real)gray * (REAL(1) / (real)LARGEST_GENE);
}

LANE_FUNCTION uint16_t encode_gene(real share) {
  const unsigned plain = (unsigned)(fminf(fmaxf(share, 0), 1) * (real)LARGEST_GENE + REAL(0.5));
  return (uint16_t)(plain ^ plain >> 1);
}

/* Two genes are not their parameters: one is the opacity's logarithm, and the gradient's is the
 * continuum, which the spectrum fixes far better than either source term. */
LANE_FUNCTION void express(const inversion_plan* plan, const population* all, int side, int member,
                           const lane start[PARAMETERS], lane parameters[PARAMETERS]) {
  LANE_UNROLL
  for (int p = 0; p < PARAMETERS; ++p) {
    real shares[LANE_COUNT];
    for (int l = 0; l < LANE_COUNT; ++l)
      shares[l] = decode_gene(all->genes[side][member + l][p]);
    lane value = all->low[p] + all->range[p] * lane_load(shares);
    if (p == OPACITY)
      value = lane_exp(value);
    if (p == GRADIENT)
      value = (value - parameters[SOURCE]) / plan->model.mu;
    parameters[p] = plan->held[p] ? start[p] : value;
  }
  confine(plan, parameters);
}

/* What the Sun plausibly holds, within the bounds. Only the velocity and the continuum's level are
 * taken from the spectrum. */
LANE_FUNCTION void open_region(const inversion_plan* plan, const lane start[PARAMETERS],
                               population* all) {
  const real light = first_lane(start[SOURCE] + plan->model.mu * start[GRADIENT]);
  const real velocity = first_lane(start[VELOCITY]), doppler = plan->guess.doppler;
  const real low[PARAMETERS] = {0,
                                0,
                                plan->lower[AZIMUTH],
                                velocity - 3,
                                REAL(0.7) * doppler,
                                REAL(0.5),
                                0,
                                0,
                                REAL(0.9) * light,
                                0};
  const real range[PARAMETERS] = {
      4500, PI, PI, 6, REAL(2.5) * doppler, 100, REAL(0.8), REAL(0.6) * light, REAL(0.3) * light,
      1};
  LANE_UNROLL
  for (int p = 0; p < PARAMETERS; ++p) {
    real from = low[p], to = low[p] + range[p];
    if (p != GRADIENT) {
      from = fmaxf(fminf(from, plan->upper[p] - range[p]), plan->lower[p]);
      to = fminf(from + range[p], plan->upper[p]);
    }
    all->low[p] = p == OPACITY ? logf(from) : from;
    all->range[p] = p == OPACITY ? logf(to / from) : to - from;
  }
}

/* Each lane has its own model here, so wavelengths are not shared out. */
LANE_FUNCTION lane misfit_of(const inversion_plan* plan, const observed* pixel,
                             const lane parameters[PARAMETERS]) {
  const stokes_model* model = &plan->model;
  milne_eddington gas;
  atmosphere_prepare(model, parameters, pixel->shift, &gas);
  lane misfit = lane_splat(REAL(0)), raw[4], stokes[4];
  for (int point = 0; point < model->points && !model->direct; ++point) {
    stokes_at(model, &gas, point, stokes);
    LANE_UNROLL
    for (int s = 0; s < 4; ++s)
      lane_store(spectra_at(pixel->fine, point, s), stokes[s]);
  }
  for (int sample = 0; sample < model->samples; ++sample) {
    read_sample(pixel->stokes, sample, raw);
    if (model->direct) {
      stokes_at(model, &gas, sample, stokes);
    } else {
      blur(model, pixel->fine, sample, 0, 4, stokes);
      add_stray_light(model, sample, parameters[FILLING], REAL(1), stokes);
    }
    LANE_UNROLL
    for (int s = 0; s < 4; ++s) {
      lane weight;
      const lane residual = weigh(plan, sample, s, raw[s], &weight) - stokes[s];
      misfit += (weight * residual) * (weight * residual);
    }
  }
  return lane_min(misfit, lane_splat(REAL(INFINITY))); /* NaN is the least fit */
}

/* The fittest of three, drawn by 24 bits. */
LANE_FUNCTION int tournament(const real misfit[POPULATION], uint32_t bits) {
  int winner = (int)(bits % POPULATION);
  for (int round = 1; round < 3; ++round) {
    const int rival = (int)((bits >> 8 * round) % POPULATION);
    winner = misfit[rival] < misfit[winner] ? rival : winner;
  }
  return winner;
}

/* Each gene is cut once among its top 8 bits, and one parent gives the head and the other the tail.
 * The mother gives two heads in three, and a fifth of the genes have one of those bits flipped. */
LANE_FUNCTION void breed(population* all, int side, uint64_t stream, uint16_t child[PARAMETERS]) {
  const uint64_t draw = sonde_random_bits(stream, PARAMETERS);
  const uint16_t* mother = all->genes[side][tournament(all->misfit[side], (uint32_t)draw)];
  const uint16_t* father = all->genes[side][tournament(all->misfit[side], (uint32_t)(draw >> 32))];
  for (int p = 0; p < PARAMETERS; ++p) {
    const unsigned bits = (unsigned)sonde_random_bits(stream, (uint64_t)p);
    const unsigned mask =
        (LARGEST_GENE >> (bits & 7)) ^ ((bits >> 16 & 255) < 80 ? LARGEST_GENE : 0U);
    const unsigned flip = (bits >> 8 & 255) < 52 ? 0x8000U >> (bits >> 4 & 7) : 0U;
    child[p] = (uint16_t)(((mother[p] & ~mask) | (father[p] & mask)) ^ flip);
  }
}

LANE_FUNCTION int fittest(const real misfit[POPULATION]) {
  int best = 0;
  for (int member = 1; member < POPULATION; ++member)
    best = misfit[member] < misfit[best] ? member : best;
  return best;
}

/* The region is centred on the fittest and reaches past all of the fittest eighth, so that no good
 * part of it is lost. Those are coded anew, and the rest are drawn afresh within it. */
LANE_FUNCTION void contract(population* all, int side, uint64_t stream, team crew) {
  const real* misfit = all->misfit[side];
  for (int member = crew.rank; member < POPULATION; member += crew.size) {
    all->rank[member] = 0;
    for (int other = 0; other < POPULATION; ++other)
      all->rank[member] +=
          misfit[other] < misfit[member] || (misfit[other] == misfit[member] && other < member);
  }
  TEAM_WAIT(crew);
  const int best = fittest(misfit), kept = POPULATION / 8;
  for (int p = crew.rank; p < PARAMETERS; p += crew.size) {
    const real centre = decode_gene(all->genes[side][best][p]);
    real reach = REAL(0.4);
    for (int member = 0; member < POPULATION; ++member)
      if (all->rank[member] < kept)
        reach = fmaxf(reach, fabsf(decode_gene(all->genes[side][member][p]) - centre));
    reach = fminf(reach, REAL(0.5));
    for (int member = 0; member < POPULATION; ++member) {
      const real share = (decode_gene(all->genes[side][member][p]) - centre) / (2 * reach);
      all->genes[!side][member][p] =
          all->rank[member] < kept
              ? encode_gene(REAL(0.5) + share)
              : (uint16_t)sonde_random_bits(stream, (uint64_t)member * PARAMETERS + (uint64_t)p);
    }
    all->low[p] += (centre - reach) * all->range[p];
    all->range[p] *= 2 * reach;
  }
}

/* `pixel->fine` has room for 4 values at each point, for each member of the team. */
LANE_FUNCTION void evolve(const inversion_plan* plan, const observed* pixel, uint64_t key,
                          const lane start[PARAMETERS], population* all, real best[PARAMETERS]) {
  const team crew = pixel->crew;
  if (crew.rank == 0)
    open_region(plan, start, all);
  lane parameters[PARAMETERS];
  int side = 1;
  for (int generation = 0; generation < plan->generations; ++generation) {
    const uint64_t stream = sonde_random_bits(key, (UINT64_C(2) << 32) + (uint64_t)generation);
    if (generation > 0 && generation % EPOCH == 0) {
      contract(all, side, stream, crew);
    } else {
      for (int member = crew.rank; member < POPULATION; member += crew.size) {
        uint16_t* child = all->genes[!side][member];
        const uint64_t own = sonde_random_bits(stream, (uint64_t)member);
        if (generation == 0) {
          for (int p = 0; p < PARAMETERS; ++p)
            child[p] = (uint16_t)sonde_random_bits(own, (uint64_t)p);
        } else if (member == 0) {
          const uint16_t* elite = all->genes[side][fittest(all->misfit[side])];
          for (int p = 0; p < PARAMETERS; ++p)
            child[p] = elite[p];
        } else {
          breed(all, side, own, child);
        }
      }
    }
    side = !side;
    TEAM_WAIT(crew);
    for (int member = crew.rank; member < POPULATION; member += crew.size * LANE_COUNT) {
      express(plan, all, side, member, start, parameters);
      lane_store(&all->misfit[side][member], misfit_of(plan, pixel, parameters));
    }
    TEAM_WAIT(crew);
  }
  const int winner = fittest(all->misfit[side]);
  express(plan, all, side, winner / LANE_COUNT * LANE_COUNT, start, parameters);
  LANE_UNROLL
  for (int p = 0; p < PARAMETERS; ++p) {
    real values[LANE_COUNT];
    lane_store(values, parameters[p]);
    best[p] = values[winner % LANE_COUNT];
  }
}

#endif
