#include "log/foreign/accounts.hpp"

#include <confab/async.hpp>
#include <cstdint>
#include <optional>

#include "log/foreign/foreign_reader.hpp"
#include "log/foreign/recognition.hpp"

namespace confab::foreign {

Task<> AccountCheck::read(JsonScanner& scanner, OnProgress progress) {
  const Format* format = nullptr;
  std::uint64_t count = 0;
  bool has_second = false;
  const auto check = [&](const Json& header, Thread&, std::uint64_t line) -> Task<> {
    progress("conversations checked", ++count);
    const std::string account = format->heading(header, {}).account;
    if (account_.empty()) account_ = account;
    has_second = !account.empty() && account != account_;
    if (!has_second) co_return;
    throw scanner.error_at(line,
                           "this conversation is of another account than those before it, and one person must not "
                           "recall another's; nothing was imported. Import each person's own export, with --user");
  };
  const auto check_all = [&]() -> Task<> {
    format = co_await recognize(scanner);
    if (format != nullptr && format->layout.has_accounts) co_await read_headers(scanner, *format, check);
  };
  const std::optional<Error> failure = co_await attempt(check_all());
  if (failure && (has_second || failure->code() != Errc::invalid_input)) throw Error(*failure);
}

}  // namespace confab::foreign
