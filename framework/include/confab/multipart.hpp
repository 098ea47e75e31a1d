#pragma once

#include <confab/environment.hpp>
#include <confab/message.hpp>
#include <confab/network.hpp>
#include <string_view>

namespace confab {

/// Makes `request` the POST of a `multipart/form-data` form: `fields`, then a file with its `bytes` as `file_field`.
/// What a header cannot hold is replaced in names and in the file's type.
void make_form_post(Environment& environment, HttpRequest& request, const Headers& fields, std::string_view file_field,
                    const Attachment& file);

}  // namespace confab
