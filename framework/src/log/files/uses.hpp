#pragma once

#include <confab/message.hpp>
#include <confab/store.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

/// Which messages refer to which files. A file goes with the last of them.
namespace confab {

/// What must be written in the same append as a message that may have stored files.
void add_file_references(const Scope& conversation, const Message& message, std::vector<StateWrite>& writes);

struct FileUse {
  Scope conversation;
  Message message;
  Attachment file;
};

/// The latest message that brought the file whose text is in `text`, has not been undone, and is in a conversation that
/// `fits`; an earlier one may have expired. The result of a transient call does not count.
Task<std::optional<FileUse>> find_use(Store& store, Scope text, std::function<Task<bool>(const Scope&)> fits);

/// The time of the latest message that brought it; nothing if there is none.
Task<std::optional<Time>> last_brought(Store& store, Scope text);

/// Of one conversation, so many of the latest documents are searched, and can be read by name.
constexpr std::size_t max_documents_in_reach = 200;

/// The files with text that the standing messages of a conversation brought, newest first and none twice. It does not
/// read the conversation. The result of a transient call counts only while its turn is open.
Task<std::vector<FileUse>> documents_of(Store& store, Scope conversation, std::size_t limit);

/// Whether any of its messages does, undone or not.
Task<bool> refers_to_file(Store& store, Scope conversation, std::string digest);

}  // namespace confab
