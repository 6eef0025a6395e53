#include "jni/java.hpp"

namespace heddle::jni {
namespace {

constexpr jint kLocalReferences = 32;

std::string signature_of(const char* message) {
  return std::string("Lorg/apache/mesos/Protos$") + message + ";";
}

// Null, with no call made, if Java has thrown already.
template <typename... Arguments>
jobject invoke(JNIEnv* env, jobject object, const char* method, const char* signature,
               Arguments... arguments) {
  if (env->ExceptionCheck()) return nullptr;
  if (object == nullptr) {
    env->ThrowNew(env->FindClass("java/lang/NullPointerException"), "an argument of the driver");
    return nullptr;
  }
  jmethodID id = env->GetMethodID(env->GetObjectClass(object), method, signature);
  return id != nullptr ? env->CallObjectMethod(object, id, arguments...) : nullptr;
}

// Frees the local references that are made while it lives.
class Frame {
 public:
  explicit Frame(JNIEnv* env) : env_(env) { env_->PushLocalFrame(kLocalReferences); }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame() { env_->PopLocalFrame(nullptr); }

 private:
  JNIEnv* env_;
};

}  // namespace

std::string encode(JNIEnv* env, jobject message) {
  const Frame frame(env);
  auto* array = static_cast<jbyteArray>(invoke(env, message, "toByteArray", "()[B"));
  if (array == nullptr) return "";
  std::string bytes(env->GetArrayLength(array), '\0');
  env->GetByteArrayRegion(array, 0, static_cast<jsize>(bytes.size()),
                          reinterpret_cast<jbyte*>(bytes.data()));
  return bytes;
}

std::vector<std::string> encode_all(JNIEnv* env, jobject collection) {
  std::vector<std::string> all;
  auto* array =
      static_cast<jobjectArray>(invoke(env, collection, "toArray", "()[Ljava/lang/Object;"));
  for (jsize i = 0; !env->ExceptionCheck() && i < env->GetArrayLength(array); ++i) {
    const Frame frame(env);
    all.push_back(encode(env, env->GetObjectArrayElement(array, i)));
  }
  return all;
}

jobject to_java(JNIEnv* env, Status status) {
  jclass type = env->FindClass("org/apache/mesos/Protos$Status");
  jmethodID of = env->GetStaticMethodID(type, "valueOf", ("(I)" + signature_of("Status")).c_str());
  return env->CallStaticObjectMethod(type, of, static_cast<jint>(status));
}

jfieldID driver_field(JNIEnv* env, const char* name, const char* type) {
  return env->GetFieldID(env->FindClass("org/apache/mesos/MesosSchedulerDriver"), name, type);
}

JavaScheduler::JavaScheduler(JNIEnv* env, jobject driver) : env_(env), driver_(driver) {
  jclass type = env->GetObjectClass(driver);
  scheduler_ = env->GetObjectField(
      driver, env->GetFieldID(type, "scheduler", "Lorg/apache/mesos/Scheduler;"));
  loader_ = invoke(env, type, "getClassLoader", "()Ljava/lang/ClassLoader;");
}

jobject JavaScheduler::decode(const Argument& argument) {
  if (env_->ExceptionCheck()) return nullptr;
  const std::string name = std::string("org.apache.mesos.Protos$") + argument.type;
  auto* type = static_cast<jclass>(invoke(env_, loader_, "loadClass",
                                          "(Ljava/lang/String;)Ljava/lang/Class;",
                                          env_->NewStringUTF(name.c_str())));
  if (type == nullptr) return nullptr;
  jmethodID parse =
      env_->GetStaticMethodID(type, "parseFrom", ("([B)" + signature_of(argument.type)).c_str());
  const auto size = static_cast<jsize>(argument.encoded.size());
  jbyteArray bytes = parse != nullptr ? env_->NewByteArray(size) : nullptr;
  if (bytes == nullptr) return nullptr;
  env_->SetByteArrayRegion(bytes, 0, size, reinterpret_cast<const jbyte*>(argument.encoded.data()));
  return env_->CallStaticObjectMethod(type, parse, bytes);
}

bool JavaScheduler::call(const char* method, const std::string& types,
                         std::vector<jvalue> arguments) {
  const std::string signature = "(Lorg/apache/mesos/SchedulerDriver;" + types + ")V";
  arguments.insert(arguments.begin(), {.l = driver_});
  if (!env_->ExceptionCheck()) {
    jmethodID id = env_->GetMethodID(env_->GetObjectClass(scheduler_), method, signature.c_str());
    if (id != nullptr) env_->CallVoidMethodA(scheduler_, id, arguments.data());
  }
  if (!env_->ExceptionCheck()) return true;
  env_->ExceptionDescribe();
  return false;
}

bool JavaScheduler::call(const char* method, const std::vector<Argument>& messages) {
  const Frame frame(env_);
  std::string types;
  std::vector<jvalue> arguments;
  for (const Argument& message : messages) {
    types += signature_of(message.type);
    arguments.push_back({.l = decode(message)});
  }
  return call(method, types, std::move(arguments));
}

bool JavaScheduler::registered(std::string_view framework_id, std::string_view master) {
  return call("registered", {{"FrameworkID", framework_id}, {"MasterInfo", master}});
}

bool JavaScheduler::reregistered(std::string_view master) {
  return call("reregistered", {{"MasterInfo", master}});
}

bool JavaScheduler::disconnected() { return call("disconnected", {}); }

bool JavaScheduler::offered(const std::vector<std::string_view>& offers) {
  const Frame frame(env_);
  jclass type = env_->FindClass("java/util/ArrayList");
  jobject list = env_->NewObject(type, env_->GetMethodID(type, "<init>", "()V"));
  jmethodID add = env_->GetMethodID(type, "add", "(Ljava/lang/Object;)Z");
  for (const std::string_view offer : offers) {
    const Frame inner(env_);
    if (jobject decoded = decode({"Offer", offer})) env_->CallBooleanMethod(list, add, decoded);
  }
  return call("resourceOffers", "Ljava/util/List;", {{.l = list}});
}

bool JavaScheduler::rescinded(std::string_view offer_id) {
  return call("offerRescinded", {{"OfferID", offer_id}});
}

bool JavaScheduler::updated(std::string_view status) {
  return call("statusUpdate", {{"TaskStatus", status}});
}

bool JavaScheduler::agent_lost(std::string_view agent_id) {
  return call("slaveLost", {{"SlaveID", agent_id}});
}

bool JavaScheduler::error(const std::string& message) {
  const Frame frame(env_);
  return call("error", "Ljava/lang/String;", {{.l = env_->NewStringUTF(message.c_str())}});
}

}  // namespace heddle::jni
