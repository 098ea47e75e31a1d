#pragma once

#include "postgres/pool.hpp"

namespace confab::stores::postgres {

/// For a writer, creates the store or brings it to this release's format; any number may do so at once. Returns false
/// if a reader finds no store. Throws `store_unreadable` if this release may not use what is there.
Task<bool> migrate(Environment& environment, Pool& pool, const Database& database);

/// For people: the database and the schema.
std::string describe_place(const Secret& url, std::string_view schema);

}  // namespace confab::stores::postgres
