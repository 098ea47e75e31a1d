#pragma once

#include <functional>
#include <string>
#include <vector>

#include "serve/call.hpp"
#include "serve/node.hpp"

namespace confab::serve {

/// What a server answers. A module's state lives in the captures of what it adds, which outlast every call, service
/// and task of `Node::turns`.
class Routes {
 public:
  using Handler = std::function<Task<>(Call&)>;
  /// Returns true if it has responded, in place of the route.
  using Interceptor = std::function<Task<bool>(Call&)>;
  using Service = std::function<Task<>()>;

  struct Route {
    std::string method;
    std::string pattern;
    Handler handler;
    bool is_public = false;
  };

  struct Match {
    const Route* route;
    PathParameters parameters;
  };

  /// In `pattern`, a segment such as `{id}` stands for any one that is not empty. The first route that fits is taken.
  /// A `GET` route also answers `HEAD`.
  void add(std::string method, std::string pattern, Handler handler);
  /// Needs no key and counts against no rate; its call has no user and no bots.
  void add_public(std::string method, std::string pattern, Handler handler);
  /// Runs before each route that is not public, once the caller is known.
  void intercept(Interceptor interceptor) { interceptors_.push_back(std::move(interceptor)); }
  /// Runs from when the bots are open and `Node::url` is known. It is cancelled once calls and turns have drained,
  /// before the bots close.
  void add_service(Service service) { services_.push_back(std::move(service)); }

  /// Throws an `HttpError`: 404, 405, or 400 for a path that is badly encoded.
  [[nodiscard]] Match find(std::string_view method, std::string_view path) const;
  [[nodiscard]] const std::vector<Interceptor>& interceptors() const { return interceptors_; }
  [[nodiscard]] const std::vector<Service>& services() const { return services_; }

 private:
  std::vector<Route> routes_;
  std::vector<Interceptor> interceptors_;
  std::vector<Service> services_;
};

/// Adds every module's routes. The bots are open by then, and the port is bound.
void add_all_routes(Routes& routes, Node& node);

}  // namespace confab::serve
