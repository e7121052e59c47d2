// Bytes on their way to another rank: values are taken out in the order they were put in.
#ifndef sondeMessage_h
#define sondeMessage_h

#include <vtkSmartPointer.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

class vtkFieldData;

namespace sonde {

class Message {
public:
  // Room for `bytes` more, aligned for any number and valid until the message grows again.
  void* Extend(int64_t bytes);
  // The next `bytes`, as one call of Extend() left them.
  const void* Consume(int64_t bytes);
  bool AtEnd() const { return Position == Words.size(); }

  template <class T>
  void Put(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::memcpy(Extend(sizeof value), &value, sizeof value);
  }
  template <class T>
  void Take(T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::memcpy(&value, Consume(sizeof value), sizeof value);
  }
  template <class T>
  T Take() {
    T value{};
    Take(value);
    return value;
  }

  template <class T>
  void Put(const std::vector<T>& values) {
    Put(values.size());
    for (const T& value : values)
      Put(value);
  }
  template <class T>
  void Take(std::vector<T>& values) {
    values.resize(Take<size_t>());
    for (T& value : values)
      Take(value);
  }

  void Put(const std::string& text);
  void Take(std::string& text);

  // The arrays of numbers, strings and variants; variants travel as their text.
  void PutArrays(vtkFieldData* arrays);
  vtkSmartPointer<vtkFieldData> TakeArrays();

  bool operator==(const Message& other) const { return Words == other.Words; }

private:
  friend class Team;
  std::vector<uint64_t> Words;
  size_t Position = 0;
};

} // namespace sonde

#endif
