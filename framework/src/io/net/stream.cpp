#include "io/net/stream.hpp"

#include <fmt/format.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "base/time.hpp"

namespace confab {
namespace {

namespace asio = boost::asio;

/// Awaits the operation that `start` begins; returns nothing if the connection has ended.
template <class Start>
Task<std::optional<std::size_t>> transfer(ByteStream& stream, Clock& clock, Duration patience, Start start) {
  bool late = false;
  const Alarm deadline(clock, patience, [&] {
    late = true;
    stream.close();
  });
  auto token = asio::as_tuple(asio::use_awaitable);
  const auto [error, size] =
      co_await asio::async_initiate<decltype(token), void(boost::system::error_code, std::size_t)>(start, token);
  if (late) {
    throw Error(Errc::timeout, fmt::format("{} was silent for {}; if it is just slow, raise idle_timeout", stream.peer,
                                           format_duration(patience)));
  }
  if (error == asio::error::operation_aborted) throw Error(Errc::cancelled, "cancelled");
  co_return error ? std::nullopt : std::optional(size);
}

}  // namespace

Task<std::size_t> ByteStream::read_some(std::span<char> into, Clock& clock, Duration patience) {
  const auto start = [&](auto handler) { start_read_some(asio::buffer(into.data(), into.size()), std::move(handler)); };
  const std::size_t size = (co_await transfer(*this, clock, patience, start)).value_or(0);
  co_return size == 0 ? 0 : size + read_at_hand(into.subspan(size));
}

Task<bool> ByteStream::write_all(std::string_view head, std::string_view body, Clock& clock, Duration patience) {
  const auto start = [&](auto handler) {
    start_write_all({asio::buffer(head), asio::buffer(body)}, std::move(handler));
  };
  co_return (co_await transfer(*this, clock, patience, start)).has_value();
}

}  // namespace confab
