// Keeps the ranks together while they run a script, which may fail on any of them at any line.
//
// The ranks meet before each collective call that is known, and at the script's end. A rank that
// has failed goes straight to the end, so its next meeting is not the others'. All then know that
// they have parted, and the others leave the script without making that call.
#ifndef sondeMeetings_h
#define sondeMeetings_h

#include <mpi.h>

#include <string>
#include <vector>

namespace sonde {

class Meetings {
public:
  explicit Meetings(MPI_Comm communicator);
  ~Meetings();
  Meetings(const Meetings&) = delete;
  Meetings& operator=(const Meetings&) = delete;

  int GetRank() const { return Rank; }

  // Collective, around one call into a script. End() gives what Agreed() does. It ends the whole
  // run if this rank has a `failure` and the others never come.
  void Begin(const std::string& script);
  std::string End(const std::string& failure);
  // Whether all ranks are about to make this call, whose number is not negative. Outside a script
  // that is taken for granted.
  bool Meet(int call);
  bool HaveParted() const { return Parted; }

  // Collective. The lowest failing rank's message, on all ranks.
  std::string Agreed(std::string failure) const;

private:
  bool AllAreAt(int call, bool has_left);
  void WaitOrAbort(MPI_Request* meeting);
  void Listen();
  void ClearProbes();

  MPI_Comm Ranks = MPI_COMM_NULL;
  int Rank = 0, Size = 1;
  std::string Script; // empty outside one
  bool Parted = false;
  MPI_Request Listener = MPI_REQUEST_NULL;
  std::vector<MPI_Request> Probes;
};

} // namespace sonde

#endif
