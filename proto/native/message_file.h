// Parses and prints the messages of graph and rules files.
#pragma once

#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace fusewell::native {

inline constexpr int kFileVersion = 1;

// Where the top-level fields of a message stood in its text.
class Locations {
 public:
  // `cause`, after the line and column of entry `index` of the repeated `field`, if it was text.
  absl::Status At(std::string_view field, int index, const absl::Status& cause) const;

 private:
  friend absl::Status ParseText(std::string_view, google::protobuf::Message&, Locations&);
  const google::protobuf::Descriptor* descriptor_ = nullptr;
  google::protobuf::TextFormat::ParseInfoTree tree_;
};

// Both refuse unknown fields, and any version but kFileVersion.
absl::Status ParseText(std::string_view text, google::protobuf::Message& message,
                       Locations& locations);
absl::Status ParseBinary(std::string_view bytes, google::protobuf::Message& message);

// Protobuf's text format as a person would lay it out: a line per entry, and lists in brackets.
std::string PrintText(const google::protobuf::Message& message);

}  // namespace fusewell::native
