#pragma once

#include "serve/call.hpp"
#include "serve/routes.hpp"
#include "web/markdown.hpp"
#include "web/request.hpp"

/// What answers each route under /confab/. `markdown` is null unless the call asks for parsed replies.
namespace confab::web {

// listing.cpp
Task<> get_bots(serve::Call& call);
Task<> get_conversations(serve::Call& call);
Task<> get_conversation(serve::Call& call);
Task<> patch_conversation(serve::Call& call);
Task<> get_search(serve::Call& call);

// figures.cpp
Task<> get_figures(serve::Call& call);

// reading.cpp
Task<> get_turns(serve::Call& call, Markdown* markdown);
Task<> get_events(serve::Call& call, Markdown* markdown);
Task<> get_earlier_turns(serve::Call& call);
Task<> get_explanation(serve::Call& call);
Task<> get_image(serve::Call& call);
Task<> get_file(serve::Call& call);

// talking.cpp
Task<> post_message(serve::Call& call, Markdown* markdown);
Task<> post_command(serve::Call& call, Markdown* markdown);
Task<> post_approval(serve::Call& call, Markdown* markdown);
/// Runs a turn for `prompt`, and answers as `post_message` does.
Task<> send_and_answer(serve::Call& call, Markdown* markdown, const Place& place, Prompt prompt);

// editing.cpp
Task<> post_edit(serve::Call& call, Markdown* markdown);

// download.cpp
Task<> get_download(serve::Call& call);

// managing.cpp
Task<> post_stop(serve::Call& call);
Task<> post_fork(serve::Call& call);
Task<> delete_conversation(serve::Call& call);

/// Serves the page's files, which hold no data and so need no key.
void add_page_routes(serve::Routes& routes);

}  // namespace confab::web
