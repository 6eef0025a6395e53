#pragma once

#include <jni.h>

#include <string>
#include <string_view>
#include <vector>

#include "jni/driver.hpp"

// Between Mesos's Java classes and encoded messages.
namespace heddle::jni {

// Empty if Java has thrown.
std::string encode(JNIEnv* env, jobject message);
std::vector<std::string> encode_all(JNIEnv* env, jobject collection);
jobject to_java(JNIEnv* env, Status status);
jfieldID driver_field(JNIEnv* env, const char* name, const char* type);

// The scheduler of a MesosSchedulerDriver, for use on the thread of `env`.
class JavaScheduler final : public Scheduler {
 public:
  JavaScheduler(JNIEnv* env, jobject driver);

  bool registered(std::string_view framework_id, std::string_view master) override;
  bool reregistered(std::string_view master) override;
  bool disconnected() override;
  bool offered(const std::vector<std::string_view>& offers) override;
  bool rescinded(std::string_view offer_id) override;
  bool updated(std::string_view status) override;
  bool agent_lost(std::string_view agent_id) override;
  bool error(const std::string& message) override;

 private:
  struct Argument {
    const char* type;  // A message of Protos.
    std::string_view encoded;
  };

  jobject decode(const Argument& argument);
  bool call(const char* method, const std::vector<Argument>& messages);
  bool call(const char* method, const std::string& types, std::vector<jvalue> arguments);

  JNIEnv* env_;
  jobject driver_;
  jobject scheduler_;
  jobject loader_;  // A native thread's own finds only the JVM's class path.
};

}  // namespace heddle::jni
