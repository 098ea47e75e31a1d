#include "web/web.hpp"

#include <memory>

#include "web/desk_routes.hpp"
#include "web/handlers.hpp"
#include "web/handoff_routes.hpp"
#include "web/memory_routes.hpp"
#include "web/overseeing.hpp"
#include "web/request.hpp"
#include "web/visitor_routes.hpp"

namespace confab::web {

void add_web_routes(serve::Routes& routes, serve::Node& node) {
  const auto markdown = std::make_shared<Markdown>(node.environment().workers());
  const auto parsing = [&markdown](Task<> (*handler)(serve::Call&, Markdown*)) {
    return [markdown, handler](serve::Call& call) {
      return handler(call, is_switched_on(call, "markdown") ? markdown.get() : nullptr);
    };
  };
  const std::string bot = "/confab/bots/{bot}";
  const std::string conversation = bot + "/conversations/{conversation}";

  add_page_routes(routes);
  add_visitor_routes(routes, markdown);
  add_desk_routes(routes);
  add_handoff_routes(routes);
  add_memory_routes(routes);
  routes.add("GET", "/confab/bots", get_bots);
  routes.add("GET", bot + "/search", get_search);
  routes.add("GET", bot + "/figures", get_figures);
  routes.add("GET", bot + "/conversations", get_conversations);
  routes.add("GET", conversation, get_conversation);
  routes.add("PATCH", conversation, patch_conversation);
  routes.add("DELETE", conversation, delete_conversation);
  routes.add("GET", conversation + "/turns", parsing(get_turns));
  routes.add("GET", conversation + "/turns/{turn}/explain", get_explanation);
  routes.add("GET", conversation + "/turns/{turn}/earlier", get_earlier_turns);
  routes.add("GET", conversation + "/images/{seq}/{part}", get_image);
  routes.add("GET", conversation + "/files/{seq}/{part}", get_file);
  routes.add("GET", conversation + "/download", get_download);
  routes.add("GET", conversation + "/events", parsing(get_events));
  routes.add("POST", conversation + "/messages", parsing(post_message));
  routes.add("POST", conversation + "/edits", parsing(post_edit));
  routes.add("POST", conversation + "/commands", parsing(post_command));
  routes.add("POST", conversation + "/approvals", parsing(post_approval));
  routes.add("POST", conversation + "/stop", post_stop);
  routes.add("POST", conversation + "/fork", post_fork);
  // Last, since it is for all routes above.
  let_operators_in(routes);
}

}  // namespace confab::web
