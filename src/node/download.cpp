#include "node/download.hpp"

#include <curl/curl.h>
#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <memory>

#include "base/refusal.hpp"

namespace heddle::node {
namespace {

constexpr long kPatienceSeconds = 60;
constexpr long kMostRedirects = 10;

// libcurl brings thirty libraries with it, so it is loaded only by a node that comes to need it.
template <typename Function>
Function* curl_function(const char* name) {
  static void* const kLibrary = dlopen("libcurl.so.4", RTLD_NOW);
  if (kLibrary == nullptr)
    throw Refusal("This node cannot download: libcurl.so.4 is not installed.");
  return reinterpret_cast<Function*>(dlsym(kLibrary, name));
}

int is_cancelled(const std::stop_token* cancelled, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return cancelled->stop_requested();
}

}  // namespace

bool can_download(const std::string& scheme) {
  return scheme == "http" || scheme == "https" || scheme == "ftp" || scheme == "ftps";
}

void download(const std::string& url, const fs::path& target, const std::stop_token& cancelled) {
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(
      curl_function<CURL*()>("curl_easy_init")(), curl_function<void(CURL*)>("curl_easy_cleanup"));
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(target.c_str(), "we"), std::fclose);
  if (!file) throw_errno("create", target);
  std::array<char, CURL_ERROR_SIZE> error{};
  const auto set = [&](CURLoption option, auto value) {
    curl_function<CURLcode(CURL*, CURLoption, ...)>("curl_easy_setopt")(curl.get(), option, value);
  };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_WRITEDATA, file.get());
  set(CURLOPT_ERRORBUFFER, error.data());
  set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, kMostRedirects);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, kPatienceSeconds);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, kPatienceSeconds);
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_XFERINFOFUNCTION, is_cancelled);
  set(CURLOPT_XFERINFODATA, &cancelled);
  if (curl_function<CURLcode(CURL*)>("curl_easy_perform")(curl.get()) != CURLE_OK)
    throw Refusal(std::string("The download failed: ") + error.data() + ".");
  if (std::fflush(file.get()) != 0) throw_errno("write", target);
}

}  // namespace heddle::node
