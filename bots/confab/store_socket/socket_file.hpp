#pragma once

#include <boost/asio/local/stream_protocol.hpp>
#include <confab/environment.hpp>
#include <confab/registry.hpp>
#include <filesystem>
#include <optional>

namespace confab::store_socket {

using Socket = boost::asio::local::stream_protocol::socket;
using Acceptor = boost::asio::local::stream_protocol::acceptor;

/// Where a server offers that store: in the folder that `locate` names. Nothing for a store that has no folder.
std::optional<std::filesystem::path> socket_path(const StoreType& type, const StoreSetup& setup);

/// Replaces what a killed server left at `path`, so the caller must be the store's one writer. Throws `store_failed`.
Acceptor listen_at(Environment& environment, const std::filesystem::path& path);
/// Nothing unless a process of this user listens there.
Task<std::optional<Socket>> connect_to(Environment& environment, std::filesystem::path path);

bool peer_is_this_user(Socket& socket);
bool is_of_another_user(const std::filesystem::path& path);

}  // namespace confab::store_socket
