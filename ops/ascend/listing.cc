#include "ops/ascend/listing.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace fusewell::ascend {

Listing::Value Listing::Add(std::string name, Pool pool, int first, int last) {
  lives_.push_back({first, last, static_cast<int>(pool)});
  names_.push_back(std::move(name));
  return {static_cast<int>(lives_.size()) - 1};
}

Listing::Value Listing::Define(std::string name, Pool pool, std::string_view function,
                               std::vector<Arg> args, bool in_place) {
  const std::string head = absl::StrCat("const Vec ", name, " = ", function);
  const Value value = Add(std::move(name), pool, in_place ? now() + 1 : now(), now() + 1);
  args.insert(args.begin(), value);
  Call(head, std::move(args));
  return value;
}

void Listing::Call(std::string_view function, std::vector<Arg> args) {
  for (Arg& arg : args) {
    if (const auto* pool = std::get_if<Pool>(&arg)) arg = Add("", *pool, now(), now() + 1);
    if (const auto* value = std::get_if<Value>(&arg)) {
      lives_[value->id].last = std::max(lives_[value->id].last, now());
    }
  }
  statements_.push_back({std::string(function), std::move(args)});
}

void Listing::Line(std::string text) { statements_.push_back({std::move(text)}); }

void Listing::OpenLoop(std::string_view head) {
  loop_start_ = now();
  Line(absl::StrCat(head, " {"));
}

void Listing::CloseLoop() {
  for (Life& life : lives_) {
    if (life.first < loop_start_ && life.last > loop_start_) life.last = now();
  }
  Line("}");
}

std::string Listing::Finish(host::Slots& slots) const {
  const Slots assigned = AssignSlots(lives_, false);
  slots.tiles = std::max(slots.tiles, assigned.CountOf(static_cast<int>(Pool::kTile)));
  slots.rows = std::max(slots.rows, assigned.CountOf(static_cast<int>(Pool::kRow)));

  std::string text;
  std::string indent;
  int step = 0;
  const auto print = [&](std::string* out, const Arg& arg) {
    const auto* value = std::get_if<Value>(&arg);
    if (value == nullptr) {
      *out += std::get<std::string>(arg);
    } else if (lives_[value->id].first < step) {
      *out += names_[value->id];
    } else {
      absl::StrAppend(out, PoolOf(*value) == Pool::kTile ? "Tile(" : "Row(",
                      assigned.slot[value->id], ")");
    }
  };
  for (const Statement& statement : statements_) {
    if (statement.text == "}") indent.clear();
    if (!statement.text.empty()) absl::StrAppend(&text, indent, statement.text);
    if (!statement.args.empty()) {
      absl::StrAppend(&text, "(", absl::StrJoin(statement.args, ", ", print), ");");
    }
    text += "\n";
    if (statement.text.ends_with("{")) indent = "  ";
    step += 2;
  }
  return text;
}

}  // namespace fusewell::ascend
