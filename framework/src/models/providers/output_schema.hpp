#pragma once

#include <confab/text.hpp>
#include <nlohmann/json.hpp>
#include <optional>

namespace confab {

/// A reply's schema within what services can enforce: an object at its root, and each object closed to other members.
struct ClosedSchema {
  Json schema;
  /// The original says more, which the model must be told in words.
  bool is_partial = false;
  /// Some member may be left out.
  bool has_optional = false;
};

struct Closing {
  /// Keep patterns, and the bounds on numbers and on the size of lists.
  bool with_bounds = false;
  /// Require an optional member that may be null. Requiring any other would make the model invent a value.
  bool requires_nullable = false;
};

/// Nothing if that would rule out replies which the schema is meant for, as with a map that may have any keys.
std::optional<ClosedSchema> closed_schema(const Json& schema, Closing closing);

/// Without its patterns and large bounds. Services that make a grammar of those may not refuse it, but drop the whole
/// grammar in silence, or go down.
Json schema_for_grammar(Json schema);

}  // namespace confab
