#include "postgres/postgres_type.hpp"

#include <fmt/format.h>

#include <confab/text.hpp>

#include "common/embedded_store.hpp"
#include "memory/memory_engine.hpp"
#include "postgres/database_url.hpp"
#include "postgres/migrations.hpp"
#include "postgres/postgres_store.hpp"

namespace confab::stores::postgres {
namespace {

std::optional<std::string> check_schema(const std::string& name) {
  if (is_plain_name(name, 63)) return std::nullopt;
  return "`schema` must be 1 to 63 letters, digits, `_` and `-`";
}

std::string locate(const StoreSetup& setup) {
  if (setup.options.duration("lease") < std::chrono::seconds(1)) {
    setup.options.refuse("lease", "`lease` must be 1s or more");
  }
  return describe_place(setup.options.secret("url"), setup.options.text("schema"));
}

Task<std::unique_ptr<Store>> open_from_options(StoreSetup setup) {
  const Options& options = setup.options;
  const std::string place = locate(setup);
  hide_passwords(setup.environment, options.secret("url"));
  Settings settings{.database = {.url = options.secret("url"),
                                 .schema = options.text("schema"),
                                 .session = fmt::format("confab {:016x}", setup.environment.random()),
                                 .access = setup.access},
                    .address = setup.node_url,
                    .connections = static_cast<std::size_t>(options.integer("connections")),
                    .lease = options.duration("lease"),
                    .timeout = options.duration("timeout")};
  try {
    std::unique_ptr<Store> store = co_await open_store(setup.environment, std::move(settings));
    co_return store ? std::move(store) : make_embedded_store(make_memory_engine(), setup.access, nullptr);
  } catch (const Failure& failure) {
    throw Error(Errc::store_failed,
                setup.environment.redact(fmt::format("cannot open the store in {}: {}", place, failure.what())));
  }
}

}  // namespace

StoreType store_type() {
  return {
      .name = "postgres",
      .help = "A PostgreSQL database, which any number of processes and machines can share.",
      .options =
          {Option::secret("url", "As in postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any of libpq's parameters.")
               .required()
               .checked_by(check_url),
           Option::text("schema", "The schema that holds the tables.").defaults_to("confab").checked_by(check_schema),
           Option::integer("connections", "How many calls run at once. Leases and erasure take up to three more.")
               .between(1, 256)
               .defaults_to("8"),
           Option::duration("lease", "How long a silent process keeps its conversations; at least 1s.")
               .defaults_to("10s"),
           Option::duration("timeout", "How long a call waits for the database, through restarts too.")
               .defaults_to("20s")},
      .locate = locate,
      .open = open_from_options,
  };
}

}  // namespace confab::stores::postgres
