#include "config/xml.hpp"

#include <fmt/core.h>
#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <libxml/parserInternals.h>
#include <libxml/uri.h>

#include <algorithm>
#include <exception>
#include <mutex>

#include "config/text.hpp"

namespace heddle::config {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxIncludeDepth = 16;
constexpr int64_t kMaxBytes = 256 << 20;
constexpr int64_t kBytesPerFile = 16 << 10;  // So that empty files use the allowance up too.

std::string_view view(const xmlChar* text) { return reinterpret_cast<const char*>(text); }
std::string_view view(const xmlChar* begin, const xmlChar* end) {
  return {reinterpret_cast<const char*>(begin), static_cast<size_t>(end - begin)};
}

std::string unescape(std::string_view uri) {
  std::string text(uri);
  xmlURIUnescapeString(text.c_str(), 0, text.data());
  return text.substr(0, text.find('\0'));
}

// Nothing for a reference that names another machine.
std::optional<fs::path> local_path(std::string_view reference) {
  for (const std::string_view scheme : {"file://localhost/", "file:///", "file:/"}) {
    if (reference.starts_with(scheme)) return unescape(reference.substr(scheme.size() - 1));
  }
  if (reference.find("://") != std::string_view::npos) return std::nullopt;
  return reference;
}

// One file. libxml2 calls back with a context of its own for each entity.
class Reader {
 public:
  Reader(const fs::path& file, const XmlEvents& events, int depth, int64_t& allowance)
      : file_(file), events_(events), depth_(depth), allowance_(allowance) {}

  void read() {
    const std::string bytes = read_file(file_);
    spend(kBytesPerFile + bytes.size());
    std::string_view xml = bytes;
    if (trim(xml).empty()) throw Refusal(fmt::format("{} is empty.", file_.string()));
    // XML allows nothing before its declaration, but a pasted file often begins with a blank line.
    const std::string_view blank = xml.substr(0, xml.find_first_not_of(kSpaces));
    skipped_lines_ = std::ranges::count(blank, '\n');
    xml.remove_prefix(blank.size());

    const std::unique_ptr<xmlParserCtxt, void (*)(xmlParserCtxt*)> context(xmlNewParserCtxt(),
                                                                           xmlFreeParserCtxt);
    if (!context) throw std::bad_alloc();
    top_ = context.get();
    top_->_private = this;
    listen(*top_->sax);
    const std::unique_ptr<xmlChar, xmlFreeFunc> base(
        xmlURIEscapeStr(BAD_CAST fs::absolute(file_).c_str(), BAD_CAST "/"), xmlFree);
    xmlFreeDoc(xmlCtxtReadMemory(top_, xml.data(), static_cast<int>(xml.size()),
                                 reinterpret_cast<const char*>(base.get()), nullptr,
                                 XML_PARSE_NOENT | XML_PARSE_NONET));
    if (failure_) std::rethrow_exception(failure_);
  }

  static xmlParserInput* load_entity(const char* uri, const char*, xmlParserCtxt* context) {
    xmlParserInput* input = nullptr;
    guarded(context, [&](Reader& self) {
      const std::string name = unescape(uri ? uri : "");
      const std::optional<fs::path> path = local_path(name);
      if (!path || !fs::is_regular_file(*path)) {
        throw self.refusal(self.top_, fmt::format("the entity {} is not a local file.", name));
      }
      const std::string bytes = read_file(*path);
      self.spend(kBytesPerFile + bytes.size());
      input = xmlNewIOInputStream(
          context,
          xmlParserInputBufferCreateMem(bytes.data(), static_cast<int>(bytes.size()),
                                        XML_CHAR_ENCODING_NONE),
          XML_CHAR_ENCODING_NONE);
      if (input) input->filename = xmlMemStrdup(uri);
    });
    return input;
  }

 private:
  struct Include {
    std::string reference;
    bool found = false;
    bool has_fallback = false;
  };

  // Exceptions must not cross libxml2, so the first one waits until it has returned.
  template <typename Step>
  static void guarded(void* opaque, const Step& step) {
    auto* context = static_cast<xmlParserCtxt*>(opaque);
    Reader& self = *static_cast<Reader*>(context->_private);
    try {
      if (!self.failure_) step(self);
    } catch (...) {
      self.failure_ = std::current_exception();
    }
    if (!self.failure_) return;
    context->wellFormed = 0;
    context->disableSAX = 1;
  }

  // The default handlers stay for the DTD, which declares the entities.
  static void listen(xmlSAXHandler& sax) {
    sax.startElementNs = [](void* context, const xmlChar* name, const xmlChar*, const xmlChar*, int,
                            const xmlChar**, int count, int, const xmlChar** attributes) {
      guarded(context, [&](Reader& self) { self.open(context, view(name), count, attributes); });
    };
    sax.endElementNs = [](void* context, const xmlChar* name, const xmlChar*, const xmlChar*) {
      guarded(context, [&](Reader& self) { self.close(context, view(name)); });
    };
    sax.characters = [](void* context, const xmlChar* text, int size) {
      guarded(context, [&](Reader& self) {
        self.spend(size);
        self.text_ += view(text, text + size);
      });
    };
    sax.cdataBlock = sax.ignorableWhitespace = sax.characters;
    sax.comment = nullptr;
    sax.processingInstruction = nullptr;
    sax.reference = nullptr;
    sax.serror = [](void* context, xmlError* error) {
      if (error->level != XML_ERR_FATAL && error->code != XML_WAR_UNDECLARED_ENTITY) return;
      guarded(context, [&](Reader& self) {
        const std::vector<std::string> lines = split(error->message, "\n");
        throw self.refusal(context, fmt::format("the XML is not well formed: {}", lines.at(0)));
      });
    };
  }

  void open(void* context, std::string_view element, int count, const xmlChar** attributes) {
    spend(element.size());
    text_.clear();
    if (skipped_depth_ > 0) {
      ++skipped_depth_;
    } else if (element == "fallback" && !includes_.empty()) {
      includes_.back().has_fallback = true;
      if (includes_.back().found) skipped_depth_ = 1;
    } else {
      if (element == "include") {
        includes_.push_back({.found = true});
      } else if (events_.open) {
        events_.open(element, origin(context));
      }
      // Each attribute is five pointers: name, prefix, namespace, and the two ends of its value.
      for (const xmlChar** at = attributes; count-- > 0; at += 5) {
        const std::string_view value = view(at[3], at[4]);
        spend(value.size());
        if (element == "include" && view(at[0]) == "href") include(context, value);
        if (events_.attribute) events_.attribute(element, view(at[0]), value);
      }
    }
  }

  void close(void* context, std::string_view element) {
    if (skipped_depth_ > 0) {
      --skipped_depth_;
    } else if (element == "include") {
      const Include& last = includes_.back();
      if (!last.found && !last.has_fallback) {
        throw refusal(context, fmt::format("the included {} is not a local file, and the include "
                                           "has no fallback.",
                                           last.reference));
      }
      includes_.pop_back();
    } else {
      events_.close(element, text_);
    }
  }

  void include(void* context, std::string_view reference) {
    const std::optional<fs::path> path = local_path(reference);
    // Hadoop would fetch it, so taking the fallback would change what the file means.
    if (!path) {
      throw refusal(context,
                    fmt::format("{} is not included: Heddle reads only local files.", reference));
    }
    const fs::path target = file_.parent_path() / *path;
    includes_.back() = {.reference = target.string(), .found = fs::is_regular_file(target)};
    if (!includes_.back().found) return;
    if (depth_ == kMaxIncludeDepth) {
      throw refusal(context, fmt::format("includes are nested more than {} deep; does {} include "
                                         "itself?",
                                         kMaxIncludeDepth, reference));
    }
    Reader(target, events_, depth_ + 1, allowance_).read();
  }

  Origin origin(void* opaque) const {
    const xmlParserInput* input = static_cast<xmlParserCtxt*>(opaque)->input;
    if (opaque != top_ && input && input->filename) {
      return Origin::of(unescape(input->filename), input->line);
    }
    return {source_, (top_->input ? top_->input->line : 0) + skipped_lines_};
  }

  Refusal refusal(void* context, std::string_view complaint) const {
    return Refusal(fmt::format("{}: {}", origin(context).describe(), complaint));
  }

  void spend(size_t bytes) {
    allowance_ -= static_cast<int64_t>(bytes);
    if (allowance_ >= 0) return;
    throw Refusal(fmt::format("{}: includes and entities expand to more than {} MiB.", *source_,
                              kMaxBytes >> 20));
  }

  const fs::path& file_;
  const std::shared_ptr<const std::string> source_ = Origin::of(file_.string()).source;
  const XmlEvents& events_;
  const int depth_;
  int64_t& allowance_;

  xmlParserCtxt* top_ = nullptr;
  int skipped_lines_ = 0;
  std::string text_;
  std::vector<Include> includes_;
  int skipped_depth_ = 0;  // Inside the fallback of an include that was found.
  std::exception_ptr failure_;
};

}  // namespace

void read_xml(const fs::path& file, const XmlEvents& events) {
  static std::once_flag once;
  std::call_once(once, [] {
    xmlInitParser();
    xmlSetExternalEntityLoader(Reader::load_entity);
  });
  int64_t allowance = kMaxBytes;
  Reader(file, events, 0, allowance).read();
}

}  // namespace heddle::config
