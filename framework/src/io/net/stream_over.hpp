#pragma once

#include <boost/asio/socket_base.hpp>
#include <boost/asio/write.hpp>

#include "io/net/stream.hpp"

namespace confab {

/// A socket, or a layer over one, as a `ByteStream`.
template <class Layer>
class StreamOver : public ByteStream {
 public:
  template <class... Arguments>
  explicit StreamOver(Arguments&&... arguments) : layer(std::forward<Arguments>(arguments)...) {}

  void start_read_some(boost::asio::mutable_buffer into, Handler handler) override {
    layer.async_read_some(into, std::move(handler));
  }
  void start_write_all(Pieces pieces, Handler handler) override {
    boost::asio::async_write(layer, pieces, std::move(handler));
  }
  void close() override {
    boost::system::error_code ignored;
    layer.lowest_layer().close(ignored);  // NOLINT(bugprone-unused-return-value)
  }
  void mute(bool is_muted) override {
    constexpr int many_bytes = 32768;
    boost::system::error_code ignored;
    // NOLINTNEXTLINE(bugprone-unused-return-value)
    layer.lowest_layer().set_option(boost::asio::socket_base::receive_low_watermark(is_muted ? many_bytes : 1),
                                    ignored);
  }

  Layer layer;
};

}  // namespace confab
