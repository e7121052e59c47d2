// Each macro declares a property in a filter's public section: its member, setter and getter.
#ifndef sondeProperties_h
#define sondeProperties_h

#include <vtkSetGet.h>

#include <string>
#include <vector>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.

#define vtkSondePropertyMacro(name, type, initial)                                                 \
protected:                                                                                         \
  type name = initial;                                                                             \
                                                                                                   \
public:                                                                                            \
  vtkSetMacro(name, type);                                                                         \
  vtkGetMacro(name, type)

// `count` is 2, 3, 4 or 6.
#define vtkSondeVectorMacro(name, type, count, ...)                                                \
protected:                                                                                         \
  type name[count] = {__VA_ARGS__};                                                                \
                                                                                                   \
public:                                                                                            \
  vtkSetVector##count##Macro(name, type);                                                          \
  vtkGetVector##count##Macro(name, type)

#define vtkSondeTextMacro(name, initial)                                                           \
protected:                                                                                         \
  std::string name = initial;                                                                      \
                                                                                                   \
public:                                                                                            \
  void Set##name(const char* text) {                                                               \
    if (this->name != (text ? text : "")) {                                                        \
      this->name = text ? text : "";                                                               \
      this->Modified();                                                                            \
    }                                                                                              \
  }                                                                                                \
  const char* Get##name() { return this->name.c_str(); }                                           \
  static_assert(true, "a semicolon follows")

// A quantity that may vary in space: the selector nameArray and the constant name.
#define vtkSondeQuantityMacro(name, initial)                                                       \
  vtkSondeTextMacro(name##Array, #name);                                                           \
  vtkSondePropertyMacro(name, double, initial)

// A list of numbers. A table is one too, row after row.
#define vtkSondeListMacro(name)                                                                    \
protected:                                                                                         \
  std::vector<double> name;                                                                        \
                                                                                                   \
public:                                                                                            \
  void Add##name(double value) {                                                                   \
    this->name.push_back(value);                                                                   \
    this->Modified();                                                                              \
  }                                                                                                \
  void Clear##name() {                                                                             \
    this->name.clear();                                                                            \
    this->Modified();                                                                              \
  }                                                                                                \
  static_assert(true, "a semicolon follows")

// NOLINTEND(bugprone-macro-parentheses)

#endif
