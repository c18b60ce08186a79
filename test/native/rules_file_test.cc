// Reading the user's rules.
#include "proto/native/rules_file.h"

#include <gmock/gmock.h>

#include "absl/strings/str_replace.h"
#include "proto/read_file.h"
#include "test/support/tensors.h"

namespace fusewell {
namespace {

using test::Must;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kFixture = "test/formats/v1/rules.txtpb";

std::string ErrorAfterReplacing(std::string_view from, std::string_view to) {
  const std::string text = absl::StrReplaceAll(Must(ReadFile(kFixture)), {{from, to}});
  return std::string(ParseRules(text).status().message());
}

TEST(RulesFile, ReadsEveryField) {
  const Rule rule = Must(ReadRulesFile(kFixture)).at(0);
  EXPECT_EQ(rule.name, "my_rms_norm");
  EXPECT_EQ(rule.operands.at(1).role, Role::kAlongRow);
  EXPECT_EQ(rule.operands.at(1).absent, 1);
  EXPECT_EQ(rule.operands.at(2).role, Role::kScalar);
  EXPECT_EQ(rule.axes, Axes::kLast);
  EXPECT_THAT(rule.dtypes, ElementsAre(DType::kF32, DType::kF16));
  EXPECT_EQ(rule.op, "MyRmsNorm");
  EXPECT_EQ(rule.domain, "com.example");
  EXPECT_THAT(rule.inputs, ElementsAre("x", "g"));
  EXPECT_THAT(rule.outputs, ElementsAre("y"));
  EXPECT_EQ(rule.attributes, (Attributes{{"epsilon", std::string("$eps")}}));
}

TEST(RulesFile, ErrorsGiveTheLineAndTheCause) {
  EXPECT_THAT(ErrorAfterReplacing("LAST", "FIRST"), AllOf(StartsWith("line "), HasSubstr("FIRST")));
  EXPECT_THAT(ErrorAfterReplacing("sqrt", "sqr"), AllOf(StartsWith("line 3"), HasSubstr("'sqr'")));
  EXPECT_THAT(ErrorAfterReplacing("f16", "f15"), AllOf(StartsWith("line 3"), HasSubstr("'f15'")));
}

TEST(RulesFile, NamesANewerVersion) {
  EXPECT_THAT(ErrorAfterReplacing("version: 1", "version: 2 novelty: 1"), HasSubstr("version 2"));
}

}  // namespace
}  // namespace fusewell
