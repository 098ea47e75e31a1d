#pragma once

#include "common/engine.hpp"

/// The reads of `Store` that every engine answers from its table. Limits are above zero.
namespace confab::stores {

Seq read_revision(Engine& engine, const Scope& conversation);
Seq parse_revision(const std::optional<std::string>& stored, const Scope& conversation);
std::vector<StoredRecord> read_page(Engine& engine, const Scope& conversation, const RecordRange& range);
std::vector<std::vector<StoredRecord>> read_pages(Engine& engine, const std::vector<RecordRead>& reads);
std::vector<StateEntry> list_entries(Engine& engine, const Scope& scope, const KeyRange& range);
std::vector<Scope> list_scopes(Engine& engine, const Scope& within, const std::optional<Scope>& after,
                               std::size_t limit);

}  // namespace confab::stores
