set(messages ${CMAKE_CURRENT_BINARY_DIR}/mesos.pb)
set(schema ${CMAKE_CURRENT_BINARY_DIR}/schema.o)
# The lite runtime has no reflection, so JSON is read and written by the compiled schema.
add_custom_command(
  OUTPUT ${messages}.cc ${messages}.h ${schema}
  COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR} --cpp_out=${CMAKE_BINARY_DIR}
          --descriptor_set_out=mesos.schema ${CMAKE_CURRENT_SOURCE_DIR}/mesos.proto
  COMMAND ${CMAKE_C_COMPILER} -c -o ${schema} ${CMAKE_CURRENT_SOURCE_DIR}/schema.s
  DEPENDS mesos.proto schema.s)

heddle_library(mesos USES heddle_api heddle_http heddle_wire Boost::json)
target_sources(heddle_mesos PRIVATE ${messages}.cc ${schema})
