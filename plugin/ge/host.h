// The C interface between Graph Engine and the pass. CANN is built with the old ABI of std::string
// and the core with the new one, so no C++ type may cross.
//
// The host lends its graph as a table of callbacks. They only translate: every decision, and the
// undoing of a failed edit, is made behind fusewell_ge_fuse.
#pragma once

// NOLINTBEGIN(modernize-*,performance-enum-size): this is C.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  int dtype;   // A ge::DataType.
  int format;  // A ge::Format.
  int origin_format;
  const int64_t* dims;
  size_t rank;
  const int64_t* range;  // Pairs of the least and the greatest extent.
  size_t range_size;
} FwGeDesc;

typedef enum {
  kFwGeInt,   // ints[0]
  kFwGeBool,  // ints[0]
  kFwGeInts,
  kFwGeFloat,  // floats[0]
  kFwGeFloats,
  kFwGeString,  // strings[0]
  kFwGeStrings,
  kFwGeTensor,  // desc, and `size` bytes of data
  kFwGeOther,
} FwGeKind;

typedef struct {
  FwGeKind kind;
  size_t size;
  const int64_t* ints;
  const float* floats;
  const char* const* strings;
  FwGeDesc desc;
  const void* data;
} FwGeAttribute;

// A port of a node, or its control port if `index` is -1. Nodes are numbered as they were listed,
// and then as they were added.
typedef struct {
  int node;
  int index;
} FwGeEnd;

// An edge that leaves the output `from` (or -1) for the input `to` (or -1) of the node `reader`.
typedef struct {
  int from;
  const char* reader;
  int to;
} FwGeEdge;

typedef struct {
  const char* name;
  FwGeDesc desc;
} FwGePort;

typedef struct {
  const char* name;
  const char* type;
  const FwGePort* inputs;  // Only of a node to add.
  size_t input_count;
  const FwGePort* outputs;
  size_t output_count;
  const FwGeEdge* edges;  // Only of a node that is read.
  size_t edge_count;
} FwGeNode;

// What a callback hands out stays valid until the next call of any of them. One that returns a bool
// says whether it succeeded.
typedef struct {
  void* self;
  const char* soc;  // Empty if GE does not say.

  // The types that GE has prototypes for.
  FwGeAttribute (*op_types)(void* self);
  // Numbers the graph's nodes anew, and returns how many there are.
  int (*list_nodes)(void* self);
  bool (*read_node)(void* self, int node, FwGeNode* out);
  // False if the node has no such attribute.
  bool (*read_attribute)(void* self, int node, const char* name, FwGeAttribute* out);
  // The graph as a text ModelDef, which is the only place where GE shows its list of outputs.
  const char* (*dump)(void* self);

  bool (*add_node)(void* self, const FwGeNode* node);
  bool (*set_attribute)(void* self, int node, const char* name, const FwGeAttribute* value);
  // A data edge replaces the one that its input has.
  bool (*link)(void* self, FwGeEnd from, FwGeEnd to);
  // May also connect NetOutput to these ports, and to nothing else.
  bool (*set_outputs)(void* self, const FwGeEnd* outputs, size_t count);
  void (*report)(void* self, const int* before, size_t before_count, const int* after,
                 size_t after_count);
  // With its edges, and the outputs of its name.
  bool (*remove_node)(void* self, int node);
} FwGeHost;

// Runs the pass over the host's graph, but not over its subgraphs. Returns whether it changed. An
// error is logged as FUSEWELL_LOG says, and the edit that it stopped is undone.
bool fusewell_ge_fuse(const FwGeHost* host);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*,performance-enum-size)
