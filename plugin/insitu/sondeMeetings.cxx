#include "sondeMeetings.h"

#include "sondeError.h"

#include <sonde/core.h>

#include <array>
#include <chrono>
#include <climits>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace sonde {
namespace {

constexpr int ScriptsEnd = -1, ProbeTag = 0;

// Seconds for which a rank that has left a script waits for the others.
struct Patience {
  double WhileAllAreInMPI = 5.0, Otherwise = 300.0;
};

Patience PatienceOfUser() {
  const char* text = std::getenv("SONDE_INSITU_PATIENCE");
  const double seconds = text ? std::strtod(text, nullptr) : 0.0;
  return seconds > 0.0 ? Patience{seconds, seconds} : Patience{};
}

bool AreDone(MPI_Request* requests, size_t count) {
  int done = 0;
  MPI_Testall(static_cast<int>(count), requests, &done, MPI_STATUSES_IGNORE);
  return done;
}

} // namespace

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): requests outlive the function that makes them

Meetings::Meetings(MPI_Comm communicator) {
  MPI_Comm_dup(communicator, &Ranks);
  MPI_Comm_rank(Ranks, &Rank);
  MPI_Comm_size(Ranks, &Size);
}

Meetings::~Meetings() { MPI_Comm_free(&Ranks); }

void Meetings::Begin(const std::string& script) {
  Script = script;
  Listen();
}

bool Meetings::Meet(int call) {
  Parted = Parted || (!Script.empty() && !AllAreAt(call, false));
  return !Parted;
}

std::string Meetings::End(const std::string& failure) {
  const bool parted = Parted || !AllAreAt(ScriptsEnd, !failure.empty());
  if (parted)
    AllAreAt(ScriptsEnd, true);
  MPI_Cancel(&Listener);
  MPI_Wait(&Listener, MPI_STATUS_IGNORE);
  std::string agreed = Agreed(failure);
  if (parted && agreed.empty())
    agreed = Text("The script ", Script,
                  " took different ways on different ranks. All must update the same stages, "
                  "render and save together, and want the same steps.");
  Script.clear();
  Parted = false;
  return agreed;
}

bool Meetings::AllAreAt(int call, bool has_left) {
  std::array<int, 3> most{call, -call, has_left};
  MPI_Request meeting = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, most.data(), 3, MPI_INT, MPI_MAX, Ranks, &meeting);
  if (has_left)
    WaitOrAbort(&meeting);
  MPI_Wait(&meeting, MPI_STATUS_IGNORE);
  if (most[2])
    ClearProbes();
  return most[0] == -most[1];
}

// The others may be in a collective call that had no meeting, such as one of mpi4py's, which cannot
// be undone. Or they are only slow. Probes tell which: a synchronous send is done only once its
// receiver is inside MPI. Each rank listens for one probe, so the ranks start at different times,
// and one that has been probed sends none.
void Meetings::WaitOrAbort(MPI_Request* meeting) {
  const Patience patience = PatienceOfUser();
  const double start = MPI_Wtime(), probing_time = start + 0.5 + 1.0 * Rank / Size;
  double deadline = start + patience.Otherwise;
  while (!AreDone(meeting, 1)) {
    const double now = MPI_Wtime();
    if (Probes.empty() && now > probing_time && !AreDone(&Listener, 1))
      for (int other = 0; other < Size; ++other)
        if (other != Rank)
          MPI_Issend(nullptr, 0, MPI_BYTE, other, ProbeTag, Ranks, &Probes.emplace_back());
    if (!Probes.empty() && AreDone(Probes.data(), Probes.size()))
      deadline = std::fmin(deadline, now + patience.WhileAllAreInMPI);
    if (now > deadline) {
      std::fprintf(stderr,
                   "Sonde ends the run: the script %s has failed, and rank %d has left it, but "
                   "after %.0f s other ranks still wait inside it. Cure the error above. If they "
                   "are only slow, raise SONDE_INSITU_PATIENCE (seconds).\n",
                   Script.c_str(), Rank, now - start);
      MPI_Abort(Ranks, SONDE_ERROR_SCRIPT);
    }
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

void Meetings::Listen() {
  MPI_Irecv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, ProbeTag, Ranks, &Listener);
}

// Collective. Sends cannot be cancelled, so each probe is received.
void Meetings::ClearProbes() {
  const int own = !Probes.empty();
  int senders = 0;
  MPI_Allreduce(&own, &senders, 1, MPI_INT, MPI_SUM, Ranks);
  for (int left = senders - own; left > 0; --left) {
    MPI_Wait(&Listener, MPI_STATUS_IGNORE);
    Listen();
  }
  MPI_Waitall(static_cast<int>(Probes.size()), Probes.data(), MPI_STATUSES_IGNORE);
  Probes.clear();
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

std::string Meetings::Agreed(std::string failure) const {
  int first = INT_MAX, length = static_cast<int>(failure.size());
  const int candidate = failure.empty() ? INT_MAX : Rank;
  MPI_Allreduce(&candidate, &first, 1, MPI_INT, MPI_MIN, Ranks);
  if (first == INT_MAX)
    return "";
  MPI_Bcast(&length, 1, MPI_INT, first, Ranks);
  failure.resize(length);
  MPI_Bcast(failure.data(), length, MPI_CHAR, first, Ranks);
  return failure;
}

} // namespace sonde
