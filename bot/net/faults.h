/* Which failures pass, and what to tell the user about those that do not. */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>

bool bb_status_is_transient(int status);
bool bb_curl_is_transient(CURLcode code);
const char *bb_curl_hint(CURLcode code);
