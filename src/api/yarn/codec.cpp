#include "api/yarn/codec.hpp"

#include "proto/containers.pb.h"
#include "wire/convert.hpp"

namespace heddle::api::yarn {
ContainerId IdReader::operator()(std::string_view message) {
  std::string_view attempt;
  int64_t number = 0;
  for (pb::Reader fields = pb::reader(message); fields.next();) {
    switch (fields.tag_and_type()) {
      case pb::bytes(wire::ContainerId::kAppAttemptIdFieldNumber):
        attempt = pb::get_bytes(fields);
        break;
      case pb::varint(wire::ContainerId::kIdFieldNumber):
        number = fields.get_int64();
        break;
      default:
        fields.skip();
    }
  }
  if (attempt != attempt_bytes_) {
    attempt_bytes_ = attempt;
    const auto app = pb::find_bytes(attempt, wire::ApplicationAttemptId::kApplicationIdFieldNumber);
    attempt_.app.cluster_timestamp =
        pb::find_int(app, wire::ApplicationId::kClusterTimestampFieldNumber);
    attempt_.app.number =
        static_cast<int32_t>(pb::find_int(app, wire::ApplicationId::kIdFieldNumber));
    attempt_.number = static_cast<int32_t>(
        pb::find_int(attempt, wire::ApplicationAttemptId::kAttemptIdFieldNumber));
  }
  return {attempt_, number};
}

Resources read_resources(std::string_view message, const ResourceTypes& types) {
  using Entry = wire::ResourceInformation;
  Resources resources = wire::read_memory_and_vcores(
      pb::find_int(message, wire::Resource::kMemoryFieldNumber),
      static_cast<int32_t>(pb::find_int(message, wire::Resource::kVirtualCoresFieldNumber)));
  pb::Reader fields = pb::reader(message);
  while (fields.next(wire::Resource::kResourceValueMapFieldNumber,
                     protozero::pbf_wire_type::length_delimited)) {
    const std::string_view entry = pb::get_bytes(fields);
    wire::read_amount(pb::find_bytes(entry, Entry::kKeyFieldNumber),
                      pb::find_int(entry, Entry::kValueFieldNumber),
                      pb::find_bytes(entry, Entry::kUnitsFieldNumber), types,
                      wire::UnknownResources::refuse, resources);
  }
  return resources;
}

void add_resources(pb::Writer& out, uint32_t field, const Resources& resources,
                   const ResourceTypes& types) {
  pb::Writer resource(out, field);
  resource.add_int64(wire::Resource::kMemoryFieldNumber, resources.memory_mb());
  resource.add_int64(wire::Resource::kVirtualCoresFieldNumber, resources.vcores());
  for (size_t i = kCpu + 1; i < types.size(); ++i) {
    if (resources[i] == 0) continue;
    pb::Writer entry(resource, wire::Resource::kResourceValueMapFieldNumber);
    entry.add_string(wire::ResourceInformation::kKeyFieldNumber, types[i].name);
    entry.add_int64(wire::ResourceInformation::kValueFieldNumber, resources[i]);
    entry.add_string(wire::ResourceInformation::kUnitsFieldNumber, types[i].unit);
  }
}

void add_priority(pb::Writer& out, uint32_t field, int32_t priority) {
  pb::Writer(out, field).add_int32(wire::Priority::kPriorityFieldNumber, priority);
}

void add_node_id(pb::Writer& out, uint32_t field, const cluster::Node& node) {
  pb::Writer id(out, field);
  id.add_string(wire::NodeId::kHostFieldNumber, node.host);
  id.add_int32(wire::NodeId::kPortFieldNumber, node.port);
}

void add_app_id(pb::Writer& out, uint32_t field, AppId id) {
  pb::Writer app(out, field);
  app.add_int32(wire::ApplicationId::kIdFieldNumber, id.number);
  app.add_int64(wire::ApplicationId::kClusterTimestampFieldNumber, id.cluster_timestamp);
}

std::string_view IdWriter::operator()(ContainerId id) {
  if (id.attempt != attempt_) {
    attempt_ = id.attempt;
    bytes_.clear();
    pb::Writer out(bytes_);
    {
      pb::Writer attempt(out, wire::ContainerId::kAppAttemptIdFieldNumber);
      add_app_id(attempt, wire::ApplicationAttemptId::kApplicationIdFieldNumber, id.attempt.app);
      attempt.add_int32(wire::ApplicationAttemptId::kAttemptIdFieldNumber, id.attempt.number);
    }
    attempt_size_ = bytes_.size();
  }
  bytes_.resize(attempt_size_);
  pb::Writer(bytes_).add_int64(wire::ContainerId::kIdFieldNumber, id.number);
  return bytes_;
}

void ContainerWriter::prepare_for(const cluster::Container& container) {
  using Identifier = wire::ContainerTokenIdentifier;
  const ResourceTypes& types = cluster_.scheduler.spec().types;
  const scheduler::Pool& pool = container.account()->pool();
  like_ = &container;

  // A stock node encodes the identifier again before it checks it, so these go in number order.
  identifier_tail_.clear();
  pb::Writer identifier(identifier_tail_);
  identifier.add_string(Identifier::kAppSubmitterFieldNumber, container.run().user);
  add_resources(identifier, Identifier::kResourceFieldNumber, container.size(), types);
  const Time issued = container.version() == 0 ? container.created() : cluster_.now();
  identifier.add_int64(Identifier::kExpiryTimeStampFieldNumber,
                       to_millis(issued + cluster_.settings.allocation_expiry));
  identifier.add_int32(Identifier::kMasterKeyIdFieldNumber, keys_.containers.current().id());
  identifier.add_int64(Identifier::kRmIdentifierFieldNumber, to_millis(cluster_.settings.started));
  add_priority(identifier, Identifier::kPriorityFieldNumber, container.key().priority);
  identifier.add_int64(Identifier::kCreationTimeFieldNumber, to_millis(container.created()));
  identifier.add_string(Identifier::kNodeLabelExpressionFieldNumber,
                        pool.loans ? "" : pool.partition->name);
  identifier.add_enum(Identifier::kContainerTypeFieldNumber,
                      container.is_master() ? wire::APPLICATION_MASTER : wire::TASK);
  identifier.add_enum(Identifier::kExecutionTypeFieldNumber, wire::GUARANTEED);
  identifier.add_int32(Identifier::kVersionFieldNumber, container.version());
  identifier.add_int64(Identifier::kAllocationRequestIdFieldNumber, container.key().request_id);

  container_tail_.clear();
  pb::Writer tail(container_tail_);
  add_resources(tail, wire::Container::kResourceFieldNumber, container.size(), types);
  add_priority(tail, wire::Container::kPriorityFieldNumber, container.key().priority);
  tail.add_enum(wire::Container::kExecutionTypeFieldNumber, wire::GUARANTEED);
  tail.add_int64(wire::Container::kAllocationRequestIdFieldNumber, container.key().request_id);
  tail.add_int32(wire::Container::kVersionFieldNumber, container.version());
}

std::string_view ContainerWriter::operator()(const cluster::Container& container) {
  if (like_ == nullptr || !like_->shares_terms_with(container)) prepare_for(container);
  const cluster::Node& node = container.host();
  const std::string_view id = id_(container.id());

  identifier_.clear();
  pb::Writer identifier(identifier_);
  pb::add_bytes(identifier, wire::ContainerTokenIdentifier::kContainerIdFieldNumber, id);
  identifier.add_string(wire::ContainerTokenIdentifier::kNmHostAddrFieldNumber, node.id);
  identifier_ += identifier_tail_;

  token_.clear();
  pb::Writer token(token_);
  token.add_bytes(wire::Token::kIdentifierFieldNumber, identifier_);
  pb::add_bytes(token, wire::Token::kPasswordFieldNumber,
                keys_.containers.current().sign(identifier_).view());
  pb::add_bytes(token, wire::Token::kKindFieldNumber, security::kContainerTokenKind);
  token.add_string(wire::Token::kServiceFieldNumber, node.id);

  container_ = container_tail_;
  pb::Writer out(container_);
  pb::add_bytes(out, wire::Container::kIdFieldNumber, id);
  add_node_id(out, wire::Container::kNodeIdFieldNumber, node);
  out.add_string(wire::Container::kNodeHttpAddressFieldNumber, node.http_address);
  out.add_message(wire::Container::kContainerTokenFieldNumber, token_);
  return container_;
}

}  // namespace heddle::api::yarn
