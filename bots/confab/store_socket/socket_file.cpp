#include "store_socket/socket_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <confab/error.hpp>

namespace confab::store_socket {
namespace {

/// A socket's address holds 107 bytes, and a folder's path may be longer, so the folder is named by a descriptor.
class ShortAddress {
 public:
  explicit ShortAddress(const std::filesystem::path& path)
      : folder_(::open(path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)),
        endpoint_(fmt::format("/proc/self/fd/{}/{}", folder_, path.filename().string())) {}
  ShortAddress(const ShortAddress&) = delete;
  ShortAddress& operator=(const ShortAddress&) = delete;
  ~ShortAddress() { ::close(folder_); }

  [[nodiscard]] const Socket::endpoint_type& endpoint() const { return endpoint_; }

 private:
  int folder_;
  Socket::endpoint_type endpoint_;
};

}  // namespace

std::optional<std::filesystem::path> socket_path(const StoreType& type, const StoreSetup& setup) {
  const std::filesystem::path folder = type.locate(setup);
  std::error_code ignored;
  if (!std::filesystem::is_directory(folder, ignored)) return std::nullopt;
  return std::filesystem::absolute(folder) / "confab-store.socket";
}

Acceptor listen_at(Environment& environment, const std::filesystem::path& path) {
  try {
    ::unlink(path.c_str());
    Acceptor acceptor(environment.executor(), boost::asio::local::stream_protocol());
    // Linux gives the file the socket's mode, so it is private from its first moment.
    ::fchmod(acceptor.native_handle(), S_IRUSR | S_IWUSR);
    acceptor.bind(ShortAddress(path).endpoint());
    acceptor.listen();
    return acceptor;
  } catch (const boost::system::system_error& error) {
    throw Error(Errc::store_failed, fmt::format("cannot listen on {}: {}", path.string(), error.code().message()));
  }
}

Task<std::optional<Socket>> connect_to(Environment& environment, std::filesystem::path path) {
  const ShortAddress address(path);
  Socket socket(environment.executor());
  const auto [error] =
      co_await socket.async_connect(address.endpoint(), boost::asio::as_tuple(boost::asio::use_awaitable));
  if (error || !peer_is_this_user(socket)) co_return std::nullopt;
  co_return std::move(socket);
}

bool is_of_another_user(const std::filesystem::path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && status.st_uid != ::geteuid();
}

bool peer_is_this_user(Socket& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(socket.native_handle(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == ::geteuid();
}

}  // namespace confab::store_socket
