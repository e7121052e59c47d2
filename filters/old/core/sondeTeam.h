// The ranks that run a filter together. With one rank every operation is a no-op.
//
// Every operation is collective: all ranks call it, in the same order. Each starts by asking
// whether any rank has failed, so a rank may throw at any point and none is left waiting.
#ifndef sondeTeam_h
#define sondeTeam_h

#include "sondeError.h"
#include "sondeMessage.h"

#include <functional>
#include <optional>

class vtkMultiProcessController;

namespace sonde {

class Team {
public:
  // Null means one rank.
  explicit Team(vtkMultiProcessController* controller);

  int GetRank() const { return Rank; }
  int GetSize() const { return Size; }
  // What this rank has sent so far.
  int64_t GetBytesSent() const { return BytesSent; }

  // Runs `work`. If it throws on any rank, all ranks get the lowest such rank's message.
  std::optional<std::string> Attempt(const std::function<void()>& work);
  // Throws if another rank has failed. Needed only before communication that bypasses the team.
  void Agree();

  // In place, element by element.
  void Sum(double* values, int64_t count);
  void Minimum(double* values, int64_t count);
  void Maximum(double* values, int64_t count);
  double Sum(double value) { return Sum(&value, 1), value; }

  // Sends outgoing[r] to rank r, and gives what each rank sent here.
  std::vector<Message> Exchange(std::vector<Message> outgoing);
  // Every rank's message, on every rank.
  std::vector<Message> Share(Message own);
  // The message of the lowest rank that has one; empty if none has.
  Message ShareFirst(Message own);

  // Counts the lower ranks that run on the same machine.
  int FindRankOnNode();

private:
  std::optional<std::string> FirstFailure(const std::optional<std::string>& own);
  void Reduce(double* values, int64_t count, int operation);

  vtkMultiProcessController* Controller;
  int Rank = 0;
  int Size = 1;
  int64_t BytesSent = 0;
};

} // namespace sonde

#endif
