"""Holds Heddle's .proto files against the descriptors that are compiled into Hadoop's jars."""

import subprocess

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from peers import REPOSITORY

FIRST_EXTRA_FIELD = 1000
HEDDLES_OWN = {"Empty", "AwaitOrdersRequest"}
HADOOPS_CLASSES = [
    "yarn.proto.YarnProtos",
    "yarn.proto.YarnServiceProtos",
    "yarn.proto.YarnSecurityTokenProtos",
    "yarn.proto.YarnServerCommonProtos",
    "yarn.proto.YarnServerCommonServiceProtos",
    "yarn.proto.YarnServerResourceManagerServiceProtos",
    "security.proto.SecurityProtos",
]


def short(name):
    return name.rpartition(".")[2].removesuffix("Proto")


def enums_in(scope):
    nested = (enums_in(message) for message in getattr(scope, "message_type", []))
    return [*scope.enum_type, *(enum for enums in nested for enum in enums)]


def meaning(field):
    """All that decides how a field travels and what its absence means."""
    default = "" if field.default_value in ("0", "false") else field.default_value
    return (
        field.name,
        field.label,
        field.type,
        short(field.type_name),
        default,
        field.options.packed,
    )


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    compiled = tmp_path_factory.mktemp("proto") / "descriptors"
    sources = sorted(REPOSITORY.glob("proto/*.proto"))
    subprocess.run(["protoc", f"-I{REPOSITORY}", f"-o{compiled}", *sources], check=True)
    return FileDescriptorSet.FromString(compiled.read_bytes()).file


@pytest.fixture(scope="module")
def theirs(jvm):
    classes = (getattr(jvm.hadoop, name) for name in HADOOPS_CLASSES)
    encoded = (bytes(each.getDescriptor().toProto().toByteArray()) for each in classes)
    return [FileDescriptorProto.FromString(descriptor) for descriptor in encoded]


def test_every_field_is_hadoops_or_an_extra(ours, theirs):
    originals = {short(message.name): message for file in theirs for message in file.message_type}
    messages = [message for file in ours for message in file.message_type]
    assert {message.name for message in messages} - originals.keys() == HEDDLES_OWN

    for message in messages:
        original = originals[message.name].field if message.name in originals else []
        known = {field.number: meaning(field) for field in original}
        for field in message.field:
            expected = meaning(field) if field.number < FIRST_EXTRA_FIELD else None
            assert known.get(field.number) == expected, f"{message.name}.{field.name}"
        required = {field.number for field in original if field.label == field.LABEL_REQUIRED}
        assert required <= {field.number for field in message.field}, message.name


def test_every_enum_has_all_of_hadoops_values(ours, theirs):
    def values(files):
        return {
            short(enum.name): [(value.name, value.number) for value in enum.value]
            for file in files
            for enum in enums_in(file)
        }

    originals, copies = values(theirs), values(ours)
    assert copies
    assert copies == {name: originals.get(name) for name in copies}
