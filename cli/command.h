// A subcommand of `fusewell`. Each is one file, cli/<name>_command.cc:
//
//   class HelloCommand : public Command {
//    public:
//     void Declare(Arguments& arguments) override { arguments.Required("NAME", name_, "Whom"); }
//     absl::StatusOr<Exit> Run() override {
//       absl::PrintF("Hello, %s\n", name_);
//       return Exit::kSuccess;
//     }
//
//    private:
//     std::string name_;
//   };
//
//   const bool kRegistered = Register<HelloCommand>(
//       {.name = "hello", .summary = "Greet someone", .examples = {"fusewell hello world"}});
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"

namespace fusewell::cli {

enum class Exit : uint8_t {
  kSuccess = 0,
  kDiffers = 1,   // A check ran and found a difference.
  kUsage = 2,     // The command line is wrong.
  kFailure = 3,   // An input is missing or bad, or an output cannot be written.
  kInternal = 4,  // A fault in Fusewell.
};

// A failure that exits with kUsage: a fault of the command line that its parser cannot see.
absl::Status UsageError(std::string_view message);
Exit ExitFor(const absl::Status& failure);

// What a command accepts. `names` is "-o,--output" for an option and "MODEL" for a positional
// argument. A bool is a flag, a vector may be repeated, and what a target holds is its default.
class Arguments {
 public:
  using Target = std::variant<bool*, int64_t*, std::string*, std::vector<std::string>*>;

  struct Argument {
    std::string names;
    Target target;
    std::string help;
    bool required = false;
    std::string placeholder;           // Stands for an option's value in the help: "FILE".
    std::vector<std::string> choices;  // Anything, if empty.
    std::optional<int64_t> minimum;
  };

  // The result is valid until the next call.
  template <typename T>
  Argument& Optional(std::string names, T& target, std::string help, std::string placeholder = {}) {
    return all_.emplace_back(
        Argument{std::move(names), &target, std::move(help), false, std::move(placeholder)});
  }
  template <typename T>
  Argument& Required(std::string names, T& target, std::string help, std::string placeholder = {}) {
    Argument& added = Optional(std::move(names), target, std::move(help), std::move(placeholder));
    added.required = true;
    return added;
  }
  void JsonFlag(bool& target) { Optional("--json", target, "Print the report as JSON"); }

  const std::vector<Argument>& all() const { return all_; }

 private:
  std::vector<Argument> all_;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void Declare(Arguments& arguments) = 0;
  // Reports go to stdout. A failure is printed as one line on stderr and exits with kFailure.
  virtual absl::StatusOr<Exit> Run() = 0;
};

struct CommandInfo {
  std::string name;
  std::string summary;                // One line, with no full stop.
  std::vector<std::string> examples;  // Whole command lines.
};

struct Registration {
  CommandInfo info;
  std::unique_ptr<Command> command;
};

const std::map<std::string, Registration>& Commands();  // By name.

bool Register(CommandInfo info, std::unique_ptr<Command> command);

template <typename T>
bool Register(CommandInfo info) {
  return Register(std::move(info), std::make_unique<T>());
}

}  // namespace fusewell::cli
