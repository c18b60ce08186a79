#include "cli/tile_report.h"

#include "absl/strings/str_cat.h"
#include "cli/text.h"
#include "ops/tmp_buffers.h"

namespace fusewell::cli {
namespace {

struct ModeWords {
  std::string_view name;
  std::string_view meaning;
  std::string_view unit;
};

const ModeWords& WordsFor(Tiling::Mode mode) {
  static constexpr ModeWords kWords[] = {
      {"flat", "a tile is a run of elements", "element"},
      {"rows", "a tile holds whole rows", "row"},
      {"streamed", "rows pass through in chunks", "row"},
      {"split", "cores share each row", "segment"},
  };
  return kWords[static_cast<int>(mode)];
}

Json ToJson(Tile tile) { return Json::Object{{"rows", tile.rows}, {"cols", tile.cols}}; }

Json ToJson(const Share& share) {
  return Json::Object{{"cores", share.cores},
                      {"units", share.loop.total},
                      {"loops", share.loop.count},
                      {"step", share.loop.size},
                      {"last_step", share.loop.last}};
}

Json ToJson(const StagePlan& stage) {
  const Tiling& tiling = stage.tiling;
  Json::Array buffers;
  for (const TmpBuffer& buffer : stage.tmp_buffers) {
    buffers.emplace_back(Json::Object{{"size", buffer.size.ToString()},
                                      {"space", NameOf(buffer.space)},
                                      {"lifetime", NameOf(buffer.lifetime)}});
  }
  return Json::Object{{"mode", WordsFor(tiling.mode).name},
                      {"work", ToJson(stage.whole)},
                      {"tile", ToJson(tiling.tile)},
                      {"buffers", tiling.buffers},
                      {"tiling_key", tiling.key},
                      {"block_factor", tiling.block},
                      {"ub_factor", tiling.largest.rows * tiling.largest.cols},
                      {"former", ToJson(tiling.former)},
                      {"tail", ToJson(tiling.tail)},
                      {"chunks", tiling.chunks.count},
                      {"tile_tmp_bytes", tiling.tmp_bytes},
                      {"tmp_buffers", std::move(buffers)}};
}

template <typename... Parts>
void Line(std::string_view label, const Parts&... parts) {
  PrintField(label, {absl::StrCat(parts...)});
}

void PrintShare(std::string_view label, const Share& share, std::string_view unit) {
  if (share.cores == 0 || share.loop.total == 0) return;
  Line(label, Counted(share.cores, "core"), " x ", Counted(share.loop.total, unit), ", in ",
       Counted(share.loop.count, "loop"), " of ", share.loop.size,
       share.loop.last == share.loop.size ? "" : absl::StrCat(" (the last ", share.loop.last, ")"));
}

void Print(const StagePlan& stage) {
  const Tiling& tiling = stage.tiling;
  const ModeWords& words = WordsFor(tiling.mode);
  Line("work", stage.whole.rows, " x ", stage.whole.cols, "; ", words.meaning);
  Line("tile", tiling.tile.rows, " x ", tiling.tile.cols,
       tiling.buffers == 2 ? ", double-buffered" : "", "; tiling key ", tiling.key);
  PrintShare("former cores", tiling.former, words.unit);
  PrintShare("tail cores", tiling.tail, words.unit);
  std::vector<std::string> sizes;
  sizes.reserve(stage.tmp_buffers.size());
  for (const TmpBuffer& buffer : stage.tmp_buffers) sizes.push_back(buffer.size.ToString());
  PrintField("tmp buffers", sizes);
}

}  // namespace

void AppendJson(const OpPlan& plan, Json::Object& members) {
  Json::Array stages;
  for (const StagePlan& stage : plan.stages) stages.push_back(ToJson(stage));
  members.insert(members.end(), {{"block_dim", plan.block_dim},
                                 {"ub_bytes", plan.fast_bytes},
                                 {"tmp_bytes", plan.tmp_bytes},
                                 {"workspace_bytes", plan.workspace_bytes},
                                 {"stages", std::move(stages)}});
}

void PrintPlan(const OpPlan& plan, const Platform& platform) {
  Line("block dim", plan.block_dim, " of ", Counted(platform.cores, "core"));
  for (const StagePlan& stage : plan.stages) Print(stage);
  Line("tmp bytes", plan.tmp_bytes, " for the whole shape");
  Line("fast memory", plan.fast_bytes, " of ", platform.fast_bytes, " bytes per core");
  Line("workspace", plan.workspace_bytes, " bytes");
}

}  // namespace fusewell::cli
