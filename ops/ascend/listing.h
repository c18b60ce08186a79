// Statements over values in the UB, which get their slots once all of their lives are known.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ops/ascend/package/op_host/fusewell/launch.h"
#include "ops/lifetimes.h"

namespace fusewell::ascend {

class Listing {
 public:
  enum class Pool : uint8_t { kTile, kRow };
  struct Value {
    int id = -1;
  };
  // A value, scratch that lives for one call, or C++ text.
  using Arg = std::variant<Value, Pool, std::string>;

  // `const Vec name = function(slot, args...);` With `in_place` the slot may be that of an argument
  // which is not read again.
  Value Define(std::string name, Pool pool, std::string_view function, std::vector<Arg> args,
               bool in_place);
  void Call(std::string_view function, std::vector<Arg> args);
  void Line(std::string text);
  // A value from before a loop lives to its end if the loop uses it. Loops do not nest.
  void OpenLoop(std::string_view head);
  void CloseLoop();

  Pool PoolOf(Value value) const { return static_cast<Pool>(lives_[value.id].pool); }

  // The text, and in `slots` at least as many as it uses.
  std::string Finish(host::Slots& slots) const;

 private:
  struct Statement {
    std::string text;  // The whole line, or what comes before the arguments.
    std::vector<Arg> args;
  };

  // Each statement takes two steps: it reads in the first, and may write in place in the second.
  int now() const { return 2 * static_cast<int>(statements_.size()); }
  Value Add(std::string name, Pool pool, int first, int last);

  std::vector<Statement> statements_;
  std::vector<Life> lives_;
  std::vector<std::string> names_;  // Empty where the slot itself is printed.
  int loop_start_ = -1;
};

}  // namespace fusewell::ascend
