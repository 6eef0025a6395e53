file(GLOB protos CONFIGURE_DEPENDS *.proto)
foreach(proto IN LISTS protos)
  cmake_path(GET proto STEM name)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb)
  add_custom_command(
    OUTPUT ${generated}.cc ${generated}.h
    COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR} --cpp_out=${CMAKE_BINARY_DIR} ${proto}
    DEPENDS ${protos})
  list(APPEND sources ${generated}.cc)
endforeach()

add_library(heddle_proto STATIC ${sources})
target_include_directories(heddle_proto SYSTEM PUBLIC ${CMAKE_BINARY_DIR})
target_link_libraries(heddle_proto PUBLIC protobuf::libprotobuf-lite)
