#include "sondeTeam.h"

#include <vtkMultiProcessController.h>
#include <vtksys/SystemInformation.hxx>

#include <algorithm>
#include <new>
#include <numeric>

namespace sonde {
namespace {

// A failure that all ranks know of already.
class SharedError : public Error {
public:
  using Error::Error;
};

constexpr int ExchangeTag = 27182;

char* BytesOf(std::vector<uint64_t>& words) { return reinterpret_cast<char*>(words.data()); }
vtkIdType ByteCount(const std::vector<uint64_t>& words) {
  return static_cast<vtkIdType>(words.size()) * 8;
}

} // namespace

Team::Team(vtkMultiProcessController* controller) : Controller(controller) {
  if (controller && controller->GetNumberOfProcesses() > 1) {
    Rank = controller->GetLocalProcessId();
    Size = controller->GetNumberOfProcesses();
  }
}

std::optional<std::string> Team::FirstFailure(const std::optional<std::string>& own) {
  if (Size == 1)
    return own;
  const int candidate = own ? Rank : Size;
  int first = Size;
  Controller->AllReduce(&candidate, &first, 1, vtkCommunicator::MIN_OP);
  if (first == Size)
    return std::nullopt;
  std::string message = own.value_or("");
  auto length = static_cast<vtkIdType>(message.size());
  Controller->Broadcast(&length, 1, first);
  message.resize(length);
  Controller->Broadcast(message.data(), length, first);
  return message;
}

void Team::Agree() {
  if (const auto failure = FirstFailure(std::nullopt))
    throw SharedError(*failure);
}

// A rank that fails alone calls FirstFailure() once, which meets the others' next Agree().
std::optional<std::string> Team::Attempt(const std::function<void()>& work) {
  std::optional<std::string> failure;
  try {
    work();
  } catch (const SharedError& error) {
    return error.what();
  } catch (const std::bad_alloc&) {
    failure = "Memory ran out. Use a smaller input, or more ranks.";
  } catch (const std::exception& error) {
    failure = error.what();
  }
  return FirstFailure(failure);
}

void Team::Reduce(double* values, int64_t count, int operation) {
  if (Size == 1)
    return;
  const std::vector<double> own(values, values + count);
  Agree();
  const int64_t part = 1 << 26; // MPI counts in int
  for (int64_t done = 0; done < count; done += part)
    Controller->AllReduce(own.data() + done, values + done, std::min(part, count - done),
                          operation);
  BytesSent += count * static_cast<int64_t>(sizeof(double));
}

void Team::Sum(double* values, int64_t count) { Reduce(values, count, vtkCommunicator::SUM_OP); }
void Team::Minimum(double* values, int64_t count) {
  Reduce(values, count, vtkCommunicator::MIN_OP);
}
void Team::Maximum(double* values, int64_t count) {
  Reduce(values, count, vtkCommunicator::MAX_OP);
}

std::vector<Message> Team::Exchange(std::vector<Message> outgoing) {
  if (Size == 1)
    return outgoing;
  std::vector<vtkIdType> sizes(Size), all_sizes(static_cast<size_t>(Size) * Size);
  for (int rank = 0; rank < Size; ++rank)
    sizes[rank] = static_cast<vtkIdType>(outgoing[rank].Words.size());
  Agree();
  Controller->AllGather(sizes.data(), all_sizes.data(), Size);
  std::vector<Message> incoming(Size);
  for (int rank = 0; rank < Size; ++rank)
    if (rank != Rank)
      incoming[rank].Words.resize(all_sizes[static_cast<size_t>(rank) * Size + Rank]);
  incoming[Rank] = std::move(outgoing[Rank]);
  Agree();

  // In each round the ranks pair off, and the lower of a pair sends first.
  for (int round = 0; round < Size; ++round) {
    const int partner = (round - Rank + Size) % Size;
    if (partner == Rank)
      continue;
    auto &sent = outgoing[partner].Words, &received = incoming[partner].Words;
    for (const bool sending : {Rank<partner, Rank> partner}) {
      if (sending && !sent.empty())
        Controller->Send(BytesOf(sent), ByteCount(sent), partner, ExchangeTag);
      if (!sending && !received.empty())
        Controller->Receive(BytesOf(received), ByteCount(received), partner, ExchangeTag);
    }
    BytesSent += ByteCount(sent);
    sent = std::vector<uint64_t>();
  }
  return incoming;
}

std::vector<Message> Team::Share(Message own) {
  std::vector<Message> all(Size);
  if (Size == 1) {
    all[0] = std::move(own);
    return all;
  }
  const vtkIdType size = ByteCount(own.Words);
  std::vector<vtkIdType> sizes(Size), starts(Size + 1);
  Agree();
  Controller->AllGather(&size, sizes.data(), 1);
  std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
  if (starts[Size] > VTK_INT_MAX)
    Fail("More than 2 GB would have to be copied to every rank. Use a smaller table.");
  std::vector<uint64_t> words(starts[Size] / 8);
  Agree();
  if (!words.empty())
    Controller->AllGatherV(BytesOf(own.Words), BytesOf(words), size, sizes.data(), starts.data());
  for (int rank = 0; rank < Size; ++rank)
    all[rank].Words.assign(words.begin() + starts[rank] / 8, words.begin() + starts[rank + 1] / 8);
  BytesSent += size * (Size - 1);
  return all;
}

Message Team::ShareFirst(Message own) {
  double first = own.Words.empty() ? Size : Rank;
  Minimum(&first, 1);
  if (first == Size)
    return {};
  return std::move(Share(first == Rank ? std::move(own) : Message())[static_cast<int>(first)]);
}

int Team::FindRankOnNode() {
  if (Size == 1)
    return 0;
  vtksys::SystemInformation machine;
  machine.RunOSCheck();
  Message own;
  own.Put(std::string(machine.GetHostname()));
  const std::vector<Message> hosts = Share(own);
  return static_cast<int>(std::count(hosts.begin(), hosts.begin() + Rank, own));
}

} // namespace sonde
