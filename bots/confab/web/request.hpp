#pragma once

#include <confab/text.hpp>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "serve/call.hpp"

/// What the routes under /confab/ read from a call. Each of these throws a 400 that names the field.
namespace confab::web {

/// The conversation that a path names. It is always the caller's own, so another user's cannot even be asked for.
struct Place {
  explicit Place(const serve::Call& call);

  [[nodiscard]] Address address() const { return {scope.owner, scope.conversation}; }

  Door bot;
  Scope scope;
};

serve::HttpError bad_field(const std::string& name, std::string_view rule);

std::uint64_t read_number(const std::string& name, std::string_view text, std::uint64_t least,
                          std::uint64_t most = last_seq);
/// A turn's number in the query.
std::optional<std::uint64_t> turn_in_query(const serve::Call& call, const std::string& name);
/// The query's `limit`.
std::size_t page_size(const serve::Call& call);
/// Whether the query has `name=true`.
bool is_switched_on(const serve::Call& call, const std::string& name);

void refuse_other_fields(const Json& object, std::initializer_list<std::string_view> known);
/// Nothing if the field is absent or null.
std::optional<std::string> text_field(const Json& object, const std::string& name);
/// Not empty.
std::string required_text(const Json& object, const std::string& name);

}  // namespace confab::web
