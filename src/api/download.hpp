#pragma once

#include <string>

#include "proto/records.pb.h"

namespace heddle::api {

// A file that a container finds in its working folder, as Mesos's fetcher would put it there.
struct Download {
  std::string uri;
  bool unpack = true;  // If it is an archive.
  std::string name;    // Empty: the URI's own.
  bool cached = false;
};

// The last part of the URI's path.
std::string file_name_of(const std::string& uri);

// Unless it is cached, only launches with the same `copy` share what was fetched.
void add_download(const Download& download, const std::string& copy,
                  wire::ContainerLaunchContext& launch);

}  // namespace heddle::api
