#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "serve/call.hpp"
#include "serve/node.hpp"

namespace confab::serve {

/// What a server answers. A module's state lives in the captures of what it adds, which outlast every call.
class Routes {
 public:
  using Handler = std::function<Task<>(Call&)>;

  /// Throws to refuse a request as soon as its body is known to have so many bytes.
  using SizeCheck = std::function<void(std::uint64_t)>;

  struct Route {
    std::string method;
    std::string pattern;
    Handler handler;
    bool is_public = false;
    SizeCheck check_size;
  };

  struct Match {
    const Route* route;
    PathParameters parameters;
  };

  /// In `pattern`, a segment such as `{id}` stands for any one that is not empty. The first route that fits is taken.
  /// A `GET` route also answers `HEAD`.
  void add(std::string method, std::string pattern, Handler handler, SizeCheck check_size = {});
  /// Needs no key and counts against no rate; its call has no user and no bots.
  void add_public(std::string method, std::string pattern, Handler handler);

  /// Lets `change` alter each route that has been added so far.
  void revise(const std::function<void(Route&)>& change) {
    for (Route& route : routes_) change(route);
  }

  /// Throws an `HttpError`: 404, 405, or 400 for a path that is badly encoded.
  [[nodiscard]] Match find(std::string_view method, std::string_view path) const;

 private:
  std::vector<Route> routes_;
};

}  // namespace confab::serve
